package records

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/ledger"
)

const (
	// linger is how long a routine record waits for others to share its commit.
	linger = 50 * time.Millisecond
	// A commit costs as much as some fifty records. So when busyRecords routine ones
	// arrive during a commit, the next waits for busyPause, even if it holds a denial.
	busyRecords = 4
	busyPause   = 8 * time.Millisecond
	// maxWaiting bounds the bytes that are not yet committed.
	maxWaiting = 8 << 20
	// patience is how long Append waits for the database, and retryPause the time between attempts.
	patience   = 10 * time.Second
	retryPause = 100 * time.Millisecond
)

// journal holds this replica's records until they are committed. Each run of a
// replica writes a hash chain of its own, so replicas never wait for each other,
// and a commit that is repeated finds its batches already there.
type journal struct {
	name string
	// dirty tells the committer of a record, and urgent that somebody waits for it.
	dirty, urgent chan struct{}
	buffers       sync.Pool

	mu    sync.Mutex
	chain ledger.Chain
	// queue holds the batches in order. Only open, the last, may still grow.
	queue []*batch
	open  *batch
	bytes int
	// sealed and committed are numbers of records.
	sealed, committed uint64
	// spool may be nil, and unspooled is the number of the last record that it lacks.
	spool     *spool
	unspooled uint64
	// routine counts the records since the latest commit began that nobody waits for.
	routine int
	// failure is that of the latest attempt, and progress is closed by the next that succeeds.
	failure  error
	progress chan struct{}
	closed   bool
}

func newJournal() *journal {
	return &journal{
		name: ServerMachine + "/" + rand.Text(), dirty: make(chan struct{}, 1), urgent: make(chan struct{}, 1), progress: make(chan struct{}),
		buffers: sync.Pool{New: func() any { return &batch{lines: make([]byte, 0, batchBytes+batchBytes/8)} }},
	}
}

// Append adds one of the server's own records. It is for gate.Options.Append, and
// ignores the state folder.
//
// It returns after the commit for all that the file ledger would sync, and for any
// record about an approval or a dispatch. All this replica's earlier records are then
// committed too. Should it give up waiting, the error wraps [authority.ErrUncertain],
// and the record is still written once the database is back.
//
// Any other record is routine, and Append returns once it is kept, as [DB.Keep] has it.
// From a failed commit until one succeeds, routine records are refused.
func (d *DB) Append(_ string, r *ledger.Record) error {
	routine := !r.MustSync() && r.Approval == "" && r.Dispatch == ""
	if err := d.journal.append(r, routine); err != nil {
		return err
	} else if routine {
		return d.Keep()
	}
	return d.Flush()
}

// AppendSoon is for gate.Options.AppendSoon. It takes any record for routine, and does
// not wait. Call [DB.Keep] or [DB.Flush] before anyone is told of the record.
func (d *DB) AppendSoon(_ string, r *ledger.Record) error { return d.journal.append(r, true) }

func (j *journal) append(r *ledger.Record, routine bool) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if routine && j.failure != nil {
		return refused(j.failure)
	}
	if j.bytes >= maxWaiting && !j.await(func() bool { return j.bytes < maxWaiting }) {
		return refused(j.failure)
	}
	err := j.add(r)
	if routine && j.committed >= j.unspooled {
		j.routine++
	}
	return err
}

// refused is the error for a record that was not taken. Whatever is uncertain about the cause concerns others.
func refused(cause error) error {
	return fmt.Errorf("%w: evidence cannot be written: %s", authority.ErrUnavailable, cmp.Or(cause, error(errSlow)).Error())
}

const errSlow authority.Error = "the database is too slow"

// Flush returns once all that Append has taken is committed.
func (d *DB) Flush() error {
	d.journal.mu.Lock()
	defer d.journal.mu.Unlock()
	return d.journal.flush(d.journal.sealed)
}

