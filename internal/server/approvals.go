package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/verge/verge/internal/authority"
)

// Approve adds a person's vote, whose By and Groups it sets. Every door of the
// server approves through it: on one machine the user may answer a request that
// names no approvers, but here nobody approves a call made for them.
func (s *Server) Approve(ctx context.Context, who Principal, id string, vote authority.Vote) (authority.Approval, error) {
	vote.By, vote.Groups, vote.Names = who.Name, who.Groups, who.names()
	approval, err := s.Gate().Approval(ctx, id)
	switch {
	case err != nil:
		return approval, err
	case !who.Is(Approver):
		return approval, authority.ErrNotApprover
	case who.MayHaveAsked(approval.Request):
		return approval, fmt.Errorf("%w: it was made for %q; ask another approver", authority.ErrSelfApproval, approval.User)
	}
	return s.Gate().Approve(ctx, id, vote)
}

// Reject ends a request on a person's word.
func (s *Server) Reject(ctx context.Context, who Principal, id string, vote authority.Vote) (authority.Approval, error) {
	vote.By, vote.Groups = who.Name, who.Groups
	return s.Gate().Reject(ctx, id, vote)
}

func (s *Server) vote(cast func(context.Context, Principal, string, authority.Vote) (authority.Approval, error)) func(http.ResponseWriter, *Request) error {
	return func(w http.ResponseWriter, r *Request) error {
		var body struct {
			Comment  string            `json:"comment"`
			Evidence map[string]string `json:"evidence"`
		}
		if err := r.decodeOptional(&body); err != nil {
			return err
		}
		approval, err := cast(r.Context(), r.Who, r.PathValue("id"), authority.Vote{Comment: body.Comment, Evidence: body.Evidence})
		if err != nil {
			return err
		}
		return Reply(w, http.StatusOK, approval)
	}
}

func (s *Server) listApprovals(w http.ResponseWriter, r *Request) error {
	all, err := r.flag("all")
	if err != nil {
		return err
	}
	approvals, err := s.Gate().Approvals(r.Context(), all)
	if err != nil {
		return err
	}
	capped := all && len(approvals) == authority.MaxHistory
	approvals = slices.DeleteFunc(approvals, func(a authority.Approval) bool { return !r.Who.sees(a.Request) })
	return replyHistory(w, r, approvals, capped, func(a authority.Approval) string { return a.ID })
}

func (s *Server) showApproval(w http.ResponseWriter, r *Request) error {
	look := func() (authority.Approval, error) {
		approval, err := s.Gate().Approval(r.Context(), r.PathValue("id"))
		return approval, conceal(authority.KindApproval, r.Who.sees(approval.Request), err)
	}
	approval, err := longPoll(s, r, look, func(a authority.Approval) bool { return a.State != authority.ApprovalPending })
	if err != nil {
		return err
	}
	return Reply(w, http.StatusOK, approval)
}

// longPoll returns what look finds, after waiting for as long as the query allows.
// When time runs out, or the server stops, the caller gets the state as it was.
func longPoll[T any](s *Server, r *Request, look func() (T, error), ended func(T) bool) (T, error) {
	seconds, err := r.number("wait", 0, int64(maxWait.Seconds()))
	if err != nil {
		return *new(T), err
	}
	found, err := look()
	if err != nil || seconds == 0 || ended(found) {
		return found, err
	}
	defer s.waits.add(r.Who.Credential, -1)
	if s.waits.add(r.Who.Credential, 1) > maxWaits {
		return found, Errorf(http.StatusTooManyRequests, "This credential has %d long polls open already.", maxWaits)
	}
	s.counts.waiting.Add(1)
	defer s.counts.waiting.Add(-1)
	ctx, cancel := context.WithTimeout(r.Context(), time.Duration(seconds)*time.Second)
	defer cancel()
	// Thousands may wait for people at once, so looks slow down to one a second.
	for pause := 10 * time.Millisecond; !ended(found); pause = min(pause*3/2, time.Second) {
		select {
		case <-ctx.Done():
			return found, nil
		case <-time.After(pause):
		}
		if next, err := look(); err == nil {
			found = next
		} else if ctx.Err() == nil {
			return next, err
		}
	}
	return found, nil
}

// page is one part of a list. Next is the "after" of the part that follows.
type page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitzero"`
	// Capped is set when the list was taken from only the team's latest [authority.MaxHistory].
	Capped bool `json:"capped,omitzero"`
}

const defaultPage, maxPage = 100, 1000

func replyPage[T any](w http.ResponseWriter, r *Request, items []T, id func(T) string) error {
	return replyHistory(w, r, items, false, id)
}

func replyHistory[T any](w http.ResponseWriter, r *Request, items []T, capped bool, id func(T) string) error {
	limit, err := r.number("limit", 0, maxPage)
	if err != nil {
		return err
	}
	if after := r.URL.Query().Get("after"); after != "" {
		at := slices.IndexFunc(items, func(item T) bool { return id(item) == after })
		if at < 0 {
			return Errorf(http.StatusConflict, "The item that the parameter after names is not in the list now. Start again without it.")
		}
		items = items[at+1:]
	}
	part := page[T]{Items: items, Capped: capped}
	if limit = cmp.Or(limit, defaultPage); int64(len(items)) > limit {
		part = page[T]{items[:limit], id(items[limit-1]), capped}
	}
	return Reply(w, http.StatusOK, part)
}
