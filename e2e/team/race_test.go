//go:build unix

package team_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/authority/postgres"
	"github.com/verge/verge/internal/ledger"
	"github.com/verge/verge/internal/testenv"
)

// In each round, every racer tries for the round's one approval, and for a share of its
// budget and of its grant's limit. Each of those two has room for raceShares calls.
const (
	racers     = 64
	raceAmount = 7
	raceLimit  = 100
	raceShares = raceLimit / raceAmount
)

// race is three real replicas on one PostgreSQL, and what their clients were told.
type race struct {
	*testing.T
	bin, home                 string
	database                  *testenv.Postgres
	client                    *http.Client
	agent, approver, operator string

	replicas [3]*exec.Cmd
	urls     [3]atomic.Value
	// progress counts the round's answers, and cut the requests that a fault left without one.
	progress, cut atomic.Int64

	mu sync.Mutex
	// ran holds the dispatches that a client was told to run, by tool.
	ran map[string][]string
	// owed names the records that an answer has acknowledged.
	owed []string
}

// raceAnswer holds the fields of any reply that the race looks at.
type raceAnswer struct {
	ID, Status, Code            string
	Approval, Dispatch, Context struct{ ID string }
	Error                       struct{ Code string }
}

func TestReplicasRace(t *testing.T) {
	r := &race{T: t, bin: filepath.Join(t.TempDir(), "verge"), home: t.TempDir(), ran: map[string][]string{}}
	r.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: racers}}
	testenv.Build(t, r.bin, "verge")
	r.database = testenv.StartPostgres(t)
	restart := func(replicas ...int) { r.kill(replicas...); r.start(replicas...) }
	faults := []func(){
		func() { restart(0) },
		func() { r.database.Crash(t); r.database.Recover(t) },
		func() { restart(1, 2) },
		func() { r.database.Crash(t); r.kill(0); r.database.Recover(t); r.start(0) },
		func() { restart(0, 1, 2) },
	}
	r.writePolicy(len(faults))
	t.Cleanup(func() { r.kill(0, 1, 2) })
	began := time.Now()
	r.start(0, 1, 2) // together, on a database without tables
	r.agent, r.approver, r.operator = r.token("agent", "requester", "--agent", "billing"), r.token("approver", "approver"), r.token("administrator", "operator")

	for n, fault := range faults {
		r.round(n, fault)
	}
	r.revocations()

	// Nothing gets the chance to write what it still holds.
	for replica := range r.replicas {
		r.evaluate(replica)
	}
	r.kill(0, 1, 2)
	r.database.Crash(t)
	r.database.Recover(t)
	r.start(0)
	r.checkSpending(len(faults))
	r.checkEvidence()
	t.Logf("%d requests were cut off and %d records acknowledged, in %v", r.cut.Load(), len(r.owed), time.Since(began).Round(time.Second))
	if r.cut.Load() == 0 {
		t.Error("no fault met a request")
	}
}

func (r *race) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *race) writePolicy(rounds int) {
	tools, allow, ask, budgets := "  close: {effect: external}\n", "  - close\n", "", ""
	for n := range rounds {
		tools += fmt.Sprintf("  wire%d: {effect: external}\n  pay%[1]d: {effect: external, amount: amount}\n  refund%[1]d: {effect: external, amount: amount}\n", n)
		allow += fmt.Sprintf("  - pay%d\n  - refund%[1]d\n", n)
		ask += fmt.Sprintf("  - {rule: wire%d, approvers: [approver]}\n", n)
		budgets += fmt.Sprintf("  - {rule: pay%d, amount: %d, per: 24h}\n", n, raceLimit)
	}
	text := "version: 1\ntools:\n" + tools + "allow:\n" + allow + "ask:\n" + ask + "budgets:\n" + budgets
	r.must(os.WriteFile(filepath.Join(r.home, "policy.yaml"), []byte(text), 0o600))
}

func (r *race) verge(args ...string) *exec.Cmd {
	cmd := exec.Command(r.bin, append(args, "--database", r.database.URL())...)
	cmd.Dir, cmd.Env = r.home, []string{"HOME=" + r.home}
	return cmd
}

func (r *race) token(role, user string, flags ...string) string {
	out, err := r.verge(append([]string{"token", "create", "--role", role, "--user", user}, flags...)...).Output()
	r.must(err)
	return strings.TrimSpace(string(out))
}

func (r *race) start(replicas ...int) {
	var outputs [3]io.Reader
	var logs [3]bytes.Buffer
	for _, i := range replicas {
		cmd := r.verge("serve", "--json", "--listen", "127.0.0.1:0", "--policy", "policy.yaml", "--rate", "0")
		if i < 2 { // the third commits every record before it answers
			cmd.Args = append(cmd.Args, "--spool", "spool")
		}
		stdout, err := cmd.StdoutPipe()
		r.must(err)
		outputs[i], cmd.Stderr = stdout, &logs[i]
		r.must(cmd.Start())
		r.replicas[i] = cmd
	}
	for _, i := range replicas {
		line, err := bufio.NewReader(outputs[i]).ReadBytes('\n')
		if err != nil {
			r.kill(i)
			r.Fatalf("replica %d did not start: %s", i, &logs[i])
		}
		var said struct{ URL string }
		r.must(json.Unmarshal(line, &said, json.MatchCaseInsensitiveNames(true)))
		r.urls[i].Store(said.URL)
	}
}

