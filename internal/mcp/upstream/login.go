package upstream

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/oauth2"
)

// SignIn says how to sign in to a server with OAuth.
type SignIn struct {
	// Without a ClientID, Verge registers itself.
	ClientID, ClientSecret string
	// Scopes default to those that the server asks for.
	Scopes []string
	// Port is where the browser comes back to. Zero takes a free one.
	Port int
	// ReadOnly keeps the token apart, for the degraded state.
	ReadOnly bool
	// Visit sends the person to the authorization server.
	Visit func(address string)
}

// Login signs in with an authorization code and PKCE, and stores the tokens.
func (s *Server) Login(ctx context.Context, in SignIn) error {
	address, err := url.Parse(s.URL)
	if err != nil || address.Host == "" {
		return errors.New("the server's URL is not valid")
	}
	d := discovery{address}
	p, err := d.resource(ctx)
	if err != nil {
		return err
	}
	i, err := d.issuer(ctx, p.Issuers[0])
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(in.Port))
	if err != nil {
		return fmt.Errorf("cannot wait for the browser: %w", err)
	}
	defer listener.Close()
	redirect := "http://" + listener.Addr().String() + "/callback"
	if in.Port != 0 { // as Claude Code has it, so that a client registered for that serves here too
		redirect = "http://localhost:" + strconv.Itoa(in.Port) + "/callback"
	}
	c := client{ID: in.ClientID, Secret: in.ClientSecret}
	if c.ID == "" {
		if c, err = d.register(ctx, i, redirect); err != nil {
			return err
		}
	}
	g := grant{Resource: p.Resource, TokenURL: i.TokenURL, ClientID: c.ID, ClientSecret: c.Secret, AuthStyle: oauth2.AuthStyleInParams}
	if c.Secret != "" && cmp.Or(c.AuthMethod, i.method(basic, post)) == basic {
		g.AuthStyle = oauth2.AuthStyleInHeader
	}
	if len(in.Scopes) == 0 {
		if in.Scopes = p.Scopes; len(p.Scopes) > 0 && slices.Contains(i.Scopes, "offline_access") && !slices.Contains(p.Scopes, "offline_access") {
			in.Scopes = append(in.Scopes, "offline_access") // some give no refresh token otherwise
		}
	}
	flow := oauth2.Config{
		ClientID: c.ID, ClientSecret: c.Secret, RedirectURL: redirect, Scopes: in.Scopes,
		Endpoint: oauth2.Endpoint{AuthURL: i.AuthURL, TokenURL: i.TokenURL, AuthStyle: g.AuthStyle},
	}
	state, verifier, resource := rand.Text(), oauth2.GenerateVerifier(), oauth2.SetAuthURLParam("resource", p.Resource)
	answers := make(chan url.Values, 1)
	server := &http.Server{Handler: callback(state, answers), ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it ends with the listener
	defer func() {
		// The browser gets its page first.
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(brief)
	}()
	in.Visit(flow.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), resource))

	var answer url.Values
	select {
	case answer = <-answers:
	case <-ctx.Done():
		return fmt.Errorf("the browser did not come back: %w", ctx.Err())
	}
	// RFC 9207: a code from another issuer must not be handed to this one.
	if (answer.Has("iss") || i.NamesItself) && answer.Get("iss") != i.Issuer {
		return fmt.Errorf("the answer is not from %s, so it was not used", i.Issuer)
	} else if answer.Get("code") == "" {
		return fmt.Errorf("%s refused: %q", i.Issuer, answer.Get("error"))
	}
	token, err := flow.Exchange(context.WithValue(ctx, oauth2.HTTPClient, authClient()), answer.Get("code"), oauth2.VerifierOption(verifier), resource)
	if err != nil {
		return fmt.Errorf("%s gave no token: %s", i.Issuer, tokenFailure(err))
	}
	g.take(token)
	file := s.login(in.ReadOnly).file
	if _, err := file.Read(); err != nil {
		_ = os.Remove(file.Path) // signing in is how a damaged record is mended
	}
	_, err = file.Update(func(stored *grant) (bool, error) { *stored = g; return true, nil })
	return err
}

// callback takes the first answer that belongs to this sign-in.
func callback(state string, answers chan<- url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/callback" || r.URL.Query().Get("state") != state {
			http.Error(w, "This is not the sign-in that Verge is waiting for.", http.StatusBadRequest)
			return
		}
		select {
		case answers <- r.URL.Query():
		default:
		}
		fmt.Fprintln(w, "Verge has the answer. You can close this page, and see the result in your terminal.")
	}
}
