// Package records is the team server's database: the authority store, and beside
// it the server's own tables. Call [Open], give [DB.Authority] and [DB.Append] to
// the gate, and use the other methods from any goroutine of any replica.
//
// The same SQL runs on the embedded store and on PostgreSQL. Replicas agree through
// its transactions alone, and cache nothing. A method that changes something is
// durable when it returns, except that [DB.Append] may leave routine records in a spool.
//
// Errors wrap [authority.ErrNotFound] for what is absent, expired, revoked or used
// up, [authority.ErrInvalid] for bad input, and [authority.ErrUnavailable] when the
// database fails. Only beside [authority.ErrUncertain] may a change have been made.
package records

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/authority/postgres"
	"github.com/verge/verge/internal/authority/sqlite"
	"github.com/verge/verge/internal/authority/sqlstore"
)

// Options says which database to open.
type Options struct {
	// Database is a postgres:// URL. Without one, the embedded store in the folder State is used.
	Database, State string
	// Spool, if set, is a folder that outlasts the process. Routine records wait there
	// for their commit, so that nobody has to wait for it. Replicas may share one.
	Spool string
	// Retention, if set, is how long evidence is kept. See [DB.Prune].
	Retention time.Duration
	// Trouble, if set, is told of failures that no caller waits for.
	Trouble func(error)
}

// DB is an open database.
type DB struct {
	// prepared holds the statements of [DB.point], by their text.
	prepared sync.Map

	db      sqlstore.Database
	store   authority.Store
	trouble func(error)
	journal *journal
	// added wakes the indexer, and stop ends the work in the background.
	added   chan struct{}
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Open opens a database and brings its schema up to date. It refuses one that a
// newer Verge has migrated, with [authority.ErrNewer]. No error holds the password.
func Open(ctx context.Context, o Options) (_ *DB, err error) {
	d := &DB{trouble: o.Trouble, journal: newJournal(), added: make(chan struct{}, 1)}
	if d.trouble == nil {
		d.trouble = func(error) {}
	}
	if o.Database != "" {
		d.db, err = postgres.Connect(o.Database)
	} else {
		d.db, err = sqlite.Connect(o.State)
	}
	if err != nil {
		return nil, err
	}
	if d.store, err = sqlstore.Open(ctx, d.db); err == nil {
		err = d.db.Migrate(ctx, "server_meta", migrations(d.db.Postgres))
	}
	if err != nil {
		return nil, errors.Join(err, d.db.Close())
	}
	if o.Spool != "" {
		if err := d.adoptSpools(ctx, o.Spool); err != nil {
			d.trouble(err)
		}
		if d.journal.spool, err = createSpool(o.Spool, d.journal.name); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			d.trouble(fmt.Errorf("this replica has no spool, so it is slower and commits each record before its answer: %w", err))
		}
	}
	ctx, d.stop = context.WithCancel(context.WithoutCancel(ctx))
	d.workers.Go(func() { d.commitAlways(ctx) })
	d.workers.Go(func() { d.tendAlways(ctx, o) })
	return d, nil
}

// Close commits the records that wait, and releases the database.
func (d *DB) Close() error {
	d.journal.close()
	err := d.Flush()
	d.stop()
	d.workers.Wait()
	return errors.Join(err, d.journal.release(), d.db.Close())
}

// Authority returns the store of grants, approvals, budgets and dispatches. Its
// Close does nothing, so any number of gates may have it.
func (d *DB) Authority() authority.Store { return lent{d.store} }

type lent struct{ authority.Store }

func (lent) Close() error { return nil }

// Shared reports whether the database is PostgreSQL.
func (d *DB) Shared() bool { return d.db.Postgres }

// Ping says whether this replica is ready: the database answers, and has the schema that it knows.
func (d *DB) Ping(ctx context.Context) error {
	return d.read(ctx, func(t tx) error { return t.checkVersion() })
}
