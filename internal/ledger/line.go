package ledger

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
)

// Chain writes a hash chain that is kept somewhere other than the ledger's files,
// as a server's is. The zero Chain is at the start.
type Chain struct {
	last    link
	content []byte
}

// Seal makes r the chain's next record, as [Append] would, and appends its line to dst.
func (c *Chain) Seal(dst []byte, r *Record) ([]byte, error) {
	r.Version, r.ID = Version, NewID()
	if c.content = r.appendContent(c.content[:0]); len(c.content) > maxLine/2 {
		return dst, fmt.Errorf("a record of %d bytes is over the limit of %d", len(c.content), maxLine/2)
	}
	r.Time = stamp()
	r.Seq, r.Prev, r.Torn = c.last.seq+1, cmp.Or(c.last.hash, noHash), ""
	dst = r.seal(dst, c.content)
	c.last = link{r.Seq, r.Hash}
	return dst, nil
}

// MustSync reports whether [Append] puts the record on disk before it returns.
func (r *Record) MustSync() bool { return r.durable() }

// ParseLine returns the record on a line, if the line matches its own hash. The
// record's Line shares the line's memory.
func ParseLine(line []byte) (*Record, error) {
	line = bytes.TrimSuffix(line, []byte("\n"))
	e, ok := unseal(line)
	if !ok || len(line) > maxLine {
		return nil, errors.New(changed)
	}
	r := &Record{Line: line}
	// The cause could quote the line, which is not to be trusted.
	if json.Unmarshal(line, r) != nil || r.Seq != e.seq || r.Prev != e.prev || r.Seq == 0 || r.Seq == 1 && r.Prev != noHash {
		return nil, errors.New("the line has a hash, but is no record")
	}
	return r, nil
}
