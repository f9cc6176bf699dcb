package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/team/wire"
)

// Opener opens the authority store of a state folder, as [gate.Options.Store] does.
type Opener func(ctx context.Context, state string) (authority.Store, error)

// StoreOr returns an opener of the server's store on an enrolled machine, and of the
// local one on any other.
func StoreOr(local Opener) Opener {
	return func(ctx context.Context, state string) (authority.Store, error) {
		if !config.Enrolled(state) {
			return local(ctx, state)
		}
		return &Store{state: state}, nil
	}
}

// Store is a [gate.TeamStore]. It ignores the times and names that it is given, as
// the server does, and sees only what belongs to the machine's user.
type Store struct {
	state string
	// flying maps the id of each dispatch that this process has in flight to the dispatch.
	flying sync.Map
	// waiting maps the id of each thing that was last seen unsettled to the time of that.
	waiting sync.Map
}

var _ gate.TeamStore = (*Store)(nil)

// pollEvery spaces out the looks at an approval or dispatch that a call waits for.
const pollEvery = 250 * time.Millisecond

// open reads the enrolment anew, so that a program which runs for days follows it.
func (s *Store) open() (*Machine, error) {
	m, err := Open(s.state)
	if errors.Is(err, ErrNotEnrolled) {
		err = errors.New("this machine has left its team server since this program started; restart it")
	}
	if err != nil {
		return nil, outage{err}
	}
	return m, nil
}

func (s *Store) ask(ctx context.Context, q wire.Question) (a wire.Answer, err error) {
	m, err := s.open()
	if err == nil {
		err = m.post(ctx, callTimeout, wire.PathAuthority, q, &a)
	}
	if err == nil && a.Refusal != nil {
		err = a.Refusal
	}
	return a, err
}

// askUnder asks about a call that was decided under a policy. If that is too old, or
// no longer the server's, it fetches the policy instead.
func (s *Store) askUnder(ctx context.Context, under *config.Team, q wire.Question) (wire.Answer, error) {
	why := fmt.Errorf("the organisation's policy on this machine is older than its bound of %v", under.MaxAge)
	if under.Checked.IsZero() {
		why = errors.New("the organisation's policy on this machine is missing or damaged")
	} else if q.Serial = under.Serial; !under.OlderThan(under.MaxAge, time.Now()) {
		a, err := s.ask(ctx, q)
		if !hasCode(err, wire.CodeOutdated) {
			return a, err
		}
		why = errors.New("the server has another policy than this machine")
	}
	m, err := s.open()
	if err == nil {
		err = m.CheckPolicy(ctx)
	}
	switch {
	case err == nil:
		return wire.Answer{}, outage{gate.ErrOutdated}
	case ctx.Err() != nil:
		return wire.Answer{}, ctx.Err()
	}
	return wire.Answer{}, outage{fmt.Errorf("%w, and %w", why, err)}
}

// Confirm implements [gate.TeamStore].
func (s *Store) Confirm(ctx context.Context, under *config.Team) error {
	a, err := s.askUnder(ctx, under, wire.Question{Method: wire.Confirm})
	if err == nil && a.Status != authority.Ready {
		return outage{errNoAnswer}
	}
	return err
}

var errNoAnswer = errors.New("the team server's answer lacks what was asked for")

