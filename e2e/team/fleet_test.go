//go:build unix

package team_test

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/ledger"
	"github.com/verge/verge/internal/team/nudge"
	"github.com/verge/verge/internal/testenv"
)

const fleetPolicy = `version: 1
tools:
  mcp__bank__balance: {effect: read}
  mcp__bank__pay: {effect: external, amount: amount}
allow: [mcp__bank__balance, mcp__bank__pay, Edit(./**), Bash(make test), Bash(make build)]
ask:
  - {rule: mcp__bank__pay, when: args.amount > 100, approvers: [finance]}
deny: [Read(./payroll.csv)]
degraded: [Bash(make test)]
`

// fleet is a real "verge serve", and one account on a machine that is to enrol with it.
type fleet struct {
	*testing.T
	bin, home, project, state string

	serverHome, url, listen, fingerprint string
	server                               *exec.Cmd
	// machine is the id that enrolment gave.
	machine string
	// database is PostgreSQL's address, or empty for the embedded store.
	database string
}

func newFleet(t *testing.T, bin string, flags ...string) *fleet {
	t.Parallel()
	f := &fleet{T: t, bin: bin, home: t.TempDir(), serverHome: t.TempDir(), listen: "127.0.0.1:0"}
	f.project, f.state = filepath.Join(f.home, "project"), config.DefaultPlaces(f.home).State
	f.write(filepath.Join(f.project, "README.md"), "hello\n")
	f.write(filepath.Join(f.project, "payroll.csv"), "dummy salaries\n")
	f.write(filepath.Join(f.project, ".git", "HEAD"), "ref: refs/heads/main\n")
	f.serve(flags...)
	t.Cleanup(f.killServer)
	return f
}

func (f *fleet) must(err error) {
	if f.Helper(); err != nil {
		f.Fatal(err)
	}
}

func (f *fleet) write(path, text string) {
	f.must(os.MkdirAll(filepath.Dir(path), 0o700))
	f.must(os.WriteFile(path, []byte(text), 0o600))
}

func (f *fleet) command(home, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(f.bin, program), args...)
	cmd.Dir, cmd.Env = f.project, []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
	if home == f.serverHome {
		cmd.Env = append(cmd.Env, "VERGE_DATABASE="+f.database)
	}
	return cmd
}

// serve starts the server, after the first time on the same port and store.
func (f *fleet) serve(flags ...string) {
	file := filepath.Join(f.serverHome, "policy.yaml")
	f.write(file, fleetPolicy)
	f.server = f.command(f.serverHome, "verge", append([]string{"serve", "--json", "--listen", f.listen, "--policy", file}, flags...)...)
	f.server.Stderr = f.Output()
	stdout, err := f.server.StdoutPipe()
	f.must(err)
	f.must(f.server.Start())
	line, err := bufio.NewReader(stdout).ReadBytes('\n')
	f.must(err)
	var said struct{ URL, Listen, Fingerprint string }
	f.must(json.Unmarshal(line, &said, json.MatchCaseInsensitiveNames(true)))
	f.url, f.listen, f.fingerprint = said.URL, said.Listen, said.Fingerprint
}

func (f *fleet) killServer() {
	_ = f.server.Process.Kill()
	_ = f.server.Wait()
}

func (f *fleet) token(role, user string, flags ...string) string {
	out, err := f.command(f.serverHome, "verge", append([]string{"token", "create", "--role", role, "--user", user}, flags...)...).Output()
	f.must(err)
	return strings.TrimSpace(string(out))
}

// run runs a command, and fails unless its status and output are as given.
func (f *fleet) run(cmd *exec.Cmd, status int, pattern string) string {
	f.Helper()
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		f.Fatalf("%v: status %d, want %d:\n%s", cmd.Args, cmd.ProcessState.ExitCode(), status, out)
	}
	return testenv.Find(f, string(out), pattern)
}

func (f *fleet) verge(status int, pattern string, args ...string) string {
	f.Helper()
	return f.run(f.command(f.home, "verge", args...), status, pattern)
}

func (f *fleet) enrol(url string) {
	f.Helper()
	cmd := f.command(f.home, "verge", "init", "--server", url, "--enrol-only", "--json")
	cmd.Env = append(cmd.Env, "VERGE_ENROL_TOKEN="+f.token("machine", "dev@example.com"))
	f.machine = f.run(cmd, 0, `"id":"(\w+)"`)
}

// hookCommand is the slim hook, as Claude Code starts it before a call.
func (f *fleet) hookCommand(tool, input string) *exec.Cmd {
	cmd := f.command(f.home, "verge-hook", "hook", "claude")
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":"s","tool_use_id":%q,"permission_mode":"default","cwd":%q,"tool_name":%q,"tool_input":%s}`,
		ledger.NewID(), f.project, tool, input))
	return cmd
}

// hook puts a call to the hook, while no background sync is due.
func (f *fleet) hook(tool, input string, status int, pattern string) string {
	f.Helper()
	_ = os.WriteFile(nudge.StampPath(f.state), nil, 0o600) // without an enrolment there is no folder
	return f.run(f.hookCommand(tool, input), status, pattern)
}

