package upstream

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/oauth2"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/word"
)

// transport adds the credentials to each request. The gateway follows no redirect,
// so they go to the server's own URL alone.
type transport struct {
	server *Server
	base   http.RoundTripper
	wanted []config.Secret
	login  login

	mu     sync.Mutex
	values map[string]string
	token  *oauth2.Token
	sought bool
}

// headers returns the credentials. Refused holds those that the server has just
// turned down, and has them fetched again.
func (t *transport) headers(ctx context.Context, refused map[string]string) (map[string]string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var err error
	if refused != nil {
		values, err := t.server.resolve(ctx, t.wanted)
		if err != nil {
			return nil, err
		}
		t.values = values
	}
	headers := map[string]string{}
	for name, value := range t.values {
		headers[http.CanonicalHeaderKey(name)] = value
	}
	if headers["Authorization"] != "" {
		return headers, nil
	}
	// Without a token the file is looked for once a refusal shows that it is needed.
	if refused != nil || t.token == nil && !t.sought || t.token != nil && !t.token.Valid() {
		if t.token, err = t.login.token(ctx, refused["Authorization"]); err != nil {
			return nil, err
		}
		if t.sought = true; t.token != nil {
			t.server.secrets.add(minNamed, t.token.AccessToken, t.token.RefreshToken)
		}
	}
	if t.token != nil {
		headers["Authorization"] = "Bearer " + t.token.AccessToken
	}
	return headers, nil
}

// RoundTrip tries once more after a 401, if the credentials have changed since. A
// server that refuses the caller has not run the call.
func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	var refused map[string]string
	for attempt := range 2 {
		headers, err := t.headers(req.Context(), refused)
		if err != nil {
			return t.refusal(req, err.Error()), nil
		}
		if attempt > 0 && maps.Equal(headers, refused) {
			break
		}
		out := req.Clone(req.Context())
		if attempt > 0 && req.GetBody != nil {
			if out.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
		for name, value := range headers {
			out.Header.Set(name, value)
		}
		res, err := t.base.RoundTrip(out)
		if err != nil || res.StatusCode != http.StatusUnauthorized {
			return res, err
		}
		res.Body.Close()
		refused = headers
	}
	return t.refusal(req, "the server does not accept the gateway's credentials; the user can correct them, or sign in with: verge login "+word.Quote(t.server.Name)), nil
}

// codeUnauthorized lies outside the range that JSON-RPC and MCP reserve.
const codeUnauthorized = "401"

// refusal stands in for the server's 401. Passed on as it is, that would make an
// HTTP client try to sign in to the gateway.
func (t *transport) refusal(req *http.Request, why string) *http.Response {
	t.server.Log(why)
	body, _ := jsontext.AppendQuote([]byte(`{"jsonrpc":"2.0","id":null,"error":{"code":`+codeUnauthorized+`,"message":`), "Verge: "+why)
	return &http.Response{
		StatusCode: http.StatusForbidden, Request: req, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(bytes.NewReader(append(body, "}}"...))),
	}
}
