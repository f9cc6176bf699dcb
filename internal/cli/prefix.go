package cli

import (
	"cmp"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/sandbox"
	"github.com/verge/verge/internal/sandbox/jail"
	"github.com/verge/verge/internal/session"
	"github.com/verge/verge/internal/setup"
)

// statusNotRun is a shell's status for a command that it found and could not run.
const statusNotRun = 126

// launchGC is the collector's setting for a launch. A walk keeps most of what it
// allocates, so collecting as often as usual costs time and frees little.
const launchGC = 400

// prefixMain is Verge as Claude Code's shell prefix, called as self.
func prefixMain(self string, args []string, stderr io.Writer) int {
	msg := newPrinter(stderr)
	if len(args) != 1 {
		msg.line("verge: %s takes one script from Claude Code; to confine a command, use 'verge run'", session.PrefixName)
		return statusNotRun
	}
	debug.SetGCPercent(launchGC)
	status, err := sandbox.Prefix(self, args[0], func(line string) { msg.line("%s", line) })
	if err != nil {
		for line := range strings.SplitSeq("verge: "+err.Error(), "\n") {
			msg.line("%s", line)
		}
		return cmp.Or(status, statusNotRun)
	}
	jail.Reraise(status)
	return status
}

// confine runs a command in the sandbox, and gives Claude Code its hook there. A
// grant stays in this process, which answers for that hook.
func (w workspace) confine(o sandbox.Options, chain authority.Chain) (status int, err error) {
	debug.SetGCPercent(launchGC)
	g, door := gate.Open(w.places, w.project), hookDoor()
	if len(chain) > 0 {
		door.Grant, o.Grant = chain[0].ID, chain[0].ID
		if o.ReadOnly, err = sandbox.OutsideScope(g, chain); err != nil {
			return 0, err
		}
	}
	// The client's project is the folder that it starts in.
	answer := func(event []byte) session.Answer { return door.Answer(w.places, w.dir, event) }
	switch {
	case sandbox.IsClaude(o.Command):
	case len(chain) == 0:
		return sandbox.Run(g, o)
	default:
		o.Report("verge: " + o.Command[0] + " is not Claude Code, so the grant holds only for calls that it puts to Verge's hook, and for edits")
		return sandbox.RunAnswering(g, o, answer)
	}
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	return sandbox.RunClaude(g, o, sandbox.Hook{
		Settings: func(given []byte, socket string) ([]byte, error) {
			return setup.ForSession(given, self, socket)
		},
		Answer: answer,
	})
}
