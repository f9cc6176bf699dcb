package mcp

import (
	"context"
	"net/http"
	"strconv"
	"time"
)

// keepAlive is how often a quiet stream gets a comment, so that nothing on the way closes it.
const keepAlive = 15 * time.Second

// statusFor returns the HTTP status of a response. The stateless revision ties some
// errors to a status, which a server on stdio could not give.
func statusFor(m *message, stateless bool) int {
	switch code := m.code(); {
	// A 401 would start the client's login, and a 404 end its session, with the gateway.
	case m.status != 0 && m.status != http.StatusUnauthorized && (stateless || m.status != http.StatusNotFound):
		return m.status
	case !stateless:
	case code == codeMethod:
		return http.StatusNotFound
	case code == codeParams, code == codeRequest, code == codeHeaders, code == codeCapability, code == codeVersion:
		return http.StatusBadRequest
	}
	return http.StatusOK
}

func reject(w http.ResponseWriter, status int, why string) {
	writeJSON(w, status, failure(nil, &fault{codeRequest, why}))
}

func writeJSON(w http.ResponseWriter, status int, m *message) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(m.raw)))
	w.WriteHeader(status)
	_, _ = w.Write(m.raw) // nobody is left to tell
}

// eventWriter answers with server-sent events. A response that comes first is plain
// JSON if it is an error, if the server sent it so, or if the client takes nothing else.
type eventWriter struct {
	http.ResponseWriter
	plain, begun bool
}

func (w *eventWriter) begin() {
	w.begun = true
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("X-Accel-Buffering", "no")
}

// put writes and flushes. A failure ends the request's context, which relay sees.
func (w *eventWriter) put(parts ...[]byte) {
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(stallWait))
	for _, part := range parts {
		_, _ = w.Write(part)
	}
	_ = control.Flush()
	_ = control.SetWriteDeadline(time.Time{})
}

// relay writes messages until done closes. First is given the first message before
// the headers are written, and returns the status for a response.
func (w *eventWriter) relay(ctx context.Context, messages <-chan *message, done <-chan struct{}, first func(*message) int) {
	quiet := time.NewTicker(keepAlive)
	defer quiet.Stop()
	for {
		var m *message
		select {
		case m = <-messages:
		case <-quiet.C:
			m = &message{method: "keep-alive"}
		case <-ctx.Done():
			return
		case <-done:
			if len(messages) == 0 {
				return
			}
			continue
		}
		if !w.begun {
			if status := first(m); m.isResponse() && (m.failure != nil || m.status != 0 || w.plain) {
				w.begun = true
				writeJSON(w, status, m)
				return
			}
			w.begin()
		}
		if m.raw == nil {
			w.put([]byte(": waiting\n\n"))
		} else {
			w.put([]byte("event: message\ndata: "), asLine(m), []byte("\n"))
		}
	}
}
