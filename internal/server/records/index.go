package records

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// A segment is made once this many records or bytes wait. Until then, a search reads them all.
	segmentRecords = 4096
	segmentBytes   = 4 << 20
	// backlog is how many times larger a segment may be when the indexer is behind.
	backlog = 4

	indexPause = 200 * time.Millisecond
	sweepEvery = time.Hour
	// outboxMemory is how long the id of a finished message is remembered.
	outboxMemory = 30 * 24 * time.Hour
)

// tendAlways indexes what this replica has added, away from any request, takes over
// from replicas that have died, and removes what has outlived its time.
func (d *DB) tendAlways(ctx context.Context, o Options) {
	var b builder
	// The first sweep leaves a starting server, and a short command, alone.
	sweep := time.NewTimer(time.Minute)
	defer sweep.Stop()
	for {
		var err error
		select {
		case <-d.added:
			err = d.index(ctx, &b, segmentRecords)
		case now := <-sweep.C:
			err = d.exec(ctx, `DELETE FROM outbox WHERE due IS NULL AND created < $1`, now.Add(-outboxMemory).UnixMicro())
			if err == nil && o.Spool != "" {
				err = d.adoptSpools(ctx, o.Spool)
			}
			if o.Retention > 0 {
				_, failed := d.Prune(ctx, now.Add(-o.Retention))
				err = errors.Join(err, failed)
			}
			sweep.Reset(sweepEvery)
		case <-ctx.Done():
		}
		if err != nil && ctx.Err() == nil {
			d.trouble(err)
		}
		select {
		case <-time.After(indexPause):
		case <-ctx.Done():
			return
		}
	}
}

var errTaken = errors.New("another replica has indexed these batches")

// index makes segments until fewer than least records wait. The work is done
// outside any write transaction, and thrown away if another replica was first.
func (d *DB) index(ctx context.Context, b *builder, least int) error {
	for {
		var ids []int64
		err := d.read(ctx, func(t tx) (err error) {
			if ids, err = t.waiting(least); len(ids) == 0 || err != nil {
				return err
			}
			b.reset()
			test, parameter := t.among("id", ids)
			return t.eachBatch(b.add, test, parameter)
		})
		if len(ids) == 0 || err != nil {
			return err
		}
		if len(b.records) == 0 {
			return d.db.Fail(ctx, damaged(fmt.Errorf("batch %d is gone", ids[0])))
		}
		parts, fences := b.finish()
		err = d.write(ctx, func(t tx) error { return t.saveSegment(ids, b.records, parts, fences) })
		if errors.Is(err, errTaken) {
			return nil // that replica goes on with the rest
		} else if err != nil {
			return err
		}
	}
}

// waiting returns the batches of the next segment, or none if too little waits.
func (t tx) waiting(least int) (ids []int64, err error) {
	var id int64
	var records, bytes, allRecords, allBytes int
	err = t.each([]any{&id, &records, &bytes}, func() error {
		if allRecords < backlog*segmentRecords && allBytes < backlog*segmentBytes {
			ids, allRecords, allBytes = append(ids, id), allRecords+records, allBytes+bytes
		}
		return nil
	}, `SELECT batch, records, bytes FROM unindexed ORDER BY batch LIMIT $1`, backlog*segmentRecords)
	if allRecords < least && allBytes < segmentBytes {
		return nil, err
	}
	return ids, err
}

func (t tx) saveSegment(batches []int64, records []gathered, parts [][]byte, fences []byte) error {
	// One segment is saved at a time, or two replicas could each hold rows that the other waits for.
	if err := t.takeTurn(); err != nil {
		return err
	}
	var id int64
	taken := 0
	test, parameter := t.among("batch", batches)
	if err := t.each([]any{&id}, func() error { taken++; return nil }, `DELETE FROM unindexed WHERE `+test+` RETURNING batch`, parameter); err != nil {
		return err
	}
	if taken < len(batches) {
		return errTaken
	}
	_, err := t.row([]any{&id}, `INSERT INTO segments (oldest, newest, made, records, fences) VALUES ($1, $2, $3, $4, $5) RETURNING id`,
		records[0].time, records[len(records)-1].time, time.Now().UnixMicro(), len(records), fences)
	if err != nil {
		return err
	}
	query, args := []byte(`INSERT INTO segment_parts (segment, part, data) VALUES `), []any{id}
	for i, data := range parts {
		query, args = fmt.Appendf(query, `($1, %d, $%d),`, i, i+2), append(args, data)
	}
	return t.exec(string(query[:len(query)-1]), args...)
}

// takeTurn puts this transaction in order with all others that call it.
func (t tx) takeTurn() error { return t.exec(`UPDATE server_meta SET revision = revision + 1`) }

// Prune removes evidence from before a time, and returns how many records that was.
// It goes by whole segments, so a record stays until all that were indexed with it are
// old enough, by their own times or by when they were indexed. Heads and checkpoints stay.
func (d *DB) Prune(ctx context.Context, before time.Time) (removed int64, err error) {
	if err := d.index(ctx, new(builder), 1); err != nil {
		return 0, err
	}
	for {
		var records int64
		err := d.write(ctx, func(t tx) (err error) { records, err = t.dropSegment(before); return err })
		if records == 0 || err != nil {
			return removed, err
		}
		removed += records
	}
}

func (t tx) dropSegment(before time.Time) (records int64, err error) {
	if err := t.takeTurn(); err != nil {
		return 0, err
	}
	var id int64
	found, err := t.row([]any{&id, &records},
		`DELETE FROM segments WHERE id = (SELECT min(id) FROM segments WHERE newest < $1 OR made < $1) RETURNING id, records`, before.UnixMicro())
	if !found || err != nil {
		return 0, err
	}
	var batches []int64
	var leaf sql.RawBytes
	err = t.each([]any{&leaf}, func() error {
		for i := range len(leaf) / placeBytes {
			batches = append(batches, placeAt(leaf, i).batch)
		}
		return nil
	}, `SELECT data FROM segment_parts WHERE segment = $1 AND part >= $2`, id, buckets)
	if err != nil {
		return 0, err
	}
	slices.Sort(batches)
	test, parameter := t.among("id", slices.Compact(batches))
	if err := t.exec(`DELETE FROM batches WHERE `+test, parameter); err != nil {
		return 0, err
	}
	return records, t.exec(`DELETE FROM segment_parts WHERE segment = $1`, id)
}
