package pages

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/server"
)

// quietWait is how long a live page waits for a change. Expiry writes nothing, so it then looks anyway.
const quietWait = 20 * time.Second

// changes answers once the store's revision differs from the page's.
func (s *site) changes(v *visit) error {
	if revision, err := strconv.ParseInt(v.Param("since"), 10, 64); err == nil {
		ctx, cancel := context.WithTimeout(v.Context(), quietWait)
		defer cancel()
		if _, err := s.Gate().AwaitChange(ctx, revision); err != nil && ctx.Err() == nil {
			return err
		}
	}
	v.w.WriteHeader(http.StatusNoContent)
	return nil
}

// follow makes a page live. It comes before the page's data is read, so no change falls between.
func (v *visit) follow() (err error) {
	v.Live = true
	v.Revision, err = v.site.DB.Authority().Revision(v.Context())
	return err
}

func (v *visit) sees(a authority.Approval) bool {
	return v.Manages() || v.Audits() || a.MadeFor(v.Who.Name)
}

// request is an approval as one person stands to it.
type request struct {
	authority.Approval
	Own bool
	// Bar says why the person cannot approve, and is empty if they can.
	Bar       string
	CanReject bool
}

// request tries both votes on a copy, so that the page offers what the store would take.
func (v *visit) request(a authority.Approval) request {
	r := request{Approval: a, Own: a.MadeFor(v.Who.Name)}
	vote := authority.Vote{By: v.Who.Name, Groups: v.Who.Groups}
	a.Votes, a.Evidence = slices.Clone(a.Votes), nil
	rejected := a
	r.CanReject = (r.Own || v.Who.Is(server.Approver)) && rejected.Reject(v.Now, vote, nil) == nil
	switch err := a.Approve(v.Now, vote, nil); {
	case v.Who.MayHaveAsked(a.Request):
		r.Bar = "This request was made for you, and nobody may approve their own. Send this page to another approver."
	case !v.Who.Is(server.Approver):
		r.Bar = "You can read this request, but only an approver can answer it."
	case r.State == authority.ApprovalPending && v.Who.MayHaveVoted(r.Votes):
		r.Bar = "You have approved this request. It waits for someone else."
	case err != nil:
		r.Bar = "You are not among the approvers that the rule names."
	}
	return r
}

func (s *site) inbox(v *visit) error {
	past := v.Param("show") == "past"
	if !past {
		if err := v.follow(); err != nil {
			return err
		}
	}
	approvals, err := s.Gate().Approvals(v.Context(), past)
	if err != nil {
		return err
	}
	var mine, others []request
	for _, a := range approvals {
		if !v.sees(a) || past && a.State == authority.ApprovalPending {
			continue
		}
		if r := v.request(a); r.Bar == "" {
			mine = append(mine, r)
		} else {
			others = append(others, r)
		}
	}
	title := "Approvals"
	if past {
		slices.Reverse(others)
	} else if len(mine) > 0 {
		title = "(" + strconv.Itoa(len(mine)) + ") " + title
	}
	return show(v, "inbox", title, struct {
		List part[request]
		Mine int
		Past bool
		// Capped is set when older requests may have been left out.
		Capped bool
	}{paged(v, append(mine, others...)), len(mine), past, len(approvals) == authority.MaxHistory})
}

// named returns the approval that the address names, if the person may see it.
func (s *site) named(v *visit) (authority.Approval, error) {
	id, err := s.Gate().Resolve(v.Context(), authority.KindApproval, v.PathValue("id"))
	var a authority.Approval
	if err == nil {
		a, err = s.Gate().Approval(v.Context(), id)
	}
	if errors.Is(err, authority.ErrNotFound) || errors.Is(err, authority.ErrAmbiguous) || err == nil && !v.sees(a) {
		err = server.Errorf(http.StatusNotFound, "There is no such request, or it is not yours to see.")
	}
	return a, err
}

func (s *site) approval(v *visit) error {
	if err := v.follow(); err != nil {
		return err
	}
	return s.showApproval(v, "")
}

func (s *site) showApproval(v *visit, problem string) error {
	a, err := s.named(v)
	if err != nil {
		return err
	}
	var chain []authority.Grant
	for _, id := range slices.Backward(a.Chain) {
		g, err := s.DB.Authority().Grant(v.Context(), v.Now, id)
		if errors.Is(err, authority.ErrNotFound) {
			g = authority.Grant{ID: id, State: "pruned"}
		} else if err != nil {
			return err
		}
		chain = append(chain, g)
	}
	v.Live = v.Live && a.Open()
	return show(v, "approval", headline(a.Tool, a.Operation, a.Target), struct {
		request
		Grants  []authority.Grant
		Problem string
	}{v.request(a), chain, problem})
}

// vote takes an answer, if its form bears the digest of the action that was shown.
func (s *site) vote(cast func(context.Context, server.Principal, string, authority.Vote) (authority.Approval, error)) func(*visit) error {
	return func(v *visit) error {
		a, err := s.named(v)
		if err != nil {
			return err
		}
		vote := authority.Vote{Comment: strings.ReplaceAll(v.Field("comment"), "\r\n", "\n"), Evidence: map[string]string{}}
		for _, name := range a.Evidence {
			if value := v.Field("evidence." + name); value != "" {
				vote.Evidence[name] = value
			}
		}
		switch {
		case !v.Who.Is(server.Approver) && !a.MadeFor(v.Who.Name):
			err = server.Errorf(http.StatusForbidden, "Only an approver can answer this request.")
		case v.Field("digest") != a.Digest:
			err = server.Errorf(http.StatusConflict, "Your answer was for a different action. Read this one, and answer again.")
		default:
			_, err = cast(v.Context(), v.Who, a.ID, vote)
		}
		if err == nil {
			return v.goTo("/approvals/" + a.ID)
		}
		return v.refuse(err, s.showApproval)
	}
}

// refuse shows a form again with what was wrong, so that nothing typed is lost.
func (v *visit) refuse(err error, again func(v *visit, problem string) error) error {
	e := server.Public(err)
	if e.Status >= http.StatusInternalServerError {
		return err
	}
	v.status = e.Status
	return again(v, e.Message)
}
