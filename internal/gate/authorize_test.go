package gate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/ledger"
)

// authorize puts a call to a hook, and returns it with the explanation.
func (s *service) authorize(call action.Call, want action.Verdict) (action.Call, string) {
	s.t.Helper()
	call.Client, call.Dir, call.Session, call.ID = "claude", s.project, "s1", ledger.NewID()
	if call.Mode == "" {
		call.Mode = action.ModeDefault
	}
	d := s.Authorize(call)
	if d.Verdict != want {
		s.t.Fatalf("%s: want %s, got %+v", call.Input, want, d)
	}
	return call, s.Explain(call, d)
}

func (s *service) post(call action.Call, status ledger.Status) {
	s.t.Helper()
	must(s.t, s.options().Report(s.places, s.project, call, ledger.Result{Status: status}))
}

func (s *service) onlyPending() authority.Approval {
	s.t.Helper()
	pending, err := s.Approvals(s.t.Context(), false)
	if err != nil || len(pending) != 1 {
		s.t.Fatal("want one pending approval:", pending, err)
	}
	return pending[0]
}

func TestHookOpensTheStoreOnlyWhenNeeded(t *testing.T) {
	s := newService(t, askFinance+"deny: ["+only("send")+"]\n")
	for text, want := range map[string]action.Verdict{"ls": action.Allow, "git push": action.Pass, "cat .env": action.Ask} {
		call, _ := s.authorize(s.call(t, action.ModeDefault, text), want)
		defer func() {
			if s.post(call, ledger.Succeeded); s.opens.Load() > 0 {
				t.Errorf("the store was opened for %s", text)
			}
		}()
	}
	s.authorize(pay("1", 5), action.Allow)
	s.authorize(crmCall("send", "1"), action.Deny)
}

func TestNamedApproversAreNotTheClientsPrompt(t *testing.T) {
	for _, mode := range []action.Mode{action.ModeDefault, action.ModeDontAsk, action.ModeBypass} {
		t.Run(string(mode), func(t *testing.T) {
			s := newService(t, "ask: [{rule: Bash(git push *), approvers: [finance]}]\n")
			tries := 0
			push := func() action.Call {
				tries++
				return s.call(t, mode, fmt.Sprintf(`Bash {"command": "git push origin main", "description": "try %d"}`, tries))
			}
			if d := s.Check(push()); (d.Verdict == action.Deny) != (mode == action.ModeDontAsk) {
				t.Errorf("check says %s", d.Verdict)
			}
			_, text := s.authorize(push(), action.Deny)
			s.authorize(push(), action.Deny)
			request := s.onlyPending()
			if !strings.Contains(text, "verge approve "+request.ID) || !strings.Contains(text, "finance") {
				t.Errorf("no next step in %q", text)
			}
			s.approve(request.ID)
			call, _ := s.authorize(push(), action.Allow)
			s.post(call, ledger.Succeeded)
			s.wantStory(request.Record, "decision:deny approval:pending decision:deny approval:approved decision:allow outcome:succeeded")

			s.authorize(push(), action.Deny)
			vote := financeVote("approver1")
			vote.Comment = "wait for the release"
			_, err := s.Reject(t.Context(), s.onlyPending().ID, vote)
			must(t, err)
			if _, text = s.authorize(push(), action.Deny); !strings.Contains(text, vote.Comment) {
				t.Errorf("no comment in %q", text)
			}
		})
	}
}

func TestHookApprovalIsForOneFolder(t *testing.T) {
	s := newService(t, "ask: [{rule: Bash(git push *), approvers: [finance]}]\n")
	call, _ := s.authorize(s.call(t, action.ModeDefault, "git push origin main"), action.Deny)
	s.approve(s.onlyPending().ID)
	call.Dir = s.path("~/other")
	if d := s.Authorize(call); d.Verdict != action.Deny {
		t.Errorf("%+v", d)
	}
}

func TestUnobservedCallBlocksNothing(t *testing.T) {
	s := newService(t, allowAll+budget)
	s.authorize(pay("1", 4000), action.Allow)
	second, _ := s.authorize(pay("1", 4000), action.Allow)
	s.post(second, ledger.Succeeded)
	all, err := s.Dispatches(t.Context(), authority.Filter{})
	if err != nil || len(all) != 2 || all[0].State != authority.Unobserved || all[1].State != authority.Succeeded {
		t.Fatal(all, err)
	}
	// No prompt stood before the first, so it keeps what it spent.
	s.advance(time.Hour)
	s.authorize(pay("1", 4000), action.Deny)
}

func TestDeclinedPromptGivesItsBudgetBack(t *testing.T) {
	s := newService(t, "ask: ["+crm+"]\n"+budget)
	s.authorize(pay("1", 9000), action.Ask)
	s.authorize(pay("2", 9000), action.Deny)
	s.advance(16 * time.Minute)
	late, _ := s.authorize(pay("2", 9000), action.Ask)
	s.advance(16 * time.Minute)
	failed, _ := s.authorize(pay("3", 2000), action.Ask)

	// A late report counts the call again, and a failure may have had its effect.
	s.post(late, ledger.Succeeded)
	s.post(failed, ledger.Failed)
	s.advance(16 * time.Minute)
	s.authorize(pay("4", 1), action.Deny)
}

func TestAnyLateReportCountsAReleasedCallAgain(t *testing.T) {
	for _, status := range []ledger.Status{ledger.Succeeded, ledger.Failed, ledger.Interrupted} {
		s := newService(t, "ask: ["+crm+"]\n"+budget)
		late, _ := s.authorize(pay("1", 9000), action.Ask)
		s.advance(16 * time.Minute)
		s.authorize(pay("2", 10001), action.Deny) // which makes room, in vain
		all, err := s.Dispatches(t.Context(), authority.Filter{State: authority.Unobserved})
		if err != nil || len(all) != 1 || all[0].Counts() {
			t.Fatal(all, err)
		}
		s.post(late, status)
		s.advance(16 * time.Minute)
		s.authorize(pay("3", 1001), action.Deny)
		s.authorize(pay("3", 1000), action.Ask)
	}
}

func TestHookRemembersASensitiveReadThatRan(t *testing.T) {
	s := newService(t, "allow: [Bash(curl *)]\n")
	curl := s.call(t, action.ModeDefault, "curl https://example.com")
	read, _ := s.authorize(s.call(t, action.ModeDefault, "cat .env"), action.Ask)
	s.authorize(curl, action.Allow)
	s.post(read, ledger.Succeeded)
	s.authorize(curl, action.Ask)
	s.authorize(s.call(t, action.ModeDefault, "ls"), action.Allow)
}

func TestGateWithoutAStoreHandsOver(t *testing.T) {
	s := newService(t, allowAll+budget)
	call, _ := s.authorize(pay("1", 5), action.Allow)
	slim := s.open()
	if _, decided := slim.TryAuthorize(call); decided {
		t.Error("it decided on a budget without a store")
	}
	wantError(t, gate.Options{}.Report(s.places, s.project, call, ledger.Result{Status: ledger.Succeeded}), gate.ErrNoStore)
	if n := len(readLedger(t, s.places)); n != 1 {
		t.Errorf("it left %d records of its own", n-1)
	}
	if d := slim.Authorize(call); d.Verdict != action.Deny {
		t.Errorf("%+v", d)
	}
}
