package records

import (
	"bytes"
	"context"
	"database/sql"
	"strings"
)

// batchBytes is the size at which a batch takes no more lines. Larger ones are
// cheaper to write, and dearer to read one record from.
const batchBytes = 128 << 10

// batch is a run of lines of one hash chain, stored as one row.
type batch struct {
	chain       string
	first, last uint64
	origin
	// tree is the machine's [Head.Tree] before the first line.
	tree  []string
	lines []byte
}

// origin is who sent a batch, by their credential. It is empty for the server itself.
type origin struct{ machine, owner string }

// insert stores a batch for the indexer, unless an earlier attempt has done so.
func (t tx) insert(b *batch) error {
	var id int64
	fresh, err := t.row([]any{&id}, `INSERT INTO batches (chain, first_seq, last_seq, machine, person, tree, lines)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (chain, first_seq) DO NOTHING RETURNING id`,
		b.chain, int64(b.first), int64(b.last), b.machine, b.owner, strings.Join(b.tree, " "), b.lines)
	if !fresh || err != nil {
		return err
	}
	return t.exec(`INSERT INTO unindexed (batch, records, bytes) VALUES ($1, $2, $3)`, id, int64(b.last-b.first+1), len(b.lines))
}

// insertAtOnce is [tx.checkVersion] and [tx.insert] for batches of the server's own, as
// one statement of PostgreSQL. It stores nothing unless the schema is known.
const insertAtOnce = `WITH stored AS (
		INSERT INTO batches (chain, first_seq, last_seq, machine, person, tree, lines)
		SELECT $2, first_seq, last_seq, '', '', '', lines
		FROM server_meta, unnest($3::bigint[], $4::bigint[], $5::bytea[]) AS given (first_seq, last_seq, lines)
		WHERE version <= $1 ORDER BY first_seq RETURNING id, last_seq - first_seq + 1, octet_length(lines)
	) INSERT INTO unindexed (batch, records, bytes) SELECT * FROM stored`

// insertOwn commits some batches of this replica's chain. Answers may be waiting for
// that, so on PostgreSQL it first tries with one round trip in place of five.
func (d *DB) insertOwn(ctx context.Context, batches []*batch) error {
	if d.db.Postgres {
		var firsts, lasts []int64
		var lines [][]byte
		for _, b := range batches {
			firsts, lasts, lines = append(firsts, int64(b.first)), append(lasts, int64(b.last)), append(lines, b.lines)
		}
		if result, err := d.db.Writer.ExecContext(ctx, insertAtOnce, len(steps), batches[0].chain, firsts, lasts, lines); err == nil {
			if stored, _ := result.RowsAffected(); int(stored) == len(batches) {
				return nil
			}
		}
	}
	// A transaction gets past connections that a restart has killed and batches that an
	// earlier attempt has stored, and explains a failure.
	return d.write(ctx, func(t tx) error {
		for _, b := range batches {
			if err := t.insert(b); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachBatch visits the batches that pass a test. The lines are valid only during the visit.
func (t tx) eachBatch(visit func(id int64, from origin, lines []byte), test string, args ...any) error {
	var id int64
	var from origin
	var lines sql.RawBytes
	return t.each([]any{&id, &from.machine, &from.owner, &lines}, func() error {
		visit(id, from, lines)
		return nil
	}, `SELECT id, machine, person, lines FROM batches WHERE `+test, args...)
}

// eachLine visits the lines of a batch, with their places.
func eachLine(id int64, lines []byte, visit func(at place, line []byte)) {
	offset := 0
	for line := range bytes.Lines(lines) {
		visit(place{timeOf(line), id, int32(offset)}, line)
		offset += len(line)
	}
}
