// Package reach turns the paths that a call names into effects.
//
// It follows links, and finds the guarded files that a recursive or computed
// selection takes in. Whatever the tool, a path becomes an effect here, which is
// why one rule means the same for cat, grep -r and an MCP server.
package reach

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/tree"
)

// Guard tells which paths policy has something against, so that a selection of
// a million files yields effects only for the few that matter.
type Guard interface {
	// Patterns returns patterns that cover every guarded path, and maybe more.
	Patterns(verb action.Verb) []*glob.Pattern
	// Roots returns the guarded files and folders that rules name outright.
	Roots() []string
	// Rule identifies the strictest rule against e, or returns 0.
	Rule(e *action.Effect) (id int, verdict action.Verdict)
}

// Witness learns which project code a call runs, for a review of that code.
type Witness interface {
	// Task is one step of a package script, make target or the like. Label names
	// it as a chain does: "package.json: release".
	Task(label, script string)
	// File is a file that is run, by its absolute path. It may not exist.
	File(name string)
}

// Runs tells the witness, if there is one, that the call runs a file.
func (r *Recorder) Runs(dir, name string) {
	if r.Witness != nil {
		r.Witness.File(Abs(dir, name))
	}
}

// Recorder collects the effects of one call.
type Recorder struct {
	View    *tree.View
	Project string
	Guard   Guard
	// Witness, if set, is told of the project code that the call runs.
	Witness Witness
	// Masks, if set, reports whether the call is sure to run in a sandbox that masks the file at a real path.
	Masks func(name string) bool

	Effects []action.Effect
	// Faults say why the effects may be incomplete. Any fault stops the call.
	Faults []string

	// untouched is the tree without what the command line makes.
	untouched *tree.View
	refs      []ref
	opened    *descriptors
}

// Emit records an effect.
func (r *Recorder) Emit(e action.Effect) {
	if r.Effects == nil {
		r.Effects = make([]action.Effect, 0, 2) // the tool, and what it touches
	}
	r.Effects = append(r.Effects, e)
}

// Fail records that the call could not be understood.
func (r *Recorder) Fail(message string) {
	if !slices.Contains(r.Faults, message) {
		r.Faults = append(r.Faults, message)
	}
}

func (r *Recorder) guarded(e *action.Effect) bool {
	id, _ := r.Guard.Rule(e)
	return id != 0
}

// inProject reports whether both the path and what it leads to lie in the project.
func (r *Recorder) inProject(e *action.Effect) bool {
	if e.Real != "" {
		return tree.Within(e.Real, r.View.Real(r.Project))
	}
	return tree.Within(e.Target, r.Project)
}

// Snapshot returns the file at the absolute path name, unless policy keeps the
// agent from reading it: Verge never looks inside such a file to decide.
func (r *Recorder) Snapshot(name string) (tree.Node, bool) {
	node, ok := r.View.Snapshot(name)
	if !ok || node.From == "" {
		return node, ok
	}
	return node, !r.secret(name, node)
}

// secret reports whether a file must not be looked into. One that is only asked
// about may be, unless it is of the kind that holds credentials.
func (r *Recorder) secret(name string, node tree.Node) bool {
	e := action.Effect{Verb: action.Read, Target: clean(name), Real: node.From, Certainty: action.Certain}
	id, verdict := r.Guard.Rule(&e)
	return id != 0 && (verdict == action.Deny || !r.inProject(&e) || strings.HasPrefix(strings.ToLower(path.Base(node.From)), ".env"))
}

// Withheld reports whether there is a file at the absolute path name that Verge
// will not look into. What it would make a program do is then unknown, so the
// caller must record the read, or a rule on the file would hide its commands.
func (r *Recorder) Withheld(name string) bool {
	node, ok := r.View.Snapshot(name)
	return ok && node.From != "" && r.secret(name, node)
}

// Text returns the content of a script or manifest that the agent may read.
func (r *Recorder) Text(name string) (string, bool) {
	node, ok := r.Snapshot(name)
	if !ok {
		return "", false
	}
	return r.View.Content(node, tree.MaxFile)
}
