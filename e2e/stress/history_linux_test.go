package stress

import (
	"fmt"
	"strings"
	"testing"

	"github.com/verge/verge/internal/authority/sqlite"
	"github.com/verge/verge/internal/testenv"
)

// multiply adds n copies of a table's first row to the server's store, which is far
// quicker than making so many calls.
func (w world) multiply(table string, n int) {
	db, err := sqlite.Connect(w.path(state + "server"))
	w.must(err)
	defer db.Reader.Close()
	defer db.Writer.Close()
	_, err = db.Writer.ExecContext(w.Context(), fmt.Sprintf(`
		CREATE TEMP TABLE copies AS WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < %[2]d)
			SELECT one.* FROM n, (SELECT * FROM %[1]s LIMIT 1) AS one;
		UPDATE copies SET id = id || '%[2]dx' || rowid, body = replace(body, id, id || '%[2]dx' || rowid);
		INSERT INTO %[1]s SELECT * FROM copies`, table, n))
	w.must(err)
}

// A list that cannot hold all of the past says so.
func TestLongHistories(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("org.yaml", "allow: [mcp__x__y]\nask: [{rule: mcp__x__pay, approvers: [finance]}]\n")
	call := w.serve("--policy", "org.yaml")
	agent, other := w.token("--agent", "billing", "--user", "dev"), w.token("--agent", "support", "--user", "omar")
	call(agent, "/v1/decide", `{"tool":"mcp__x__pay","input":{}}`).want(200, "waiting")
	claimed := call(agent, "/v1/claim", `{"tool":"mcp__x__y","input":{}}`).want(200)
	call(agent, "/v1/dispatches/"+testenv.Find(t, claimed.out, `"dispatch":\{"id":"(\w+)"`)+"/receipt", `{"state":"succeeded"}`).want(200)
	for table, list := range map[string]string{"approvals": "/v1/approvals?all=true", "dispatches": "/v1/dispatches?state=succeeded"} {
		w.multiply(table, 9_998)
		if r := call(agent, list+"&limit=1", "").want(200, `"next"`); strings.Contains(r.out, "capped") {
			t.Errorf("of 9,999 %s: %s", table, r.out)
		}
		w.multiply(table, 2)
		// The limit is the team's, so it also concerns an agent that sees none of these.
		call(other, list, "").want(200, `"items":[]`, `"capped":true`)
	}
}
