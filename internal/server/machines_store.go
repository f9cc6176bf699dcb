package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/team/wire"
)

// machineStore is the authority store as one machine may use it: at the server's
// time, for the token's user, and with no sight of anyone else's.
type machineStore struct {
	*Server
	who Principal
	now time.Time
}

func (s *Server) answerMachine(w http.ResponseWriter, r *Request) error {
	var q wire.Question
	if err := r.decode(&q); err != nil {
		return err
	}
	if err := checkNames("id", q.ID, "session", q.Filter.Session, "call", q.Filter.Call, "record", q.Filter.Record, "state", string(q.Filter.State)); err != nil {
		return err
	}
	answer, err := machineStore{s, r.Who, s.Now()}.answer(r.Context(), q)
	if answer.Refusal = wire.RefusalOf(err); err != nil && answer.Refusal == nil {
		return err
	}
	return Reply(w, http.StatusOK, answer)
}

func (m machineStore) answer(ctx context.Context, q wire.Question) (a wire.Answer, err error) {
	switch q.Method {
	case wire.Confirm:
		if _, err = m.sameRules(ctx, q.Serial); err == nil {
			a.Status = authority.Ready
		}
	case wire.Submit:
		return m.submit(ctx, q)
	case wire.Issue:
		a.Grants, err = listed(m.issue(ctx, q.Grant))
	case wire.Grant:
		a.Grants, err = listed(m.grant(ctx, q.ID))
	case wire.Chain:
		if _, err = m.grant(ctx, q.ID); err == nil {
			a.Grants, err = m.store.Chain(ctx, m.now, q.ID)
		}
	case wire.Revoke:
		if _, err = m.grant(ctx, q.ID); err == nil {
			var ended authority.Revocation
			ended, err = m.store.Revoke(ctx, m.now, q.ID, m.who.Name)
			a.Grants, a.Approvals = ended.Grants, ended.Approvals
		}
	case wire.Approval:
		a.Approvals, err = listed(m.approval(ctx, q.ID))
	case wire.Dispatch:
		a.Dispatches, err = listed(m.dispatch(ctx, q.ID))
	case wire.Finish, wire.Reconcile:
		a.Dispatches, err = listed(m.report(ctx, q))
	case wire.Resolve:
		a.ID, err = m.resolve(ctx, q.Kind, q.ID)
	case wire.Grants:
		a.Grants, err = m.store.Grants(ctx, m.now, q.All)
		a.Grants = slices.DeleteFunc(a.Grants, func(g authority.Grant) bool { return g.User != m.who.Name })
	case wire.Approvals:
		a.Approvals, err = m.store.Approvals(ctx, m.now, q.All)
		a.Capped = q.All && len(a.Approvals) == authority.MaxHistory
		a.Approvals = slices.DeleteFunc(a.Approvals, func(a authority.Approval) bool { return a.User != m.who.Name })
	case wire.Dispatches:
		if q.Filter == (wire.Filter{}) {
			return a, invalid("Give a filter.")
		}
		a.Dispatches, err = m.store.Dispatches(ctx, m.now, authority.Filter(q.Filter))
		a.Dispatches = slices.DeleteFunc(a.Dispatches, func(d authority.Dispatch) bool { return m.userOf(d) != m.who.Name })
		for i := range a.Dispatches {
			a.Dispatches[i].Receipt = nil
		}
	default:
		err = invalid("A machine has no method %.40q.", q.Method)
	}
	return a, err
}

func listed[T any](found T, err error) ([]T, error) {
	if err != nil {
		return nil, err
	}
	return []T{found}, nil
}

// sameRules returns the policy, if it is the one that the machine has decided under.
func (m machineStore) sameRules(ctx context.Context, serial int64) (*ruleSet, error) {
	rules, err := m.rulesFor(ctx, serial)
	if err == nil && rules.version != serial {
		err = &Error{Status: http.StatusConflict, Code: wire.CodeOutdated, Message: fmt.Sprintf("The policy is at version %d. Fetch it, and decide again.", rules.version)}
	}
	return rules, err
}

