package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/server/records"
)

// A token lasts DefaultTokenLife unless its issuer says otherwise, and at most MaxTokenLife.
const (
	DefaultTokenLife = 90 * 24 * time.Hour
	MaxTokenLife     = 730 * 24 * time.Hour
)

// TokenRequest says whom a new token is for.
type TokenRequest struct {
	Role Role `json:"role"`
	// User is the person or service that the token acts for, and Name a label for lists.
	User string `json:"user"`
	Name string `json:"name"`
	// Agent names the agent, in an agent's token, and Grant may hold it to one grant.
	Agent string `json:"agent"`
	Grant string `json:"grant"`
	// Groups are an approver's groups, as rules name them.
	Groups []string `json:"groups"`
	// Scopes, if any, narrow the token to some of its role's routes.
	Scopes  []string  `json:"scopes"`
	Expires time.Time `json:"expires"`
}

// Scopes lists the scopes that narrow a role. Managing tokens is not one, since
// such a token could issue itself a wider one.
func Scopes(role Role) []string {
	var scopes []string
	for _, route := range new(Server).api() {
		if route.Scope != "" && route.Scope != anyScope && slices.Contains(route.Roles, role) && !slices.Contains(scopes, route.Scope) {
			scopes = append(scopes, route.Scope)
		}
	}
	return scopes
}

func (t TokenRequest) check(now time.Time) error {
	scopes := Scopes(t.Role)
	switch {
	case !slices.Contains(TokenRoles(), t.Role):
		return invalid("The role must be %s.", either(TokenRoles()))
	case t.User == "":
		return invalid("Name the user: the person or service that the token acts for.")
	case t.Role == Agent && t.Agent == "":
		return invalid("Name the agent that is to hold the token.")
	case t.Role != Agent && t.Agent+t.Grant != "":
		return invalid("Only an agent's token names an agent or a grant.")
	case t.Role != Approver && len(t.Groups) > 0:
		return invalid("Only an approver's token has groups.")
	case len(t.Scopes) > 0 && len(scopes) == 0:
		return invalid("The role %s has no scopes.", t.Role)
	case slices.ContainsFunc(t.Scopes, func(scope string) bool { return !slices.Contains(scopes, scope) }):
		return invalid("A scope of the role %s must be %s.", t.Role, either(scopes))
	case !t.Expires.After(now) || t.Expires.Sub(now) > MaxTokenLife:
		return invalid("A token must expire in the future, and within %d days.", MaxTokenLife/(24*time.Hour))
	}
	err := checkNames("user", t.User, "name", t.Name, "agent", t.Agent, "grant", t.Grant)
	for _, group := range t.Groups {
		err = cmp.Or(err, checkNames("groups", group))
	}
	return err
}

// IssueToken stores and records a new token, and returns it with its secret.
func IssueToken(ctx context.Context, db *records.DB, now time.Time, by string, t TokenRequest) (records.Token, string, error) {
	t.User, t.Agent = strings.TrimSpace(t.User), strings.TrimSpace(t.Agent)
	if t.Expires.IsZero() {
		t.Expires = now.Add(DefaultTokenLife)
	}
	if err := t.check(now); err != nil {
		return records.Token{}, "", err
	}
	if t.Grant != "" {
		chain, err := db.Authority().Chain(ctx, now, t.Grant)
		if err == nil {
			_, err = chain.Bind(authority.Request{Agent: t.Agent, User: t.User})
		}
		if err != nil {
			return records.Token{}, "", err
		}
	}
	token, secret, err := db.IssueToken(ctx, now, records.Token{
		Kind: string(t.Role), User: t.User, Name: t.Name, Agent: t.Agent, Grant: t.Grant, Groups: t.Groups, Scopes: t.Scopes, Expires: t.Expires.UTC(), By: by,
	})
	if err == nil {
		err = note(db, by, "issued "+describe(token))
	}
	if err != nil {
		return records.Token{}, "", err // nobody learns the secret of a token that was not recorded
	}
	return token, secret, nil
}

// RevokeToken ends a token on every replica, and records that.
func RevokeToken(ctx context.Context, db *records.DB, now time.Time, by, id string) (records.Token, error) {
	token, err := db.RevokeToken(ctx, now, id, by)
	if err != nil {
		return token, err
	}
	return token, note(db, by, "revoked "+describe(token))
}

// SignOut ends a person's sessions on every replica, records that, and returns how many there were.
func SignOut(ctx context.Context, db *records.DB, now time.Time, by, person string) (int, error) {
	ended, err := db.EndSessionsOf(ctx, now, person)
	if ended == 0 || err != nil {
		return 0, err
	}
	return ended, note(db, by, "signed out "+person)
}

func describe(t records.Token) string {
	return fmt.Sprintf("%s, the %s credential of %s", t.ID, t.Kind, strings.TrimPrefix(t.Agent+" for "+t.User, " for "))
}

func (s *Server) listTokens(w http.ResponseWriter, r *Request) error {
	all, err := r.flag("all")
	if err != nil {
		return err
	}
	tokens, err := s.DB.Tokens(r.Context())
	if err != nil {
		return err
	}
	now := s.Now()
	tokens = slices.DeleteFunc(tokens, func(t records.Token) bool { return !all && !t.Valid(now) })
	return replyPage(w, r, tokens, func(t records.Token) string { return t.ID })
}

// Issued is a new token, with the secret that is shown only once.
type Issued struct {
	records.Token
	Secret string `json:"secret"`
}

func (s *Server) createToken(w http.ResponseWriter, r *Request) error {
	var body TokenRequest
	if err := r.Decode(&body); err != nil {
		return err
	}
	// With one, an administrator could approve in any approver's name.
	if body.Role == Approver {
		return Errorf(http.StatusForbidden, "An approver's token is issued only at the database, with verge token create.")
	}
	token, secret, err := IssueToken(r.Context(), s.DB, s.Now(), r.Who.Name, body)
	if err != nil {
		return err
	}
	return Reply(w, http.StatusCreated, Issued{token, secret})
}

func (s *Server) revokeToken(w http.ResponseWriter, r *Request) error {
	if err := r.decodeOptional(&struct{}{}); err != nil {
		return err
	}
	token, err := RevokeToken(r.Context(), s.DB, s.Now(), r.Who.Name, r.PathValue("id"))
	if errors.Is(err, authority.ErrNotFound) {
		return conceal("token", false, err)
	} else if err != nil {
		return err
	}
	return Reply(w, http.StatusOK, token)
}
