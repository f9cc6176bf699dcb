package mcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"time"

	process "github.com/verge/verge/internal/session"
)

// drainWait is how long calls in flight may go on once the client's input has ended.
const drainWait = 3 * time.Second

// ServeStdio serves one client, until its input or ctx ends. It fails only if the
// server cannot be started at all.
func (g *Gateway) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	if pipe, ok := out.(*os.File); ok {
		widen(pipe)
	}
	writer := lineWriter{w: out}
	var s *session
	s = g.newSession(ctx, func(m *message) {
		if err := writer.write(context.Background(), m); err != nil {
			s.end(err)
		}
	})
	defer s.close()
	if _, err := s.connect(ctx, either); err != nil {
		return err
	}
	go func() {
		s.readClient(in)
		s.leave(errors.New("the client has left"))
		s.mu.Lock()
		var open []*exchange
		for _, e := range s.running {
			if e.method != "subscriptions/listen" {
				open = append(open, e)
			}
		}
		s.mu.Unlock()
		defer s.end(errors.New("the client has left"))
		draining, cancel := context.WithTimeout(s.life, drainWait)
		defer cancel()
		for _, e := range open {
			select {
			case <-e.done:
			case <-draining.Done():
			}
		}
	}()
	<-s.life.Done()
	return nil
}

func (s *session) readClient(in io.Reader) {
	client, err := process.Client()
	from := func(pid int) bool { return err == nil && pid == client.ID }

	// Workers are kept, because a new goroutine must grow its stack for each decision.
	idle := make(chan func())
	defer close(idle)
	run := func(job func()) {
		select {
		case idle <- job:
		default:
			go func() {
				for ok := true; ok; job, ok = <-idle {
					job()
				}
			}()
		}
	}

	// Requests run side by side, but nothing overtakes the handshake or a
	// notification that the protocol knows.
	barrier := make(chan struct{})
	close(barrier)
	defer func() {
		select {
		case <-barrier:
		case <-time.After(drainWait):
		}
	}()
	for lines := newLineReader(in, maxFromClient); ; {
		line, long, err := lines.next()
		if err != nil {
			return
		}
		if len(bytes.TrimSpace(line)) == 0 && !long {
			continue
		}
		m, err := readClientMessage(line, long)
		if err != nil {
			s.push(s.unreadable(m, err))
			continue
		}
		e := &exchange{message: m, send: s.push, from: from, client: s.present}
		if !s.admit(e) {
			continue
		}
		before := barrier
		if m.method == "initialize" || m.id == nil && clientMethods[m.method] != unknown {
			barrier = e.done
		}
		run(func() {
			if !m.isResponse() {
				<-before
			}
			s.serve(e)
		})
	}
}

func readClientMessage(data []byte, long bool) (*message, error) {
	m, err := parseClient(data)
	if long {
		err = faultf(codeRequest, "the message is over the limit of %d MiB", maxFromClient>>20)
	}
	if err != nil {
		m.findID(long)
	}
	return m, err
}

// unreadable records a message that was refused unread, and returns its answer.
func (g *Gateway) unreadable(m *message, err error) *message {
	if err := g.Gate.Unreadable(g.newCall("", nil), "unreadable MCP message", err); err != nil {
		g.Log(err.Error())
	}
	if m.result != nil || m.failure != nil {
		return failure(nil, err) // a response's id is the server's
	}
	return failure(m.id, err)
}
