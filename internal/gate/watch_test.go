package gate_test

import (
	"os"
	"testing"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/ledger"
)

// A busy gate stops looking at its files, and must still see a change at the next call.
func TestBusyGateSeesChangesAtOnce(t *testing.T) {
	m := newMachine(t)
	m.settings(t, "~/.claude/settings.json", permissions{Allow: []string{"Read"}, Deny: []string{"Read(~/moved/**)"}})
	g := gate.Options{Permissive: true, Append: func(string, *ledger.Record) error { return nil }}.Open(m.places, m.project)
	defer g.Close()
	call := m.call(t, action.ModeDefault, `Read {"file_path": "@PROJECT/README.md"}`)
	want := func(verdict action.Verdict, after string) {
		t.Helper()
		for i := range 200 {
			if ticket, _ := g.Decide(t.Context(), call); ticket.Decision.Verdict != verdict {
				t.Fatalf("call %d after %s: %+v", i, after, ticket.Decision)
			}
			if i == 0 {
				time.Sleep(30 * time.Millisecond) // a file this young is read anew for each call
			}
		}
	}
	want(action.Allow, "the start")
	m.settings(t, ".claude/settings.local.json", permissions{Deny: []string{"Read(./README.md)"}})
	want(action.Deny, "a new file")
	m.settings(t, ".claude/settings.local.json", permissions{Deny: []string{"Read(./README.me)"}})
	want(action.Allow, "a write in place")
	must(t, os.Rename(m.project, m.path("~/moved")))
	must(t, os.Symlink("moved", m.project))
	want(action.Deny, "the project became a link")
}
