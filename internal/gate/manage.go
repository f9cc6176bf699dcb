package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/ledger"
)

// Every change of authority leaves a record. The door vouches for who makes it.
// Ids must be whole: [Gate.Resolve] completes those that a person types.

// Grant issues a grant that has no parent. Paths in its scope start from its Dir,
// which defaults to the project.
func (g *Gate) Grant(ctx context.Context, by string, grant authority.Grant) (authority.Grant, error) {
	grant.Parent, grant.Dir = "", cmp.Or(grant.Dir, g.set.Project)
	return g.issue(ctx, by, grant)
}

// Delegate issues a grant below another, whose scope it takes if it has none. It
// can only narrow, since a call must lie within the scope of both.
func (g *Gate) Delegate(ctx context.Context, by, parent string, grant authority.Grant) (authority.Grant, error) {
	above, err := g.Chain(ctx, parent)
	if err != nil {
		return authority.Grant{}, err
	}
	if len(above) == 0 {
		return authority.Grant{}, fmt.Errorf("%w: name the grant to delegate from", authority.ErrInvalid)
	}
	if grant.Parent, grant.Dir = parent, cmp.Or(grant.Dir, above[0].Dir); len(grant.Scope) == 0 {
		grant.Scope, grant.Dir = above[0].Scope, above[0].Dir
	} else if err := g.Current().narrower(grant, above[0]); err != nil {
		return authority.Grant{}, err
	}
	return g.issue(ctx, cmp.Or(by, above[0].Agent), grant)
}

func (g *Gate) narrower(grant, parent authority.Grant) error {
	own, err := g.scope(grant)
	above, errAbove := g.scope(parent)
	if err = cmp.Or(err, errAbove); err != nil {
		return err
	}
	if err := own.Narrower(above); err != nil {
		return fmt.Errorf("%w: %w", authority.ErrWidens, err)
	}
	return nil
}

func (g *Gate) issue(ctx context.Context, by string, grant authority.Grant) (authority.Grant, error) {
	if len(grant.Scope) == 0 {
		return authority.Grant{}, fmt.Errorf("%w: a grant needs a scope, such as Edit(apps/api/**)", authority.ErrInvalid)
	}
	if _, err := g.Current().scope(grant); err != nil {
		return authority.Grant{}, err
	}
	return stored(ctx, g.shared, func(store authority.Store, now time.Time) (authority.Grant, error) {
		issued, err := store.Issue(ctx, now, grant)
		if err != nil {
			return issued, err
		}
		// Nobody holds the id of a grant that was not recorded, and it is revoked besides.
		ctx := context.WithoutCancel(ctx)
		if err := g.recordGrant(ctx, store, ledger.KindGrant, issued, by); err != nil {
			_, undone := store.Revoke(ctx, now, issued.ID, "verge")
			return authority.Grant{}, errors.Join(err, undone)
		}
		return issued, nil
	})
}

// Revoke ends a grant and all below it, from the next call on. It holds even
// beside [ErrUnrecorded].
func (g *Gate) Revoke(ctx context.Context, id, by string) (authority.Revocation, error) {
	return stored(ctx, g.shared, func(store authority.Store, now time.Time) (authority.Revocation, error) {
		ended, err := store.Revoke(ctx, now, id, by)
		for i := 0; i < len(ended.Grants) && err == nil; i++ {
			err = g.recordGrant(context.WithoutCancel(ctx), store, ledger.KindRevocation, ended.Grants[i], by)
		}
		for i := 0; i < len(ended.Approvals) && err == nil; i++ {
			err = g.record(g.approvalRecord(ended.Approvals[i], &authority.Vote{By: by}))
		}
		return ended, err
	})
}

// Approve adds one person's vote. A vote that cannot be recorded rejects the
// request, so that nothing runs on it.
func (g *Gate) Approve(ctx context.Context, id string, vote authority.Vote) (authority.Approval, error) {
	return stored(ctx, g.shared, func(store authority.Store, now time.Time) (authority.Approval, error) {
		approval, err := store.Approve(ctx, now, id, vote)
		if err != nil {
			return approval, err
		}
		if err = g.record(g.approvalRecord(approval, &vote)); err != nil {
			vote.Comment = "the approval could not be recorded"
			rejected, undone := store.Reject(context.WithoutCancel(ctx), now, id, vote)
			return rejected, errors.Join(err, undone)
		}
		return approval, nil
	})
}

