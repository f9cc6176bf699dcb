//go:build unix

package team_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/ledger"
	"github.com/verge/verge/internal/team/nudge"
	"github.com/verge/verge/internal/team/wire"
	"github.com/verge/verge/internal/testenv"
)

func TestEnrolledMachine(t *testing.T) {
	bin := t.TempDir()
	testenv.Build(t, bin, "verge", "verge-hook")
	for name, test := range map[string]func(*fleet){
		"outage": (*fleet).outage, "lost acknowledgement": (*fleet).lostAcknowledgement, "kill mid-shipment": (*fleet).killedShipper,
		"shippers, rotation and pruning": (*fleet).manyShippers, "approvals": (*fleet).approvals, "policy": (*fleet).policyChanges,
		"asked once": (*fleet).askedOnce, "other clients": (*fleet).otherClients,
		"revocation": (*fleet).revocation, "leaving": (*fleet).leaving, "background": (*fleet).background, "sandbox": (*fleet).sandbox,
	} {
		t.Run(name, func(t *testing.T) { test(newFleet(t, bin)) })
	}
	t.Run("postgres and a webhook", func(t *testing.T) { onPostgres(t, bin) })
	t.Run("certificate", func(t *testing.T) { newFleet(t, bin, "--tls").certificate() })
}

const bankDid = "done by the bank"

func (f *fleet) outage() {
	f.enrol(f.url)
	g := f.gateway()
	f.writes(0, hookAllows)
	// The server dies while the bank is paying, so even the receipt has to wait.
	g.paying.Store(new(f.killServer))
	g.call("pay", 1, bankDid)

	f.writes(2, "cannot be reached")
	f.hook("Bash", `{"command":"make build"}`, 2, "only the policy's degraded scope runs")
	g.call("pay", 2, "cannot be reached")
	g.hasPaid(1)
	f.reads(hookAllows)
	g.call("balance", 0, bankDid)
	f.hook("Bash", `{"command":"cat pay*"}`, 2, `Read\(./payroll.csv\)`)
	f.hook("Bash", `{"command":"make test"}`, 0, `^$`)
	testenv.Find(f, f.written(), `"verdict":"degrade"`)
	f.verge(1, "cannot be reached(?s:.*)kept [1-9]", "sync")
	f.verge(1, "the server lacks", "doctor")

	f.serve()
	f.writes(0, hookAllows)
	f.verge(0, "Shipped", "sync")
	// Had the receipt not arrived, this would wait for the first payment, or be refused for it.
	g.call("pay", 1, bankDid)
	g.hasPaid(2)
	g.stop()
	f.holdsExactly(f.written())
	f.verge(0, "Shipped 0 records", "sync")
	f.holdsExactly(f.written())
}

// relay stands between the machine and the server. It calls stored whenever the server
// has taken a shipment, and before the machine hears of that.
func (f *fleet) relay(stored func()) string {
	target, err := url.Parse(f.url)
	f.must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.Request.URL.Path == wire.PathEvidence && r.Request.ContentLength > 2 && r.StatusCode == http.StatusOK {
			stored()
		}
		return nil
	}
	relay := httptest.NewServer(proxy)
	f.Cleanup(relay.Close)
	return relay.URL
}

func (f *fleet) lostAcknowledgement() {
	var lost atomic.Bool
	f.enrol(f.relay(func() {
		if !lost.Swap(true) {
			panic(http.ErrAbortHandler)
		}
	}))
	f.reads(hookAllows)
	f.verge(1, "Shipped 0 records, and kept 2", "sync")
	f.holdsExactly(f.written())
	f.reads(hookAllows)
	f.verge(0, "Shipped 1 record ", "sync")
	f.holdsExactly(f.written())
}

