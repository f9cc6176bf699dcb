package program

import (
	"strings"
	"testing"
)

// sqlReads only read. Each is valid against the tables of [TestSQLAgainstPostgres].
var sqlReads = []string{
	"SELECT 1",
	"select * from users where name = 'x; DELETE FROM users' order by id limit (5);",
	"  -- a note\n/* one /* nested */ comment */ (SELECT 1) UNION ALL (SELECT 2) ;; -- done",
	"SELECT $$; DELETE$$, $a$ $$ into $a$, 'it''s', 1.5e3, .5, 1e-3, 'a\\b' AS \"into\"",
	"SELECT u.name, count(*) FILTER (WHERE o.total > 1), sum(o.total)::numeric(10, 2) FROM users u JOIN public.orders o ON (o.id = u.id) GROUP BY u.name",
	"WITH RECURSIVE n(i) AS (VALUES (1) UNION SELECT i + 1 FROM n WHERE i < 3), m(j) AS MATERIALIZED (TABLE n) SELECT * FROM m",
	"SELECT rank() OVER (PARTITION BY name ORDER BY id), extract(year FROM now()), CAST(id AS varchar(9)) FROM users",
	"SELECT DISTINCT ON (u.id) u.id FROM users u WHERE u.name IS DISTINCT FROM lower(u.name) AND u.id IN (1) OR NOT EXISTS (SELECT 1)",
	"SELECT u.id, t.value FROM users u, jsonb_array_elements('[1]') t WHERE u.id = ANY (ARRAY[1])",
	"SELECT n, a FROM generate_series(1, 3) g(n), (VALUES (1)) AS v(a)",
	"SELECT table_name, pg_catalog.pg_size_pretty(1::bigint) FROM information_schema.tables",
	"EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM users",
	"SHOW server_version",
	"TABLE users",
}

// sqlActs each change or lock something. lock() stands for any function that acts.
var sqlActs = []string{
	"COMMIT; DELETE FROM users",
	"SELECT 1; DELETE FROM users",
	"TRUNCATE users",
	"DO $$ BEGIN DELETE FROM users; END $$",
	"WITH gone AS (DELETE FROM users RETURNING *) SELECT * FROM gone",
	"WITH a AS (SELECT 1) UPDATE users SET id = 2",
	"SELECT * INTO copy FROM users",
	"SELECT 1. INTO copy",
	"EXPLAIN ANALYZE DELETE FROM users",
	"EXPLAIN (ANALYZE) CREATE TABLE copy AS SELECT 1",
	"SELECT * FROM users FOR UPDATE",
	"SELECT * FROM users FOR KEY SHARE",
	"SELECT * FROM users FOR/**/SHARE",
	"SELECT nextval('counter')",
	"SELECT query_to_xml('SELECT pg_advisory_lock(1)', true, true, '')",
	"SELECT lock /**/ (1)",
	`SELECT "lock"(1)`,
	`SELECT U&"pg_advisory_l\006Fck"(1)`,
	"SELECT public.lower(1)",
	"SELECT DISTINCT ON (1) lock(1)::text",
	"SELECT * FROM lock(1) AS t(a)",
	"SELECT now()::timestamp with time zone, lock(1)",
	"WITH a AS (SELECT 1) SELECT 1, lock(1)",
	"SELECT substring('abc' FROM (1) OPERATOR(pg_catalog.+) length(lock(1)::text))",
	"SELECT substring('abc' FROM (1) OPERATOR(pg_catalog.+) nextval('counter')::int)",
	// A function of one argument can be called as if it were a column.
	"SELECT (1::bigint).lock",
	"SELECT f.lock FROM abs(1::bigint) f",
	"SELECT abs.lock FROM abs(1::bigint)",
	`SELECT "1"."lock" FROM users JOIN orders ON true, abs(1::bigint) AS "1"`,
	"SELECT f.lock FROM ROWS FROM (abs(1::bigint)) f",
	"SELECT f.lock FROM (users CROSS JOIN LATERAL CAST(1 AS bigint) f)",
	"SELECT " + strings.Repeat("f", 63) + "a.lock FROM abs(1::bigint) " + strings.Repeat("f", 63) + "b",
	// Where a string or a comment ends.
	`SELECT '\'; DELETE FROM users; --'`,
	`SELECT E'\''; DELETE FROM users; --'`,
	"SELECT 1 /* /* */ ' */; DELETE FROM users; --'",
	"SELECT 1 /* /*/ */ ' */; DELETE FROM users; --'",
	"SELECT 1 /*! ' */; DELETE FROM users; --'",
	"SELECT 1 --\r; DELETE FROM users",
	"SELECT 1 AS a$$; DELETE FROM users; --$$",
	"SELECT $€$ ' $€$; DELETE FROM users; --'",
}

func sqlCase(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "_lock", "_LOCK"), "lock", "pg_advisory_lock")
}

func TestSQLReads(t *testing.T) {
	for _, text := range sqlReads {
		if err := SQLReads(text); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
	// Older versions of PostgreSQL end a number where a word starts.
	for _, text := range append([]string{"", "-- nothing", "SELECT 1into copy", "SELECT 1\x00", `\! ls`, "SELECT 1)"}, sqlActs...) {
		if text = sqlCase(text); SQLReads(text) == nil {
			t.Errorf("%q passes for a read", text)
		}
	}
}

func FuzzSQLReads(f *testing.F) {
	for _, text := range append(sqlActs, sqlReads...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// Without quotes or comments, nothing can hide a second statement.
		if SQLReads(text) == nil && !strings.ContainsAny(text, `'"$*`) && SQLReads(text+"\n; DELETE FROM users") == nil {
			t.Errorf("%q hides what follows it", text)
		}
	})
}
