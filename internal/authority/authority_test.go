package authority

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A field that the digest forgot could change after its approver saw it.
func TestDigestCoversEveryField(t *testing.T) {
	seen := map[string]string{Request{}.Digest(): "nothing"}
	for field := range reflect.TypeFor[Request]().Fields() {
		var request Request
		switch value := reflect.ValueOf(&request).Elem().FieldByIndex(field.Index); value.Kind() {
		case reflect.String:
			value.SetString("1")
		case reflect.Bool:
			value.SetBool(true)
		default:
			value.Set(reflect.MakeSlice(field.Type, 1, 1))
		}
		if other, ok := seen[request.Digest()]; ok {
			t.Errorf("setting %s gives the digest of setting %s", field.Name, other)
		}
		seen[request.Digest()] = field.Name
	}
}

func TestAmountsAgreeWithWholeCents(t *testing.T) {
	amount := func(cents int64) Amount { return Amount(fmt.Sprintf("%d.%02d", cents/100, cents%100)) }
	rapid.Check(t, func(t *rapid.T) {
		cents := rapid.Int64Range(0, 1<<58)
		a, b, n := cents.Draw(t, "a"), cents.Draw(t, "b"), rapid.Int64Range(0, 9).Draw(t, "n")
		got, want := amount(a).Times(n).Add(amount(b)), amount(a*n+b)
		if got.Exceeds(want) || want.Exceeds(got) || amount(a).Exceeds(amount(b)) != (a > b) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func FuzzAmount(f *testing.F) {
	for _, seed := range []string{"", "0", "010", "0.10", "-1", "1e9", "1.2.3", "1_0", "0x1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		amount := Amount(text).Counted()
		if sum := amount.Add("0.5"); sum.Sub(amount) != "0.5" || Amount("0.5").Exceeds(sum) {
			t.Fatalf("%q + 0.5 = %q", amount, sum)
		}
	})
}

func TestRisk(t *testing.T) {
	risk, now := Risk{State: filepath.Join(t.TempDir(), "state")}, time.Now()
	marked := func(s Subject, want bool) {
		t.Helper()
		if got, err := risk.Marked(s); got != want || err != nil {
			t.Errorf("%+v: got %v, %v, want %v", s, got, err, want)
		}
	}
	marked(Subject{Session: "../s"}, false)
	if err := errors.Join(
		risk.Prune(now),
		risk.Mark(now.Add(-time.Hour), Subject{Session: "../s", Task: "t", Grants: []string{"leaf", "root"}}),
	); err != nil {
		t.Fatal(err)
	}
	marked(Subject{Session: "../s"}, true)
	marked(Subject{Session: "new", Task: "t"}, true)
	marked(Subject{Grants: []string{"sibling", "root"}}, true)
	marked(Subject{Session: "t", Task: "root"}, false)
	marked(Subject{}, false)

	if err := errors.Join(risk.Mark(now, Subject{Task: "t"}), risk.Prune(now.Add(-time.Minute))); err != nil {
		t.Fatal(err)
	}
	marked(Subject{Session: "../s"}, false)
	marked(Subject{Task: "t"}, true)
}

func TestRiskThatCannotBeKnown(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a file in place of a folder reads as absent there")
	}
	risk := Risk{State: t.TempDir()}
	if err := os.WriteFile(risk.folder(), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := risk.Mark(time.Now(), Subject{Session: "s"}); !errors.Is(err, ErrUnavailable) {
		t.Errorf("marking: %v", err)
	}
	if marked, err := risk.Marked(Subject{Session: "s"}); !marked || !errors.Is(err, ErrUnavailable) {
		t.Errorf("looking: %v, %v", marked, err)
	}
}
