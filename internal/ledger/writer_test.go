package ledger

import (
	"errors"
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

func TestAppendSoon(t *testing.T) {
	state, lost := t.TempDir(), make(chan error, 1)
	w := Writer{Lost: func(err error) { lost <- err }}
	defer w.Close()
	add := func(by func(string, *Record) error, kind Kind) {
		t.Helper()
		if err := by(state, Step(kind, action.Call{Tool: "t"}, "/p", Result{})); err != nil {
			t.Fatal(err)
		}
	}
	holds := func(want int) bool {
		report, err := Verify(state)
		return err == nil && len(report.Faults) == 0 && report.Records == want
	}
	inBurst := func(state string, r *Record) error {
		w.hurried = time.Now().Add(time.Hour)
		return w.AppendSoon(state, r)
	}
	if add(w.AppendSoon, KindReceipt); !holds(1) {
		t.Error("a record waited outside a burst")
	}
	add(inBurst, KindReceipt)
	if add(w.Append, KindDecision); !holds(3) {
		t.Error("a record overtook one that waited")
	}
	if add(inBurst, KindIntent); !holds(4) {
		t.Error("a durable record waited")
	}
	add(inBurst, KindReceipt)
	for start := time.Now(); !holds(5); time.Sleep(soon) {
		if time.Since(start) > time.Minute {
			t.Fatal("a record without company was never written")
		}
	}
	for range 3 * maxLate {
		add(inBurst, KindReceipt)
	}
	if w.Close(); !holds(5 + 3*maxLate) {
		t.Error("Close left records unwritten")
	}

	if err := errors.Join(os.Remove(Path(state)), os.Mkdir(Path(state), 0o700)); err != nil {
		t.Fatal(err)
	}
	add(inBurst, KindReceipt)
	if w.Close(); len(lost) == 0 {
		t.Error("a record was lost without a word")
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
