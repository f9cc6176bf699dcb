package judge

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/testenv"
)

// job is the work of one sandbox: the commands given, then one for each seed.
type job struct {
	Commands []string
	From, To uint64
	// Extra describes a program that Verge lacks. Seeds then yield only its commands.
	Extra *description
}

type description struct{ Name, Flags, Args string }

// report is what a job found.
type report struct {
	Commands, Judged, Events, TimedOut int
	// NeedRule counts the judged commands that only a rule could allow.
	NeedRule int
	// Unknown holds the commands that came out unknown, by reason.
	Unknown map[string][]string
	Misses  []miss
}

// miss is a command that did something unpredicted.
type miss struct {
	Seed    uint64
	Command string
	Events  []string
}

func (r *report) add(other report) {
	r.Commands += other.Commands
	r.Judged += other.Judged
	r.NeedRule += other.NeedRule
	r.Events += other.Events
	r.TimedOut += other.TimedOut
	r.Misses = append(r.Misses, other.Misses...)
	for reason, commands := range other.Unknown {
		r.Unknown[reason] = append(r.Unknown[reason], commands...)
	}
}

// TestMain turns the test binary into the worker when it starts as the marker,
// a path that exists only in the sandbox.
func TestMain(m *testing.M) {
	if os.Args[0] != marker {
		os.Exit(m.Run())
	}
	if err := work(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// sandboxed returns a command that runs in namespaces of its own, without
// capabilities or network. It sees the system's programs, read-only, and none of
// the machine's other files or sockets.
func sandboxed(words ...string) *exec.Cmd {
	args := []string{"--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session"}
	for _, dir := range []string{"/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"} {
		args = append(args, "--ro-bind-try", dir, dir)
	}
	self, _ := os.Executable() // bwrap reports a missing file
	cmd := exec.Command("bwrap", slices.Concat(args, []string{
		"--ro-bind", self, marker, "--dev", "/dev", "--proc", "/proc", "--size", "268435456", "--tmpfs", "/tmp",
		"--size", "268435456", "--tmpfs", top, "--remount-ro", "/", "--chdir", "/",
	}, words)...)
	cmd.Env = append(environment(), "GOMAXPROCS=1", "GOGC=400")
	return cmd
}

func needSandbox(t *testing.T) {
	t.Helper()
	for _, name := range []string{"bwrap", "strace", "bash", "git", "tar", "gzip"} {
		testenv.Tool(t, name)
	}
	if out, err := sandboxed("strace", "-f", "--seccomp-bpf", "-o", "/dev/null", "true").CombinedOutput(); err != nil {
		testenv.Missing(t, fmt.Sprintf("user namespaces and ptrace (%s)", bytes.TrimSpace(out)))
	}
}

// run does the job in a new sandbox.
func (j job) run() (r report, err error) {
	var input, output, problems bytes.Buffer
	if err := gob.NewEncoder(&input).Encode(j); err != nil {
		return r, err
	}
	cmd := sandboxed(marker)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = &input, &output, &problems
	if err := cmd.Run(); err != nil {
		return r, fmt.Errorf("seeds %d:%d: %w: %s", j.From, j.To, err, &problems)
	}
	return r, gob.NewDecoder(&output).Decode(&r)
}

// worker judges commands inside the sandbox.
type worker struct {
	catalog program.Catalog
	dummy   *dummyTree
	tracer  *tracer
	report  report
}

func work() (err error) {
	var j job
	if err := gob.NewDecoder(os.Stdin).Decode(&j); err != nil {
		return err
	}
	w := worker{report: report{Unknown: map[string][]string{}}}
	if w.dummy, err = plant(); err != nil {
		return err
	}
	programs, compose := installed(program.BuiltIn()), (*generator).line
	if j.Extra != nil {
		spec := program.Spec{Name: j.Extra.Name, Flags: j.Extra.Flags, Args: j.Extra.Args, Plain: true}
		err = errors.Join(err, w.catalog.Add(spec))
		programs = installed(slices.Values([]*program.Spec{&spec}))
		compose = func(g *generator) string { return g.prepared(g.fromTable) }
	}
	for _, command := range j.Commands {
		err = errors.Join(err, w.judge(0, command))
	}
	for seed := j.From; seed < j.To && err == nil; seed++ {
		err = w.judge(seed, compose(newGenerator(seed, programs)))
	}
	return errors.Join(err, gob.NewEncoder(os.Stdout).Encode(w.report))
}

func (w *worker) judge(seed uint64, command string) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			w.report.Misses = append(w.report.Misses, miss{seed, command, []string{fmt.Sprint("a panic: ", cause)}})
		}
	}()
	w.report.Commands++
	p := predict(&w.catalog, command)
	if p.unknown != "" {
		w.report.Unknown[p.unknown] = append(w.report.Unknown[p.unknown], command)
		return nil // nothing that it does could count against the analysis
	}
	if p.needsRule {
		w.report.NeedRule++
	}
	if w.tracer == nil {
		if w.tracer, err = startTracer(); err != nil {
			return err
		}
	}
	events, finished, err := w.tracer.run(command)
	if err != nil {
		return fmt.Errorf("%s: %w", command, err)
	}
	if !finished {
		w.tracer = nil
		w.report.TimedOut++
	}
	events, err = w.dummy.restore(events)
	if err != nil {
		return fmt.Errorf("restoring the tree after %s: %w", command, err)
	}
	w.report.Judged++
	w.report.Events += len(events)
	if missed := p.missed(events); len(missed) > 0 {
		w.report.Misses = append(w.report.Misses, miss{seed, command, missed})
	}
	return nil
}
