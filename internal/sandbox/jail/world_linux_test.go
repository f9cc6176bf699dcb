package jail

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// TestMain lets the test binary play a launcher, as "BINARY launch ORDER COMMAND...".
func TestMain(m *testing.M) {
	Main()
	if len(os.Args) > 1 && os.Args[1] == "probe" {
		fmt.Printf("%+v\n", Probe())
		return
	}
	if len(os.Args) < 3 || os.Args[1] != "launch" {
		os.Exit(m.Run())
	}
	text, _ := os.ReadFile(os.Args[2])
	o := decodeOrder(string(text))
	o.Command, o.Env = os.Args[3:], os.Environ()
	if o.Strict != nil {
		o.Strict.Serve = greet
	}
	var status int
	var err error
	if o.ABI != 0 {
		status, err = launch(o.Spec, o.ABI)
	} else {
		status, err = Run(o.Spec)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(max(status, 2))
	}
	Reraise(status)
	os.Exit(status)
}

// greet answers every connection with its port.
func greet(port int, l net.Listener) {
	for c, err := l.Accept(); err == nil; c, err = l.Accept() {
		fmt.Fprintf(c, "served %d\n", port)
		c.Close()
	}
}

func TestAsOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("already one")
	}
	w := newWorld(t)
	w.outside(`cp "$SELF" ../jail.test && chmod 755 .. ../jail.test`)
	cmd := exec.Command(filepath.Join(w.home, "jail.test"), "-test.run=^TestJail")
	cmd.Dir, cmd.Env = "/", []string{"CI=" + os.Getenv("CI")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// world is a dummy home with a project in it, and the jail to run there.
type world struct {
	order
	t         testing.TB
	home, dir string
}

// secret is the content of every hidden file.
const secret = "dummy-secret"

var support = sync.OnceValue(Probe)

func newWorld(t testing.TB) *world {
	t.Helper()
	if s := support(); !s.Rules || !s.Strict || !s.Weak {
		lacking(t, "jails: "+s.Why)
	}
	home, err := os.MkdirTemp("", "jail") //nolint:usetesting // short enough for sockets, and open to another user
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(home) })
	home, _ = filepath.EvalSymlinks(home)
	w := &world{t: t, home: home, dir: filepath.Join(home, "project")}
	if err := os.Mkdir(w.dir, 0o755); err != nil {
		t.Fatal(err)
	}
	w.outside(`mkdir -p secrets app/api/secrets migrations src
		for f in .env secrets/key app/api/.env app/api/secrets/key; do echo ` + secret + ` > $f; done
		for f in migrations/1.sql app/lock src/main app/api/main; do echo plain > $f; done`)
	w.Hidden = w.limits(".env", "secrets", "app/api/.env", "app/api/secrets")
	w.ReadOnly = w.limits("migrations", "app/lock")
	return w
}

func lacking(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal("CI needs " + what)
	}
	t.Skip("needs " + what)
}

func (w *world) need(programs ...string) {
	w.t.Helper()
	for _, p := range programs {
		if _, err := os.Stat("/usr/bin/" + p); err != nil {
			lacking(w.t, p)
		}
	}
}

func (w *world) limits(names ...string) []Limit {
	var limits []Limit
	for _, name := range names {
		limits = append(limits, Limit{Path: filepath.Join(w.dir, name), Rule: "Rule(" + name + ")"})
	}
	return limits
}

// atEachLevel runs test in a fresh world at each of the named levels.
func atEachLevel(t *testing.T, levels string, test func(*testing.T, *world)) {
	for level := range strings.FieldsSeq(levels) {
		t.Run(level, func(t *testing.T) {
			w := newWorld(t)
			if w.Weak = level == "weak"; level == "strict" {
				w.Strict = &Strict{Writable: []string{w.dir}}
			}
			test(t, w)
		})
	}
}

// shell prepares a script to run outside, where $JAIL confines a command.
func (w *world) shell(script string) *exec.Cmd {
	self, _ := os.Executable()
	file := filepath.Join(w.home, "order")
	if err := os.WriteFile(file, []byte(w.encode()), 0o644); err != nil {
		w.t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	w.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "/bin/bash", "-c", script)
	cmd.Dir, cmd.WaitDelay = w.dir, 20*time.Second
	cmd.Env = []string{"PATH=/usr/bin:/bin", "SHELL=/bin/sh", "HOME=" + w.home, "SELF=" + self, "JAIL=" + self + " launch " + file}
	return cmd
}

// confined prepares a script to run in the jail. The process is the launcher.
func (w *world) confined(script string) *exec.Cmd {
	cmd := w.shell(`exec $JAIL bash -c "$0"`)
	cmd.Args = append(cmd.Args, script)
	return cmd
}

func (w *world) output(cmd *exec.Cmd) string {
	w.t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", cmd.Args[len(cmd.Args)-1], err, out)
	}
	return strings.TrimSpace(string(out))
}

// outside and inside run a script that must succeed, and return its output.
func (w *world) outside(script string) string { w.t.Helper(); return w.output(w.shell(script)) }
func (w *world) inside(script string) string  { w.t.Helper(); return w.output(w.confined(script)) }

func (w *world) equal(got, want string) {
	w.t.Helper()
	if got != want {
		w.t.Errorf("got %q, want %q", got, want)
	}
}

// refused checks that a confined script fails with a message, and leaks nothing.
func (w *world) refused(script, message string) {
	w.t.Helper()
	out, err := w.confined(script).CombinedOutput()
	if err == nil || strings.Contains(string(out), secret) || !strings.Contains(string(out), message) {
		w.t.Errorf("%s: want a failure that says %q, got %v\n%s", script, message, err, out)
	}
}

// start starts cmd in a process group of its own, and waits for its first line.
func (w *world) start(cmd *exec.Cmd) (io.WriteCloser, *bufio.Scanner) {
	w.t.Helper()
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	cmd.Stderr, cmd.SysProcAttr = cmd.Stdout, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { in.Close(); _ = cmd.Wait() })
	lines := bufio.NewScanner(out)
	w.next(lines, "ready")
	return in, lines
}

func (w *world) next(lines *bufio.Scanner, want string) {
	w.t.Helper()
	lines.Scan()
	w.equal(lines.Text(), want)
}

func (w *world) eventually(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatal("gave up waiting for " + what)
		}
	}
}
