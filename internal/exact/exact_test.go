package exact

import (
	"math/big"
	"strings"
	"testing"
)

func TestNormalForm(t *testing.T) {
	for input, want := range map[string]string{
		`{"b": 1e2, "a": [100.0, -0, 0.10, 12E-3, -1.5e1]}`: `{"a":[100,0,0.1,0.012,-15],"b":100}`,
		`{"id": 1234567890123456789, "s": "\u0041"}`:        `{"id":1234567890123456789,"s":"A"}`,
		`{"a": 1, "a": 2}`:                 "duplicate",
		`{"x": [{"kind": 1, "Kind": 2}]}`:  "letter case",
		`{"s": 1, "ſ": 2}`:                 "letter case",
		`{"a": 1e400}`:                     "out of range",
		`{"a": 1e-99999999999}`:            "out of range",
		`{} {}`:                            "more text",
		`[]`:                               "not a JSON object",
		`{"a":` + strings.Repeat("[", 300): "nested",
	} {
		v, err := Parse([]byte(input))
		if got := string(v.AppendJSON(nil)); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s, %v; want %s", input, got, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"a": [1e2, null, {"b": "c"}], "d": true}`)
	f.Fuzz(func(t *testing.T, input string) {
		if v, err := Parse([]byte(input)); err == nil {
			once := v.AppendJSON(nil)
			if again, err := Parse(once); err != nil || string(again.AppendJSON(nil)) != string(once) {
				t.Fatalf("%s is not in normal form: %v", once, err)
			}
		}
	})
}

// Package big is the judge.
func FuzzCompare(f *testing.F) {
	for _, pair := range [][2]string{{"1e2", "100.00"}, {"0.1", "0.09"}, {"-2", "-10"}, {"9.9", "10"}, {"100", "100.0000000000000000001"}} {
		f.Add(pair[0], pair[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		x, errA := Decimal(a)
		y, errB := Decimal(b)
		if errA != nil || errB != nil {
			return
		}
		ratA, okA := new(big.Rat).SetString(a)
		ratB, okB := new(big.Rat).SetString(b)
		if !okA || !okB || ratA.Cmp(Rat(x)) != 0 || max(-1, min(1, Compare(x, y))) != ratA.Cmp(ratB) {
			t.Fatalf("%s and %s became %s and %s, in the order %d", a, b, x, y, Compare(x, y))
		}
	})
}
