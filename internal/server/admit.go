package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/verge/verge/internal/action"
)

// mounted is a route with what the server keeps of it.
type mounted struct {
	Route
	server *Server
	tally  tally
}

// Header values that all replies share, as net/http only reads them.
var (
	noStore = []string{"no-store"}
	noSniff = []string{"nosniff"}
	hsts    = []string{"max-age=31536000"}
)

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

func (m *mounted) ServeHTTP(plain http.ResponseWriter, raw *http.Request) {
	s, began := m.server, time.Now()
	w, r := &recorder{ResponseWriter: plain}, &Request{Request: raw, began: began}
	header := w.Header()
	header["Cache-Control"], header["X-Content-Type-Options"] = noStore, noSniff
	if s.options.HSTS {
		header["Strict-Transport-Security"] = hsts
	}
	if id := raw.Header["X-Request-Id"]; len(id) > 0 {
		header["X-Request-Id"] = id[:1]
	}
	defer func() { m.tally.add(cmp.Or(w.status, http.StatusOK), time.Since(began)) }()

	err := m.run(w, r, began)
	if err == nil {
		return
	}
	e := Public(err)
	if e.Cause != nil && raw.Context().Err() == nil {
		s.Log.Error("a request failed", "route", m.Method+" "+m.Path, "cause", e.Cause.Error())
	}
	if w.status != 0 {
		panic(http.ErrAbortHandler) // half a reply must not pass for a whole one
	}
	switch e.Status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Bearer realm="verge"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	m.Fail(w, r, e)
}

func (m *mounted) run(w *recorder, r *Request, now time.Time) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	s := m.server
	if !s.answersTo(r.Host) {
		return Errorf(http.StatusMisdirectedRequest, "This server does not answer to that host name. Its operator can name one with --url.")
	}
	if m.Stream {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(s.stopping, cancel)()
		control := http.NewResponseController(w.ResponseWriter)
		// Only a connection has deadlines.
		_, _ = control.SetReadDeadline(time.Time{}), control.SetWriteDeadline(time.Time{})
		r.Request = r.WithContext(ctx)
	} else {
		ctx := &deadlined{parent: r.Context(), deadline: now.Add(s.limits.Timeout)}
		defer ctx.release()
		r.Request = r.WithContext(ctx)
	}

	if !slices.Contains(m.Roles, Anyone) {
		if err := m.admit(r, now); err != nil {
			return err
		}
	}
	limit := cmp.Or(m.Body, s.limits.Body)
	if r.ContentLength > limit {
		return tooLarge(limit)
	}
	if r.ContentLength < 0 {
		r.Body = http.MaxBytesReader(w.ResponseWriter, r.Body, limit)
	}
	if err := checkAddress(r.URL); err != nil {
		return err
	}
	return m.Handle(w, r)
}

// admit finds out who calls, and whether they may.
func (m *mounted) admit(r *Request, now time.Time) (err error) {
	s := m.server
	if m.Identify != nil {
		r.Who, err = m.Identify(r.Request)
	} else {
		r.Who, err = s.bearer(r, now, m.lenient)
	}
	switch {
	case err != nil:
		return err
	case !s.requests.take(now, r.Who.Credential, 1):
		return Errorf(http.StatusTooManyRequests, "This credential is over its limit of %g requests a second.", s.limits.Rate)
	case !r.Who.Is(m.Roles...):
		return Errorf(http.StatusForbidden, "This needs the role %s.", either(m.Roles))
	case len(r.Who.Scopes) > 0 && m.Scope != anyScope && !slices.Contains(r.Who.Scopes, m.Scope):
		return Errorf(http.StatusForbidden, "This token is only for %s.", either(r.Who.Scopes))
	}
	return nil
}

// Attempt runs a check of a secret that a stranger could guess at, such as a sign-in
// link. Errors of status 401 count against the caller's address, and once that has
// too many, the check is not run.
func (s *Server) Attempt(r *Request, check func() error) error {
	address := s.address(r)
	if !s.failures.take(time.Now(), address, 0) {
		return Errorf(http.StatusTooManyRequests, "Too many requests from this address had no valid credential. Wait a minute.")
	}
	err := check()
	if err != nil && Public(err).Status == http.StatusUnauthorized {
		s.failures.take(time.Now(), address, 1)
	}
	return err
}

// checkAddress refuses what a database would take for a fault of its own.
func checkAddress(address *url.URL) error {
	query, err := url.QueryUnescape(address.RawQuery)
	if text := address.Path + query; err != nil || strings.ContainsAny(address.RawQuery, ";") || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return invalid("The path or query is not well-formed text.")
	}
	return nil
}

// answersTo keeps a web page from reaching a server on loopback under a name that
// the page's author points there.
func (s *Server) answersTo(host string) bool {
	if !s.options.Loopback || host == s.url.Host {
		return true
	}
	name := (&url.URL{Host: host}).Hostname()
	return action.IsLoopback(name) || strings.EqualFold(name, s.url.Hostname())
}

// either lists names as "a, b or c".
func either[Name ~string](names []Name) string {
	var text string
	for i, name := range names {
		switch {
		case i == 0:
		case i == len(names)-1:
			text += " or "
		default:
			text += ", "
		}
		text += string(name)
	}
	return text
}

// recorder notes a reply's status.
type recorder struct {
	http.ResponseWriter
	status int
}

func (w *recorder) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *recorder) Write(data []byte) (int, error) {
	w.status = cmp.Or(w.status, http.StatusOK)
	return w.ResponseWriter.Write(data)
}

// Unwrap serves [http.ResponseController], through which a stream flushes.
func (w *recorder) Unwrap() http.ResponseWriter { return w.ResponseWriter }
