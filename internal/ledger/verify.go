package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Report is what [Verify] found.
type Report struct {
	// Records counts the records that match their own hash.
	Records int `json:"records"`
	// Last and Hash are the last one's number and hash.
	Last uint64 `json:"last,omitzero"`
	Hash string `json:"hash,omitempty"`
	// Pruned is the number of the last record that was pruned.
	Pruned uint64 `json:"pruned,omitzero"`
	// Faults holds the first maxFaults faults, and MoreFaults counts the rest.
	Faults     []Fault `json:"faults"`
	MoreFaults int     `json:"more_faults,omitzero"`
	// Torn holds the lines at which a write was cut short. They are no fault.
	Torn []Place `json:"torn"`
}

// Place is a line in one of the ledger's files.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line,omitzero"`
}

// Fault is a break in the chain.
type Fault struct {
	Place
	Message string `json:"message"`
}

// Entry is an intact record, as [Walk] meets it. It is valid only during the visit.
type Entry struct {
	Seq  uint64
	Hash string
	// File is the name of its segment.
	File string
	line []byte
}

// Time returns when the record was written.
func (e Entry) Time() (time.Time, error) {
	_, at, _ := bytes.Cut(e.line, []byte(`"time":"`))
	return time.Parse(timeLayout, string(at[:min(len(at), len(timeLayout))]))
}

const maxFaults = 20

// Verify checks every record of the ledger as it stands when the call starts.
// A ledger that was never written has no faults.
func Verify(stateDir string) (Report, error) {
	return Walk(stateDir, func(Pruned) func(Entry) { return func(Entry) {} })
}

// Walk is [Verify] with a visit to each record. It calls begin with what was
// pruned before the first, and starts again if more is pruned under it.
func Walk(stateDir string, begin func(Pruned) (visit func(Entry))) (Report, error) {
	for {
		v := verifier{tail: tail{last: link{hash: noHash}}}
		files, err := v.look(stateDir)
		if err != nil {
			return Report{}, err
		}
		err = v.walk(stateDir, files, begin)
		again := err == nil && len(v.Faults) > 0 && files.pruned()
		if files.close(); !again {
			return v.Report, err
		}
	}
}

type verifier struct {
	Report
	// tail is the end of what has been read, and restAt the place at which its rest starts.
	tail
	restAt Place
	// at is the line being read, and lastAt that of the last record.
	at, lastAt Place
	head       link
	headed     bool
	visit      func(Entry)
}

// look holds the lock only to take the head and the files at one moment.
func (v *verifier) look(stateDir string) (view, error) {
	head, _, err := openRegular(headPath(stateDir), os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return openView(stateDir)
	}
	if err == nil {
		defer head.Close()
		err = lock(head)
	}
	if err != nil {
		return view{}, fmt.Errorf("cannot read the ledger: %w", err)
	}
	defer unlock(head)
	v.head, v.headed = readHead(head)
	return openView(stateDir)
}

func (v *verifier) walk(stateDir string, files view, begin func(Pruned) func(Entry)) error {
	v.at = Place{filepath.Base(Path(stateDir)), 1}
	v.lastAt = Place{File: v.at.File}
	for _, s := range files.segments {
		v.at = Place{filepath.Base(s.path), 1}
		err := files.read(s, func(file *os.File, size int64) error {
			return forward(file, 0, size, func(line []byte) error {
				if v.visit == nil {
					if err := v.start(stateDir, line, begin); err != nil {
						return err
					}
				}
				v.next(line)
				return nil
			})
		})
		if err != nil {
			return err
		}
		// Readers trust the name to say which records they can skip.
		if s.last != 0 && s.last != v.last.seq && len(v.Faults) == 0 {
			v.Add(v.at, fmt.Sprintf("the file should end with record %d, not %d: cut short or renamed", s.last, v.last.seq))
		}
	}
	if v.visit == nil {
		begin(Pruned{})
	}
	v.finish()
	return nil
}

// start begins the chain at the first record, if the ledger says that all before it was pruned.
func (v *verifier) start(stateDir string, line []byte, begin func(Pruned) func(Entry)) (err error) {
	e, ok := unseal(line)
	if !ok {
		return nil
	}
	var base Pruned
	if e.seq > 1 {
		base, err = prunedUpTo(stateDir, e.seq-1)
	}
	if base.Last > 0 {
		v.last, v.Pruned, v.lastAt = link{base.Last, base.Hash}, base.Last, v.at
	}
	v.visit = begin(base)
	return err
}

const changed = "the record was changed, or Verge did not write this line"

func (v *verifier) next(line []byte) {
	if e, ok := unseal(line); ok {
		v.record(e)
		v.visit(Entry{e.seq, e.hash, v.at.File, line})
	} else if len(v.rest) == 0 {
		v.rest, v.restAt = append(v.rest, line...), v.at
	} else if len(v.rest) <= maxLine {
		v.rest = append(v.rest, line...)
	}
	if v.open = line[len(line)-1] != '\n'; !v.open {
		v.at.Line++
	}
}

func (v *verifier) record(e envelope) {
	damaged := len(v.rest) > 0 && e.torn != digest(v.rest)
	switch {
	case damaged:
		v.Add(v.restAt, changed)
	case e.seq > v.last.seq+1:
		v.Add(v.at, numbers(v.last.seq+1, e.seq-1)+" should come before this line: dropped or moved")
	case e.seq <= v.last.seq:
		v.Add(v.at, fmt.Sprintf("record %d follows record %d: moved or repeated", e.seq, v.last.seq))
	case e.prev != v.last.hash:
		v.Add(Place{v.lastAt.File, max(v.lastAt.Line, 1)}, "the record was replaced: the next one names another hash")
	case len(v.rest) > 0:
		v.Torn = append(v.Torn, v.restAt)
	case e.torn != "":
		v.Add(v.at, "the torn write before this line was removed")
	}
	if v.headed && e.seq == v.head.seq && e.hash != v.head.hash {
		v.Add(v.at, "the record was replaced: ledger.head names another hash")
	}
	v.Records++
	v.Last, v.Hash, v.last, v.lastAt, v.rest = e.seq, e.hash, e.link, v.at, v.rest[:0]
}

// finish judges the end of the ledger just as the next Append will.
func (v *verifier) finish() {
	if !v.headed {
		v.head = v.last
	}
	end := Place{v.lastAt.File, v.lastAt.Line + 1}
	switch _, torn := v.resume(v.head); {
	case torn:
		v.Torn = append(v.Torn, v.restAt)
	case len(v.rest) > 0:
		v.Add(v.restAt, changed)
	case v.head.seq > v.last.seq:
		v.Add(end, "the ledger ends without "+numbers(v.last.seq+1, v.head.seq)+": dropped or moved")
	}
	if !v.headed && v.Records > 0 {
		v.Add(end, "ledger.head is missing or damaged, so records may have been dropped from the end")
	}
}

// Add notes a fault.
func (r *Report) Add(at Place, message string) {
	if len(r.Faults) == maxFaults {
		r.MoreFaults++
		return
	}
	r.Faults = append(r.Faults, Fault{at, message})
}

func numbers(first, last uint64) string {
	if first == last {
		return fmt.Sprintf("record %d", first)
	}
	return fmt.Sprintf("records %d to %d", first, last)
}
