package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/verge/verge/internal/private"
	"github.com/verge/verge/internal/word"
)

// grant is what a sign-in leaves: the tokens, and what it takes to renew them.
type grant struct {
	Resource     string           `json:"resource"`
	TokenURL     string           `json:"token_url"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
	Access       string           `json:"access_token"`
	Refresh      string           `json:"refresh_token"`
	Expiry       time.Time        `json:"expiry"`
}

func (g *grant) token() *oauth2.Token {
	return &oauth2.Token{AccessToken: g.Access, RefreshToken: g.Refresh, Expiry: g.Expiry}
}

func (g *grant) take(t *oauth2.Token) {
	g.Access, g.Refresh, g.Expiry = t.AccessToken, cmp.Or(t.RefreshToken, g.Refresh), t.Expiry
}

// login is the stored grant for one URL. It goes by the URL and not the name, so
// that no other server can come by the token.
type login struct {
	name string
	file private.File[grant]
}

func (s *Server) login(readOnly bool) login {
	path := filepath.Join(s.Places.State, "oauth", private.Digest(s.URL, strconv.FormatBool(readOnly))+".json")
	return login{s.Name, private.File[grant]{Path: path, Version: 1}}
}

func (l login) exists() bool {
	_, err := os.Stat(l.file.Path)
	return err == nil
}

// token returns a token that is neither expired nor the one in the refused header,
// or nil if nobody has signed in. A refresh token may be good for one use only, so
// it is spent under the lock, and its successor stored even if the caller has gone.
func (l login) token(ctx context.Context, refused string) (*oauth2.Token, error) {
	if !l.exists() {
		return nil, nil
	}
	g, err := l.file.Update(func(g *grant) (bool, error) {
		if g.token().Valid() && refused != "Bearer "+g.Access || g.Refresh == "" {
			return false, nil
		}
		// Unlike oauth2's own refresh, this can name the resource.
		renewal := clientcredentials.Config{
			ClientID: g.ClientID, ClientSecret: g.ClientSecret, TokenURL: g.TokenURL, AuthStyle: g.AuthStyle,
			EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.Refresh}, "resource": {g.Resource}},
		}
		t, err := renewal.Token(context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, authClient()))
		if err != nil {
			return false, fmt.Errorf("the sign-in cannot be renewed (%s); the user can run: verge login %s", tokenFailure(err), word.Quote(l.name))
		}
		g.take(t)
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	return g.token(), nil
}

// tokenFailure leaves out the body of the answer, which may repeat what was sent.
func tokenFailure(err error) string {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if code := refusal.ErrorCode; len(code) <= 24 && code != "" && strings.Trim(code, "abcdefghijklmnopqrstuvwxyz_") == "" {
			return code
		}
		return "HTTP " + strconv.Itoa(refusal.Response.StatusCode)
	}
	return err.Error()
}

// Logout forgets the server's tokens, and reports whether there were any.
func (s *Server) Logout() (had bool, err error) {
	for _, l := range []login{s.login(false), s.login(true)} {
		if l.exists() {
			had, err = true, errors.Join(err, os.Remove(l.file.Path))
		}
	}
	return had, err
}
