package gate

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/word"
)

// WaysOut says how the user can let a stopped call go on and keep the rule that
// stopped it. It speaks of the two reads that a deny on secrets stops in ordinary
// work: of a template, and by a project's script.
func (g *Gate) WaysOut(d action.Decision) (ways []string) {
	for _, r := range d.Reasons {
		if r.Verdict != d.Verdict || !r.Verdict.Stops() || len(ways) == maxExplained {
			break
		}
		if way := g.wayOut(r); way != "" && !slices.Contains(ways, way) {
			ways = append(ways, way)
		}
	}
	return ways
}

func (g *Gate) wayOut(r action.Reason) string {
	e := r.Effect
	usersOwn := func(f config.File) bool { return f.Path == r.File && f.Scope != config.ScopeManaged }
	if e == nil || e.Verb != action.Read || e.Computed || e.Real != "" || !strings.HasPrefix(r.Rule, "Read(") || !slices.ContainsFunc(g.set.Files, usersOwn) {
		return ""
	}
	file := quotable(g.shorten(e.Target))
	if policy.IsTemplate(e.Target) && strings.HasSuffix(r.Rule, "*)") && !strings.HasSuffix(r.Rule, "**)") {
		return fmt.Sprintf("If %s holds no secret, the user can add Read(!%s) after %s in %s.",
			file, quotable(path.Base(e.Target)), quotable(r.Rule), quotable(g.shorten(r.File)))
	}
	script := readingScript(e)
	if script == "" || e.Certainty != action.Certain || r.Verdict != action.Deny {
		return ""
	}
	return fmt.Sprintf("To let only this script read it, the user can add expose: {%q: [%q]} under sandbox in .verge/policy.yaml, and run 'verge trust'.",
		quotable(script), file)
}

// readingScript returns the command whose project code reads a file: a script, or a
// runner such as make that loads the file without being told to on the command line.
func readingScript(e *action.Effect) string {
	cmd := e.Command
	switch {
	case e.Origin == action.Inner && len(e.Via) > 0:
		return e.Via[0]
	case e.Origin != action.Ordinary || cmd == nil || cmd.Plain || cmd.Program == "git" || !word.Known(strings.Join(cmd.Words, " ")) || isArgument(e):
		return ""
	}
	return word.Join(cmd.Words)
}

// isArgument reports whether the effect's command is handed the name of its target.
func isArgument(e *action.Effect) bool {
	return slices.ContainsFunc(e.Command.Words, func(w string) bool { return strings.Contains(w, path.Base(e.Target)) })
}

// byWildcard reports whether a command meets a path only since a wildcard expands to it.
func byWildcard(e *action.Effect) bool {
	return e != nil && e.Verb == action.Read && e.Origin == action.Ordinary && e.Command != nil && !e.Computed && isArgument(e) &&
		strings.ContainsAny(e.Command.Written, "*?") && !strings.Contains(e.Command.Written, path.Base(e.Target))
}