func (m machineStore) submit(ctx context.Context, q wire.Question) (a wire.Answer, err error) {
	if q.Petition == nil || q.Claim == nil {
		return a, invalid("Give the petition and the claim.")
	}
	p := *q.Petition
	p.Claim = q.Claim.Claim()
	p.Claim.Lease, p.Home = min(p.Claim.Lease, maxLease*time.Second), cmp.Or(p.Home, usualPlace().home)
	c := p.Claim
	err = cmp.Or(
		checkNames("tool", c.Tool, "client", p.Client, "agent", c.Agent, "user", c.User, "task", c.Task, "grant", c.Grant, "behind", p.Behind,
			"session", c.Session, "call", c.Call, "record", c.Record),
		checkFolder("home", p.Home), checkFolder("project", cmp.Or(p.Project, "missing")), checkFolder("dir", cmp.Or(c.Dir, p.Dir, "missing")))
	for _, b := range c.Budgets {
		err = cmp.Or(err, checkNames("budgets", b.Key))
	}
	if err == nil && c.Grant != "" {
		_, err = m.grant(ctx, c.Grant)
	}
	if err != nil {
		return a, err
	}
	rules, err := m.sameRules(ctx, q.Serial)
	if err != nil {
		return a, err
	}
	g := rules.gateAt(m.Server, place{path.Clean(p.Home), path.Clean(p.Project)})
	result, err := g.Hear(ctx, gate.Petitioner{Machine: m.who.Machine, User: m.who.Name}, p)
	if d := result.Dispatch; d != nil && m.userOf(*d) != m.who.Name {
		return a, cmp.Or(err, fmt.Errorf("%w, or has ended, for another caller", authority.ErrInFlight))
	} else if d != nil {
		a.Dispatches = []authority.Dispatch{*d}
	}
	if result.Approval != nil {
		a.Approvals = []authority.Approval{*result.Approval}
	}
	a.Status, a.Asked, a.Grants = result.Status, result.Asked, result.Chain
	return a, err
}

// mine answers alike for what is not there and what is someone else's.
func (m machineStore) mine(kind authority.Kind, user string, err error) error {
	if errors.Is(err, authority.ErrNotFound) || err == nil && user != m.who.Name {
		return fmt.Errorf("%s %w among those of %s", kind, authority.ErrNotFound, m.who.Name)
	}
	return err
}

func (m machineStore) grant(ctx context.Context, id string) (authority.Grant, error) {
	g, err := m.store.Grant(ctx, m.now, id)
	return g, m.mine(authority.KindGrant, g.User, err)
}

func (m machineStore) approval(ctx context.Context, id string) (authority.Approval, error) {
	a, err := m.store.Approval(ctx, m.now, id)
	return a, m.mine(authority.KindApproval, a.User, err)
}

func (m machineStore) dispatch(ctx context.Context, id string) (authority.Dispatch, error) {
	d, err := m.store.Dispatch(ctx, m.now, id)
	return d, m.mine(authority.KindDispatch, m.userOf(d), err)
}

// userOf returns whose machines may read and settle a dispatch: nobody's, if it was
// claimed with an agent's token. A person's laptop does not speak for a service that acts for them.
func (machineStore) userOf(d authority.Dispatch) string {
	if d.Machine == "" {
		return ""
	}
	return d.User
}

func (m machineStore) resolve(ctx context.Context, kind authority.Kind, prefix string) (id string, err error) {
	if !slices.Contains([]authority.Kind{authority.KindGrant, authority.KindApproval, authority.KindDispatch}, kind) {
		return "", invalid("The kind must be grant, approval or dispatch.")
	}
	id, err = m.store.Resolve(ctx, kind, prefix)
	switch {
	case errors.Is(err, authority.ErrAmbiguous):
		return "", fmt.Errorf("%w; type more of it", authority.ErrAmbiguous) // the store's text names others' ids
	case err != nil:
		return "", m.mine(kind, "", err)
	case kind == authority.KindGrant:
		_, err = m.grant(ctx, id)
	case kind == authority.KindApproval:
		_, err = m.approval(ctx, id)
	default:
		_, err = m.dispatch(ctx, id)
	}
	if err != nil {
		return "", err
	}
	return id, nil
}

func (m machineStore) issue(ctx context.Context, asked *authority.Grant) (g authority.Grant, err error) {
	if asked == nil {
		return g, invalid("Give the grant.")
	}
	if err = cmp.Or(checkNames("agent", asked.Agent, "task", asked.Task, "parent", asked.Parent), checkFolder("dir", asked.Dir), checkGrantSize(*asked)); err == nil && asked.Parent != "" {
		_, err = m.grant(ctx, asked.Parent)
	}
	if err != nil {
		return g, err
	}
	return m.store.Issue(ctx, m.now, authority.Grant{
		Parent: asked.Parent, Agent: asked.Agent, User: m.who.Name, Purpose: asked.Purpose, Task: asked.Task,
		Scope: asked.Scope, Dir: asked.Dir, Limits: asked.Limits, Expires: asked.Expires,
	})
}

// report takes the machine's word on how one of its user's calls ended, which the server cannot see.
func (m machineStore) report(ctx context.Context, q wire.Question) (authority.Dispatch, error) {
	d, err := m.dispatch(ctx, q.ID)
	if q.Outcome == nil {
		return d, invalid("Give the outcome.")
	} else if err != nil {
		return d, err
	}
	outcome := *q.Outcome
	if outcome.By = ""; q.Method == wire.Finish {
		return m.store.Finish(ctx, m.now, d.ID, outcome)
	}
	outcome.By = m.who.Name + " on machine " + m.who.Machine
	return m.store.Reconcile(ctx, m.now, d.ID, outcome)
}