// Reject ends a request. The vote's comment reaches the agent. It holds even
// beside [ErrUnrecorded].
func (g *Gate) Reject(ctx context.Context, id string, vote authority.Vote) (authority.Approval, error) {
	return stored(ctx, g.shared, func(store authority.Store, now time.Time) (authority.Approval, error) {
		approval, err := store.Reject(ctx, now, id, vote)
		if err != nil {
			return approval, err
		}
		return approval, g.record(g.approvalRecord(approval, &vote))
	})
}

// Reconcile settles an unknown or unobserved dispatch as succeeded or failed, on
// the word of outcome.By. It holds even beside [ErrUnrecorded].
func (g *Gate) Reconcile(ctx context.Context, id string, outcome authority.Outcome) (authority.Dispatch, error) {
	if strings.TrimSpace(outcome.By) == "" {
		return authority.Dispatch{}, fmt.Errorf("%w: a reconciliation needs the name of who found out", authority.ErrInvalid)
	}
	return g.reconcile(ctx, id, outcome)
}

func (s *shared) reconcile(ctx context.Context, id string, outcome authority.Outcome) (authority.Dispatch, error) {
	return stored(ctx, s, func(store authority.Store, now time.Time) (authority.Dispatch, error) {
		dispatch, err := store.Reconcile(ctx, now, id, outcome)
		if err != nil {
			return dispatch, err
		}
		return dispatch, s.record(s.dispatchRecord(ledger.KindReconciliation, dispatch, outcome))
	})
}

// Grants lists the active grants, or all, each before its descendants.
func (g *Gate) Grants(ctx context.Context, all bool) ([]authority.Grant, error) {
	return stored(ctx, g.shared, func(s authority.Store, now time.Time) ([]authority.Grant, error) { return s.Grants(ctx, now, all) })
}

// Chain returns a grant and its ancestors, if they give authority now.
func (g *Gate) Chain(ctx context.Context, id string) (authority.Chain, error) {
	return stored(ctx, g.shared, func(s authority.Store, now time.Time) (authority.Chain, error) { return s.Chain(ctx, now, id) })
}

// Approvals lists the pending approvals, or all, oldest first.
func (g *Gate) Approvals(ctx context.Context, all bool) ([]authority.Approval, error) {
	return stored(ctx, g.shared, func(s authority.Store, now time.Time) ([]authority.Approval, error) {
		return s.Approvals(ctx, now, all)
	})
}

// Approval returns one approval, in any state.
func (g *Gate) Approval(ctx context.Context, id string) (authority.Approval, error) {
	return stored(ctx, g.shared, func(s authority.Store, now time.Time) (authority.Approval, error) { return s.Approval(ctx, now, id) })
}

// Dispatches lists the dispatches that the filter selects, oldest first.
func (g *Gate) Dispatches(ctx context.Context, filter authority.Filter) ([]authority.Dispatch, error) {
	return stored(ctx, g.shared, func(s authority.Store, now time.Time) ([]authority.Dispatch, error) {
		return s.Dispatches(ctx, now, filter)
	})
}

// Dispatched returns one dispatch.
func (g *Gate) Dispatched(ctx context.Context, id string) (authority.Dispatch, error) {
	return stored(ctx, g.shared, func(s authority.Store, now time.Time) (authority.Dispatch, error) { return s.Dispatch(ctx, now, id) })
}

// Resolve returns the one id of its kind that is, or begins with, prefix. It is
// for people: an agent is shown short ids so that it cannot use the whole ones.
func (g *Gate) Resolve(ctx context.Context, kind authority.Kind, prefix string) (string, error) {
	return stored(ctx, g.shared, func(s authority.Store, _ time.Time) (string, error) { return s.Resolve(ctx, kind, prefix) })
}

// AwaitChange returns the store's revision once it differs from since, as
// [authority.AwaitChange] does. With -1 it returns at once.
func (g *Gate) AwaitChange(ctx context.Context, since int64) (int64, error) {
	return stored(ctx, g.shared, func(s authority.Store, _ time.Time) (int64, error) { return authority.AwaitChange(ctx, s, since) })
}