// Keep returns once all that Append has taken would outlast this process: each record
// is committed, or is in the spool and will be within 50 ms.
func (d *DB) Keep() error {
	d.journal.mu.Lock()
	defer d.journal.mu.Unlock()
	return d.journal.flush(d.journal.unspooled)
}

// Stats returns this replica's figures.
func (d *DB) Stats() Stats {
	d.journal.mu.Lock()
	defer d.journal.mu.Unlock()
	return Stats{Appended: d.journal.sealed, Waiting: d.journal.sealed - d.journal.committed}
}

// busy reports whether a pause would let many records share a commit. It would not if they fill batches anyway.
func (j *journal) busy() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.routine >= busyRecords && j.bytes < 2*batchBytes
}

func (j *journal) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
}

// release gives up the spool, once the journal is closed and nothing commits.
func (j *journal) release() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	s := j.spool
	j.spool = nil
	return s.close(j.committed == j.sealed)
}

// add, flush and await are called with the lock held.
func (j *journal) add(r *ledger.Record) (err error) {
	if j.closed {
		return refused(errors.New("the server is stopping"))
	}
	b := j.open
	if b == nil {
		b = j.buffers.Get().(*batch)
		*b = batch{chain: j.name, first: j.sealed + 1, lines: b.lines[:0]}
	}
	size := len(b.lines)
	if b.lines, err = j.chain.Seal(b.lines, r); err != nil {
		return err
	}
	if j.open == nil {
		j.queue, j.open = append(j.queue, b), b
		signal(j.dirty)
	}
	b.last, j.sealed, j.bytes = r.Seq, r.Seq, j.bytes+len(b.lines)-size
	// The first commit tells whoever adopts the spool that this is its database.
	if j.committed == 0 || !j.spool.put(b.lines[size:], j.bytes) {
		j.unspooled = r.Seq
	}
	if len(b.lines) >= batchBytes {
		j.open = nil
	}
	return nil
}

func (j *journal) flush(last uint64) error {
	if j.committed < last && !j.await(func() bool { return j.committed >= last }) {
		return fmt.Errorf("%w: %w", authority.ErrUncertain, refused(j.failure))
	}
	return nil
}

// await hurries the committer until done holds, or patience runs out.
func (j *journal) await(done func() bool) bool {
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	for !done() {
		progress := j.progress
		signal(j.urgent)
		j.mu.Unlock()
		select {
		case <-progress:
			j.mu.Lock()
		case <-timeout.C:
			j.mu.Lock()
			return done()
		}
	}
	return true
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// commitAlways commits all that waits in one transaction, again and again. What
// arrives during one commit shares the next.
func (d *DB) commitAlways(ctx context.Context) {
	j := d.journal
	for {
		select {
		case <-j.dirty:
		case <-ctx.Done():
			return
		}
		select {
		case <-j.urgent:
		case <-time.After(linger):
		}
		for told := false; ctx.Err() == nil; told = true {
			err := d.commit(ctx)
			if err == nil {
				break
			}
			if !told && ctx.Err() == nil {
				d.trouble(err)
			}
			time.Sleep(retryPause)
		}
		if j.busy() {
			time.Sleep(busyPause)
		}
	}
}

func (d *DB) commit(ctx context.Context) error {
	j := d.journal
	j.mu.Lock()
	taken := slices.Clone(j.queue)
	j.routine = 0
	j.open = nil // a batch that may have been stored must not change
	j.mu.Unlock()
	if len(taken) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := d.insertOwn(ctx, taken)

	j.mu.Lock()
	defer j.mu.Unlock()
	if j.failure = err; err != nil {
		return err
	}
	for _, b := range taken {
		j.committed, j.bytes = b.last, j.bytes-len(b.lines)
		j.buffers.Put(b)
	}
	j.queue = slices.Delete(j.queue, 0, len(taken))
	close(j.progress)
	j.progress = make(chan struct{})
	signal(d.added)
	return nil
}