func (r *race) kill(replicas ...int) {
	for _, i := range replicas {
		r.urls[i].Store("") // its port is no longer ours
		if cmd := r.replicas[i]; cmd != nil {
			_, _, r.replicas[i] = cmd.Process.Kill(), cmd.Wait(), nil
		}
	}
}

// send makes one request of one replica. The status is 0 if no answer came.
func (r *race) send(replica int, token, method, path, body string) (status int, reply []byte) {
	url := r.urls[replica].Load().(string)
	if url == "" {
		return 0, nil
	}
	request, err := http.NewRequestWithContext(r.Context(), method, url+path, strings.NewReader(body))
	if err != nil {
		r.Error(err)
		return 0, nil
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := r.client.Do(request)
	if err == nil {
		defer response.Body.Close()
		reply, err = io.ReadAll(response.Body)
	}
	if err != nil || response.StatusCode == http.StatusServiceUnavailable {
		r.cut.Add(1)
		return 0, nil
	}
	return response.StatusCode, reply
}

// anyReplica makes post go on to another replica after a failure.
const anyReplica = -1

// post repeats a request until it is answered, as a client behind a load balancer would.
func (r *race) post(replica int, token, path, body string) (answer raceAnswer) {
	for start := time.Now(); time.Since(start) < time.Minute && r.Context().Err() == nil; time.Sleep(rand.N(200 * time.Millisecond)) {
		to := replica
		if to == anyReplica {
			to = rand.IntN(len(r.replicas))
		}
		if status, reply := r.send(to, token, "POST", path, body); status != 0 {
			if err := json.Unmarshal(reply, &answer, json.MatchCaseInsensitiveNames(true)); err != nil && status >= 300 || status >= 500 {
				r.Errorf("%s: %d %s", path, status, reply)
			}
			return answer
		}
	}
	r.Errorf("%s was never answered", path)
	return answer
}

func (r *race) owe(kind ledger.Kind, name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.owed = append(r.owed, string(kind)+" "+name)
}

// call claims a call, and if told to run it, does so and reports.
func (r *race) call(replica int, token, tool, input, grant string) raceAnswer {
	id := ledger.NewID()
	answer := r.post(replica, token, "/v1/claim", fmt.Sprintf(`{"tool":%q,"input":%s,"grant":%q,"call":%q}`, tool, input, grant, id))
	r.progress.Add(1)
	switch answer.Status {
	case "denied":
		r.owe(ledger.KindDecision, id)
	case string(authority.Claimed):
		r.mu.Lock()
		r.ran[tool] = append(r.ran[tool], answer.Dispatch.ID)
		r.mu.Unlock()
		r.owe(ledger.KindIntent, answer.Dispatch.ID)
		// "settled" means that an earlier attempt got through, and its answer did not.
		switch code := r.post(replica, token, "/v1/dispatches/"+answer.Dispatch.ID+"/receipt", `{"state":"succeeded"}`).Error.Code; code {
		case "":
			r.owe(ledger.KindReceipt, answer.Dispatch.ID)
		case "settled":
		default:
			r.Errorf("a receipt was refused as %s", code)
		}
	case "":
		if answer.Error.Code != "unauthenticated" || token == r.agent {
			r.Errorf("%s failed as %q", tool, answer.Error.Code)
		}
	}
	return answer
}

// evaluate asks about a read, whose record is the least urgent that there is.
func (r *race) evaluate(replica int) {
	const question = `{"subject":{"type":"agent","id":"billing"},"action":{"name":"read"},"resource":{"type":"file","id":"notes.txt"}}`
	answer := r.post(replica, r.agent, "/access/v1/evaluation", question)
	if answer.Context.ID == "" {
		r.Errorf("an evaluation has no id: %+v", answer)
	}
	r.owe(ledger.KindDecision, answer.Context.ID)
}

func (r *race) grant(tool, limits string) string {
	answer := r.post(anyReplica, r.operator, "/v1/grants", fmt.Sprintf(`{"agent":"billing","user":"requester","purpose":"race","scope":[%q],"limits":%s,"expires":%q}`,
		tool, limits, time.Now().Add(time.Hour).Format(time.RFC3339)))
	if answer.ID == "" {
		r.Fatalf("no grant: %+v", answer)
	}
	r.owe(ledger.KindGrant, authority.Short(answer.ID))
	return answer.ID
}

// round lets the racers go, and strikes while there is still something to win.
func (r *race) round(n int, fault func()) {
	wire, pay, refund := fmt.Sprint("wire", n), fmt.Sprint("pay", n), fmt.Sprint("refund", n)
	grant := r.grant(refund, fmt.Sprintf(`{"amount":"%d"}`, raceLimit))
	approval := r.call(anyReplica, r.agent, wire, `{}`, "").Approval.ID
	if vote := r.post(anyReplica, r.approver, "/v1/approvals/"+approval+"/approve", `{}`); vote.ID != approval || approval == "" {
		r.Fatalf("the approval %q was not given: %+v", approval, vote)
	}
	r.owe(ledger.KindApproval, approval+" approver")

	r.progress.Store(0)
	var clients sync.WaitGroup
	for client := range racers {
		share := fmt.Sprintf(`{"amount":%d,"to":%d}`, raceAmount, client)
		tries := [][3]string{{wire, `{}`, ""}, {pay, share, ""}, {refund, share, grant}}
		clients.Go(func() {
			for i := range tries {
				try := tries[(client+i)%len(tries)]
				r.call(anyReplica, r.agent, try[0], try[1], try[2])
				r.evaluate(anyReplica)
			}
		})
	}
	for r.progress.Load() < int64(1+3*n) {
		time.Sleep(time.Millisecond)
	}
	fault()
	clients.Wait()
}

// revocations ends a grant and a token through each replica in turn, just after all three have honoured them.
func (r *race) revocations() {
	for through := range r.replicas {
		grant, token := r.grant("close", `{}`), r.token("agent", "requester", "--agent", "billing")
		expect := func(token, grant, want string) {
			r.Helper()
			for replica := range r.replicas {
				got := r.call(replica, token, "close", fmt.Sprintf(`{"account":%q}`, ledger.NewID()), grant)
				if got.Status+got.Code+got.Error.Code != want {
					r.Errorf("replica %d answers %+v, want %s", replica, got, want)
				}
			}
		}
		expect(token, grant, "claimed")
		r.post(through, r.operator, "/v1/grants/"+grant+"/revoke", `{}`)
		r.owe(ledger.KindRevocation, authority.Short(grant))
		expect(token, grant, "denied"+"revoked")

		var who struct {
			Credential string `json:"credential"`
		}
		_, reply := r.send(through, token, "GET", "/v1/whoami", "")
		r.must(json.Unmarshal(reply, &who))
		expect(token, "", "claimed")
		r.post(through, r.operator, "/v1/tokens/"+who.Credential+"/revoke", `{}`)
		expect(token, "", "unauthenticated")
	}
}

// checkSpending compares what clients ran with the limits, and with the database. That
// also holds the claims whose answers were lost, which were spent and never run.
func (r *race) checkSpending(rounds int) {
	store, err := postgres.Open(r.Context(), r.database.URL())
	r.must(err)
	defer store.Close()
	all, err := store.Dispatches(r.Context(), time.Now(), authority.Filter{})
	r.must(err)
	claimed, spent, counted := map[string]int{}, map[string]int{}, map[string]bool{}
	for _, d := range all {
		if claimed[d.Tool]++; d.Counts() {
			spent[d.Tool]++
			counted[d.ID] = true
		}
	}
	for n := range rounds {
		for tool, room := range map[string]int{fmt.Sprint("wire", n): 1, fmt.Sprint("pay", n): raceShares, fmt.Sprint("refund", n): raceShares} {
			if len(r.ran[tool]) > room || spent[tool] > room || claimed[tool] < room {
				r.Errorf("%s has room for %d: %d ran, %d were claimed and %d count as spent", tool, room, len(r.ran[tool]), claimed[tool], spent[tool])
			}
		}
	}
	for tool, dispatches := range r.ran {
		for _, id := range dispatches {
			if !counted[id] {
				r.Errorf("%s ran as %s, which ran twice or does not count as spent", tool, id)
			}
			delete(counted, id)
		}
	}
	r.Logf("of %d claims, %d were spent and their answers lost", len(all), len(counted))
}

// checkEvidence looks for every acknowledged record, and for a hole or a repeat in any replica's chain.
func (r *race) checkEvidence() {
	status, export := r.send(0, r.operator, "GET", "/v1/evidence/export", "")
	if status != http.StatusOK {
		r.Fatalf("the export failed: %d %s", status, export)
	}
	held, byHash := map[string]bool{}, map[string]ledger.Record{}
	for line := range bytes.Lines(export) {
		var entry struct {
			Record ledger.Record `json:"record"`
		}
		r.must(json.Unmarshal(line, &entry))
		e := entry.Record
		if _, twice := byHash[e.Hash]; twice {
			r.Errorf("record %s is stored twice", e.ID)
		}
		byHash[e.Hash] = e
		for _, name := range append(e.Chain, e.Call, e.Action, e.Dispatch, e.Approval+" "+strings.Join(e.By, " ")) {
			held[string(e.Kind)+" "+name] = true
		}
	}
	for _, e := range byHash {
		if e.Seq > 1 && byHash[e.Prev].Seq != e.Seq-1 {
			r.Errorf("the record before %s is lost", e.ID)
		}
	}
	for _, name := range r.owed {
		if !held[name] {
			r.Errorf("an acknowledged record is lost: %s", name)
		}
	}
}