// Submit implements [gate.TeamStore].
func (s *Store) Submit(ctx context.Context, under *config.Team, p gate.Petition) (authority.Result, error) {
	// An identical call must meet its predecessor's outcome, and not wait for that.
	m, err := s.open()
	if err == nil {
		err = m.deliverReports(ctx, callTimeout)
	}
	if errors.Is(err, authority.ErrUnavailable) || ctx.Err() != nil {
		return authority.Result{}, cmp.Or(ctx.Err(), err)
	}
	// Once it has left, a claim is seen through, so that the gate can give it back.
	a, err := s.askUnder(context.WithoutCancel(ctx), under, wire.Question{Method: wire.Submit, Petition: &p, Claim: wire.ClaimOf(p.Claim)})
	result := authority.Result{Status: a.Status, Chain: a.Grants, Asked: a.Asked}
	if len(a.Approvals) > 0 {
		result.Approval = &a.Approvals[0]
	}
	if len(a.Dispatches) > 0 {
		result.Dispatch = &a.Dispatches[0]
	}
	switch {
	case errors.Is(err, authority.ErrUnavailable) && !errors.Is(err, gate.ErrOutdated) && p.Spend && p.Sole && p.Claim.Record != "":
		// The claim may have been taken though its answer was lost. Failing this, its outcome is unknown.
		_ = keepReport(s.state, report{Record: p.Claim.Record, Outcome: authority.Outcome{State: authority.Failed, Detail: "it was never sent: the server's answer did not arrive"}})
	case err != nil:
	case a.Status == authority.Ready && !p.Spend, a.Status == authority.Waiting && result.Approval != nil:
	case result.Dispatch == nil || a.Status != authority.Claimed && a.Status != authority.Joined && a.Status != authority.Replayed:
		return authority.Result{}, outage{errNoAnswer}
	case a.Status == authority.Claimed && p.Dispatched:
		s.flying.Store(result.Dispatch.ID, *result.Dispatch)
	}
	return result, err
}

// maxReceipt keeps a report within the size of a request.
const maxReceipt = 2 << 20

// Finish keeps the report for later if the server cannot take it now.
func (s *Store) Finish(ctx context.Context, _ time.Time, id string, outcome authority.Outcome) (authority.Dispatch, error) {
	if len(outcome.Receipt) > maxReceipt {
		outcome.Receipt, outcome.Dropped = nil, true
	}
	d := authority.Dispatch{ID: id}
	if claimed, ok := s.flying.LoadAndDelete(id); ok {
		d = claimed.(authority.Dispatch)
	}
	a, err := s.ask(context.WithoutCancel(ctx), wire.Question{Method: wire.Finish, ID: id, Outcome: &outcome})
	if errors.Is(err, authority.ErrUnavailable) && config.Enrolled(s.state) && keepReport(s.state, report{Dispatch: id, Outcome: outcome}) == nil {
		d.Outcome = outcome
		return d, nil
	}
	return one(a.Dispatches, err)
}

func one[T any](found []T, err error) (T, error) {
	if len(found) > 0 {
		return found[0], err
	} else if err == nil {
		err = outage{errNoAnswer}
	}
	return *new(T), err
}

// look asks about one thing, but not more often than [pollEvery] while that is unsettled.
func (s *Store) look(ctx context.Context, method wire.Method, id string) (wire.Answer, error) {
	if last, ok := s.waiting.LoadAndDelete(id); ok {
		select {
		case <-ctx.Done():
			return wire.Answer{}, ctx.Err()
		case <-time.After(pollEvery - time.Since(last.(time.Time))):
		}
	}
	a, err := s.ask(ctx, wire.Question{Method: method, ID: id})
	if len(a.Approvals) > 0 && a.Approvals[0].State == authority.ApprovalPending || len(a.Dispatches) > 0 && a.Dispatches[0].State == authority.InFlight {
		s.waiting.Store(id, time.Now())
		time.AfterFunc(time.Minute, func() { s.waiting.Delete(id) })
	}
	return a, err
}

// Approval implements [authority.Store].
func (s *Store) Approval(ctx context.Context, _ time.Time, id string) (authority.Approval, error) {
	a, err := s.look(ctx, wire.Approval, id)
	return one(a.Approvals, err)
}

// Dispatch implements [authority.Store].
func (s *Store) Dispatch(ctx context.Context, _ time.Time, id string) (authority.Dispatch, error) {
	a, err := s.look(ctx, wire.Dispatch, id)
	return one(a.Dispatches, err)
}

// Approvals implements [authority.Store].
func (s *Store) Approvals(ctx context.Context, _ time.Time, all bool) ([]authority.Approval, error) {
	a, err := s.ask(ctx, wire.Question{Method: wire.Approvals, All: all})
	return a.Approvals, err
}

// History implements [gate.TeamStore].
func (s *Store) History(ctx context.Context) (gate.History, error) {
	a, err := s.ask(ctx, wire.Question{Method: wire.Approvals, All: true})
	return gate.History{Approvals: a.Approvals, Capped: a.Capped}, err
}

