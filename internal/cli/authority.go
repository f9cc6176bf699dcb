package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/gate"
)

// desk is what the commands on grants, approvals and outcomes work with.
type desk struct {
	*gate.Gate
	workspace
	// me is the account that answers, as a vote with nothing filled in.
	me authority.Vote
}

// atDesk makes a command of work. An answer that the store refuses is a finding.
func (a *app) atDesk(work func(ctx context.Context, d desk, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		w, err := a.workspace()
		if err != nil {
			return err
		}
		me, err := account()
		if err != nil {
			return err
		}
		g := withStore().Open(w.places, w.project)
		defer g.Close()
		return a.finding(work(cmd.Context(), desk{g, w, me}, args),
			authority.ErrNotPending, authority.ErrNotApprover, authority.ErrSelfApproval, authority.ErrAlreadyVoted,
			authority.ErrEvidence, authority.ErrSettled, authority.ErrInFlight)
	}
}

// withoutWholeGrants shortens the ids in a request. An agent may list approvals,
// and a grant's whole id would lend it that grant's authority.
func withoutWholeGrants(r authority.Request, chain []string) (authority.Request, []string) {
	var short []string
	for _, id := range chain {
		short = append(short, authority.Short(id))
	}
	r.Grant = authority.Short(r.Grant)
	return r, short
}

// grantChain returns the grant whose id begins so, and its ancestors, if they
// give authority now.
func grantChain(ctx context.Context, g *gate.Gate, prefix string) (authority.Chain, error) {
	id, err := g.Resolve(ctx, authority.KindGrant, prefix)
	if err != nil {
		return nil, err
	}
	return g.Chain(ctx, id)
}

// flaggedGrant returns the chain that --grant names. An empty value, as from a
// script's unset variable, is an error and not the absence of a grant.
func (w workspace) flaggedGrant(cmd *cobra.Command, prefix string) (authority.Chain, error) {
	if !cmd.Flags().Changed("grant") {
		return nil, nil
	}
	g := withStore().Open(w.places, w.project)
	defer g.Close()
	chain, err := grantChain(cmd.Context(), g, prefix)
	if err != nil {
		return nil, fmt.Errorf("--grant: %w", err)
	}
	return chain, nil
}
