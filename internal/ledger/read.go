package ledger

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/memjson"
)

// Filter selects records. An empty field selects all.
type Filter struct {
	// Verdicts and Projects select the records with any of their values.
	Verdicts          []action.Verdict
	Projects          []string
	Kind              Kind
	Tool, Agent, Call string
	// ID and Session select by their first characters.
	ID, Session string
	Since       time.Time
	// Grant selects the records under a grant or below it, by its short id.
	Grant string
	// After selects the records with a higher number.
	After uint64
	// Text must occur in the record as stored, with the same letter case.
	Text string
	// Except, if set, leaves out the records for which it is true.
	Except func(*Record) bool
}

// Reader reads the records that a filter selects. It takes no lock, and checks
// each record's own hash but not the chain.
type Reader struct {
	// Damaged counts the selected lines that were left out as changed or unreadable.
	Damaged int

	stateDir string
	filter   Filter
	// A line is decoded only if it holds one needle of each group, and a time
	// that does not sort before since.
	needles [][][]byte
	since   []byte
	// The segments up to record closed have been read, and then file up to offset.
	closed uint64
	file   os.FileInfo
	offset int64
}

// NewReader returns a reader at the start of the ledger, which need not exist yet.
func NewReader(stateDir string, f Filter) *Reader {
	r := &Reader{stateDir: stateDir, filter: f, closed: f.After}
	r.needles = slices.Concat(
		needles("id", f.ID), needles("call", f.Call), needles("session", f.Session), needles("agent", f.Agent),
		needles("verdict", f.Verdicts...), needles("tool", f.Tool), needles("project", f.Projects...), needles("kind", f.Kind),
	)
	if f.Grant != "" {
		r.needles = append(r.needles, [][]byte{memjson.AppendQuote(nil, f.Grant)})
	}
	if f.Text != "" {
		quoted := memjson.AppendQuote(nil, f.Text)
		r.needles = append(r.needles, [][]byte{quoted[1 : len(quoted)-1]})
	}
	if !f.Since.IsZero() {
		r.since = f.Since.UTC().AppendFormat(nil, timeLayout)
	}
	return r
}

// needles returns the group that finds a member with any of the values, or no
// group if there is nothing to find. A needle lacks the first quote, which is
// too common a byte to search for, and the last, so that it matches a prefix.
func needles[S ~string](name string, values ...S) [][][]byte {
	var group [][]byte
	for _, value := range slices.Compact(slices.Clone(values)) {
		if value != "" {
			quoted := memjson.AppendQuote([]byte(name+`":`), string(value))
			group = append(group, quoted[:len(quoted)-1])
		}
	}
	if group == nil {
		return nil
	}
	return [][][]byte{group}
}

// Latest returns the last n records, oldest first, and moves to the ledger's
// end. It reads backwards, and no further than it must.
func (r *Reader) Latest(n int) ([]*Record, error) {
	v, err := openView(r.stateDir)
	if err != nil {
		return nil, err
	}
	defer v.close()
	var records []*Record
	r.file = nil
	for _, s := range v.segments {
		r.closed = max(r.closed, s.last)
	}
	for i := len(v.segments) - 1; i >= 0 && len(records) < n && err == nil; i-- {
		last := v.segments[i].last == 0
		err = v.read(v.segments[i], func(file *os.File, size int64) (err error) {
			if last {
				if r.file, err = file.Stat(); err != nil {
					return err
				}
				r.offset = size
			}
			return backward(file, size, func(line []byte) bool {
				if last && unfinished(line) {
					r.offset -= int64(len(line))
				} else if record := r.selected(line); record != nil {
					records = append(records, record)
				}
				last = false
				return len(records) < n
			})
		})
	}
	slices.Reverse(records)
	return records, err
}

// Rest calls visit with each record not yet read, until visit fails. Called
// again later, it goes on with the records added since.
func (r *Reader) Rest(visit func(*Record) error) error {
	v, err := openView(r.stateDir)
	if err != nil {
		return err
	}
	defer v.close()
	for _, s := range v.segments {
		if s.last != 0 && s.last <= r.closed {
			continue
		}
		if err := v.read(s, func(file *os.File, size int64) error { return r.restOf(file, size, visit) }); err != nil {
			return err
		}
		if s.last != 0 {
			r.closed, r.file = s.last, nil
		}
	}
	return nil
}

// restOf reads on in a file that it has begun, even under a new name, and any
// other from its start.
func (r *Reader) restOf(file *os.File, size int64, visit func(*Record) error) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if r.file == nil || !os.SameFile(r.file, info) || size < r.offset {
		r.file, r.offset = info, 0
	}
	return forward(file, r.offset, size, func(line []byte) error {
		if r.offset+int64(len(line)) == size && unfinished(line) {
			return nil
		}
		r.offset += int64(len(line))
		if record := r.selected(line); record != nil {
			return visit(record)
		}
		return nil
	})
}

// unfinished reports whether the ledger's last line may still be being written.
func unfinished(line []byte) bool {
	_, _, sealed := splitSeal(line)
	return !sealed && line[len(line)-1] != '\n'
}

// selected returns the record on a line if the filter selects it, and else nil.
func (r *Reader) selected(line []byte) *Record {
	if r.since != nil {
		// Clocks get set back, so an old record does not end the search.
		if _, at, _ := bytes.Cut(line, []byte(`time":"`)); bytes.Compare(at, r.since) < 0 {
			return nil
		}
	}
	for _, group := range r.needles {
		if !slices.ContainsFunc(group, func(needle []byte) bool { return bytes.Contains(line, needle) }) {
			return nil
		}
	}
	record := new(Record)
	if _, ok := unseal(line); !ok || json.Unmarshal(line, record) != nil {
		if _, _, whole := splitSeal(line); whole {
			r.Damaged++
		}
		return nil
	}
	if !r.filter.selects(record) {
		return nil
	}
	record.Line = bytes.Clone(bytes.TrimSuffix(line, []byte("\n")))
	return record
}

// selects confirms what the needles suggest: they also match inside an input.
func (f *Filter) selects(r *Record) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	return r.Seq > f.After && (len(f.Verdicts) == 0 || slices.Contains(f.Verdicts, r.Verdict)) &&
		(len(f.Projects) == 0 || slices.Contains(f.Projects, r.Project)) &&
		is(string(f.Kind), string(r.Kind)) && is(f.Tool, r.Tool) && is(f.Agent, r.Agent) && is(f.Call, r.Call) &&
		(f.Grant == "" || slices.Contains(r.Chain, f.Grant)) && strings.HasPrefix(r.ID, f.ID) && strings.HasPrefix(r.Session, f.Session) &&
		(f.Except == nil || !f.Except(r))
}
