//go:build unix

package records

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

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

		"a damaged spool gives what it can, and is neither removed nor passed over": func(w *world) {
			fourth := func(data []byte) int { return bytes.Index(data, []byte(`"seq":4,`)) }
			stored := 0
			for _, c := range []struct {
				damage func([]byte) []byte
				saved  int
			}{
				{func(data []byte) []byte { data[fourth(data)] ^= 1; return data }, 3},
				{func(data []byte) []byte { return data[:fourth(data)] }, 3},
				{func(data []byte) []byte { clear(data[:20]); return data }, 1},
				{func(data []byte) []byte { return data[:7] }, 1},
			} {
				var trouble error
				w.options.Spool, w.options.Trouble = w.TempDir(), func(err error) { trouble = err }
				d := w.stall(1, 1)
				for range 5 {
					w.is(d.Append("", read(1)), nil)
				}
				w.kill(d)
				path := w.spools()[0]
				data, err := os.ReadFile(path)
				w.is(err, nil)
				w.is(os.WriteFile(path, c.damage(data), 0o600), nil)
				stored += c.saved
				equal(w, w.count(w.open(), Query{}), stored)
				w.is(trouble, errSpoolDamaged)
				_, err = os.Stat(path)
				w.is(err, nil)
			}
		},

		"a spool that no answer rests on goes without a word": func(w *world) {
			w.options.Trouble = func(err error) { w.Error(err) }
			d := w.stall(0, 0)
			for range 3 {
				w.is(d.AppendSoon("", read(1)), nil)
			}
			equal(w, d.journal.unspooled, 3)
			w.kill(d)
			for name, start := range map[string]string{"unwritten.spool": "", "begun.spool": spoolStart + "x\n"} {
				w.is(os.WriteFile(filepath.Join(w.options.Spool, name), append([]byte(start), make([]byte, 4096)...), 0o600), nil)
			}
			w.is(w.open().Close(), nil)
			equal(w, len(w.spools()), 0)
		},

		"replicas that adopt one spool together commit its records once": func(w *world) {
			other, d := w.open(), w.stall(1, 1)
			for range 100 {
				w.is(d.Append("", read(20_000)), nil)
			}
			w.kill(d)
			var adopters sync.WaitGroup
			errs := make([]error, 4)
			for i := range errs {
				adopters.Go(func() { errs[i] = other.adoptSpools(w.Context(), w.options.Spool) })
			}
			adopters.Wait()
			w.is(errors.Join(errs...), nil)
			equal(w, w.count(other, Query{}), 101)
			equal(w, len(w.spools()), 1)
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
