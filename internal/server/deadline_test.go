package server

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestADeadlineHoldsWhetherOrNotAnyoneWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		parent, leave := context.WithCancel(t.Context())
		polled, awaited := &deadlined{parent: parent, deadline: start.Add(time.Second)}, &deadlined{parent: parent, deadline: start.Add(time.Second)}
		left := &deadlined{parent: parent, deadline: start.Add(time.Hour)}
		if err := polled.Err(); err != nil || polled.armed.Load() {
			t.Errorf("before the deadline: %v, with a timer: %v", err, polled.armed.Load())
		}
		child, cancel := context.WithCancel(awaited)
		defer cancel()
		if <-child.Done(); time.Since(start) != time.Second || !errors.Is(polled.Err(), context.DeadlineExceeded) || !errors.Is(child.Err(), context.DeadlineExceeded) {
			t.Errorf("after %v: %v and %v", time.Since(start), polled.Err(), child.Err())
		}
		if leave(); !errors.Is(left.Err(), context.Canceled) {
			t.Errorf("once the caller has left: %v", left.Err())
		}
	})
}
