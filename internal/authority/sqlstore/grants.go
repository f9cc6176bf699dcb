package sqlstore

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/verge/verge/internal/authority"
)

// Issue implements [authority.Store].
func (s *Store) Issue(ctx context.Context, now time.Time, grant authority.Grant) (authority.Grant, error) {
	return write(ctx, s, now, func(t *tx) (authority.Grant, error) {
		above, err := t.validChain(grant.Parent)
		if err != nil {
			return authority.Grant{}, err
		}
		issued, err := above.Issue(now, grant)
		if err != nil {
			return authority.Grant{}, err
		}
		return issued, t.saveGrant(issued)
	})
}

// Chain implements [authority.Store].
func (s *Store) Chain(ctx context.Context, now time.Time, id string) (authority.Chain, error) {
	return read(ctx, s, now, func(t *tx) (authority.Chain, error) { return t.validChain(id) })
}

// Grant implements [authority.Store].
func (s *Store) Grant(ctx context.Context, now time.Time, id string) (authority.Grant, error) {
	return read(ctx, s, now, func(t *tx) (authority.Grant, error) { return t.grant(id) })
}

// Grants implements [authority.Store].
func (s *Store) Grants(ctx context.Context, now time.Time, all bool) ([]authority.Grant, error) {
	grants, err := read(ctx, s, now, func(t *tx) ([]authority.Grant, error) {
		if all {
			return t.grants(`ORDER BY created, id`)
		}
		return t.grants(`WHERE expires > $1 AND state = 'active' ORDER BY created, id`, now.UnixMicro())
	})
	// No grant outlives its parent, so each one listed is reached from a root.
	children := map[string][]authority.Grant{}
	for _, grant := range grants {
		children[grant.Parent] = append(children[grant.Parent], grant)
	}
	var tree []authority.Grant
	var descend func(parent string)
	descend = func(parent string) {
		for _, grant := range children[parent] {
			tree = append(tree, grant)
			descend(grant.ID)
		}
	}
	descend("")
	return tree, err
}

// family selects the ids of the grant $1 and of its descendants.
const family = `(WITH RECURSIVE family (id) AS (
	SELECT id FROM grants WHERE id = $1 UNION SELECT grants.id FROM grants JOIN family ON grants.parent = family.id
) SELECT id FROM family)`

// Revoke implements [authority.Store].
func (s *Store) Revoke(ctx context.Context, now time.Time, id, by string) (authority.Revocation, error) {
	return write(ctx, s, now, func(t *tx) (ended authority.Revocation, err error) {
		if _, err = t.grant(id); err != nil {
			return ended, err
		}
		if ended.Grants, err = t.grants(`WHERE id IN `+family+` AND state = 'active' ORDER BY created, id`, id); err != nil {
			return ended, err
		}
		slices.SortStableFunc(ended.Grants, func(a, b authority.Grant) int { return a.Depth - b.Depth })
		for i := range ended.Grants {
			grant := &ended.Grants[i]
			grant.State, grant.Revoked, grant.RevokedBy = authority.GrantRevoked, now.UTC(), by
			if err := t.saveGrant(*grant); err != nil {
				return ended, err
			}
		}
		ended.Approvals, err = t.approvals(
			`WHERE grant_id IN `+family+` AND expires > $2 AND state IN ('pending', 'approved')`, id, now.UnixMicro())
		for i := range ended.Approvals {
			ended.Approvals[i].State = authority.ApprovalVoid
			if err := t.saveApproval(ended.Approvals[i]); err != nil {
				return ended, err
			}
		}
		return ended, err
	})
}

func (t *tx) grants(clause string, args ...any) ([]authority.Grant, error) {
	grants, err := records[authority.Grant](t, `SELECT body FROM grants `+clause, args...)
	for i := range grants {
		grants[i] = grants[i].At(t.now)
	}
	return grants, err
}

func (t *tx) grant(id string) (authority.Grant, error) {
	grants, err := t.grants(`WHERE id = $1`, id)
	return only(grants, err, authority.KindGrant, id)
}

func (t *tx) validChain(id string) (authority.Chain, error) {
	var chain authority.Chain
	for id != "" {
		if len(chain) == authority.MaxDepth {
			return nil, t.fail(fmt.Errorf("%w: a chain of grants has no root", authority.ErrCorrupt))
		}
		grant, err := t.grant(id)
		if err != nil {
			return nil, err
		}
		chain, id = append(chain, grant), grant.Parent
	}
	if err := chain.Check(t.now); err != nil {
		return nil, err
	}
	return chain, nil
}

func (t *tx) saveGrant(g authority.Grant) error {
	return save(t, g, `INSERT INTO grants (body, id, parent, state, created, expires) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (id) DO UPDATE SET body = excluded.body, state = excluded.state`,
		g.ID, g.Parent, string(g.State), g.Created.UnixMicro(), g.Expires.UnixMicro())
}
