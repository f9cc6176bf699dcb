package mcp

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/verge/verge/internal/gate"
)

// narrowPipe takes so many bytes, and then fails.
type narrowPipe struct {
	strings.Builder
	room, writes int
}

func (p *narrowPipe) Write(data []byte) (int, error) {
	p.writes++
	n, _ := p.Builder.Write(data[:min(len(data), p.room-p.Len())])
	if n < len(data) {
		return n, io.ErrShortWrite
	}
	return n, nil
}

// A line that left whole must not be reported as unsent, or it would be sent again.
func TestLinesThatShareAWriteHaveTheirOwnOutcomes(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	pipe := &narrowPipe{room: len("one\ntwo\nth")}
	lines := []*queuedLine{{ctx: t.Context(), text: []byte("one\n")}, {ctx: cancelled, text: []byte("never\n")}, {ctx: t.Context(), text: []byte("two\n")}}
	w := lineWriter{w: pipe, queue: lines}
	third := w.write(t.Context(), &message{raw: []byte("three")})
	if lines[0].err != nil || !errors.Is(lines[1].err, gate.ErrNotDone) || lines[2].err != nil || !errors.Is(third, io.ErrShortWrite) {
		t.Errorf("outcomes: %v, %v, %v, %v", lines[0].err, lines[1].err, lines[2].err, third)
	}
	pipe.room = 100
	if err := w.write(t.Context(), &message{raw: []byte("four")}); err == nil || pipe.String() != "one\ntwo\nth" || pipe.writes != 1 {
		t.Errorf("%d writes of %q, and then %v", pipe.writes, pipe.String(), err)
	}
}
