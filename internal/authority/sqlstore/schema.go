package sqlstore

import (
	"context"
	"fmt"
	"time"

	"github.com/verge/verge/internal/authority"
)

// migrations holds the step to each version of the schema, from version 1. Add
// steps and never edit one. Times are microseconds since 1970.
func migrations() []string {
	return []string{`
CREATE TABLE grants (
	id      TEXT PRIMARY KEY,
	parent  TEXT NOT NULL,
	state   TEXT NOT NULL,
	created BIGINT NOT NULL,
	expires BIGINT NOT NULL,
	body    TEXT NOT NULL
);
CREATE INDEX grants_by_parent ON grants (parent);
CREATE INDEX grants_by_expiry ON grants (expires);

CREATE TABLE approvals (
	id       TEXT PRIMARY KEY,
	digest   TEXT NOT NULL,
	caller   TEXT NOT NULL,
	grant_id TEXT NOT NULL,
	state    TEXT NOT NULL,
	created  BIGINT NOT NULL,
	expires  BIGINT NOT NULL,
	body     TEXT NOT NULL
);
CREATE INDEX approvals_by_digest ON approvals (digest, expires);
CREATE INDEX approvals_by_expiry ON approvals (expires);

-- ended is null while a call is in flight or unknown, which keeps it from pruning.
CREATE TABLE dispatches (
	id          TEXT PRIMARY KEY,
	fingerprint TEXT NOT NULL,
	state       TEXT NOT NULL,
	session     TEXT NOT NULL,
	call_id     TEXT NOT NULL,
	record      TEXT NOT NULL,
	started     BIGINT NOT NULL,
	ended       BIGINT,
	body        TEXT NOT NULL
);
CREATE INDEX dispatches_unsettled ON dispatches (fingerprint) WHERE ended IS NULL;
CREATE INDEX dispatches_by_end ON dispatches (ended) WHERE ended IS NOT NULL;
CREATE INDEX dispatches_by_call ON dispatches (call_id);
CREATE INDEX dispatches_by_record ON dispatches (record);

CREATE TABLE idempotency_keys (
	id       TEXT PRIMARY KEY,
	dispatch TEXT NOT NULL
);
CREATE INDEX keys_by_dispatch ON idempotency_keys (dispatch);

-- One row for each budget that a call counts against. lapses ends its window.
CREATE TABLE spends (
	dispatch TEXT NOT NULL,
	budget   TEXT NOT NULL,
	spent    BIGINT NOT NULL,
	lapses   BIGINT NOT NULL,
	amount   TEXT NOT NULL,
	released BOOLEAN NOT NULL,
	PRIMARY KEY (dispatch, budget)
);
CREATE INDEX spends_in_window ON spends (budget, spent, released, amount);
CREATE INDEX spends_by_lapse ON spends (lapses);
`}
}

// migrate runs the steps that the database lacks, all or none.
func (s *Store) migrate(ctx context.Context, steps []string) error {
	// The usual case, a current schema, takes no write lock. Any failure here, such
	// as a missing table, is met again below.
	version, err := read(ctx, s, time.Time{}, func(t *tx) (int, error) {
		version, _, err := t.meta(`SELECT version, revision FROM meta`)
		return version, err
	})
	if err == nil && version == len(steps) {
		return nil
	}
	_, err = transact(ctx, s, time.Time{}, false, func(t *tx) (int, error) {
		if err := t.exec(`
			CREATE TABLE IF NOT EXISTS meta (id INTEGER PRIMARY KEY, version INTEGER NOT NULL, revision BIGINT NOT NULL);
			INSERT INTO meta VALUES (1, 0, 0) ON CONFLICT DO NOTHING`); err != nil {
			return 0, err
		}
		version, _, err := t.meta(`UPDATE meta SET revision = revision + 1 RETURNING version, revision`)
		switch {
		case err != nil:
			return 0, err
		case version > len(steps):
			return 0, t.newer(version, len(steps))
		case version < 0:
			return 0, t.fail(fmt.Errorf("%w: its version is %d", authority.ErrCorrupt, version))
		}
		for _, step := range steps[version:] {
			if err := t.exec(step); err != nil {
				return 0, err
			}
		}
		return len(steps), t.exec(`UPDATE meta SET version = $1`, len(steps))
	})
	return err
}

func (t *tx) newer(version, known int) error {
	return t.fail(fmt.Errorf("%w (schema %d, where this one knows %d)", authority.ErrNewer, version, known))
}
