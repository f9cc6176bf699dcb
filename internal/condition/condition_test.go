package condition

import (
	"strconv"
	"strings"
	"testing"

	"github.com/verge/verge/internal/exact"
)

func evaluate(source string) string {
	args, _ := exact.Parse([]byte(`{"n": 1e2, "s": "5000", "null": null, "id": 1234567890123456789, "Force": true, "é": 0.1, "to": ["a@x.test", "b@y.test"]}`))
	c, err := Compile(source)
	if err != nil {
		return err.Error()
	}
	holds, err := c.Holds(&Env{Args: args, Agent: "bot"})
	if err != nil {
		return "fails"
	}
	return strconv.FormatBool(holds)
}

func TestConditions(t *testing.T) {
	for want, sources := range map[string][]string{
		"true": {
			"args.n == 100.0 && agent == 'bot'", "1 < args.n <= 100", "args.n < 100.0000000000000000001", "args['é'] + 0.2 == .3",
			"args.id > 1234567890123456788", "args.id < 99999999999999999999999", "args.n / 3 * 3 == 1_00", "-args.n < 0", "args.n % 7 == 2",
			"(args.gone ?? 0) == 0", "args?.gone == nil", "args.null == nil", "'n' in args", "args.s not in ['1']", "args.to[-1] startsWith 'b'",
			"any(args.to, # endsWith '@x.test')", "count(args.to, # matches '^.@') == len(args.to)", "true || args.gone", "upper(agent) contains 'O'",
		},
		"false": {"args.id == 1234567890123456788", "all(args.to, # endsWith '@x.test')", "'gone' in args", "!(args.n >= 100)", "args.n > 5 ? false : true"},
		"fails": {
			"args.s > 100", "args.s == 5000", "args.s != 5000", "!(args.s == 5000)", "args.s in [5000]", "args.s not in [5000]", "args.gone != 1", "args.gone == nil",
			"args.null != 1", "args.null < 1", "args.null == args.null", "amount > 1", "args.n", "true && args.n", "args.n / 0 > 1",
			"args.force ?? false", "'force' in args", "(args.s.x ?? 1) == 1", "args?.gone > 1",
		},
		"at character 10": {"args.n > > 1", "args.n > amuont", "args.n > now()", "args.n > 0x10"},
	} {
		for _, source := range sources {
			if got := evaluate(source); !strings.HasSuffix(got, want) {
				t.Errorf("%s: got %s, want %s", source, got, want)
			}
		}
	}
}

func TestImplies(t *testing.T) {
	for narrow, want := range map[string]bool{
		"amount<=100": true, "amount < 100": true, "amount == 7 && user == 'a'": true, "amount <= 100.1": false,
		"amount <= 5 || true": false, "amount <= 5 && true ? true : true": false, "args.n <= 5": false, "amount >= 5": false,
	} {
		if Implies(narrow, "amount <= 100") != want {
			t.Errorf("%s: want %t", narrow, want)
		}
	}
}

func FuzzCondition(f *testing.F) {
	f.Add("any(args.to, # == 'é' || .x > 1.5e3) ? args?.n[0] : -1")
	f.Fuzz(func(t *testing.T, source string) {
		if first := evaluate(source); first != evaluate(source) {
			t.Fatal("two answers")
		}
	})
}
