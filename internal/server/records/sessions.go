package records

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/authority"
)

// Person is someone who has signed in.
type Person struct {
	// User is the name that votes and records bear, and Name the one to show.
	User string `json:"user"`
	Name string `json:"name,omitempty"`
	// Subject is the identity provider's own identifier.
	Subject string   `json:"subject,omitempty"`
	Groups  []string `json:"groups,omitempty"`
	// Aliases are the provider's other names for the person, such as an account's.
	Aliases []string `json:"aliases,omitempty"`
	// Roles holds roles that do not come from a group, as those of a sign-in link.
	Roles []string `json:"roles,omitempty"`
}

// Session is one sign-in of a person.
type Session struct {
	Person
	// CSRF is a random value for this session's forms to carry.
	CSRF    string    `json:"csrf"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
}

// StartSession signs a person in, and returns the session with the secret for its cookie.
func (d *DB) StartSession(ctx context.Context, now time.Time, person Person, life time.Duration) (_ Session, secret string, err error) {
	session := Session{Person: person, CSRF: rand.Text(), Created: now.UTC(), Expires: now.Add(life).UTC()}
	secret, err = keep(ctx, d, "sessions", now, session, session.Expires)
	return session, secret, err
}

// Session returns the session that has a secret, unless it has ended.
func (d *DB) Session(ctx context.Context, now time.Time, secret string) (Session, error) {
	return find[Session](ctx, d, "session", `SELECT body FROM sessions WHERE hash = $1 AND expires > $2`, hashed(secret), now.UnixMicro())
}

// EndSession signs out. Doing so twice is no error.
func (d *DB) EndSession(ctx context.Context, secret string) error {
	return d.exec(ctx, `DELETE FROM sessions WHERE hash = $1`, hashed(secret))
}

// EndSessionsOf signs a person out everywhere, under any of their names, and returns
// how many sessions that ended.
func (d *DB) EndSessionsOf(ctx context.Context, now time.Time, name string) (ended int, err error) {
	err = d.write(ctx, func(t tx) error {
		var hash string
		var body []byte
		var theirs []string
		err := t.each([]any{&hash, &body}, func() error {
			var s Session
			// One that cannot be read may be theirs, and serves nobody.
			if json.Unmarshal(body, &s) != nil || slices.ContainsFunc(append(s.Aliases, s.User), func(own string) bool { return authority.MayBeSame(own, name) }) {
				theirs = append(theirs, hash)
			}
			return nil
		}, `SELECT hash, body FROM sessions WHERE expires > $1`, now.UnixMicro())
		for _, hash := range theirs {
			err = cmp.Or(err, t.exec(`DELETE FROM sessions WHERE hash = $1`, hash))
		}
		ended = len(theirs)
		return err
	})
	return ended, err
}

// IssueLink returns the secret of a link that signs a person in once.
func (d *DB) IssueLink(ctx context.Context, now time.Time, person Person, life time.Duration) (secret string, err error) {
	return keep(ctx, d, "links", now, person, now.Add(life))
}

// RedeemLink uses a link up. Of all who try, on any replica, one gets the person.
func (d *DB) RedeemLink(ctx context.Context, now time.Time, secret string) (person Person, err error) {
	err = d.write(ctx, func(t tx) error {
		person, err = body[Person](t, "sign-in link", `DELETE FROM links WHERE hash = $1 AND expires > $2 RETURNING body`, hashed(secret), now.UnixMicro())
		return err
	})
	if err != nil {
		return Person{}, err
	}
	return person, nil
}

// keep stores a value under a new secret, and clears the table of what has expired.
func keep[T Session | Person](ctx context.Context, d *DB, table string, now time.Time, value T, expires time.Time) (string, error) {
	secret := rand.Text()
	err := d.write(ctx, func(t tx) error {
		if err := t.exec(`DELETE FROM `+table+` WHERE expires < $1`, now.UnixMicro()); err != nil {
			return err
		}
		return save(t, value, `INSERT INTO `+table+` (body, hash, expires) VALUES ($1, $2, $3)`, hashed(secret), expires.UnixMicro())
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}
