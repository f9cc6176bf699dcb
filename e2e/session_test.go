// Package e2e tests the built program with the real Claude Code, which talks to
// a scripted model on loopback and has no other network.
package e2e

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/review/live/claude"
	"github.com/verge/verge/internal/sandbox/jail"
	"github.com/verge/verge/internal/setup"
	"github.com/verge/verge/internal/testenv"
)

// python is the system's own, since the client's room shows no version manager's.
const python = "/usr/bin/python3"

var workshop testenv.Workshop

func TestMain(m *testing.M) {
	jail.Main()
	workshop.Run(m)
}

// verge returns the path of the built program.
func verge(t *testing.T) string {
	t.Helper()
	return filepath.Join(workshop.Programs(t), "verge")
}

// user is someone with a home and a trusted project, who has run "verge init".
type user struct {
	*testing.T
	home, project string
	// client starts Claude Code, and reach holds what it sees of the machine beside the test's own files.
	client string
	reach  []jail.Mount
}

func newUser(t *testing.T, policy string) *user {
	t.Parallel()
	u := &user{T: t, client: testenv.Claude(t), home: t.TempDir()}
	testenv.Tool(t, python)
	u.project = filepath.Join(u.home, "project")
	for name, text := range projectFiles {
		u.write("project/"+name, text)
	}
	u.write("project/.claude/settings.json", policies[policy])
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

// managed installs Verge for every user, and returns a launch in which the client
// sees those settings in place of the machine's own.
func (u *user) managed() *launch {
	places := config.DefaultPlaces(u.home)
	places.Managed = u.TempDir()
	target := setup.ForMachine(places)
	target.Dir, target.Link = u.TempDir(), ""
	plan, err := setup.PlanInstall(target, setup.Install{Program: []byte(u.read(verge(u.T))), Hook: []byte(u.read(verge(u.T) + "-hook")), Confine: true})
	u.must(err)
	u.must(plan.Apply())
	return &launch{managed: places.Managed}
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
	cmd.Dir, cmd.Env = u.project, []string{"HOME=" + u.home, "PATH=" + testenv.WithoutAgents(u, "/usr/local/bin:/usr/bin:/bin")}
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		u.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// What can become of a call.
const (
	ran      = "ran"
	prompted = "prompted"
	denied   = "denied"
)

type input = map[string]any

// step is a call that the scripted model makes, or a prompt that the user types.
type step struct {
	Prompt string
	Tool   string
	// Input may hold $PROJECT, for the project's path.
	Input   input
	Approve bool
	// Calls are a subagent's own steps.
	Calls []*step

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

// launch is what differs from the usual start of the client.
type launch struct {
	flags, env []string
	// managed is a folder of managed settings.
	managed string
}

// room returns the client's isolation, in which only the test's own files can change.
func (u *user) room(l *launch) jail.Room {
	root, err := os.MkdirTemp(workshop.Dir, "root")
	u.must(err)
	machine := config.DefaultPlaces(u.home)
	mounts, err := jail.System(root, machine.Managed, machine.System)
	u.must(err)
	own := filepath.Dir(u.home)
	mounts = append(append(mounts, u.reach...), jail.Mount{Source: own, Target: own, Writable: true})
	node, _ := exec.LookPath("node") // the tests that need it have checked
	for _, path := range []string{verge(u.T), verge(u.T) + "-hook", testenv.Claude(u), filepath.Join(testenv.Root(u), ".cache/servers"), node} {
		if source, err := filepath.EvalSymlinks(path); err == nil && path != "" && !strings.HasPrefix(source, "/usr/") {
			mounts = append(mounts, jail.Mount{Source: source, Target: path})
		}
	}
	if l.managed != "" {
		mounts = append(mounts, jail.Mount{Source: l.managed, Target: machine.Managed})
	}
	return jail.Room{
		Root: root, Mounts: mounts, Dir: u.project,
		Command: append([]string{u.client, "--permission-mode=default"}, l.flags...),
		Env:     append([]string{"HOME=" + u.home, "PATH=" + u.home + "/bin:/usr/bin:/bin", "SHELL=/bin/bash"}, l.env...),
	}
}

// session plays steps in a new session, checks what became of each, and returns
// everything that the client sent to the model. The launch may be nil.
func (u *user) session(l *launch, steps ...*step) (sent string) {
	u.Helper()
	s, err := claude.Start(u.room(cmp.Or(l, &launch{})), nil)
	u.must(err)
	ctx, cancel := context.WithTimeout(u.Context(), 5*time.Minute)
	defer cancel()
	defer func() {
		if complaints := s.Close(ctx); u.Failed() && complaints != "" {
			u.Log(complaints)
		}
	}()
	for len(steps) > 0 {
		prompt := cmp.Or(steps[0].Prompt, "Go on.")
		if steps[0].Prompt != "" {
			steps = steps[1:]
		}
		end := slices.IndexFunc(steps, func(s *step) bool { return s.Prompt != "" })
		if end < 0 {
			end = len(steps)
		}
		calls := u.calls(steps[:end])
		turn, err := s.Turn(ctx, prompt, calls...)
		u.must(err)
		u.check(steps[:end], calls)
		sent, steps = sent+turn.Heard, steps[end:]
	}
	return sent
}

func (u *user) calls(steps []*step) (calls []*claude.Call) {
	for _, s := range steps {
		c := &claude.Call{Tool: s.Tool, Approve: s.Approve, Calls: u.calls(s.Calls)}
		text, err := json.Marshal(s.Input)
		u.must(errors.Join(err, json.Unmarshal(bytes.ReplaceAll(text, []byte("$PROJECT"), []byte(u.project)), &c.Input)))
		calls = append(calls, c)
	}
	return calls
}

func (u *user) check(steps []*step, calls []*claude.Call) {
	u.Helper()
	for i, want := range steps {
		c, outcome := calls[i], "not judged"
		switch {
		case c.Asked != nil:
			outcome = prompted
		case c.Refused():
			outcome = denied
		case c.Done && !c.Invalid():
			outcome = ran
		}
		if outcome != want.outcome || !strings.Contains(c.Output, want.mention) {
			u.Errorf("%s %v: want %s with %q, got %s with %q", want.Tool, want.Input, want.outcome, want.mention, outcome, c.Output)
		}
		u.check(want.Calls, c.Calls)
	}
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
