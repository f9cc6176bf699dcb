package records

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/ledger"
)

// A spool is a file with a copy of the records that a replica has not yet committed, so
// that they outlast its process. It is a line that names the chain, and then a ring of
// record lines, mapped into memory. It needs no pointers: a line that is partly
// overwritten no longer matches its hash, and the database knows where the chain ends.
const (
	spoolMark  = "verge-spool "
	spoolStart = spoolMark + "1 "
	spoolSize  = 4 << 20
	// maxSpooled is the longest line that is copied, and so the most that the ring's end wastes.
	maxSpooled = 64 << 10
)

const (
	errSpoolInUse   authority.Error = "its replica lives"
	errSpoolDamaged authority.Error = "it is damaged or lacks a record, so some of its records cannot be committed; move it elsewhere"
)

type spool struct {
	// file is locked for as long as its replica lives.
	file   *os.File
	mapped []byte
	ring   []byte
	next   int
}

func createSpool(dir, chain string) (*spool, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "*.spool")
	if err != nil {
		return nil, err
	}
	s, header := &spool{file: file}, spoolStart+chain+"\n"
	if err = lockSpool(file, true); err == nil {
		// Writing all of it claims the disk's space now, while a failure is still an error.
		_, err = file.Write(append([]byte(header), make([]byte, spoolSize)...))
	}
	if err == nil {
		s.mapped, err = mapSpool(file, len(header)+spoolSize)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(file.Name()), file.Close())
	}
	s.ring = s.mapped[len(header):]
	return s, nil
}

// put copies a line, and reports whether that was done. Waiting is the size of all
// lines that are not yet committed, which must not be overwritten.
func (s *spool) put(line []byte, waiting int) (done bool) {
	if s == nil || len(line) > maxSpooled || waiting > len(s.ring)-maxSpooled {
		return false
	}
	// A disk that fails, or a file that was cut short, shows as a fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	if s.next+len(line) > len(s.ring) {
		s.next = 0
	}
	s.next += copy(s.ring[s.next:], line)
	return true
}

// close removes the spool if its records are all committed, and else leaves it to another replica.
func (s *spool) close(committed bool) (err error) {
	if s == nil {
		return nil
	} else if committed {
		err = os.Remove(s.file.Name())
	}
	return errors.Join(err, unmapSpool(s.mapped), s.file.Close())
}

// adoptSpools commits what dead replicas have left in a folder.
func (d *DB) adoptSpools(ctx context.Context, dir string) (err error) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be used is reported by createSpool
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); entry.Type().IsRegular() && filepath.Ext(path) == ".spool" {
			if failed := d.adoptSpool(ctx, path); failed != nil && !errors.Is(failed, os.ErrNotExist) {
				err = errors.Join(err, fmt.Errorf("the spool %s is left as it is: %w", path, failed))
			}
		}
	}
	return err
}

func (d *DB) adoptSpool(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := lockSpool(file, false); errors.Is(err, errSpoolInUse) {
		return nil
	} else if err != nil {
		return err
	}
	data, err := io.ReadAll(io.LimitReader(file, 2*spoolSize))
	if len(data) == 0 || err != nil {
		return err // an empty one is about to be locked
	}
	header, ring, _ := bytes.Cut(data, []byte("\n"))
	chain, ok := strings.CutPrefix(string(header), spoolStart)
	switch {
	case ok:
	case len(bytes.TrimLeft(data, "\x00")) == 0:
		return os.Remove(path) // the power failed before any of it was on disk
	case bytes.HasPrefix(header, []byte(spoolMark)):
		return errors.New("it is not of version 1; upgrade Verge")
	default:
		return errSpoolDamaged
	}
	var records []*ledger.Record
	for line := range bytes.Lines(ring) {
		if r, err := ledger.ParseLine(line); err == nil {
			records = append(records, r)
		}
	}
	slices.SortFunc(records, func(a, b *ledger.Record) int { return cmp.Compare(a.Seq, b.Seq) })
	// The replica's last commit may still land, and take the place of one made here.
	for more := len(records) > 0; more && err == nil; {
		err = d.write(ctx, func(t tx) (err error) { more, err = t.continueChain(chain, records); return err })
	}
	if err != nil {
		return err
	} else if len(records) > 0 && len(ring) != spoolSize {
		return errSpoolDamaged
	}
	return os.Remove(path)
}

// continueChain stores the next batch of a chain, if the records hold one.
func (t tx) continueChain(chain string, records []*ledger.Record) (stored bool, err error) {
	var end sql.NullInt64
	if _, err := t.row([]any{&end}, `SELECT max(last_seq) FROM batches WHERE chain = $1`, chain); err != nil {
		return false, err
	} else if !end.Valid {
		// Nothing of a chain is spooled before its first commit.
		return false, errors.New("this database does not hold their chain; start a server with the one that does, or remove the file")
	}
	b := batch{chain: chain, first: uint64(end.Int64) + 1, last: uint64(end.Int64)}
	for _, r := range records {
		if r.Seq == b.last+1 && len(b.lines) < batchBytes {
			b.last, b.lines = r.Seq, append(append(b.lines, r.Line...), '\n')
		}
	}
	switch {
	case len(b.lines) > 0:
		return true, t.insert(&b)
	case records[len(records)-1].Seq > b.last:
		return false, errSpoolDamaged // a chain cannot go on after a gap, and the file is the only copy
	}
	return false, nil
}
