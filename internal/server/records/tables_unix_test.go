//go:build unix

package records

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/verge/verge/internal/authority"
)

// A step that has been released may have run anywhere, so it must stay as it is.
func TestStepsAreNeverEdited(t *testing.T) {
	for i, want := range []string{"a39cedc43a9d25d9"} {
		if got := fmt.Sprintf("%x", sha256.Sum256([]byte(migrations(false)[i]+migrations(true)[i])))[:16]; got != want {
			t.Errorf("step %d has the digest %s, not %s; add a step instead", i+1, got, want)
		}
	}
}

func tableTests() map[string]func(*world) {
	return map[string]func(*world){
		"replicas that start together migrate once": func(w *world) {
			var replicas sync.WaitGroup
			for range 6 {
				replicas.Go(func() {
					d, err := Open(w.Context(), w.options)
					if err != nil {
						w.Error(err)
						return
					}
					d.Close()
				})
			}
			replicas.Wait()
			w.is(w.open().Ping(w.Context()), nil)
		},

		"an upgrade runs once, keeps the data, and stops older replicas": func(w *world) {
			old := w.open()
			_, secret, err := old.IssueToken(w.Context(), w.now, Token{Kind: "agent"})
			w.is(err, nil)
			newer := append(migrations(old.Shared()), `ALTER TABLE tokens ADD COLUMN note TEXT`)
			equal(w, w.race(nil, func(d *DB) error { return d.db.Migrate(w.Context(), "server_meta", newer) }), 12)
			w.is(failure(old.Authenticate(w.Context(), w.now, secret)), nil)
			for _, err := range []error{old.Ping(w.Context()), old.EndSession(w.Context(), "x"), failure(Open(w.Context(), w.options))} {
				w.is(err, authority.ErrNewer)
				equal(w, strings.HasSuffix(err.Error(), "upgrade Verge"), true)
			}
		},

		"a token works until it expires or is revoked, on every replica": func(w *world) {
			a, b := w.open(), w.open()
			token, secret, err := a.IssueToken(w.Context(), w.now, Token{Kind: "agent", User: "a\x00b", Expires: w.now.Add(time.Hour)})
			w.is(err, nil)
			found, err := b.Authenticate(w.Context(), w.now, secret)
			w.is(err, nil)
			equal(w, found.User, "a\x00b")
			for _, wrong := range []string{"", token.ID, hashed(secret), secret + "x"} {
				w.is(failure(b.Authenticate(w.Context(), w.now, wrong)), authority.ErrNotFound)
			}
			w.is(failure(b.Authenticate(w.Context(), token.Expires, secret)), authority.ErrNotFound)
			w.is(failure(a.RevokeToken(w.Context(), w.now, token.ID, "first")), nil)
			w.is(failure(a.RevokeToken(w.Context(), w.now, token.ID, "second")), nil)
			w.is(failure(a.RevokeToken(w.Context(), w.now, "\x00\xff", "")), authority.ErrNotFound)
			w.is(failure(b.Authenticate(w.Context(), w.now, secret)), authority.ErrNotFound)
			all, err := b.Tokens(w.Context())
			w.is(err, nil)
			equal(w, all[0].RevokedBy, "first")
		},

		"no secret is stored": func(w *world) {
			d := w.open()
			_, token, _ := d.IssueToken(w.Context(), w.now, Token{})
			_, cookie, _ := d.StartSession(w.Context(), w.now, Person{}, time.Hour)
			link, _ := d.IssueLink(w.Context(), w.now, Person{}, time.Hour)
			for table, secret := range map[string]string{"tokens": token, "sessions": cookie, "links": link} {
				var row string
				w.is(d.db.Reader.QueryRow(`SELECT hash || body FROM `+table).Scan(&row), nil)
				equal(w, strings.Contains(row, secret), false)
			}
		},

		"a link and a one-time token are used once": func(w *world) {
			d := w.open()
			link, err := d.IssueLink(w.Context(), w.now, Person{User: "admin"}, time.Minute)
			w.is(err, nil)
			w.is(failure(d.RedeemLink(w.Context(), w.now.Add(time.Minute), link)), authority.ErrNotFound)
			equal(w, w.race(authority.ErrNotFound, func(d *DB) error { return failure(d.RedeemLink(w.Context(), w.now, link)) }), 1)
			token, _, err := d.IssueToken(w.Context(), w.now, Token{})
			w.is(err, nil)
			equal(w, w.race(authority.ErrNotFound, func(d *DB) error { return d.SpendToken(w.Context(), w.now, token.ID, "") }), 1)
		},

		"a session ends": func(w *world) {
			d := w.open()
			started, cookie, err := d.StartSession(w.Context(), w.now, Person{User: "approver"}, time.Hour)
			w.is(err, nil)
			found, err := d.Session(w.Context(), w.now, cookie)
			w.is(err, nil)
			equal(w, found.User+found.CSRF, "approver"+started.CSRF)
			w.is(failure(d.Session(w.Context(), started.Expires, cookie)), authority.ErrNotFound)
			w.is(d.EndSession(w.Context(), cookie), nil)
			w.is(failure(d.Session(w.Context(), w.now, cookie)), authority.ErrNotFound)
		},

		"a person is signed out under any of their names, and nobody else": func(w *world) {
			d, other := w.open(), w.open()
			var cookies []string
			for _, p := range []Person{{User: "dana@example.com"}, {User: "d@example.com", Aliases: []string{"Dana@example.com"}}, {User: "dana@example.org"}} {
				_, cookie, err := d.StartSession(w.Context(), w.now, p, time.Hour)
				w.is(err, nil)
				cookies = append(cookies, cookie)
			}
			ended, err := d.EndSessionsOf(w.Context(), w.now, "DANA@example.com")
			w.is(err, nil)
			equal(w, ended, 2)
			for i, want := range []error{authority.ErrNotFound, authority.ErrNotFound, nil} {
				w.is(failure(other.Session(w.Context(), w.now, cookies[i])), want)
			}
		},

		"replicas agree on one policy version and one key": func(w *world) {
			d := w.open()
			w.is(failure(d.Policy(w.Context())), authority.ErrNotFound)
			for i, text := range []string{"one", "two", "one"} {
				w.race(nil, func(d *DB) error { return failure(d.PublishPolicy(w.Context(), w.now, []byte(text), "")) })
				policy, err := d.Policy(w.Context())
				w.is(err, nil)
				equal(w, fmt.Sprint(policy.Version, string(policy.Text)), fmt.Sprint(i+1, text))
			}
			var keys sync.Map
			equal(w, w.race(authority.ErrSettled, func(d *DB) error {
				key, err := d.Secret(w.Context(), "key", []byte(rand.Text()))
				if _, seen := keys.LoadOrStore(string(key), true); seen {
					return authority.ErrSettled
				}
				return err
			}), 1)
		},

		"changes to a machine are atomic": func(w *world) {
			d := w.open()
			id := w.enrol(d)
			w.race(nil, func(d *DB) error { return failure(d.UpdateMachine(w.Context(), id, func(m *Machine) { m.Policy++ })) })
			all, err := d.Machines(w.Context())
			w.is(err, nil)
			equal(w, all[0].Policy, 12)
		},

		"a message has one sender at a time, until it ends": func(w *world) {
			d := w.open()
			announce := func(d *DB) error { return d.Enqueue(w.Context(), w.now, Message{ID: "m", Payload: []byte("{}")}) }
			due := func(after time.Duration) int {
				return w.race(authority.ErrNotFound, func(d *DB) error {
					messages, err := d.Lease(w.Context(), w.now.Add(after), time.Minute, 10)
					if err == nil && len(messages) == 0 {
						return authority.ErrNotFound
					}
					return err
				})
			}
			w.race(nil, announce)
			equal(w, due(0), 1)
			equal(w, due(time.Minute), 1)
			w.is(d.Failed(w.Context(), "m", "status 500", w.now.Add(time.Hour)), nil)
			equal(w, due(time.Hour-1e3), 0)
			messages, err := d.Lease(w.Context(), w.now.Add(time.Hour), time.Minute, 1)
			w.is(err, nil)
			equal(w, fmt.Sprint(messages[0].Attempts, string(messages[0].Payload)), "3{}")
			w.is(d.Delivered(w.Context(), "m"), nil)
			w.is(announce(d), nil)
			equal(w, due(24*time.Hour), 0)
		},
	}
}
