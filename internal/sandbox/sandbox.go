// Package sandbox is the door through which the kernel enforces a policy. A hook
// judges what a command line says; this package limits what its processes do.
//
// [Run] finds the files that the rules cover as the tree stands at launch, and
// hands them to package jail. It then stays outside as the supervisor, and does
// the few things that need more than the jail has: it signs for ssh, carries the
// strict level's connections, and runs git's own updates of the working tree.
package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/sandbox/jail"
	"github.com/verge/verge/internal/word"
)

// Level says how far a command is confined.
type Level string

const (
	// Rules enforces the user's Read and Edit denies, and protects Verge's own files.
	Rules Level = "rules"
	// Strict also limits writes, variables, sockets and the network.
	Strict Level = "strict"
	// Landlock is a weaker Rules, for machines that refuse namespaces.
	Landlock Level = "landlock"
)

// LevelOf returns the level that a policy asks for. A policy that says "off" only
// declines the confinement of every command, so an explicit run still gets Rules.
func LevelOf(g *gate.Gate) Level {
	if g.Config().Sandbox.Level == config.SandboxStrict {
		return Strict
	}
	return Rules
}

// Options say what to run.
type Options struct {
	Command []string
	// Env and Dir default to this process's own.
	Env []string
	Dir string
	// Level defaults to the policy's.
	Level Level
	// Script is the agent's command line, when Command only wraps it.
	Script string
	// Session and Agent name the agent's session and subagent type, when known.
	// In a session the project can set Env, so Env widens nothing there.
	Session, Agent string
	// Grant is the ID of the session's grant, which holds for its gateways too.
	Grant string
	// ReadOnly are further paths that cannot be changed.
	ReadOnly []jail.Limit
	// Service is set for a hook or a server of the client. These keep files of their
	// own in .claude, and run while the user and the client make theirs.
	Service bool
	// Adjust may change the jail just before the launch.
	Adjust func(*jail.Spec)
	// Report receives lines for the user. It defaults to standard error.
	Report func(line string)

	// swaps hold for the command's own jail, and not for git's.
	swaps []jail.Swap
	// guarded are an agent's own controls. One that appears is set aside, however
	// long the run.
	guarded []string
}

// launch is one run of a command, and all that it starts.
type launch struct {
	Options
	gate *gate.Gate
	set  *config.Set
	call action.Call
	// exposed is set if an entry of sandbox.expose applies, and forfeited is one
	// that would, were its command alone on the line.
	exposed   bool
	forfeited config.Exposure
	// hidesTemplates is set if the line goes without the tracked templates.
	hidesTemplates bool
	// testedDotenv holds the dotenv files that pass for regular ones, on a line that
	// tests them and may also load them.
	testedDotenv []string
	// reach decides on the strict level's connections.
	reach func(host string, port int) (reason action.Reason, named bool)
	// folder holds the shims, sockets and certificates. It is made at first use.
	folder string
	// sockets are the supervisor's own, which even a strict jail may reach.
	sockets []string
	strict  *jail.Strict
	refused refusals
	vigil   vigil
	undo    []func()
}

// Main takes over, and never returns, when this process is one of the sandbox's
// own helpers. A program that calls [Run] must call it first.
func Main() {
	jail.Main()
	if len(os.Args) > 2 && os.Args[1] == helperFlag {
		os.Exit(helper(os.Args[2], os.Args[3:]))
	}
	if len(os.Args) > 2 && os.Args[1] == serverFlag {
		os.Exit(serverMain(os.Args[2], os.Args[3:]))
	}
}

// Run runs a command within the policy's limits, and returns its exit status.
// With an error the command has not run, and the status is as [jail.Run] gives it.
func Run(g *gate.Gate, o Options) (int, error) {
	l, err := newLaunch(g, o)
	if err != nil {
		return 0, err
	}
	defer l.close()
	// A mask needs something to stand on, or the command could write its own policy
	// and trust records. Where these cannot be made, it cannot make them either.
	_, _ = os.MkdirAll(l.set.Places.State, 0o700), os.MkdirAll(l.set.Places.User, 0o700)
	var lifted lifts
	if exposure, applies := g.Exposure(l.call); applies {
		lifted.exposure, l.exposed = exposure, true
	} else {
		l.forfeited = exposure
	}
	p, err := l.plan(lifted)
	if err != nil {
		return 0, err
	}
	if l.Level == Strict {
		err = l.tighten()
	}
	if err := cmp.Or(err, l.fitMasks(p), l.serveKeys(p), l.serveGit(p)); err != nil {
		return 0, err
	}
	if l.Level == Landlock {
		l.Report("verge: level landlock is weaker than rules: " + landlockGaps)
	}
	spec := l.spec(p, l.Command, l.Env, l.Dir)
	spec.Swaps, spec.Meanwhile = l.swaps, func() { l.giveNotice(p) }
	errorText := watchErrors(&spec)
	l.vigil.start(spec)
	defer l.endVigil()
	status, err := jail.Run(spec)
	if text, seen := errorText(); err == nil && status != 0 {
		l.explainFailure(p, text, seen)
	}
	return status, err
}