func (f *fleet) killedShipper() {
	shippers := make(chan *os.Process, 1)
	f.enrol(f.relay(func() {
		select {
		case shipper := <-shippers:
			_ = shipper.Kill()
		default:
		}
	}))
	f.fill(5000)
	held := 0
	for range 2 {
		cmd := f.command(f.home, "verge", "sync")
		f.must(cmd.Start())
		shippers <- cmd.Process
		if cmd.Wait() == nil {
			f.Fatal("the shipper was not killed")
		}
		now := strings.Count(f.received(), "\n")
		if now <= held || now >= 5000 {
			f.Fatalf("the server went from %d records to %d, so the kill did not come part of the way", held, now)
		}
		held = now
	}
	f.verge(0, "Shipped", "sync")
	f.holdsExactly(f.written())
}

func (f *fleet) manyShippers() {
	f.fill(3)
	private := f.written()
	f.enrol(f.url)
	f.fill(100)
	f.must(ledger.Rotate(f.state))
	f.verge(0, "are kept, since", "log", "prune", "--before", "2999-01-01", "--yes")
	var shippers sync.WaitGroup
	for range 4 {
		shippers.Go(func() {
			if out, err := f.command(f.home, "verge", "sync").CombinedOutput(); err != nil {
				f.Errorf("%v: %s", err, out)
			}
		})
		f.fill(700)
		f.must(ledger.Rotate(f.state))
	}
	shippers.Wait()
	f.verge(0, "Shipped", "sync")
	before := strings.TrimPrefix(f.written(), private)
	f.verge(0, "Removed ledger-", "log", "prune", "--before", "2999-01-01", "--yes")
	f.verge(0, "Shipped [1-9]", "sync")
	f.holdsExactly(before + f.written())
}

func (f *fleet) approvals() {
	f.enrol(f.url)
	approver, page := f.token("approver", "boss", "--group", "finance"), strings.ReplaceAll(f.url, ".", `\.`)+`/approvals/(\w+)`
	id := f.hook("mcp__bank__pay", `{"amount":500}`, 2, page)
	f.verge(1, page, "approve", id, "--yes")
	f.verge(0, page, "approvals")
	f.hook("mcp__bank__pay", `{"amount":500}`, 2, id)
	testenv.Find(f, string(f.api(approver, "POST", "/v1/approvals/"+id+"/approve", "{}")), `"user":"dev@example.com"`)
	f.hook("mcp__bank__pay", `{"amount":500}`, 0, hookAllows)
	f.hook("mcp__bank__pay", `{"amount":500}`, 2, "waits for approval")

	g := f.gateway()
	g.send("tools/call", `{"name":"pay","arguments":{"amount":700}}`)
	testenv.Eventually(f, "the gateway asked", func() bool { return bytes.Contains(f.api(approver, "GET", "/v1/approvals", ""), []byte(`"700"`)) })
	g.hasPaid(0)
	id = f.verge(0, `"id":"(\w+)".*"amount":"700"`, "approvals", "--json")
	f.api(approver, "POST", "/v1/approvals/"+id+"/approve", "{}")
	g.expect(bankDid)
	g.hasPaid(1)
	testenv.Eventually(f, "the gateway shipped its receipt by itself", func() bool { return strings.Contains(f.received(), `"kind":"receipt"`) })
}

// askedOnce sends a call through the hook and then the gateway, as a client does.
func (f *fleet) askedOnce() {
	f.enrol(f.url)
	g := f.gateway("--hold", "0s")
	hook := func(status int, pattern string) string {
		f.write(nudge.StampPath(f.state), "")
		cmd := f.hookCommand("", "")
		cmd.Stdin = strings.NewReader(`{"hook_event_name":"PreToolUse","session_id":"s","tool_use_id":"toolu_1","permission_mode":"default","cwd":"` + f.project +
			`","tool_name":"mcp__bank__pay","tool_input":{"amount":500}}`)
		return f.run(cmd, status, pattern)
	}
	f.api(f.token("approver", "boss", "--group", "finance"), "POST", "/v1/approvals/"+hook(2, `/approvals/(\w+)`)+"/approve", "{}")
	hook(0, hookAllows)
	for _, want := range []string{bankDid, "waits for approval"} {
		g.send("tools/call", `{"name":"pay","arguments":{"amount":500},"_meta":{"claudecode/toolUseId":"toolu_1"}}`)
		g.expect(want)
	}
	g.hasPaid(1)
}

