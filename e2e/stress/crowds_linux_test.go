package stress

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/verge/verge/internal/testenv"
)

func TestRequestsInOneSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	in, out := w.start("gateway", "--name", "x", "--", "sh", "-c", "while read -r line; do :; done")
	_, err := io.WriteString(in, numbered(`{"jsonrpc":"2.0","id":%d,"method":"resources/list"}`+"\n", "", 1025))
	w.must(err)
	// The server never answers, so the first word is about the first request to be refused.
	line, err := out.ReadString('\n')
	w.must(err)
	result{w: w, what: "the first answer", text: line}.says(`"id":1024,`, "1024 requests are running")
}

// The allowances fill again while the test spends them, so the bounds allow for its time.
func TestServerRates(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("org.yaml", "allow: [mcp__x__y]\n")
	call := w.serve("--policy", "org.yaml")
	agent := w.token("--agent", "billing", "--user", "dev")
	// All of a batch is counted, although this one ends at its first answer.
	batch := `{"subject":{"type":"agent","id":"billing"},"action":{"name":"tools/call"},"resource":{"type":"tool","id":"mcp__x__y"},` +
		`"options":{"evaluations_semantic":"permit_on_first_permit"},"evaluations":[{}` + strings.Repeat(",{}", 999) + `]}`
	for _, c := range []struct {
		token              string
		status             int
		atOnce, eachSecond float64
	}{{agent, 200, 20, 2}, {"wrong", 401, 300, 5}} {
		start, taken := time.Now(), 0.0
		for r := call(c.token, "/access/v1/evaluations", batch); r.status != 429; r = call(c.token, "/access/v1/evaluations", batch) {
			r.want(c.status)
			if taken++; taken > c.atOnce+c.eachSecond*time.Since(start).Seconds()+1 {
				t.Fatalf("%v requests got %d in %v", taken, c.status, time.Since(start))
			}
		}
		if taken < c.atOnce {
			t.Errorf("only %v requests got %d", taken, c.status)
		}
	}
}

func TestLongPolls(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("org.yaml", "ask: [{rule: mcp__x__pay, approvers: [finance]}]\n")
	call := w.serve("--policy", "org.yaml")
	agent, auditor := w.token("--agent", "billing", "--user", "dev"), w.token("--role", "auditor", "--user", "reviewer")
	approval := "/v1/approvals/" + testenv.Find(t, call(agent, "/v1/decide", `{"tool":"mcp__x__pay","input":{}}`).out, `"approval":\{"id":"(\w+)"`)
	call(agent, approval+"?wait=61", "").want(400, "60")
	var polls sync.WaitGroup
	for range 256 {
		polls.Go(func() { call(agent, approval+"?wait=60", "").want(200, `"approved"`) })
	}
	testenv.Eventually(t, "all were waiting", func() bool { return strings.Contains(call(auditor, "/metrics", "").out, "\nverge_long_polls 256\n") })
	call(agent, approval+"?wait=60", "").want(429, "256")
	call(w.token("--role", "approver", "--user", "fran", "--group", "finance"), approval+"/approve", "{}").want(200)
	polls.Wait()
}

func TestTimeForARequest(t *testing.T) {
	if !*long {
		t.Skip("needs -long")
	}
	t.Parallel()
	w := newWorld(t)
	w.write("org.yaml", "allow: [mcp__x__y]\n")
	url, agent := w.listen("--policy", "org.yaml"), w.token("--agent", "billing", "--user", "dev")
	var requests sync.WaitGroup
	for late, status := range map[time.Duration]int{28 * time.Second: 200, 32 * time.Second: 408} {
		body, sender := io.Pipe()
		time.AfterFunc(late, func() {
			fmt.Fprint(sender, `"input":{}}`)
			sender.Close()
		})
		requests.Go(func() {
			w.request(agent, http.MethodPost, url+"/v1/decide", io.MultiReader(strings.NewReader(`{"tool":"mcp__x__y",`), body)).want(status)
		})
	}
	requests.Wait()
}

func TestHardLinksInAMaskedFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	if r := w.verge("run", "--", "true"); r.status != 0 {
		testenv.Missing(t, "a sandbox that starts: "+r.text)
	}
	w.write(settings, `{"permissions": {"deny": ["Read(./vault/**)"]}}`)
	w.write("vault/z", "dummy secret")
	w.must(os.Link(w.path("vault/z"), w.path("other")))
	for i := range 498 { // the folder itself is an entry too
		w.write("vault/"+strconv.Itoa(i), "")
	}
	if r := w.verge("run", "--", "sh", "-c", "cat README.md other").says("hello"); strings.Contains(r.text, "dummy secret") {
		t.Error("the last entry's other name is not masked")
	}
	const warning = "vault is too large to check for hard links"
	if r := w.verge("doctor"); strings.Contains(r.text, warning) {
		t.Errorf("at the limit: %s", r.text)
	}
	w.write("vault/more", "")
	w.verge("doctor").says(warning)
}
