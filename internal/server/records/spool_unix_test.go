//go:build unix

package records

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/ledger"
)

func read(size int) *ledger.Record {
	return &ledger.Record{Kind: ledger.KindDecision, Verdict: action.Allow, Target: strings.Repeat("x", size)}
}

// stall opens a replica, and ends its committer once it has committed so many records.
func (w *world) stall(records, size int) *DB {
	d := w.open()
	for range records {
		w.is(d.Append("", read(size)), nil)
	}
	w.is(d.Flush(), nil)
	d.stop()
	d.workers.Wait()
	return d
}

// kill leaves of a stalled replica what the kernel leaves of a killed process.
func (w *world) kill(d *DB) {
	w.is(d.journal.release(), nil)
	d.journal.committed = d.journal.sealed // so that the test's own Close does not wait
}

func (w *world) spools() []string {
	paths, err := filepath.Glob(filepath.Join(w.options.Spool, "*"))
	w.is(err, nil)
	return paths
}

func spoolTests() map[string]func(*world) {
	return map[string]func(*world){
		"the next replica commits what a killed one had answered, once": func(w *world) {
			// The ring goes round before the last commit, and again after it.
			const size, before, after = 20_000, 330, 150
			d := w.stall(before, size)
			for range after {
				w.is(d.Append("", read(size)), nil)
			}
			other := w.open()
			equal(w, w.count(other, Query{}), before) // a replica that lives keeps its spool
			w.is(other.Close(), nil)
			w.kill(d)
			left, err := os.ReadFile(w.spools()[0])
			w.is(err, nil)
			equal(w, w.count(w.open(), Query{}), before+after)

			w.is(os.WriteFile(filepath.Join(w.options.Spool, "again.spool"), left, 0o600), nil)
			equal(w, w.count(w.open(), Query{}), before+after)
			equal(w, len(w.spools()), 2)
		},

		"what the spool cannot hold is committed before Append returns": func(w *world) {
			d, other := w.open(), w.open()
			w.is(d.Append("", read(1)), nil)
			equal(w, w.count(other, Query{}), 1)
			w.is(d.Append("", read(maxSpooled)), nil)
			equal(w, w.count(other, Query{}), 2)
			w.is(os.Truncate(d.journal.spool.file.Name(), 0), nil)
			w.is(d.Append("", read(1)), nil)
			equal(w, w.count(other, Query{}), 3)

			full := w.stall(1, 1)
			for full.journal.unspooled == 1 {
				w.is(full.AppendSoon("", read(20_000)), nil)
			}
			spooled := int(full.journal.unspooled) - 1
			w.kill(full)
			equal(w, w.count(w.open(), Query{}), 3+spooled)
		},

		"without a spool, every record is committed before Append returns": func(w *world) {
			var trouble error
			blocked := filepath.Join(w.options.Spool, "file")
			w.is(os.WriteFile(blocked, nil, 0o600), nil)
			w.options.Trouble = func(err error) { trouble = err }
			records := 0
			for _, w.options.Spool = range []string{"", blocked} {
				d, other := w.open(), w.open()
				for range 3 {
					w.is(d.Append("", read(1)), nil)
					records++
					equal(w, w.count(other, Query{}), records)
				}
				equal(w, trouble != nil, w.options.Spool != "")
			}
		},

		"a spool of another database, or of a newer Verge, is left as it is": func(w *world) {
			d := w.stall(1, 1)
			w.is(d.Append("", read(1)), nil)
			w.kill(d)
			w.is(os.WriteFile(filepath.Join(w.options.Spool, "new.spool"), []byte("verge-spool 2 x\n"), 0o600), nil)
			var trouble error
			own := w.options
			w.options = Options{State: w.TempDir(), Spool: own.Spool, Trouble: func(err error) { trouble = errors.Join(trouble, err) }}
			stranger := w.open()
			equal(w, w.count(stranger, Query{}), 0)
			w.is(stranger.Close(), nil)
			equal(w, len(w.spools()), 2)
			equal(w, strings.Contains(trouble.Error(), "does not hold their chain") && strings.Contains(trouble.Error(), "upgrade Verge"), true)
			w.options = own
			equal(w, w.count(w.open(), Query{}), 2)
		},
	}
}