// Dispatches implements [authority.Store].
func (s *Store) Dispatches(ctx context.Context, _ time.Time, filter authority.Filter) ([]authority.Dispatch, error) {
	a, err := s.ask(ctx, wire.Question{Method: wire.Dispatches, Filter: wire.Filter(filter)})
	return a.Dispatches, err
}

// Reconcile implements [authority.Store].
func (s *Store) Reconcile(ctx context.Context, _ time.Time, id string, outcome authority.Outcome) (authority.Dispatch, error) {
	a, err := s.ask(ctx, wire.Question{Method: wire.Reconcile, ID: id, Outcome: &outcome})
	return one(a.Dispatches, err)
}

// Issue implements [authority.Store].
func (s *Store) Issue(ctx context.Context, _ time.Time, grant authority.Grant) (authority.Grant, error) {
	a, err := s.ask(ctx, wire.Question{Method: wire.Issue, Grant: &grant})
	return one(a.Grants, err)
}

// Chain implements [authority.Store].
func (s *Store) Chain(ctx context.Context, _ time.Time, id string) (authority.Chain, error) {
	if id == "" {
		return nil, nil
	}
	a, err := s.ask(ctx, wire.Question{Method: wire.Chain, ID: id})
	_, err = one(a.Grants, err)
	return a.Grants, err
}

// Grant implements [authority.Store].
func (s *Store) Grant(ctx context.Context, _ time.Time, id string) (authority.Grant, error) {
	a, err := s.ask(ctx, wire.Question{Method: wire.Grant, ID: id})
	return one(a.Grants, err)
}

// Grants implements [authority.Store].
func (s *Store) Grants(ctx context.Context, _ time.Time, all bool) ([]authority.Grant, error) {
	a, err := s.ask(ctx, wire.Question{Method: wire.Grants, All: all})
	return a.Grants, err
}

// Revoke implements [authority.Store].
func (s *Store) Revoke(ctx context.Context, _ time.Time, id, _ string) (authority.Revocation, error) {
	a, err := s.ask(ctx, wire.Question{Method: wire.Revoke, ID: id})
	return authority.Revocation{Grants: a.Grants, Approvals: a.Approvals}, err
}

// Resolve implements [authority.Store].
func (s *Store) Resolve(ctx context.Context, kind authority.Kind, prefix string) (string, error) {
	a, err := s.ask(ctx, wire.Question{Method: wire.Resolve, Kind: kind, ID: prefix})
	return a.ID, err
}

// Approve refuses: a machine's token answers no request.
func (s *Store) Approve(_ context.Context, _ time.Time, id string, _ authority.Vote) (authority.Approval, error) {
	m, err := s.open()
	if err == nil {
		err = fmt.Errorf("%w: on an enrolled machine, approvers answer at %s", authority.ErrNotApprover, (&config.Team{Server: m.Server}).ApprovalPage(id))
	}
	return authority.Approval{}, err
}

// Reject refuses, as Approve does.
func (s *Store) Reject(ctx context.Context, now time.Time, id string, vote authority.Vote) (authority.Approval, error) {
	return s.Approve(ctx, now, id, vote)
}

// Claim is not supported, since the server needs a whole petition.
func (s *Store) Claim(context.Context, time.Time, authority.Claim) (authority.Result, error) {
	return authority.Result{}, errors.ErrUnsupported
}

// Prepare is not supported, as Claim is not.
func (s *Store) Prepare(context.Context, time.Time, authority.Claim) (authority.Result, error) {
	return authority.Result{}, errors.ErrUnsupported
}

// Revision is not supported: the live inbox is the server's page.
func (s *Store) Revision(context.Context) (int64, error) { return 0, errors.ErrUnsupported }

// Prune is not supported: retention is the server's.
func (s *Store) Prune(context.Context, time.Time, time.Duration) (int64, error) {
	return 0, errors.ErrUnsupported
}

// Close leaves the calls still in flight to their leases.
func (s *Store) Close() error { return nil }
