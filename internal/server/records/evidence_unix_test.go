//go:build unix

package records

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/ledger"
	"github.com/verge/verge/internal/review/history"
)

// writer makes a machine's lines, at times of the test's choosing.
type writer struct {
	chain ledger.Chain
	prev  string
}

func (w *writer) line(at time.Time, r *ledger.Record) []byte {
	line, _ := w.chain.Seal(nil, r)
	const layout = "2006-01-02T15:04:05.000000Z"
	line, _, _ = bytes.Cut(line, []byte(`,"hash":"`))
	line = bytes.Replace(line, []byte(r.Time.Format(layout)), []byte(at.Format(layout)), 1)
	line = bytes.Replace(line, []byte(r.Prev), []byte(cmp.Or(w.prev, r.Prev)), 1)
	r.Time, w.prev = at, fmt.Sprintf("%x", sha256.Sum256(line))
	return fmt.Appendf(line, `,"hash":%q}`+"\n", w.prev)
}

func pick[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

// selects is the plain meaning of a query, for the records that the test below makes.
func (q Query) selects(e Entry) bool {
	words := strings.FieldsFunc(strings.ToLower(e.Target), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	is := func(want string, have ...string) bool { return want == "" || slices.Contains(have, want) }
	return is(q.User, e.User, e.Owner) && is(q.Agent, e.Agent) && is(q.Machine, e.Machine) && is(q.Tool, e.Tool) &&
		is(string(q.Verdict), string(e.Verdict)) && is(q.Action, e.Action) && is(q.Grant, e.Chain...) &&
		!e.Time.Before(q.Since) && (q.Until.IsZero() || e.Time.Before(q.Until)) &&
		!slices.ContainsFunc(strings.Fields(strings.ToLower(q.Text)), func(word string) bool { return !slices.Contains(words, word) })
}

func (w *world) count(d *DB, q Query) (n int) {
	w.Helper()
	w.is(d.Each(w.Context(), q, func(Entry) error { n++; return nil }), nil)
	return n
}

func searchAgreesWithAScan(w *world) {
	d, random := w.open(), rand.New(rand.NewPCG(1, 2))
	machines, writers := []string{w.enrol(d), w.enrol(d), w.enrol(d)}, make([]writer, 3)
	var all []Entry
	for round := range 23 {
		// The machines' clocks differ, so that segments overlap. Many records share a time.
		m := random.IntN(3)
		var lines []byte
		for range random.IntN(300) {
			r := &ledger.Record{
				Kind: ledger.KindDecision, Verdict: pick(random, action.Allow, action.Allow, action.Deny), Tool: pick(random, "Bash", "Read"),
				Agent:  pick(random, "", "tester", `te"st`),
				Target: fmt.Sprintf("%s/\n%s w%d", pick(random, "GIT", "make", "Ärger"), pick(random, "push", "x—pull"), random.IntN(900)),
				Trail:  ledger.Trail{User: pick(random, "", "u1", "u2"), Action: fmt.Sprint("a", random.IntN(500)), Chain: []string{"g1", pick(random, "g2", "g3")}},
			}
			lines = append(lines, writers[m].line(w.now.Add(time.Duration(round*5-m*30+random.IntN(20))*time.Second), r)...)
			all = append(all, Entry{r, machines[m], "owner"})
		}
		w.is(failure(d.Intake(w.Context(), w.now, machines[m], lines)), nil)
		if round%4 == 3 {
			w.race(nil, func(d *DB) error { return d.index(w.Context(), new(builder), 1) })
		}
	}
	for range 60 {
		q := Query{
			User: pick(random, "", "", "u1", "owner"), Agent: pick(random, "", "", `te"st`), Machine: pick(random, "", "", machines[1]),
			Tool: pick(random, "", "Bash"), Verdict: pick(random, "", action.Deny), Action: pick(random, "", "", "", "", "", "a7"),
			Text: pick(random, "", "", "git PULL", "äRGER", "w77", "absent", "git make", "gi"), Grant: pick(random, "", "", "g3"),
			Since: pick(random, time.Time{}, w.now.Add(10*time.Second)), Until: pick(random, time.Time{}, w.now.Add(50*time.Second)),
			Limit: pick(random, 0, 33, 700),
		}
		var want, got, streamed []string
		for _, e := range all {
			if q.selects(e) {
				want = append(want, e.ID)
			}
		}
		for latest := w.now.Add(time.Hour); ; {
			page, err := d.Search(w.Context(), q)
			w.is(err, nil)
			for _, e := range page.Entries {
				equal(w, e.Time.After(latest), false)
				got, latest = append(got, e.ID), e.Time
			}
			if q.Cursor = page.Next; q.Cursor == "" {
				break
			}
			equal(w, len(page.Entries), cmp.Or(q.Limit, 50))
		}
		w.is(d.Each(w.Context(), q, func(e Entry) error { streamed = append(streamed, e.ID); return nil }), nil)
		if slices.Reverse(streamed); !slices.Equal(got, streamed) || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			w.Fatalf("%+v: found %d and streamed %d, want %d", q, len(got), len(streamed), len(want))
		}
	}
	equal(w, w.count(d, Query{}), len(all))
}

func evidenceTests() map[string]func(*world) {
	denial := func() *ledger.Record { return &ledger.Record{Kind: ledger.KindDecision, Verdict: action.Deny} }
	routine := func() *ledger.Record { return &ledger.Record{Kind: ledger.KindDecision, Verdict: action.Allow} }
	return map[string]func(*world){
		"search agrees with a scan": searchAgreesWithAScan,

		"text is found in the input, and not in the record's own names": func(w *world) {
			d, r := w.open(), denial()
			r.Input, r.Reasons = []byte(`{"amount":5000,"to":{"user":"pay\u0065e"}}`), []action.Reason{{Verdict: action.Ask, Message: "too much"}}
			w.is(d.Append("", r), nil)
			for q, want := range map[Query]int{
				{Text: "amount 5000 payee much"}: 1, {Text: r.ID}: 1, {Machine: ServerMachine}: 1,
				{Text: "message"}: 0, {Text: "verdict"}: 0, {User: "payee"}: 0, {Verdict: action.Ask}: 0,
			} {
				equal(w, w.count(d, q), want)
			}
			for _, q := range []Query{{Text: "--"}, {Text: strings.Repeat("a ", maxWords+1)}, {Limit: -1}, {Limit: MaxPage + 1}, {Cursor: "abc"}} {
				w.is(failure(d.Search(w.Context(), q)), authority.ErrInvalid)
			}
		},

		"what must last is committed before Append returns, and the rest follows": func(w *world) {
			d, other := w.open(), w.open()
			for i, r := range []*ledger.Record{
				denial(), {Kind: ledger.KindIntent}, {Kind: ledger.KindRevocation}, {Kind: ledger.KindReceipt, Trail: ledger.Trail{Dispatch: "d1"}},
			} {
				w.is(d.Append("", routine()), nil)
				w.is(d.Append("", r), nil)
				equal(w, w.count(other, Query{}), 2*i+2)
			}
			w.is(d.Append("", routine()), nil)
			for d.Stats().Waiting > 0 {
				time.Sleep(time.Millisecond)
			}
			equal(w, w.count(other, Query{}), 9)
			w.is(d.Append("", routine()), nil)
			w.is(d.Close(), nil)
			w.is(d.Append("", routine()), authority.ErrUnavailable)
			equal(w, w.count(other, Query{}), 10)
		},

		"replicas append and index at once": func(w *world) {
			w.race(nil, func(d *DB) error {
				for range 1000 {
					if err := d.Append("", routine()); err != nil {
						return err
					}
				}
				return cmp.Or(d.Append("", denial()), d.index(w.Context(), new(builder), 100))
			})
			ids := map[string]bool{}
			w.is(w.open().Each(w.Context(), Query{Verdict: action.Allow}, func(e Entry) error {
				equal(w, ids[e.ID], false)
				ids[e.ID] = true
				return nil
			}), nil)
			equal(w, len(ids), 12000)
		},

		"a story joins machine and server, and nothing else": func(w *world) {
			d := w.open()
			var story []string
			for i, machine := range []string{w.enrol(d), w.enrol(d)} {
				var chain ledger.Chain
				asked := &ledger.Record{Kind: ledger.KindDecision, Session: "s", Call: "1", Trail: ledger.Trail{Approval: fmt.Sprint("p", i)}}
				outcome := &ledger.Record{Kind: ledger.KindOutcome, Session: "s", Call: "1"}
				vote := &ledger.Record{Kind: ledger.KindApproval, Trail: ledger.Trail{Approval: asked.Approval, Action: fmt.Sprint("a", i)}}
				lines, _ := chain.Seal(nil, asked)
				w.is(d.Append("", vote), nil)
				lines, _ = chain.Seal(lines, &ledger.Record{Kind: ledger.KindOutcome, Session: "other", Call: "1"})
				lines, _ = chain.Seal(lines, outcome)
				w.is(failure(d.Intake(w.Context(), w.now, machine, lines)), nil)
				story = []string{asked.ID, vote.ID, outcome.ID}
			}
			for range 2 {
				for _, id := range append([]string{"a1", "p1", "1"}, story...) {
					found, err := d.Story(w.Context(), id)
					w.is(err, nil)
					equal(w, slices.EqualFunc(found, story, func(e Entry, id string) bool { return e.ID == id }), true)
				}
				w.is(d.index(w.Context(), new(builder), 1), nil)
			}
			w.is(failure(d.Story(w.Context(), "")), authority.ErrNotFound)
		},

		"a report reads the same evidence": func(w *world) {
			d := w.open()
			for i := range 300 {
				call := action.Call{Tool: "Bash", Input: []byte(`{"command":"make"}`), Session: "s", ID: fmt.Sprint(i)}
				w.is(d.Append("", ledger.Decided(call, "/project", action.Decision{Verdict: action.Allow})), nil)
			}
			w.is(d.Flush(), nil)
			source := history.Source{From: history.Ledger, Lines: func(visit func([]byte) error) error { return d.Lines(w.Context(), Query{}, visit) }}
			calls := 0
			w.is(failure(source.Read(func(c *history.Call) { calls += strings.Count(c.Target, "make") })), nil)
			equal(w, calls, 300)
		},

		"pruning removes only what is old, and the chain goes on": func(w *world) {
			d, now := w.open(), time.Now().UTC()
			id, machine := w.enrol(d), writer{}
			old := [][]byte{machine.line(now.Add(-72*time.Hour), denial()), machine.line(now.Add(-71*time.Hour), denial())}
			recent := machine.line(now, denial())
			for i, lines := range [][][]byte{old, append(old, recent)} {
				w.ship(d, id, lines, uint64(len(lines)), nil)
				removed, err := d.Prune(w.Context(), now.Add(-24*time.Hour))
				w.is(err, nil)
				equal(w, removed, []int64{2, 0}[i])
			}
			w.holds(d, id, [][]byte{recent})
			var rows int
			w.is(d.db.Reader.QueryRow(`SELECT count(*) FROM batches`).Scan(&rows), nil)
			equal(w, rows, 1)
		},

		"a record is not stored under a newer schema, or answered before its commit": func(w *world) {
			d := w.open()
			refusals := [][2]string{{`UPDATE server_meta SET version = version + 1`, `UPDATE server_meta SET version = version - 1`}}
			if w.cluster != nil {
				// This lets the statement succeed, and fails its commit.
				refusals = append(refusals, [2]string{`ALTER TABLE batches ADD CONSTRAINT late UNIQUE (chain) DEFERRABLE INITIALLY DEFERRED`, `ALTER TABLE batches DROP CONSTRAINT late`})
			}
			for i, steps := range refusals {
				w.is(failure(d.db.Writer.Exec(steps[0])), nil)
				answered := make(chan error, 1)
				go func() { answered <- d.Append("", denial()) }()
				for failed := false; !failed && len(answered) == 0; time.Sleep(time.Millisecond) {
					d.journal.mu.Lock()
					failed = d.journal.failure != nil
					d.journal.mu.Unlock()
				}
				var rows int
				w.is(d.db.Reader.QueryRow(`SELECT count(*) FROM batches`).Scan(&rows), nil)
				equal(w, [2]int{len(answered), rows}, [2]int{0, i})
				w.is(failure(d.db.Writer.Exec(steps[1])), nil)
				w.is(<-answered, nil)
				equal(w, w.count(d, Query{}), i+1)
			}
		},

		"a record outlasts a lost answer and a restart, once": func(w *world) {
			if w.cluster == nil {
				return
			}
			relay, failed := w.cluster.Relay(w, w.options.Database), make(chan struct{}, 8)
			w.options = Options{Database: relay.Address, Spool: w.options.Spool, Trouble: func(error) { signal(failed) }}
			d := w.open()
			relay.LoseCommit() // of the one statement
			relay.LoseCommit() // and of the transaction that repeats it
			w.is(d.Append("", denial()), nil)
			<-failed
			equal(w, w.count(d, Query{}), 1)

			w.cluster.Crash(w)
			waited := make(chan error)
			go func() { waited <- d.Append("", denial()) }()
			for d.Append("", routine()) == nil {
				time.Sleep(time.Millisecond)
			}
			w.cluster.Recover(w)
			w.is(failure(d.Authenticate(w.Context(), w.now, "none")), authority.ErrNotFound)
			w.is(cmp.Or(<-waited, d.Append("", denial())), nil)
			equal(w, w.count(d, Query{}), int(d.Stats().Appended))
		},
	}
}

// The indexer reads what is in the database, which may have been damaged.
func FuzzIndex(f *testing.F) {
	f.Add([]byte(`{"time":"2030-01-01T00:00:00Z","user":"a\"b","input":{"n":[1,2.5e3]},"reasons":[{"rule":"é"}]}`))
	f.Add([]byte(`{"input":1`))
	f.Add([]byte(`"\`))
	f.Fuzz(func(t *testing.T, data []byte) {
		set(nil).adding(data, 10).adding(listOf(data, start(tagWord)), 10)
		var b builder
		b.reset()
		line, _, _ := bytes.Cut(data, []byte("\n"))
		b.add(1, origin{}, append(slices.Clip(line), '\n'))
		parts, _ := b.finish()
		for _, term := range appendTerms(nil, origin{}, append(slices.Clip(line), '\n')) {
			if !set(nil).adding(listOf(parts[term.bucket()], term), 1).has(0) {
				t.Fatalf("the index lacks a term of %q", line)
			}
		}
	})
}