func newLaunch(g *gate.Gate, o Options) (*launch, error) {
	if problems := g.Problems(); len(problems) > 0 {
		return nil, fmt.Errorf("the policy cannot be read in full, so nothing was run\n%s: %s\n%s", problems[0].Source, problems[0].Message, problems[0].Remedy)
	}
	l := &launch{Options: o, gate: g, set: g.Config()}
	if l.Level = cmp.Or(l.Level, LevelOf(g)); !slices.Contains([]Level{Rules, Strict, Landlock}, l.Level) {
		return nil, fmt.Errorf("there is no level %q; use rules, strict or landlock", l.Level)
	}
	if l.Level != Strict && LevelOf(g) == Strict {
		return nil, fmt.Errorf("%s asks for the strict level, which --level cannot lower; change it there", l.set.Sandbox.LevelSource)
	}
	if len(l.Command) == 0 {
		return nil, errors.New("there is no command to run")
	}
	if l.Env = slices.Clone(l.Env); l.Env == nil {
		l.Env = os.Environ()
	}
	if l.Dir == "" {
		var err error
		if l.Dir, err = os.Getwd(); err != nil {
			return nil, fmt.Errorf("cannot find the working folder: %w", err)
		}
	}
	if l.Report == nil {
		l.Report = func(line string) { fmt.Fprintln(os.Stderr, line) }
	}
	l.call = l.shellCall(cmp.Or(l.Script, word.Join(l.Command)), l.Dir)
	l.reach = func(host string, port int) (action.Reason, bool) { return g.Reach(l.call, host, port) }
	return l, nil
}

func (l *launch) shellCall(line, dir string) action.Call {
	call := gate.ShellCall(line, dir)
	call.Session, call.Agent = l.Session, l.Agent
	return call
}

// spec returns the jail for one command of this launch.
func (l *launch) spec(p *plan, command, env []string, dir string) jail.Spec {
	spec := jail.Spec{Command: command, Env: env, Dir: dir, Visible: slices.Clone(p.visible), StandIns: p.standIns, Closed: p.closed, Weak: l.Level == Landlock}
	for _, limit := range p.limits {
		// An absent path is listed twice, so that it is masked if it does appear.
		if limit.absent && !limit.mayAppear {
			spec.Absent = append(spec.Absent, limit.Limit)
		}
		if limit.hidden {
			spec.Hidden = append(spec.Hidden, limit.Limit)
		} else {
			spec.ReadOnly = append(spec.ReadOnly, limit.Limit)
		}
	}
	spec.ReadOnly = append(spec.ReadOnly, l.ReadOnly...)
	// Landlock would protect the folder by closing all of /tmp to new files.
	if l.folder != "" && !spec.Weak {
		spec.ReadOnly = append(spec.ReadOnly, jail.Limit{Path: l.folder, Folder: true, Rule: "the sandbox's own files"})
	}
	if l.strict != nil {
		spec.Strict = new(*l.strict)
		spec.Strict.Writable, spec.Strict.Sockets = slices.Clone(l.strict.Writable), slices.Concat(l.strict.Sockets, l.sockets)
	}
	if l.Adjust != nil {
		l.Adjust(&spec)
	}
	return spec
}

func (l *launch) close() {
	for _, undo := range slices.Backward(l.undo) {
		undo()
	}
}

// lookup returns a variable's value, or "".
func lookup(env []string, name string) string {
	for _, setting := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(setting, name+"="); ok {
			return value
		}
	}
	return ""
}

// override returns env with settings in place of those of the same names.
func override(env []string, settings ...string) []string {
	kept := slices.DeleteFunc(slices.Clone(env), func(old string) bool {
		name, _, _ := strings.Cut(old, "=")
		return slices.ContainsFunc(settings, func(setting string) bool { return strings.HasPrefix(setting, name+"=") })
	})
	return append(kept, settings...)
}
