package policy

import (
	"slices"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/tree"
)

// Lifts reports whether an exposure is strong enough to lift the fence.
func (f Fence) Lifts(x config.Exposure) bool {
	return !f.Own && (f.Scope != config.ScopeManaged || x.Scope == config.ScopeManaged)
}

// runsUnder reports whether the effect belongs to an exposure's command, or to
// a script that this command runs.
func (j *Judge) runsUnder(x config.Exposure, e *action.Effect) bool {
	r := parseRule(config.Rule{Verdict: action.Allow, Text: "Bash(" + x.Command.Text + ")"})
	if r.kind != onCommand || r.Ignored != "" || e.Origin == action.Redirection || e.Origin == action.Injected {
		return false
	}
	for cmd := e.Command; cmd != nil; cmd = cmd.Parent {
		// In another project, the same words would run other code.
		if j.commandOf(&r).allows(cmd, x.Base) && j.inside(j.real(cmd.Dir)) {
			return true
		}
	}
	return false
}

// exposes reports whether sandbox.expose lets an effect past a rule.
func (j *Judge) exposes(r *rule, e *action.Effect) bool {
	return e.Verb == action.Read && !e.Computed && slices.ContainsFunc(j.set.Sandbox.Expose, func(x config.Exposure) bool {
		return Fence{Rule: r.Rule, Own: r.class == protective}.Lifts(x) && j.runsUnder(x, e) &&
			slices.ContainsFunc(x.Paths, func(name config.Name) bool { return tree.Within(realPath(e), j.real(name.Text)) })
	})
}

// Exposure returns the entry of sandbox.expose that applies to a whole command
// line. The kernel cannot tell the line's commands apart, so all the others
// must be given the same files, or be plain and keep away from every guarded file.
// If they are not, it returns false with the entry that the line thereby forfeits.
func (j *Judge) Exposure(req *Request) (forfeited config.Exposure, _ bool) {
	for _, x := range j.set.Sandbox.Expose {
		found, alone := false, len(req.Faults) == 0
		for i := range req.Effects {
			switch e := &req.Effects[i]; {
			case j.runsUnder(x, e):
				found = true
			case slices.ContainsFunc(j.set.Sandbox.Expose, func(y config.Exposure) bool { return sameFiles(x, y) && j.runsUnder(y, e) }):
			case e.Verb == action.Execute:
				alone = alone && isRun(e) && e.Command.Plain && e.Certainty != action.Unknown
			case e.Verb == action.Read:
				alone = alone && !e.Computed && j.pathRule(e) == nil
			}
		}
		if found && alone {
			return x, true
		} else if found {
			forfeited = x
		}
	}
	return forfeited, false
}

// sameFiles reports whether two entries lift the same denies.
func sameFiles(x, y config.Exposure) bool {
	return (x.Scope == config.ScopeManaged) == (y.Scope == config.ScopeManaged) &&
		slices.Equal(slices.Sorted(slices.Values(config.Texts(x.Paths))), slices.Sorted(slices.Values(config.Texts(y.Paths))))
}

// Exposed returns the entries of sandbox.expose whose commands a line runs.
func (j *Judge) Exposed(req *Request) []config.Exposure {
	return slices.DeleteFunc(slices.Clone(j.set.Sandbox.Expose), func(x config.Exposure) bool {
		return !slices.ContainsFunc(req.Effects, func(e action.Effect) bool { return j.runsUnder(x, &e) })
	})
}
