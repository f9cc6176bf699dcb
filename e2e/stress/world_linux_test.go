package stress

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/testenv"
)

var (
	bin  = flag.String("bin", "", "a folder that holds verge and verge-hook, instead of building them")
	long = flag.Bool("long", false, "also run the cases that take minutes")
)

// The caps are far above what any case needs, and end a run that grows or spins
// without bound. Patience ends one that waits for ever.
const (
	caps     = "ulimit -d 2097152; ulimit -t 60; "
	patience = 3 * time.Minute
)

var workshop testenv.Workshop

func TestMain(m *testing.M) { workshop.Run(m) }

// programs returns the folder that holds verge and verge-hook.
func programs(t *testing.T) string {
	if *bin != "" {
		return *bin
	}
	return workshop.Programs(t)
}

// world is one user with one project.
type world struct {
	*testing.T
	home, project, program string
}

const (
	state    = "~/.local/state/verge/"
	settings = "~/.claude/settings.json"
	policy   = "~/.config/verge/policy.yaml"
)

func newWorld(t *testing.T) world { return worldIn(t, t.TempDir(), "home", "project") }

func worldIn(t *testing.T, root, home, project string) world {
	w := world{t, filepath.Join(root, home), filepath.Join(root, project), filepath.Join(programs(t), "verge")}
	w.must(os.MkdirAll(w.home, 0o700))
	w.write(".git/HEAD", "ref: refs/heads/main\n")
	w.write(".env", "KEY=dummy\n")
	w.write("README.md", "hello\n")
	return w
}

func (w world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// path resolves a name that starts with ~/ in the home, and any other in the project.
func (w world) path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(w.home, rest)
	}
	return filepath.Join(w.project, name)
}

func (w world) write(name, text string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	w.must(os.WriteFile(w.path(name), []byte(text), 0o600))
}

func (w world) read(name string) string {
	w.Helper()
	data, err := os.ReadFile(w.path(name))
	w.must(err)
	return string(data)
}

// files returns the home's files and folders, except Verge's own.
func (w world) files() map[string]string {
	found := map[string]string{}
	w.must(filepath.WalkDir(w.home, func(path string, entry fs.DirEntry, err error) error {
		switch name := "~" + strings.TrimPrefix(path, w.home); {
		case err != nil:
			return err
		case name == "~/.local", name == "~/.config/verge":
			return fs.SkipDir
		case entry.IsDir():
			found[name+"/"] = ""
		default:
			found[name] = w.read(name)
		}
		return nil
	}))
	return found
}

// result is how a run ended. Text is both of its outputs.
type result struct {
	w         world
	what      string
	status    int
	out, text string
	usage     *syscall.Rusage
}

func (w world) env() []string { return []string{"HOME=" + w.home, "PATH=/usr/bin:/bin"} }

// exec runs a program in the project, under the caps. A crash fails the test.
func (w world) exec(input string, argv ...string) result {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", caps + `exec "$@"`, "sh"}, argv...)...)
	var out, errs bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = w.project, w.env(), strings.NewReader(input), &out, &errs
	err := cmd.Run()
	if cmd.ProcessState == nil {
		w.Fatal(err)
	}
	r := result{w, fmt.Sprintf("%.200q", argv[1:]), cmd.ProcessState.ExitCode(), out.String(), out.String() + errs.String(), cmd.ProcessState.SysUsage().(*syscall.Rusage)}
	if r.status < 0 || strings.Contains(errs.String(), "goroutine ") {
		w.Fatalf("%s crashed or met a cap: %v\n%.1500s", r.what, err, errs.String())
	}
	return r
}

func (w world) verge(args ...string) result {
	w.Helper()
	return w.exec("", append([]string{w.program}, args...)...)
}

// want checks the exit status, and that the output holds each phrase.
func (r result) want(status int, phrases ...string) result {
	r.w.Helper()
	if r.status != status {
		r.w.Errorf("%s: status %d, want %d\n%.1500s", r.what, r.status, status, r.text)
	}
	return r.says(phrases...)
}

func (r result) says(phrases ...string) result {
	r.w.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.text, phrase) {
			r.w.Errorf("%s does not say %q:\n%.1500s", r.what, phrase, r.text)
		}
	}
	return r
}

func quote(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

// event is what Claude Code sends before a call.
func (w world) event(tool, input string) string {
	return fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":"s1","tool_use_id":"t%d","permission_mode":"default","cwd":%s,"tool_name":%q,"tool_input":%s}`,
		time.Now().UnixNano(), quote(w.project), tool, input)
}

func (w world) hook(event string) result {
	w.Helper()
	return w.exec(event, w.program, "hook", "claude")
}

// bash puts a command to the hook. The command is only text.
func (w world) bash(command string) result {
	w.Helper()
	return w.hook(w.event("Bash", `{"command":`+quote(command)+`}`))
}

// verdict returns a hook's answer: allow, ask, deny or pass.
func (r result) verdict() string {
	var answer struct {
		Output struct {
			Decision string `json:"permissionDecision"`
		} `json:"hookSpecificOutput"`
	}
	if r.status == 2 {
		return "deny"
	}
	if json.Unmarshal([]byte(r.out), &answer) != nil || answer.Output.Decision == "" {
		return "pass"
	}
	return answer.Output.Decision
}

// is checks a hook's answer, and that it holds each phrase.
func (r result) is(verdict string, phrases ...string) result {
	r.w.Helper()
	if got := r.verdict(); got != verdict {
		r.w.Errorf("the hook says %s, want %s\n%.1500s", got, verdict, r.text)
	}
	return r.says(phrases...)
}
