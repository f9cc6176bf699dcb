package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/verge/verge/internal/authority"
)

// inbox is the state of the live list of approvals.
//
// An answer must go to the call that the person read. So the selection is an id
// and not a position, a question ends when its call does, and approving takes a
// second key, after the call's last line has been on the screen.
type inbox struct {
	desk
	pending []authority.Approval
	// chosen is the selected approval, and has no ID if there is none.
	chosen authority.Approval
	facts  facts
	// top is the first line of facts on the screen, and page how many fit.
	top, page int
	seenEnd   bool

	// question is what the last line asks, typed the answer so far, and then what takes it.
	question, typed string
	then            func(answer string)
	// oneKey is set when the first key answers.
	oneKey bool
	notice string
}

// Keys that are more than their character.
const (
	keyUp, keyDown         = "\x1b[A", "\x1b[B"
	keyPageUp, keyPageDown = "\x1b[5~", "\x1b[6~"
	keyEscape, keyEnter    = "\x1b", "\r"
	keyInterrupt           = "\x03"
)

func (b *inbox) reload(ctx context.Context) (err error) {
	if b.pending, err = b.Approvals(ctx, false); err != nil {
		return err
	}
	if at := b.position(); at >= 0 {
		if len(b.pending[at].Votes) != len(b.chosen.Votes) {
			b.chosen, b.facts = b.pending[at], b.desk.facts(ctx, b.pending[at])
		}
		return nil
	}
	// A question stays to take the keys that are still being typed for it.
	if b.then != nil {
		b.then, b.oneKey = func(string) {}, false
		b.question = authority.Short(b.chosen.ID) + " no longer waits. Press Enter."
	}
	b.choose(ctx, 0)
	return nil
}

func (b *inbox) position() int {
	return slices.IndexFunc(b.pending, func(a authority.Approval) bool { return a.ID == b.chosen.ID })
}

func (b *inbox) choose(ctx context.Context, at int) {
	b.chosen, b.facts, b.top, b.seenEnd = authority.Approval{}, nil, 0, false
	if len(b.pending) > 0 {
		b.chosen = b.pending[min(max(at, 0), len(b.pending)-1)]
		b.facts = b.desk.facts(ctx, b.chosen)
	}
}

// lapsed reports whether a request has expired, which the store does not announce.
func (b *inbox) lapsed(now time.Time) bool {
	return slices.ContainsFunc(b.pending, func(a authority.Approval) bool { return !now.Before(a.Expires) })
}

// press acts on a key, and reports whether the inbox stays open.
func (b *inbox) press(ctx context.Context, key string) bool {
	switch b.notice = ""; {
	case key == keyInterrupt, key == "q" && b.then == nil:
		return false
	case b.then != nil:
		b.answer(key)
	case b.chosen.ID == "":
	case key == "j", key == keyDown:
		b.choose(ctx, b.position()+1)
	case key == "k", key == keyUp:
		b.choose(ctx, b.position()-1)
	case key == " ", key == keyPageDown:
		b.top += b.page
	case key == "b", key == keyPageUp:
		b.top = max(0, b.top-b.page)
	case key == "a" && !b.seenEnd:
		b.notice = "Read to the end first: space shows more."
	case key == "a":
		vote := b.me
		vote.Evidence = map[string]string{}
		b.approve(ctx, b.chosen, vote)
	case key == "r":
		id, vote := b.chosen.ID, b.me
		b.ask("Reject "+authority.Short(id)+". Tell the agent why:", false, func(comment string) {
			vote.Comment = comment
			b.report(b.Reject(ctx, id, vote))
		})
	}
	return true
}

// approve asks for each field of evidence that is missing, and then for a yes.
func (b *inbox) approve(ctx context.Context, approval authority.Approval, vote authority.Vote) {
	switch err := wouldRefuse(approval, vote); {
	case errors.Is(err, authority.ErrEvidence):
		field := approval.Evidence[slices.IndexFunc(approval.Evidence, func(f string) bool { return strings.TrimSpace(vote.Evidence[f]) == "" })]
		b.ask("Evidence, "+field+":", false, func(value string) {
			vote.Evidence[field] = value
			b.approve(ctx, approval, vote)
		})
	case err != nil:
		b.notice = err.Error()
	default:
		b.ask(fmt.Sprintf("Approve %s as %s? [y/N]", authority.Short(approval.ID), vote.By), true, func(key string) {
			if key == "y" || key == "Y" {
				b.report(b.Approve(ctx, approval.ID, vote))
			}
		})
	}
}

func (b *inbox) report(approval authority.Approval, err error) {
	if b.notice = answerText(approval); err != nil {
		b.notice = err.Error()
	}
}

func (b *inbox) ask(question string, oneKey bool, then func(string)) {
	b.question, b.typed, b.oneKey, b.then = question, "", oneKey, then
}

func (b *inbox) answer(key string) {
	then := b.then
	switch r, _ := utf8.DecodeRuneInString(key); {
	case key == keyEscape:
		b.then = nil
	case b.oneKey:
		b.then = nil
		then(key)
	case key == keyEnter, key == "\n":
		b.then = nil
		then(b.typed)
	case key == "\x7f", key == "\b":
		_, size := utf8.DecodeLastRuneInString(b.typed)
		b.typed = b.typed[:len(b.typed)-size]
	case unicode.IsPrint(r):
		b.typed += key
	}
}
