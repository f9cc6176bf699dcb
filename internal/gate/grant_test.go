package gate_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/authority/sqlite"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/ledger"
)

func only(operation string) string { return "{rule: " + crm + ", operation: " + operation + "}" }

func TestCallNeedsPolicyAndEveryAncestor(t *testing.T) {
	s := newService(t, "allow: [{rule: "+crm+", grant: required}]\ndeny: ["+only("secret")+"]\n")
	parent := s.grant("clerk", authority.Limits{Amount: "100"}, only("read"), only("pay"), only("secret"))
	wider := authority.Grant{Parent: parent.ID, Agent: "junior", Scope: []string{only("pay"), only("send")}}
	_, err := s.Delegate(t.Context(), "", parent.ID, wider)
	wantError(t, err, authority.ErrWidens)
	// The store reads no scope, and even so its wider child gains nothing.
	store, err := sqlite.Open(t.Context(), s.places.State)
	must(t, err)
	defer store.Close()
	child, err := store.Issue(t.Context(), s.now(), wider)
	must(t, err)

	s.send(pay("1", 5), gate.ErrDenied)
	s.send(under(parent, crmCall("secret", "1")), gate.ErrDenied)
	s.send(under(parent, crmCall("read", "1")))
	s.send(under(child, crmCall("read", "1")), gate.ErrOutOfScope)
	s.send(under(child, crmCall("send", "1")), gate.ErrOutOfScope)
	paid := s.send(under(child, pay("1", 60)))
	s.send(under(parent, pay("2", 60)), authority.ErrBudget)

	thief, stranger, shortened := under(child, pay("3", 1)), under(child, pay("3", 1)), under(child, pay("3", 1))
	thief.Agent, stranger.User, shortened.Grant = "clerk", "user2", authority.Short(child.ID)
	s.send(thief, authority.ErrNotHolder)
	s.send(stranger, authority.ErrNotHolder)
	s.send(shortened, authority.ErrNotFound)
	s.advance(48 * time.Hour)
	s.send(under(child, pay("3", 1)), authority.ErrExpired)
	s.wantSent(2)

	for _, r := range readLedger(t, s.places) {
		if line := string(r.Line); strings.Contains(line, parent.ID) || strings.Contains(line, child.ID) {
			t.Errorf("a whole grant id in %s", line)
		}
		if r.Action == paid.ID && (r.Task != "ticket-7" || strings.Join(r.Chain, " ") != authority.Short(child.ID)+" "+authority.Short(parent.ID)) {
			t.Errorf("no task or chain in %s", r.Line)
		}
	}
}

func TestChangesOfAuthorityAreRecorded(t *testing.T) {
	s := newService(t, askFinance)
	parent := s.grant("clerk", authority.Limits{}, crm)
	s.delegate(parent)
	_, err := s.Revoke(t.Context(), parent.ID, "user1")
	must(t, err)
	s.wantStory("", "grant grant revocation revocation")

	terms := authority.Grant{Agent: "clerk", User: "user1", Expires: s.now().Add(time.Hour)}
	for _, terms.Scope = range [][]string{nil, {"{rule: "}, {"Edit(src/**"}, {"{rule: " + crm + ", when: 'args. >'}"}} {
		_, err = s.Grant(t.Context(), "user1", terms)
		wantError(t, err, authority.ErrInvalid)
	}

	// What cannot be recorded gives no authority.
	id := s.send(pay("1", 500), gate.ErrPending).Approval.ID
	s.ledgerDown.Store(true)
	terms.Scope = []string{crm}
	_, err = s.Grant(t.Context(), "user1", terms)
	wantError(t, err, gate.ErrUnrecorded)
	_, err = s.Approve(t.Context(), id, financeVote("approver1"))
	wantError(t, err, gate.ErrUnrecorded)
	s.ledgerDown.Store(false)
	s.send(pay("1", 500), gate.ErrDenied)
	if active, err := s.Grants(t.Context(), false); err != nil || len(active) > 0 {
		t.Error(active, err)
	}
}