const hookAllows = `"permissionDecision":"allow"`

func (f *fleet) reads(pattern string) {
	f.Helper()
	f.hook("Bash", `{"command":"cat README.md"}`, 0, pattern)
}

func (f *fleet) writes(status int, pattern string) {
	f.Helper()
	f.hook("Write", `{"file_path":"notes.txt","content":"x"}`, status, pattern)
}

func (f *fleet) api(token, method, path, body string) []byte {
	f.Helper()
	request, err := http.NewRequestWithContext(f.Context(), method, f.url+path, strings.NewReader(body))
	f.must(err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	request.Close = true // the server is killed in between
	response, err := http.DefaultClient.Do(request)
	f.must(err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if f.must(err); response.StatusCode != http.StatusOK {
		f.Fatalf("%s: %s: %s", path, response.Status, reply)
	}
	return reply
}

// received returns the machine's records as the server exports them, one a line.
func (f *fleet) received() string {
	var lines strings.Builder
	for line := range bytes.Lines(f.api(f.token("auditor", "audit"), "GET", "/v1/evidence/export?machine="+f.machine, "")) {
		var entry struct {
			Record jsontext.Value `json:"record"`
		}
		f.must(json.Unmarshal(line, &entry))
		lines.Write(append(entry.Record, '\n'))
	}
	return lines.String()
}

func (f *fleet) written() string {
	out, err := f.command(f.home, "verge", "log", "export").Output()
	f.must(err)
	return string(out)
}

// holdsExactly fails unless the server has each of these records once, in order, and no other.
func (f *fleet) holdsExactly(want string) {
	f.Helper()
	if got := f.received(); got != want || want == "" {
		f.Fatalf("the server holds %d records, and should hold %d", strings.Count(got, "\n"), strings.Count(want, "\n"))
	}
}

// fill adds records of about 400 bytes, as a busy day would.
func (f *fleet) fill(n int) {
	var w ledger.Writer
	defer w.Close()
	for i := range n {
		f.must(w.Append(f.state, &ledger.Record{Kind: ledger.KindEvent, Event: fmt.Sprint(i, strings.Repeat(" work", 30))}))
	}
}

// teller is a gateway in front of a bank that counts what it pays.
type teller struct {
	*fleet
	paid    atomic.Int32
	paying  atomic.Pointer[func()]
	stdin   io.WriteCloser
	replies *bufio.Reader
	stop    func()
}

func (f *fleet) gateway(flags ...string) *teller {
	g := &teller{fleet: f}
	bank := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var m struct {
			ID     jsontext.Value
			Method string
			Params struct{ Name string }
		}
		if json.UnmarshalRead(r.Body, &m, json.MatchCaseInsensitiveNames(true)) != nil || m.ID == nil {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		if m.Params.Name == "pay" {
			g.paid.Add(1)
			if meanwhile := g.paying.Swap(nil); meanwhile != nil {
				(*meanwhile)()
			}
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, m.ID, cmp.Or(map[string]string{
			"initialize": `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"bank","version":"1"}}`,
			"tools/list": `{"tools":[{"name":"pay","inputSchema":{"type":"object"}},{"name":"balance","inputSchema":{"type":"object"}}]}`,
		}[m.Method], `{"content":[{"type":"text","text":"done by the bank"}]}`))
	}))
	f.Cleanup(bank.Close)
	cmd := f.command(f.home, "verge", append([]string{"gateway", "--name", "bank", "--upstream", bank.URL}, flags...)...)
	cmd.Stderr = f.Output()
	stdout, err := cmd.StdoutPipe()
	f.must(err)
	g.stdin, err = cmd.StdinPipe()
	f.must(err)
	f.must(cmd.Start())
	g.replies, g.stop = bufio.NewReader(stdout), func() { _, _ = g.stdin.Close(), cmd.Wait() }
	f.Cleanup(func() { _ = cmd.Process.Kill(); g.stop() })
	g.send("initialize", `{"protocolVersion":"2025-11-25"}`)
	g.expect("serverInfo")
	return g
}

func (g *teller) send(method, params string) {
	_, err := fmt.Fprintf(g.stdin, `{"jsonrpc":"2.0","id":%q,"method":%q,"params":%s}`+"\n", ledger.NewID(), method, params)
	g.must(err)
}

func (g *teller) expect(pattern string) {
	g.Helper()
	line, err := g.replies.ReadString('\n')
	g.must(err)
	testenv.Find(g, line, pattern)
}

func (g *teller) call(tool string, amount int, pattern string) {
	g.Helper()
	g.send("tools/call", fmt.Sprintf(`{"name":%q,"arguments":{"amount":%d}}`, tool, amount))
	g.expect(pattern)
}

func (g *teller) hasPaid(times int32) {
	if g.Helper(); g.paid.Load() != times {
		g.Fatalf("the bank paid %d times, want %d", g.paid.Load(), times)
	}
}