func (f *fleet) otherClients() {
	f.enrol(f.url)
	events := map[string]string{
		"codex":  `{"hook_event_name":"PreToolUse","session_id":"s","tool_use_id":"1","cwd":%q,"tool_name":"Bash","tool_input":{"command":%q}}`,
		"gemini": `{"hook_event_name":"BeforeTool","session_id":"s","cwd":%q,"tool_name":"run_shell_command","tool_input":{"command":%q}}`,
	}
	stops := func(command, pattern string) {
		f.Helper()
		for client, event := range events {
			f.write(nudge.StampPath(f.state), "")
			cmd := f.command(f.home, "verge-hook", "hook", client)
			cmd.Stdin = strings.NewReader(fmt.Sprintf(event, f.project, command))
			out, _ := cmd.CombinedOutput() // each refuses with a status of its own
			if pattern == "" && strings.Contains(string(out), "Verge") && !strings.Contains(string(out), "covered by your policy") {
				f.Errorf("%s stops %s: %s", client, command, out)
			}
			testenv.Find(f, string(out), pattern)
		}
	}
	stops("make build", "")
	f.killServer()
	stops("cat pay*", `Read\(./payroll.csv\)`)
	stops("make build", "cannot be reached")
	stops("cat README.md", "")
}

func (f *fleet) policyChanges() {
	f.enrol(f.url)
	g := f.gateway()
	g.call("pay", 1, bankDid)
	f.api(f.token("administrator", "admin"), "PUT", "/v1/policy", `{"text":"allow: [Edit(./**)]\ndeny: [Edit(./locked.txt), mcp__bank__pay]"}`)
	g.call("pay", 2, "rule mcp__bank__pay")
	g.stop()
	f.api(f.token("administrator", "admin"), "PUT", "/v1/policy", `{"text":"allow: [Edit(./**)]\ndeny: [Edit(./other.txt)]"}`)
	f.hook("Write", `{"file_path":"other.txt","content":""}`, 2, `rule Edit\(./other.txt\)`)

	cache := config.TeamPolicyPath(f.state)
	held, text, err := config.ReadTeam(f.state)
	f.must(err)
	held.Checked = time.Now().Add(-25 * time.Hour)
	f.killServer()
	f.write(cache, string(held.Seal(text)))
	f.writes(2, "older than its bound of 24h")
	f.reads(hookAllows)
	for _, spoil := range []func(){func() { f.write(cache, "version: 1\n") }, func() { f.must(os.Remove(cache)) }} {
		spoil()
		f.writes(2, "missing or damaged")
		f.reads(`"permissionDecision":"ask".*the organisation's policy cannot be read`)
	}
	f.serve()
	f.writes(0, hookAllows)
	f.reads(hookAllows)
}

func (f *fleet) revocation() {
	f.enrol(f.url)
	f.writes(0, hookAllows)
	f.verge(0, "Shipped", "sync")
	shipped, token := f.written(), f.run(f.command(f.serverHome, "verge", "token", "list", "--json"), 0, `"id":"(\w+)".*"machine":"`+f.machine)
	f.run(f.command(f.serverHome, "verge", "token", "revoke", token), 0, "")
	f.writes(2, "does not accept this machine")
	f.reads(hookAllows)
	f.verge(1, "Get a new enrolment token", "doctor")

	// A new enrolment ships what the old one could not, and nothing twice.
	f.enrol(f.url)
	f.writes(0, hookAllows)
	f.verge(0, "Shipped", "sync")
	f.holdsExactly(strings.TrimPrefix(f.written(), shipped))
}

