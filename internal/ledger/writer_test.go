package ledger

import (
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/verge/verge/internal/action"
)

func TestWriterSharesTheChain(t *testing.T) {
	state := t.TempDir()
	var first, second Writer
	defer first.Close()
	defer second.Close()
	want := 0
	round := func() {
		t.Helper()
		var all sync.WaitGroup
		for _, add := range []func(string, *Record) error{first.Append, first.Append, first.Append, second.Append, Append} {
			all.Go(func() {
				for _, kind := range append(slices.Repeat([]Kind{KindReceipt}, 99), KindIntent) {
					if err := add(state, Step(kind, action.Call{Tool: "t"}, "/p", Result{})); err != nil {
						t.Error(err)
					}
				}
			})
			want += 100 // enough for a writer to rely on its watcher
		}
		all.Wait()
		if report, err := Verify(state); err != nil || len(report.Faults) > 0 || report.Records != want {
			t.Fatalf("want %d records: %+v, %v", want, report, err)
		}
	}
	round()
	for _, disturb := range []func() error{
		func() error { return Rotate(state) },
		func() error { // a write that was cut short
			data, _ := os.ReadFile(Path(state))
			return os.WriteFile(Path(state), append(data, `{"version":1,"seq":`...), 0o600)
		},
		func() error { want = 0; return os.RemoveAll(state) },
	} {
		if err := disturb(); err != nil {
			t.Fatal(err)
		}
		round()
		round()
	}
}

func TestThenIsStep(t *testing.T) {
	call := action.Call{
		Tool: "t", Client: "c", Session: "s", ID: "i", Agent: "a", Mode: action.ModePlan, Server: "v", Unattended: true,
		User: "u", Task: "k", IdempotencyKey: "y", Dir: "/d", Input: []byte(`{"command":"TOKEN=hunter22 make"}`),
	}
	trail, d := Trail{Action: "x"}, action.Decision{Verdict: action.Allow, Reasons: []action.Reason{{Verdict: action.Allow}}}
	got := Decided(call, "/p", d).On(trail, "").Then(KindReceipt, Succeeded, time.Second).content()
	if want := Step(KindReceipt, call, "/p", Result{Status: Succeeded, Duration: time.Second}).On(trail, "").content(); string(got) != string(want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
