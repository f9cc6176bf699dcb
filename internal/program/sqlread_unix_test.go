//go:build unix

package program

import (
	"slices"
	"strings"
	"testing"

	"github.com/verge/verge/internal/testenv"
)

// TestSQLAgainstPostgres has the database judge the cases: a read leaves it as it
// was, and each of the others does not.
func TestSQLAgainstPostgres(t *testing.T) {
	db := testenv.StartPostgres(t)
	run := func(texts ...string) string {
		t.Helper()
		out, err := db.Run(texts...)
		if err != nil {
			t.Errorf("%q: %s", texts, out)
		}
		return out
	}
	run(`CREATE TABLE users (id int, name text); CREATE TABLE orders (id int, total int); CREATE SEQUENCE counter;
		INSERT INTO users VALUES (1, 'ada'); INSERT INTO orders VALUES (1, 2);
		CREATE FUNCTION public.lower(int) RETURNS void LANGUAGE sql AS 'DELETE FROM users'`)
	// Any write or row lock gives the transaction an id, and any other act leaves a lock.
	acts := func(text string) bool {
		return strings.HasSuffix(run("BEGIN", strings.Replace(text, "COMMIT", "COMMIT AND CHAIN", 1), `SELECT 'acted: ' || (txid_current_if_assigned() IS NOT NULL OR
			EXISTS (SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND locktype <> 'virtualxid' AND mode <> 'AccessShareLock'))`, "ROLLBACK"), "acted: true\n")
	}
	for _, text := range sqlReads {
		if acts(text) {
			t.Errorf("%q does more than read", text)
		}
	}
	for _, text := range sqlActs {
		if !acts(sqlCase(text)) {
			t.Errorf("%q does nothing, so it proves nothing", text)
		}
	}

	// A volatile function may have an effect. These are the ones that only look or draw.
	volatile := run("SELECT DISTINCT proname FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace AND provolatile = 'v'")
	for name := range strings.FieldsSeq(volatile) {
		if among(sqlHarmless, name) && !among("random clock_timestamp gen_random_uuid", name) && !strings.HasSuffix(name, "_size") {
			t.Errorf("%s is volatile", name)
		}
	}
	// A name that is not PostgreSQL's own could be anyone's function.
	own := run("SELECT proname FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace UNION SELECT word FROM pg_get_keywords()")
	for name := range strings.FieldsSeq(sqlHarmless + " " + sqlSyntax) {
		if !slices.Contains(strings.Fields(own), name) {
			t.Errorf("PostgreSQL has no %s", name)
		}
	}
}