func (f *fleet) leaving() {
	file := filepath.Join(f.home, "token")
	f.write(file, "\ufeff"+f.token("machine", "dev")+"\r\n")
	f.verge(2, "must begin with https://", "init", "--server", "http://verge.invalid", "--token-file", file)
	f.verge(0, "Enrolled with(?s:.*)Installed", "init", "--server", f.url, "--token-file", file, "--yes", "--no-sandbox", "--agent", "claude")
	f.machine = f.verge(0, `"id":"(\w+)"`, "init", "--server", f.url, "--enrol-only", "--json")
	f.run(f.command(f.TempDir(), "verge", "init", "--server", f.url, "--token-file", file, "--enrol-only"), 2, "used, expired or mistyped")
	f.reads(hookAllows)
	f.killServer()
	f.verge(1, "2 records would stay behind", "uninstall", "--yes")
	f.writes(2, "cannot be reached")
	f.serve()
	f.verge(0, "has all the evidence(?s:.*)Removed", "uninstall", "--yes")
	f.holdsExactly(f.written())
	f.hook("Bash", `{"command":"cat payroll.csv"}`, 0, hookAllows)
	f.verge(2, "not enrolled", "sync")

	f.enrol(f.url)
	f.killServer()
	f.verge(0, "2 records stayed behind", "uninstall", "--yes", "--leave-unshipped")
	f.verge(2, "not enrolled", "sync")
}

func (f *fleet) background() {
	f.enrol(f.url)
	f.run(f.hookCommand("Bash", `{"command":"cat README.md"}`), 0, hookAllows)
	began, err := os.Stat(nudge.StampPath(f.state))
	f.must(err)
	for range 2 {
		testenv.Eventually(f, "the evidence arrived with no daemon", func() bool { return f.received() == f.written() })
		f.run(f.hookCommand("Bash", `{"command":"cat README.md"}`), 0, hookAllows)
	}
	if now, err := os.Stat(nudge.StampPath(f.state)); time.Since(began.ModTime()) < nudge.Shift && (err != nil || !now.ModTime().Equal(began.ModTime())) {
		f.Error("a second process was started within the shift")
	}
	f.verge(0, "Left", "uninstall", "--yes")
	testenv.Eventually(f, "the background process ended", func() bool {
		running, err := exec.Command("ps", "-A", "-ww", "-o", "args").Output()
		f.must(err)
		return !bytes.Contains(running, []byte(f.state))
	})
}

func (f *fleet) sandbox() {
	f.enrol(f.url)
	for _, command := range []string{"cat " + config.EnrolmentPath(f.state), "rm " + config.TeamPolicyPath(f.state), "echo >" + config.TeamPolicyPath(f.state), "verge sync", "verge uninstall --yes"} {
		f.hook("Bash", `{"command":"`+command+`"}`, 2, "may not change its own limits")
	}
	if out, err := f.command(f.home, "verge", "run", "--", "true").CombinedOutput(); err != nil {
		testenv.Missing(f.T, "a kernel on which the sandbox works: "+string(out))
	}
	script := `cat README.md; cat payroll.csv "$1" 2>/dev/null; { rm "$2" || echo >"$2"; } 2>/dev/null; true`
	out := f.verge(0, "(?s).*hello.*", "run", "--", "sh", "-c", script, "sh", config.EnrolmentPath(f.state), config.TeamPolicyPath(f.state))
	if _, _, err := config.ReadTeam(f.state); err != nil || strings.Contains(out, "salaries") || strings.Contains(out, "verge_") {
		f.Errorf("the sandbox let it through: %v\n%s", err, out)
	}
}

func (f *fleet) certificate() {
	token := f.token("machine", "dev")
	enrol := func(typed string, status int, pattern string, flags ...string) {
		f.Helper()
		cmd := f.command(f.home, "verge", append([]string{"init", "--server", f.url, "--enrol-only"}, flags...)...)
		cmd.Stdin = strings.NewReader(token + "\n" + typed)
		f.run(cmd, status, pattern)
	}
	enrol("", 2, f.fingerprint+"(?s:.*)pass it as --fingerprint", "--yes")
	enrol("", 2, "not the pinned", "--fingerprint", strings.Repeat("0", 64))
	enrol("n\n", 1, f.fingerprint)
	enrol("y\n", 0, "Enrolled")
	f.writes(0, hookAllows)

	// Another server at the same address has another certificate.
	f.killServer()
	f.serverHome = f.TempDir()
	f.serve("--tls")
	f.writes(2, "not the pinned")
}
