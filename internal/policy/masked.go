package policy

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/tree"
)

// masked reports whether the call's sandbox will refuse this possible or optional
// read, so that nobody need be stopped for it. It claims less than the sandbox does:
// only files of the project that no exemption could concern.
func (j *Judge) masked(e *action.Effect) bool {
	if !j.call.Confined || !doesWithout(e) {
		return false
	}
	name := realPath(e)
	// Any other command that may read the file costs its whole line the exposure.
	exposed := func(x config.Exposure) bool {
		return j.runsUnder(x, e) && slices.ContainsFunc(x.Paths, func(path config.Name) bool { return tree.Within(name, j.real(path.Text)) })
	}
	if slices.ContainsFunc(j.set.Sandbox.Expose, exposed) {
		return false
	}
	// Git turns to its own copy of a file that the index marks as unchanged. Only a
	// template's may be read, and a tracked template is hidden only from a search.
	if isTemplate(name) {
		if !Searches(e) && (j.Tracked == nil || j.Tracked(name)) {
			return false
		}
	} else if e.Command.Program == "git" {
		return false
	}
	return j.Masks(name)
}

// Masks reports whether a sandbox masks the project's file at a real path. An exemption
// may let a command read it, and none lets a command other than git change it.
func (j *Judge) Masks(name string) bool {
	if !tree.Within(name, j.workDirs()[0]) || strings.Contains(name, "/.git/") || strings.Contains(name, "/.ssh/") {
		return false
	}
	// The sandbox knows neither the subagent nor where the call stands.
	sandbox := j.For(action.Call{Dir: j.set.Project}, nil)
	return slices.ContainsFunc(j.readIndex().Path(name), func(r *rule) bool {
		return r.Verdict == action.Deny && !r.edits && sandbox.applies(r) && sandbox.covers(r, name)
	})
}

// doesWithout reports whether an effect is a read that its command tries on the file
// itself, and does without if it is refused.
func doesWithout(e *action.Effect) bool {
	if e.Verb != action.Read || e.Certainty != action.Possible && !e.Optional || e.Computed || e.Stored || e.Command == nil {
		return false
	}
	// Any other program may have a daemon read for it, outside the sandbox.
	for cmd := e.Command; cmd != nil; cmd = cmd.Parent {
		greps := cmd == e.Command && slices.Equal(cmd.Sub, []string{"grep"})
		if (!cmd.Plain || cmd.Program == "git" && !greps) && (!e.Optional || cmd != e.Command) {
			return false
		}
	}
	return true
}

// Searches reports whether a plain command takes in the effect's file among others.
// The sandbox hides tracked templates from a line that has such an effect on a guarded file.
func Searches(e *action.Effect) bool {
	return e.Access == action.Content && !e.Optional && doesWithout(e)
}

// MayUnmask reports whether the call lets git change the working tree. The
// sandbox has git do that from outside, and a file that is replaced loses its mask.
func (req *Request) MayUnmask() bool {
	return slices.ContainsFunc(req.Effects, func(e action.Effect) bool {
		return e.Command != nil && e.Command.Program == "git" && !e.Command.Plain
	})
}
