package verge

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"sync"
	"time"
)

// EventKind says what an [Event] reports.
type EventKind string

// Every call gives one CallEvent and then one ResultEvent, whether or not it runs.
const (
	CallEvent   EventKind = "call"
	ResultEvent EventKind = "result"
	// LostEvent stands in the place of events that the reader was too slow for.
	LostEvent EventKind = "lost"
)

// Event is one step of a call. Input and Output are not redacted, and are shared
// between readers, so do not change them.
type Event struct {
	Kind EventKind
	Time time.Time
	// Serial is the same in a call's two events.
	Serial   uint64
	Tool     string
	Identity Identity
	// Input is what the caller sent.
	Input json.RawMessage
	// Output and Err are what the caller received, and Call is the ID that verge log
	// takes. Only a ResultEvent has them.
	Call   string
	Output json.RawMessage
	Err    error
	// Repeated is set in a ResultEvent if nothing ran for this call, as an identical
	// one in flight, or a saved result, answered it.
	Repeated bool
	// Lost is the number of events that a LostEvent stands for.
	Lost int
}

// A reader may fall this far behind before it loses events.
const (
	maxBacklog      = 4096
	maxBacklogBytes = 64 << 20
)

// Events returns the events of all calls from now until ctx ends or the guard
// closes, in order. Range over it once.
//
// A reader never holds up a call. One that falls 4,096 events or 64 MiB behind
// is told by a [LostEvent] how many it missed; the ledger misses none.
func (g *Guard) Events(ctx context.Context) iter.Seq[Event] {
	r := &reader{wake: make(chan struct{}, 1)}
	g.stream.join(r)
	release := context.AfterFunc(ctx, func() { g.stream.leave(r) })
	return func(yield func(Event) bool) {
		defer release()
		defer g.stream.leave(r)
		for {
			if event, ok := g.stream.next(r); !ok || !yield(event) {
				return
			}
		}
	}
}

// stream hands each event to every reader. Its lock guards the readers' fields too.
type stream struct {
	mu      sync.Mutex
	readers []*reader
	closed  bool
}

type reader struct {
	backlog []Event
	bytes   int
	// wake holds a token when the backlog may have grown, and is closed when it never will.
	wake chan struct{}
}

func (e Event) size() int { return len(e.Input) + len(e.Output) }

func (s *stream) join(r *reader) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		close(r.wake)
		return
	}
	s.readers = append(s.readers, r)
}

func (s *stream) leave(r *reader) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.readers, r); i >= 0 {
		s.readers = slices.Delete(s.readers, i, i+1)
		close(r.wake)
	}
}

func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.readers {
		close(r.wake)
	}
	s.readers, s.closed = nil, true
}

func (s *stream) publish(event Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.readers) == 0 {
		return
	}
	// The caller may reuse its buffers before a reader gets to them.
	event.Input, event.Output = slices.Clone(event.Input), slices.Clone(event.Output)
	for _, r := range s.readers {
		switch last := len(r.backlog) - 1; {
		case len(r.backlog) < maxBacklog && r.bytes < maxBacklogBytes:
			r.backlog, r.bytes = append(r.backlog, event), r.bytes+event.size()
		case r.backlog[last].Kind == LostEvent:
			r.backlog[last].Lost++
		default:
			r.backlog = append(r.backlog, Event{Kind: LostEvent, Time: event.Time, Lost: 1})
		}
		select {
		case r.wake <- struct{}{}:
		default:
		}
	}
}

// next waits for an event. A reader that has left still gets its backlog.
func (s *stream) next(r *reader) (Event, bool) {
	for open := true; ; _, open = <-r.wake {
		s.mu.Lock()
		if len(r.backlog) > 0 {
			event := r.backlog[0]
			r.backlog[0] = Event{}
			r.backlog, r.bytes = r.backlog[1:], r.bytes-event.size()
			s.mu.Unlock()
			return event, true
		}
		s.mu.Unlock()
		if !open {
			return Event{}, false
		}
	}
}
