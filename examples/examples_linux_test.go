// Package examples tests the examples that are not in Go, and the manual's curl
// commands, against a real "verge serve".
package examples

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/review/live/script"
	"github.com/verge/verge/internal/testenv"
)

// isolated returns the verge binary once the test runs where the only network is a
// loopback of its own. Outside, it runs the test there, and returns "".
func isolated(t *testing.T) string {
	if bin := os.Getenv("VERGE_TEST_ISOLATED"); bin != "" {
		return bin
	}
	bwrap, bin := testenv.Tool(t, "bwrap"), filepath.Join(t.TempDir(), "verge")
	testenv.Build(t, bin, "verge")
	inner := exec.Command(bwrap, "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", os.Args[0], "-test.v", "-test.timeout=8m", "-test.run=^"+t.Name()+"$")
	inner.Env = []string{"VERGE_TEST_ISOLATED=" + bin, "PATH=" + os.Getenv("PATH"), "CI=" + os.Getenv("CI")}
	out := must(t, inner)
	if t.Log(out); strings.Contains(out, "--- SKIP") {
		t.SkipNow()
	}
	return ""
}

func must(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd.Args[0], err, out)
	}
	return string(out)
}

// team is a server with the examples' policy. Everything runs in one temporary home.
type team struct {
	*testing.T
	bin, home, url string
	env            []string
	server         *exec.Cmd
}

func newTeam(t *testing.T, bin string, env ...string) *team {
	w := &team{T: t, bin: bin, home: t.TempDir()}
	w.env = append([]string{"HOME=" + w.home, "TMPDIR=" + w.home, "PATH=" + filepath.Dir(bin) + ":" + os.Getenv("PATH")}, env...)
	w.server = w.command(bin, "serve", "--json", "--listen", "127.0.0.1:0", "--policy", filepath.Join(testenv.Root(t), "examples", "policy.yaml"))
	w.server.Stderr = t.Output()
	var started struct {
		URL string `json:"url"`
	}
	out, _ := w.server.StdoutPipe()
	if err := w.server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.kill)
	line, _ := bufio.NewReader(out).ReadBytes('\n')
	if err := json.Unmarshal(line, &started); err != nil {
		t.Fatalf("%v: %s", err, line)
	}
	w.url = started.URL
	w.env = append(w.env, "VERGE_URL="+w.url)
	return w
}

func (w *team) kill() { _, _ = w.server.Process.Kill(), w.server.Wait() }

func (w *team) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.Context(), name, args...)
	cmd.Dir, cmd.Env = w.home, w.env
	return cmd
}

func (w *team) token(args ...string) string {
	out, err := w.command(w.bin, append([]string{"token", "create"}, args...)...).Output()
	if err != nil {
		w.Fatal(err)
	}
	return strings.TrimSpace(string(out))
}

func (w *team) send(token, method, path, body string) string {
	w.Helper()
	r, _ := http.NewRequestWithContext(w.Context(), method, w.url+path, strings.NewReader(body))
	r.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	reply, err := http.DefaultClient.Do(r)
	if err != nil {
		w.Fatal(err)
	}
	defer reply.Body.Close()
	data, _ := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		w.Fatalf("%s: %s", path, data)
	}
	return string(data)
}

// lifeCycle takes an example through every ending. It gets a command that makes one
// payment, what the example's model has heard, and whether it sends an idempotency key.
func (w *team) lifeCycle(pay func(invoice, amount string) *exec.Cmd, heard func() string, keyed bool) {
	agent, approver := w.token("--agent", "billing", "--user", "dana"), w.token("--role", "approver", "--user", "lee", "--group", "finance")
	bank := filepath.Join(w.home, "payments.txt")
	var paid string
	try := func(token, invoice, amount, want string, waiting func(approval string)) {
		w.Helper()
		cmd := pay(invoice, amount)
		var out bytes.Buffer
		cmd.Env, cmd.Stdout = append(cmd.Env, "VERGE_TOKEN="+token), &out
		pipe, _ := cmd.StderrPipe()
		if err := cmd.Start(); err != nil {
			w.Fatal(err)
		}
		var said string
		for lines := bufio.NewScanner(pipe); lines.Scan(); said += lines.Text() + "\n" {
			if id, ok := strings.CutPrefix(lines.Text(), "waiting for approval "); ok {
				if early, _ := os.ReadFile(bank); waiting == nil || strings.Contains(string(early), invoice) {
					w.Fatalf("%s waits, and the bank has %q", invoice, early)
				}
				waiting(id)
			}
		}
		_ = cmd.Wait() // a refusal may be a failure
		if said += out.String() + heard(); !regexp.MustCompile(want).MatchString(said) {
			w.Fatalf("%s: want %q in:\n%s", invoice, want, said)
		}
		if got, _ := os.ReadFile(bank); string(got) != paid {
			w.Fatalf("%s: the bank has %q, want %q", invoice, got, paid)
		}
	}
	vote := func(verb string) func(string) {
		return func(id string) {
			w.send(approver, "POST", "/v1/approvals/"+id+"/"+verb, `{"comment":"see the contract"}`)
		}
	}

	// The bank fails, so nobody knows whether it paid, and the retry must not reach it.
	if err := os.Mkdir(bank, 0o700); err != nil {
		w.Fatal(err)
	}
	try(agent, "broken", "5", "Is a directory|EISDIR", nil)
	if err := os.Remove(bank); err != nil {
		w.Fatal(err)
	}
	try(agent, "broken", "5", "identical call is unknown", nil)

	paid = "small 50\n"
	try(agent, "small", "50", "paid.+small", nil)
	paid += "large 500\n"
	try(agent, "large", "500", "paid.+large", vote("approve"))
	if done := w.send(agent, "GET", "/v1/dispatches?state=succeeded", ""); strings.Count(done, `"succeeded"`) != 2 {
		w.Errorf("want two receipts: %s", done)
	}
	if keyed {
		try(agent, "large", "500", "paid.+large", nil) // the receipt again, and no second payment
	}
	try(agent, "doubtful", "600", "see the contract", vote("reject"))
	try(agent, "huge", "9000", "organisation:10", nil)
	try("wrong", "stranger", "5", "answered 401", nil)
	try(agent, "stranded", "700", "cannot be reached", func(string) { w.kill() })
	try(agent, "offline", "5", "cannot be reached", nil)
}

