package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/ledger"
	"github.com/verge/verge/internal/redact"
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

// listing takes out of one entry of a list what an agent, who may read the list,
// must not learn: secrets, and the whole id of a grant, which lends its authority.
// Only whoever is about to answer a call sees it in full.
type listing struct{ secrets redact.Redactor }

func (l *listing) text(text string) string { return l.secrets.Clip(text, len(text)) }

func (l *listing) request(r authority.Request) authority.Request {
	r.Grant, r.Arguments = authority.Short(r.Grant), ledger.Redacted(r.Arguments, &l.secrets)
	r.Target, r.Purpose, r.Parties = l.text(r.Target), l.text(r.Purpose), slices.Clone(r.Parties)
	for i, party := range r.Parties {
		r.Parties[i] = l.text(party)
	}
	return r
}

func (l *listing) vote(v authority.Vote) authority.Vote {
	v.Comment, v.Evidence = l.text(v.Comment), maps.Clone(v.Evidence)
	for field, value := range v.Evidence {
		if v.Evidence[field] = l.text(value); redact.SecretName(field) {
			v.Evidence[field] = redact.Mark
		}
	}
	return v
}

func listedApproval(a authority.Approval) authority.Approval {
	var l listing
	a.Request, a.Chain, a.Votes = l.request(a.Request), authority.ShortIDs(a.Chain), slices.Clone(a.Votes)
	a.Reason = l.text(a.Reason)
	for i, vote := range a.Votes {
		a.Votes[i] = l.vote(vote)
	}
	if a.Rejection != nil {
		a.Rejection = new(l.vote(*a.Rejection))
	}
	return a
}

func listedDispatch(d authority.Dispatch) authority.Dispatch {
	var l listing
	d.Request, d.Chain = l.request(d.Request), authority.ShortIDs(d.Chain)
	d.Detail, d.Receipt = l.text(d.Detail), nil
	return d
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