func TestSensitiveReadMakesOutboundCallsAsk(t *testing.T) {
	s := newService(t, allowAll)
	in := func(session string, call action.Call) action.Call {
		call.Session = session
		return call
	}
	for _, session := range []string{"s1", ""} {
		s.send(in(session, crmCall("send", "1")))
		s.send(in(session, crmCall("secret", "1")))
		s.send(in(session, crmCall("send", "1")), gate.ErrPending)
		s.send(in(session, crmCall("read", "1")))
	}
	s.send(in("s2", crmCall("send", "1")))

	// Delegating the send is no way around it.
	parent := s.grant("clerk", authority.Limits{}, crm)
	s.send(in("s3", under(parent, crmCall("secret", "1"))))
	s.send(in("s4", under(s.delegate(parent), crmCall("send", "1"))), gate.ErrPending)
}

func TestDegrade(t *testing.T) {
	s := newService(t, allowAll+"degraded: ["+only("read")+", "+only("send")+"]\n")
	grant := s.grant("clerk", authority.Limits{}, crm)
	must(t, s.Close())
	s.send(pay("1", 5), gate.ErrDenied, gate.ErrClosed)
	s.storeDown.Store(true)
	s.reopen(s.options())

	degraded := false
	watching := gate.Handler{Run: func(_ context.Context, t *gate.Ticket) ([]byte, error) {
		degraded = t.Degraded()
		return nil, nil
	}}
	ticket := s.dispatch(under(grant, crmCall("read", "1")), watching)
	if !degraded {
		t.Error("the door was not told to withhold its credential")
	}
	s.wantStory(ticket.ID, "decision:degrade receipt:succeeded")
	if s.dispatch(crmCall("read", "1"), watching); degraded {
		t.Error("a read that needs no authority was degraded")
	}
	for _, call := range []action.Call{pay("1", 5), crmCall("send", "1"), under(grant, crmCall("send", "1")), under(grant, crmCall("secret", "1"))} {
		s.send(call, gate.ErrDenied, authority.ErrUnavailable)
	}
	s.authorize(under(grant, crmCall("read", "1")), action.Degrade)
	s.authorize(under(grant, pay("1", 5)), action.Deny)

	s.storeDown.Store(false)
	s.send(under(grant, pay("1", 5)))
	s.wantSent(1)
}

func TestDamagedStoreStopsWrites(t *testing.T) {
	s := newService(t, allowAll)
	s.write(t, filepath.Join(s.places.State, "authority.db"), strings.Repeat("not a database ", 500))
	s.send(pay("1", 5), gate.ErrDenied, authority.ErrCorrupt)
	s.send(crmCall("read", "1"))
}

func TestCheckHonoursAGrantAndSpendsNothing(t *testing.T) {
	s := newService(t, "allow: [Edit, Read]\n")
	grant := s.grant("claude", authority.Limits{Count: 1}, "Edit(src/**)")
	edit := func(name string) action.Call {
		call := s.call(t, action.ModeDefault, `Edit {"file_path": "`+name+`"}`)
		call.Grant = grant.ID
		return call
	}
	before, err := os.ReadFile(ledger.Path(s.places.State))
	must(t, err)
	for name, want := range map[string]action.Verdict{"src/app.js": action.Allow, "src/b.js": action.Allow, "docs/guide.md": action.Deny, "src/../README.md": action.Deny, "src/out": action.Deny} {
		if d := s.Check(edit(name)); d.Verdict != want {
			t.Errorf("%s: want %s, got %+v", name, want, d)
		}
	}
	if after, _ := os.ReadFile(ledger.Path(s.places.State)); len(after) != len(before) {
		t.Error("a check was recorded")
	}
	subagent := edit("src/app.js")
	subagent.Agent = "Explore"
	s.authorize(subagent, action.Allow)
	if d := s.Check(edit("src/app.js")); d.Verdict != action.Deny {
		t.Errorf("the grant is used up, yet %+v", d)
	}
}
