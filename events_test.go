package verge_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/verge/verge"
)

func TestEvents(t *testing.T) {
	w := open(t, verge.Options{AllowedTools: []string{"balance"}, DisallowedTools: []string{"pay"}})
	ctx, stop := context.WithCancel(w.ctx)
	live, late := w.Events(ctx), w.Events(w.ctx)
	read := make(chan []verge.Event)
	go func() { read <- slices.Collect(live) }()

	_, err := w.balance(w.ctx, account{1})
	w.ok(err)
	denied := w.stopped(w.try(payment{1, "5"}), verge.ErrDenied)
	stop()
	first := <-read
	w.ok(w.Close())

	want := []string{
		`call 1 balance {"account":1} `, `result 1 balance {"account":1} 42`,
		`call 2 pay {"account":1,"amount":5} `, `result 2 pay {"account":1,"amount":5} `,
	}
	for _, events := range [][]verge.Event{first, slices.Collect(late)} {
		var got []string
		for _, e := range events {
			got = append(got, fmt.Sprintf("%s %d %s %s %s", e.Kind, e.Serial, e.Tool, e.Input, e.Output))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q", got)
		}
		if w.is(events[3].Err, verge.ErrDenied); events[3].Call != denied.Call || events[3].Identity != alice {
			t.Errorf("the last event is %+v", events[3])
		}
	}
}

func TestASlowReaderHoldsUpNothingAndLearnsWhatItLost(t *testing.T) {
	w := open(t, verge.Options{})
	events := w.Events(w.ctx)
	for range 3000 {
		_, err := w.Call(w.ctx, "missing", nil)
		w.is(err, verge.ErrNotFound)
	}
	w.ok(w.Close())
	got := slices.Collect(events)
	if last := got[len(got)-1]; len(got) != 4097 || last.Kind != verge.LostEvent || last.Lost != 6000-4096 {
		t.Errorf("%d events, ending in %+v", len(got), last)
	}
}

func TestAResultSaysWhenNothingRan(t *testing.T) {
	w := open(t, verge.Options{AllowedTools: []string{"pay"}})
	events := w.Events(w.ctx)
	w.ctx = verge.WithIdempotencyKey(w.ctx, "k1")
	w.ok(w.try(payment{1, "5"}))
	w.ok(w.try(payment{1, "5"}))
	w.ok(w.Close())
	if got := slices.Collect(events); len(got) != 4 || got[1].Repeated || !got[3].Repeated {
		t.Errorf("%+v", got)
	}
}
