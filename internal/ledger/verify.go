package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Report is what [Verify] found.
type Report struct {
	// Records counts the records that match their own hash.
	Records int `json:"records"`
	// Hash is the last one's. Kept elsewhere, it vouches for all before it.
	Hash string `json:"hash,omitempty"`
	// Faults holds the first maxFaults faults, and MoreFaults counts the rest.
	Faults     []Fault `json:"faults"`
	MoreFaults int     `json:"more_faults,omitzero"`
	// Torn holds the lines at which a write was cut short. They are no fault.
	Torn []int `json:"torn"`
}

// Fault is a break in the chain.
type Fault struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
}

const maxFaults = 20

// Verify checks every record of the ledger as it stands when the call starts.
// A ledger that was never written has no faults.
func Verify(stateDir string) (Report, error) {
	v := verifier{line: 1, tail: tail{last: link{hash: noHash}}}
	head, _, err := openRegular(headPath(stateDir), os.O_RDONLY)
	if err == nil {
		defer head.Close()
		err = lock(head)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Report{}, fmt.Errorf("cannot read the ledger: %w", err)
	}
	// The lock is held only to take the head and the size at one moment.
	file, size, err := openLedger(stateDir)
	if head != nil {
		v.head, v.headed = readHead(head)
		unlock(head)
	}
	if file != nil {
		defer file.Close()
		err = forward(file, 0, size, func(line []byte) error { v.next(line); return nil })
	}
	if err != nil {
		return Report{}, err
	}
	v.finish()
	return v.Report, nil
}

type verifier struct {
	Report
	// tail is the end of what has been read, and restLine the line at which its rest starts.
	tail
	restLine int
	// line is the line being read, and lastLine that of the last record.
	line, lastLine int
	head           link
	headed         bool
}

const changed = "the record was changed, or Verge did not write this line"

func (v *verifier) next(line []byte) {
	if e, ok := unseal(line); ok {
		v.record(e)
	} else if len(v.rest) == 0 {
		v.rest, v.restLine = append(v.rest, line...), v.line
	} else if len(v.rest) <= maxLine {
		v.rest = append(v.rest, line...)
	}
	if v.open = line[len(line)-1] != '\n'; !v.open {
		v.line++
	}
}

func (v *verifier) record(e envelope) {
	damaged := len(v.rest) > 0 && e.torn != digest(v.rest)
	switch {
	case damaged:
		v.fault(v.restLine, changed)
	case e.seq > v.last.seq+1:
		v.fault(v.line, numbers(v.last.seq+1, e.seq-1)+" should come before this line: dropped or moved")
	case e.seq <= v.last.seq:
		v.fault(v.line, fmt.Sprintf("record %d follows record %d: moved or repeated", e.seq, v.last.seq))
	case e.prev != v.last.hash:
		v.fault(max(v.lastLine, 1), "the record was replaced: the next one names another hash")
	case len(v.rest) > 0:
		v.Torn = append(v.Torn, v.restLine)
	case e.torn != "":
		v.fault(v.line, "the torn write before this line was removed")
	}
	if v.headed && e.seq == v.head.seq && e.hash != v.head.hash {
		v.fault(v.line, "the record was replaced: ledger.head names another hash")
	}
	v.Records++
	v.Hash, v.last, v.lastLine, v.rest = e.hash, e.link, v.line, v.rest[:0]
}

// finish judges the end of the ledger just as the next Append will.
func (v *verifier) finish() {
	if !v.headed {
		v.head = v.last
	}
	switch _, torn := v.resume(v.head); {
	case torn:
		v.Torn = append(v.Torn, v.restLine)
	case len(v.rest) > 0:
		v.fault(v.restLine, changed)
	case v.head.seq > v.last.seq:
		v.fault(v.lastLine+1, "the ledger ends without "+numbers(v.last.seq+1, v.head.seq)+": dropped or moved")
	}
	if !v.headed && v.Records > 0 {
		v.fault(v.lastLine+1, "ledger.head is missing or damaged, so records may have been dropped from the end")
	}
}

func (v *verifier) fault(line int, message string) {
	if len(v.Faults) == maxFaults {
		v.MoreFaults++
		return
	}
	v.Faults = append(v.Faults, Fault{line, message})
}

func numbers(first, last uint64) string {
	if first == last {
		return fmt.Sprintf("record %d", first)
	}
	return fmt.Sprintf("records %d to %d", first, last)
}
