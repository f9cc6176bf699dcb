package history

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/ledger"
)

const (
	// patience is how many later decisions a decision waits through for its outcome.
	patience  = 2048
	pageBytes = 256 << 10
)

// page is a run of lines from one file, which share one piece of memory.
type page struct {
	file  string
	lines []pageLine
	// size is the bytes that it stands for in the file.
	size int64
}

type pageLine struct {
	number int
	// text is empty if the seal is broken.
	text string
}

// readPages sends the lines of the files, with their seals checked.
func readPages(files []string, pages chan<- page) error {
	var lines lineReader
	for _, file := range files {
		var text strings.Builder
		p := page{file: file}
		err := lines.each(file, func(number int, line []byte) bool {
			if text.Len()+len(line) > text.Cap() {
				pages <- p
				p = page{file: file, lines: make([]pageLine, 0, len(p.lines))}
				text.Reset()
				text.Grow(max(pageBytes, len(line)))
			}
			start := text.Len()
			if p.size += int64(len(line)) + 1; ledger.Sealed(line) {
				text.Write(line)
			}
			p.lines = append(p.lines, pageLine{number, text.String()[start:]})
			return true
		})
		// One that is missing was pruned meanwhile.
		if pages <- p; err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// streamPages is readPages for lines that come from no file.
func streamPages(lines func(visit func([]byte) error) error, pages chan<- page) error {
	const linesInPage = 256
	p, number := page{file: "evidence"}, 0
	err := lines(func(line []byte) error {
		number++
		next := pageLine{number: number}
		if ledger.Sealed(line) {
			next.text = string(line)
		}
		if p.lines = append(p.lines, next); len(p.lines) == linesInPage {
			pages <- p
			p.lines = nil
		}
		return nil
	})
	pages <- p
	return err
}

// readLedger also returns the time of each session's first record. Reading,
// parsing and visiting are each about a third of the work, and run side by side.
func (s Source) readLedger(visit func(*Call)) (Reading, map[string]time.Time, error) {
	var files []string
	var err error
	if s.Lines == nil {
		files, err = ledger.Files(s.Places.State)
	}
	if err != nil {
		return Reading{}, nil, fmt.Errorf("cannot read the ledger: %w", err)
	}
	pages := make(chan page, 8)
	go func() {
		defer close(pages)
		if s.Lines != nil {
			err = streamPages(s.Lines, pages)
		} else {
			err = readPages(files, pages)
		}
	}()
	type batch struct {
		calls []*record
		size  int64
	}
	batches := make(chan batch, 8)
	reading := Reading{Origin: Ledger, Files: len(files)}
	j := joiner{waiting: map[callKey]*record{}, sessions: map[string]*session{}}
	go func() {
		defer close(batches)
		for p := range pages {
			s.parsePage(p, &j, &reading)
			batches <- batch{j.release(patience), p.size}
		}
		batches <- batch{calls: j.release(0)}
	}()
	done, total, calls := int64(0), sizeOf(files...), 0
	for b := range batches {
		for _, r := range b.calls {
			visit(&r.Call)
		}
		done, calls = done+b.size, calls+len(b.calls)
		s.Progress(Ledger, done, total)
	}
	if err != nil {
		return Reading{}, nil, fmt.Errorf("cannot read the ledger: %w", err)
	}
	reading.Calls = calls
	first := make(map[string]time.Time, len(j.sessions))
	for id, s := range j.sessions {
		first[id] = s.first
	}
	return reading, first, nil
}

func (s Source) parsePage(p page, j *joiner, reading *Reading) {
	reading.Lines += len(p.lines)
	for _, line := range p.lines {
		var r record
		switch {
		case !r.parse(line.text):
			reading.damage(p.file, line.number)
		case r.Time.Before(s.Since) || !s.Project(r.Project):
		case r.Session == ledger.DoctorSession && r.Verdict == action.Deny:
		case r.Verdict == action.Allow && action.IsExchange(r.Tool):
		case r.kind != ledger.KindEvent:
			j.add(&r)
		case r.Verdict != action.Deny && strings.HasPrefix(r.event, configChange):
			reading.Changes = append(reading.Changes, Change{r.Time, strings.Clone(r.Project), strings.Clone(r.event)})
		}
	}
}

// configChange starts the event that the hook records when a settings file changes.
const configChange = "changed "

type callKey struct{ session, id string }

type session struct {
	first time.Time
	// reports is set once an outcome has been recorded. Only then does a missing
	// one mean that a call did not run.
	reports bool
}

// joiner ties outcomes to their decisions, and keeps the decisions in order.
type joiner struct {
	queue    []*record
	waiting  map[callKey]*record
	sessions map[string]*session
}

func (r *record) key() callKey {
	if r.action != "" {
		return callKey{id: r.action}
	}
	return callKey{r.Session, r.id}
}

func (j *joiner) add(r *record) {
	s := j.sessions[r.Session]
	if s == nil {
		s = &session{first: r.Time}
		j.sessions[strings.Clone(r.Session)] = s
	}
	decision := j.waiting[r.key()]
	switch {
	case r.kind == ledger.KindDecision && decision != nil && r.action != "":
		// A held call is decided again once it is approved, and may be refused then.
		if r.Verdict == action.Deny && decision.status == "" && (decision.approval == authority.ApprovalApproved || decision.approval == authority.ApprovalVoid) {
			decision.overrule(r)
		}
	case r.kind == ledger.KindDecision && r.action != "" && r.id != "" && j.followsHook(r):
	case r.kind == ledger.KindDecision:
		kept := new(*r)
		kept.session = s
		if j.queue = append(j.queue, kept); r.id != "" || r.action != "" {
			j.waiting[r.key()] = kept
		}
		if r.id != "" && r.action != "" {
			j.waiting[callKey{r.Session, r.id}] = kept
		}
	case r.kind == ledger.KindOutcome || r.kind == ledger.KindReceipt:
		if s.reports = true; decision != nil {
			decision.status = r.status
		}
	case r.kind == ledger.KindApproval && decision != nil:
		decision.approval = authority.ApprovalState(r.status)
	}
}

// followsHook reports whether a gateway's decision is on a call that a hook has
// recorded. If so, the hook's record stands for both.
func (j *joiner) followsHook(r *record) bool {
	hook := j.waiting[callKey{r.Session, r.id}]
	if hook == nil || hook.Client == r.Client || hook.gateway != "" {
		return false
	}
	if hook.gateway, j.waiting[r.key()] = r.action, hook; r.Verdict == action.Deny {
		hook.overrule(r)
	}
	return true
}

func (r *record) overrule(by *record) {
	r.Verdict, r.Reasons, r.overruled = by.Verdict, by.Reasons, true
}

// release settles and returns the oldest decisions, so that no more than keep are left.
func (j *joiner) release(keep int) []*record {
	settled := j.queue[:max(0, len(j.queue)-keep)]
	j.queue = j.queue[len(settled):]
	for _, r := range settled {
		for _, key := range slices.Compact([]callKey{r.key(), {r.Session, r.id}}) {
			if j.waiting[key] == r {
				delete(j.waiting, key)
			}
		}
		if r.gateway != "" {
			delete(j.waiting, callKey{id: r.gateway})
		}
		r.Fate = r.fate(r.session.reports)
		r.Presumed = r.Fate.Prompted() && r.Verdict == action.Pass && r.approval == ""
		r.Failed = r.status == ledger.Failed && r.Fate.Went()
	}
	return settled
}

// fate works out what the client did with Verge's verdict.
func (r *record) fate(reports bool) Fate {
	ran := r.status != ""
	// A pass leaves an effect that no rule covers to the client, which asks about it.
	asks := r.Verdict == action.Ask || r.Verdict == action.Pass && r.Client == "claude" &&
		r.Mode != action.ModeBypass && r.Mode != action.ModeAuto && r.Mode != action.ModeDontAsk &&
		slices.ContainsFunc(r.Reasons, func(reason Reason) bool { return reason.Verdict == action.Pass && reason.Verb != "" })
	switch {
	case r.overruled, r.Verdict == action.Deny && r.approval == "":
		return Refused
	// A hook denies a call that waits for approvers, so the approval says more than the verdict.
	case r.approval == authority.ApprovalRejected:
		return Declined
	case r.approval == authority.ApprovalApproved:
		return Approved
	case r.approval != "" && !ran:
		return Unanswered
	case (asks || r.approval != "") && ran:
		return Approved
	case asks && reports:
		return Declined
	case asks:
		return Unanswered
	case ran || !reports || r.Client != "claude":
		return Allowed
	case r.Verdict == action.Pass && r.Mode == action.ModeDontAsk:
		return Refused
	}
	return Abandoned
}
