package audit

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/verge/verge/internal/ledger"
)

// Plan returns the oldest segments that hold nothing from before on. The open
// one counts too, and [Prune] closes it.
func Plan(stateDir string, before time.Time) ([]ledger.Pruned, error) {
	var t *tree
	var segments []ledger.Pruned
	var unreadable error
	report, err := ledger.Walk(stateDir, func(base ledger.Pruned) func(ledger.Entry) {
		t, segments, unreadable = treeAfter(base), nil, nil
		return func(e ledger.Entry) {
			at, err := e.Time()
			unreadable = cmp.Or(unreadable, err)
			if n := len(segments); n == 0 || segments[n-1].File != e.File {
				if n > 0 {
					segments[n-1].Tree = t.saved()
				}
				segments = append(segments, ledger.Pruned{File: e.File, First: e.Seq, Oldest: at})
			}
			t.add(e.Hash)
			s := &segments[len(segments)-1]
			s.Last, s.Hash = e.Seq, e.Hash
			// Clocks get set back, so the last record need not be the newest.
			if at.After(s.Newest) {
				s.Newest = at
			}
			if at.Before(s.Oldest) {
				s.Oldest = at
			}
		}
	})
	if err != nil || len(segments) == 0 && len(report.Faults) == 0 {
		return nil, err
	}
	if len(report.Faults) > 0 || unreadable != nil {
		return nil, ErrBroken
	}
	segments[len(segments)-1].Tree = t.saved()
	old := 0
	for old < len(segments) && segments[old].Newest.Before(before) {
		old++
	}
	return segments[:old], nil
}

// Prune removes the segments of a plan, and returns those that it removed. Each
// goes only once a record of it is on disk, so a kill leaves a ledger that verifies.
func Prune(stateDir string, plan []ledger.Pruned, user string) ([]ledger.Pruned, error) {
	// Where little is written, only this lets a later run remove the open segment.
	if err := ledger.Rotate(stateDir); err != nil {
		return nil, err
	}
	var done []ledger.Pruned
	for _, p := range plan {
		if p.File == filepath.Base(ledger.Path(stateDir)) {
			p.File = ledger.SegmentName(p.Last)
		}
		path := filepath.Join(stateDir, p.File)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			break // it gained a record since the plan, or another process is pruning
		}
		record, err := ledger.Pruning(p, user)
		if err == nil {
			err = ledger.Append(stateDir, record)
		}
		if err == nil {
			err = os.Remove(path)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return done, err
		}
		done = append(done, p)
	}
	return done, nil
}
