package stress

import (
	"fmt"
	"strings"
	"testing"

	"github.com/verge/verge/internal/authority/sqlite"
	"github.com/verge/verge/internal/testenv"
)

// multiply adds n copies of a table's first row to the store in a folder, which is far
// quicker than making so many calls.
func (w world) multiply(folder, table string, n int) {
	db, err := sqlite.Connect(w.path(folder))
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
		w.multiply(state+"server", table, 9_998)
		if r := call(agent, list+"&limit=1", "").want(200, `"next"`); strings.Contains(r.out, "capped") {
			t.Errorf("of 9,999 %s: %s", table, r.out)
		}
		w.multiply(state+"server", table, 2)
		// The limit is the team's, so it also concerns an agent that sees none of these.
		call(other, list, "").want(200, `"items":[]`, `"capped":true`)
	}
}

func TestLongHistoryOnTheCommandLine(t *testing.T) {
	t.Parallel()
	const rules = "ask: [{rule: mcp__x__pay, approvers: [finance]}]\n"
	saysSo := func(w, store world, folder, notice string) {
		store.multiply(folder, "approvals", 9_998)
		if r := w.verge("approvals", "--all").want(0); strings.Contains(r.text, "latest") {
			t.Error("9,999 requests are said to be capped")
		}
		store.multiply(folder, "approvals", 2)
		w.verge("approvals", "--all").want(0, notice)
		if r := w.verge("approvals", "--all", "--json").want(0, notice); strings.Contains(r.out, "latest") {
			t.Error("the notice is among the JSON")
		}
	}
	alone := newWorld(t)
	alone.write(policy, rules)
	alone.hook(alone.event("mcp__x__pay", "{}"))
	saysSo(alone, alone, state, "These are the latest 10000 requests")

	// None of the team's requests is this machine's, so its own list is empty.
	server, machine := newWorld(t), newWorld(t)
	server.write("org.yaml", rules)
	url := server.listen("--policy", "org.yaml")
	server.request(server.token("--agent", "billing", "--user", "dev"), "POST", url+"/v1/decide", strings.NewReader(`{"tool":"mcp__x__pay","input":{}}`)).want(200, "waiting")
	machine.write("token", server.token("--role", "machine", "--user", "omar"))
	machine.verge("init", "--server", url, "--token-file", "token", "--enrol-only").want(0)
	saysSo(machine, server, state+"server", "from the team's latest 10000 requests")
}
