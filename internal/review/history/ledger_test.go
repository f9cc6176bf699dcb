package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/authority/sqlite"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/ledger"
)

const crmPolicy = `version: 1
tools:
  mcp__crm__read: {effect: read}
  mcp__crm__pay: {effect: external}
allow: [mcp__crm__read, mcp__crm__roots/list]
ask: [{rule: mcp__crm__pay, approvers: [finance]}]
deny: [mcp__crm__drop]
`

// TestFatesAtEveryDoor reads what a real gate has recorded. Each call's input names it.
func TestFatesAtEveryDoor(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	home := t.TempDir()
	places, project := config.DefaultPlaces(home), filepath.Join(home, "shop")
	must(errors.Join(os.MkdirAll(project, 0o700), os.MkdirAll(places.User, 0o700)))
	setPolicy := func(text string) { must(os.WriteFile(filepath.Join(places.User, "policy.yaml"), []byte(text), 0o600)) }
	setPolicy(crmPolicy)
	options := gate.Options{Store: sqlite.Open}
	g := options.Open(places, project)
	defer g.Close()

	call := func(client, tool, name, id string) action.Call {
		return action.Call{
			Client: client, Session: "s", ID: id, User: "user1", Mode: action.ModeDefault, Dir: project,
			Tool: "mcp__crm__" + tool, Input: fmt.Appendf(nil, `{"name":%q}`, name),
		}
	}
	dispatch := func(tool, name, id string, result error) *gate.Ticket {
		// A call that is refused or held gives an error, and its fate is what counts.
		ticket, _ := g.Dispatch(t.Context(), call("gateway", tool, name, id), gate.Handler{
			Run: func(context.Context, *gate.Ticket) ([]byte, error) { return []byte("{}"), result },
		})
		return ticket
	}
	finance := authority.Vote{By: "approver1", Groups: []string{"finance"}}
	answer := func(vote func(context.Context, string, authority.Vote) (authority.Approval, error), id string) {
		_, err := vote(t.Context(), id, finance)
		must(err)
	}
	ended := func(c action.Call) { must(options.Report(places, project, c, ledger.Result{Status: ledger.Succeeded})) }

	dispatch("read", "allowed", "", nil)
	dispatch("read", "failed", "", errors.New("down"))
	dispatch("roots/list", "no agent's call", "", nil)
	dispatch("drop", "denied", "", nil)
	answer(g.Approve, dispatch("pay", "approved", "", nil).Approval.ID)
	dispatch("pay", "approved", "", nil)
	answer(g.Approve, dispatch("pay", "never sent again", "", nil).Approval.ID)
	answer(g.Reject, dispatch("pay", "rejected", "", nil).Approval.ID)

	g.Authorize(call("claude", "pay", "held by the hook", "1"))
	waiting, err := g.Approvals(t.Context(), false)
	must(err)
	for _, a := range waiting {
		if a.State == authority.ApprovalPending {
			answer(g.Approve, a.ID)
		}
	}
	g.Authorize(call("claude", "pay", "held by the hook", "2"))
	ended(call("claude", "pay", "held by the hook", "2"))
	dispatch("pay", "waiting", "", nil)

	g.Authorize(call("claude", "read", "both doors", "3"))
	dispatch("read", "both doors", "3", nil)
	ended(call("claude", "read", "both doors", "3"))
	g.Authorize(call("claude", "other", "declined at the prompt", "4"))

	dispatch("pay", "overruled", "", nil)
	ticket, _ := g.Dispatch(t.Context(), call("gateway", "pay", "overruled", ""), gate.Handler{Ask: func(_ context.Context, a authority.Approval) error {
		answer(g.Approve, a.ID)
		setPolicy("version: 1\ndeny: [mcp__crm]\n")
		return nil
	}})
	if ticket.Decision.Verdict != action.Deny {
		t.Fatalf("the new policy gave %s", ticket.Decision.Verdict)
	}

	got := map[string]string{}
	readings, err := Source{Places: places, From: Ledger}.Read(func(c *Call) {
		name := c.Input[len(`{"name":"`) : len(c.Input)-len(`"}`)]
		if got[name] += c.Fate.String(); c.Failed {
			got[name] += " and failed"
		}
		if c.Policy == "" {
			t.Errorf("%s: the version of the rules is not on record", name)
		}
	})
	must(err)
	want := map[string]string{
		"allowed": "allowed", "failed": "allowed and failed", "denied": "refused",
		"approved": "approved", "never sent again": "approved", "rejected": "declined", "waiting": "unanswered", "overruled": "refused",
		"held by the hook": "approved", "both doors": "allowed", "declined at the prompt": "declined",
	}
	if !maps.Equal(got, want) || readings[0].Damaged > 0 {
		t.Errorf("got  %q\nwant %q\nafter %+v", got, want, readings)
	}
}