func TestExamples(t *testing.T) {
	if bin := isolated(t); bin != "" {
		t.Run("python", func(t *testing.T) { python(t, bin) })
		t.Run("typescript", func(t *testing.T) { typescript(t, bin) })
		t.Run("manual", func(t *testing.T) { manual(t, bin) })
	}
}

func python(t *testing.T, bin string) {
	python, program := testenv.Tool(t, "python3"), filepath.Join(testenv.Root(t), "examples", "python", "pay.py")
	w := newTeam(t, bin)
	// -S leaves out every installed package.
	w.lifeCycle(func(invoice, amount string) *exec.Cmd { return w.command(python, "-BS", program, invoice, amount) }, func() string { return "" }, true)
}

func typescript(t *testing.T, bin string) {
	node, modules := testenv.Tool(t, "node"), filepath.Join(testenv.Root(t), ".cache", "sdk", "node_modules")
	if _, err := os.Stat(modules); err != nil {
		testenv.Missing(t, "the Claude Agent SDK (run .ci/run)")
	}
	var model script.Model
	api := httptest.NewServer(http.HandlerFunc(model.Anthropic))
	defer api.Close()
	w := newTeam(t, bin, "ANTHROPIC_API_KEY=dummy", "ANTHROPIC_BASE_URL="+api.URL, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")

	dir := t.TempDir()
	sources, _ := filepath.Glob(filepath.Join(testenv.Root(t), "examples", "typescript", "*.*"))
	must(t, w.command("cp", append(sources, dir)...))
	must(t, w.command("ln", "-s", modules, dir))
	must(t, w.command(filepath.Join(modules, ".bin", "tsc"), "--project", dir))

	w.lifeCycle(func(invoice, amount string) *exec.Cmd {
		cue := model.Add([]script.Call{{ID: "toolu_" + rand.Text(), Tool: "mcp__bank__pay", Input: []byte(`{"invoice":"` + invoice + `","amount":` + amount + `}`)}})
		return w.command(node, filepath.Join(dir, "dist", "agent.js"), cue)
	}, model.Heard, false)

	// A command that fails has answered, so the same one may run again.
	w = newTeam(t, bin, "ANTHROPIC_API_KEY=dummy", "ANTHROPIC_BASE_URL="+api.URL, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	w.send(w.token("--role", "administrator", "--user", "root"), "PUT", "/v1/policy", `{"text":"allow: [Bash(sh fail.sh)]"}`)
	if err := os.WriteFile(filepath.Join(w.home, "fail.sh"), []byte("echo ran >> runs.txt; exit 3\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	fail := []byte(`{"command":"sh fail.sh"}`)
	cue := model.Add([]script.Call{{ID: "toolu_" + rand.Text(), Tool: "Bash", Input: fail}, {ID: "toolu_" + rand.Text(), Tool: "Bash", Input: fail}})
	must(t, w.command("sed", "-i", `s/tools: \[\],/tools: ["Bash"],/`, filepath.Join(dir, "dist", "agent.js")))
	w.env = append(w.env, "VERGE_TOKEN="+w.token("--agent", "coder", "--user", "dana"))
	said := must(t, w.command(node, filepath.Join(dir, "dist", "agent.js"), cue))
	if runs, _ := os.ReadFile(filepath.Join(w.home, "runs.txt")); string(runs) != "ran\nran\n" {
		t.Errorf("the command left %q: %s%s", runs, said, model.Heard())
	}
}

// manual runs the page's sh blocks as one script, whose output must be the "#>" lines in them.
func manual(t *testing.T, bin string) {
	testenv.Tool(t, "curl")
	testenv.Tool(t, "jq")
	page, err := os.ReadFile("../docs/server-api.md")
	if err != nil {
		t.Fatal(err)
	}
	var commands, want string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		commands += block[1]
	}
	for _, line := range regexp.MustCompile("(?m)^#> (.*\n)").FindAllStringSubmatch(commands, -1) {
		want += line[1]
	}

	announced := make(chan http.Header, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { announced <- r.Header }))
	defer receiver.Close()
	w := newTeam(t, bin, "VERGE_WEBHOOK_URL="+receiver.URL, "VERGE_WEBHOOK_SECRET=whsec_"+strings.Repeat("dumb", 8))
	cmd := w.command("bash", "-euo", "pipefail", "-c", commands)
	cmd.Stderr = t.Output()
	if got, err := cmd.Output(); err != nil || want == "" || string(got) != want {
		t.Fatalf("%v; got:\n%s\nwant:\n%s", err, got, want)
	}

	w.send(w.token("--agent", "billing", "--user", "dana"), "POST", "/v1/decide", `{"tool":"mcp__bank__pay","input":{"invoice":"B1","amount":200}}`)
	select {
	case header := <-announced:
		if header.Get("Webhook-Signature") == "" {
			t.Error("the webhook is not signed")
		}
	case <-time.After(time.Minute):
		t.Error("the webhook's variables had no effect")
	}
}
