package server

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// deadlined is [context.WithDeadline], without a timer until someone waits for it.
// Most evaluations wait for nothing, and a timer would be a twentieth of their cost.
type deadlined struct {
	parent   context.Context
	deadline time.Time

	once   sync.Once
	armed  atomic.Bool
	timed  context.Context
	cancel context.CancelFunc
}

func (d *deadlined) arm() context.Context {
	d.once.Do(func() {
		d.timed, d.cancel = context.WithDeadline(d.parent, d.deadline)
		d.armed.Store(true)
	})
	return d.timed
}

func (d *deadlined) Deadline() (time.Time, bool) { return d.deadline, true }

func (d *deadlined) Done() <-chan struct{} { return d.arm().Done() }

func (d *deadlined) Value(key any) any { return d.arm().Value(key) }

func (d *deadlined) Err() error {
	if !d.armed.Load() && d.parent.Err() == nil && time.Until(d.deadline) > 0 {
		return nil
	}
	return d.arm().Err()
}

// release stops the timer. One that is started later ends with the request.
func (d *deadlined) release() {
	if d.armed.Load() {
		d.cancel()
	}
}
