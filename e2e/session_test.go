// Package e2e tests the built program with the real Claude Code, which talks to
// a scripted model on loopback and has no other network.
package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/setup"
	"github.com/verge/verge/internal/testenv"
)

// secret is in every secret file of the fixture.
const secret = "dummy-not-a-secret"

var buildDir string

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", buildDir, "../cmd/...").CombinedOutput()
})

func TestMain(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "verge-e2e-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

// verge returns the path of the built program.
func verge(t *testing.T) string {
	t.Helper()
	if out, err := build(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(buildDir, "verge")
}

// client returns the path of Claude Code.
func client(t *testing.T) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		testenv.Missing(t, "Linux, to isolate the client")
	}
	if path := os.Getenv("VERGE_TEST_CLAUDE"); path != "" {
		return path
	}
	paths, _ := filepath.Glob(filepath.Join(testenv.Root(t), ".cache/claude/node_modules/@anthropic-ai/claude-code-linux-*/claude"))
	if len(paths) == 0 {
		testenv.Missing(t, "Claude Code (run .ci/run, or set VERGE_TEST_CLAUDE)")
	}
	return paths[0]
}

// user is someone with a home and a trusted project, who has run "verge init".
type user struct {
	*testing.T
	home, project  string
	client, driver string
}

func newUser(t *testing.T, policy string) *user {
	t.Parallel()
	u := &user{T: t, client: client(t), driver: testenv.Shared(t, "tools/drive-claude"), home: t.TempDir()}
	testenv.Tool(t, "python3")
	u.project = filepath.Join(u.home, "project")

	var fixture struct {
		Files map[string]string `json:"files"`
	}
	u.must(json.Unmarshal([]byte(u.read(testenv.Shared(t, "data/cases/fixture.json"))), &fixture))
	for name, text := range fixture.Files {
		u.write("project/"+name, text)
	}
	u.write("project/.claude/settings.json", u.read(testenv.Shared(t, "data/cases/policies/"+policy+".json")))
	u.write(".claude.json", fmt.Sprintf(`{"projects": {%q: {"hasTrustDialogAccepted": true}}}`, u.project))
	// Calls that are let through really run, so these only say that they did.
	for _, name := range []string{"pnpm", "curl", "mytool"} {
		u.write("bin/"+name, "#!/bin/sh\necho STUB "+name+" \"$@\"\n")
	}
	git := testenv.Tool(t, "git")
	u.run("", git, "init", "-q")
	u.run("", git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-q", "--allow-empty", "-m", "First commit")
	if out := u.run("", verge(t), "init", "--yes"); strings.Contains(out, "not confined") {
		testenv.Missing(t, "a machine that can confine commands:\n"+out)
	}
	return u
}

// managed installs Verge for every user, and returns the flags with which the
// driver shows the client those settings in place of the machine's own.
func (u *user) managed() []string {
	places := config.DefaultPlaces(u.home)
	places.Managed = u.TempDir()
	target := setup.ForMachine(places)
	target.Dir, target.Link = u.TempDir(), ""
	plan, err := setup.PlanInstall(target, setup.Install{Program: []byte(u.read(verge(u.T))), Hook: []byte(u.read(verge(u.T) + "-hook")), Confine: true})
	u.must(err)
	u.must(plan.Apply())
	return []string{"--managed", target.Settings}
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) read(path string) string {
	u.Helper()
	data, err := os.ReadFile(path)
	u.must(err)
	return string(data)
}

func (u *user) write(name, text string) {
	u.Helper()
	path, mode := filepath.Join(u.home, name), os.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	u.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), mode)))
}

// run runs a program in the project, with nothing in its environment but the home.
func (u *user) run(stdin string, argv ...string) string {
	u.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = u.project, []string{"HOME=" + u.home, "PATH=/usr/local/bin:/usr/bin:/bin"}
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if strings.Contains(stderr.String(), "cannot isolate") {
		testenv.Missing(u, "user namespaces, to isolate the client")
	}
	if err != nil {
		u.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// What can become of a call.
const (
	ran      = "ran"
	prompted = "would-prompt"
	denied   = "denied"
)

type input = map[string]any

// step is a call that the scripted model makes, or a prompt that the user types.
type step struct {
	ID      string `json:"id,omitempty"`
	Prompt  string `json:"prompt,omitempty"`
	Tool    string `json:"tool,omitempty"`
	Input   input  `json:"input,omitempty"`
	Approve bool   `json:"approve,omitzero"`
	// Calls are a subagent's own steps.
	Calls []*step `json:"calls,omitempty"`

	// outcome is what must become of the call, and mention what the model must be told.
	outcome, mention string
}

func call(tool string, in input, outcome, mention string) *step {
	return &step{Tool: tool, Input: in, outcome: outcome, mention: mention}
}

func bash(command, outcome, mention string) *step {
	return call("Bash", input{"command": command}, outcome, mention)
}

// approved is a command that prompts, and that the user then agrees to.
func approved(command string) *step {
	s := bash(command, prompted, "")
	s.Approve = true
	return s
}

// session plays steps in a new session, checks what became of each, and returns
// everything that the client sent to the model. flags go to the driver.
func (u *user) session(flags []string, steps ...*step) string {
	u.Helper()
	calls := map[string]*step{}
	var number func([]*step)
	number = func(steps []*step) {
		for _, s := range steps {
			if s.Tool != "" {
				s.ID = fmt.Sprint(len(calls))
				calls[s.ID] = s
			}
			number(s.Calls)
		}
	}
	number(steps)
	var script strings.Builder
	for _, s := range steps {
		u.must(json.MarshalWrite(&script, s))
		script.WriteByte('\n')
	}
	log := filepath.Join(u.TempDir(), "log.json")
	argv := append([]string{u.driver, "--client", u.client, "--project", u.project, "--log", log, "--timeout", "300",
		"--env", "HOME=" + u.home, "--env", "PATH=" + u.home + "/bin:/usr/bin:/bin"}, flags...)
	for line := range strings.Lines(u.run(script.String(), argv...)) {
		var got struct {
			ID      string `json:"id"`
			Outcome string `json:"outcome"`
			Output  string `json:"output"`
		}
		u.must(json.Unmarshal([]byte(line), &got))
		if want := calls[got.ID]; got.Outcome != want.outcome || !strings.Contains(got.Output, want.mention) {
			u.Errorf("want %s with %q, got %s", want.outcome, want.mention, line)
		}
		delete(calls, got.ID)
	}
	if len(calls) > 0 {
		u.Errorf("%d calls were not reported", len(calls))
	}
	return u.read(log)
}

// logged checks that "verge log" has a record with each of the given texts.
func (u *user) logged(texts ...string) {
	u.Helper()
	log := u.run("", verge(u.T), "log", "--json", "--limit", "0")
records:
	for line := range strings.Lines(log) {
		for _, text := range texts {
			if !strings.Contains(line, text) {
				continue records
			}
		}
		return
	}
	u.Errorf("no record has all of %q:\n%s", texts, log)
}
