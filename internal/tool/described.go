package tool

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// described records what a tool's description says that this call does. A target
// that is a path or a URL becomes an ordinary effect, which Read, Edit and Connect
// rules govern. Any other is a resource of the tool's own.
func (u *understanding) described(in *policy.Invocation) {
	op, target := in.Operation, in.Target
	own := action.Effect{Verb: op.Effect, Target: word.Literal(cmp.Or(target, u.Call.Tool)), Certainty: action.Certain, Operation: cmp.Or(op.Name, u.Call.Tool)}
	argument, whole := in.Whole()
	name, isFile := action.FilePath(target)
	// Only a whole target can be a path or a URL by the agent's choice.
	shape := op.Target
	if whole {
		shape = target
	}
	key := nameParts(argument)
	use := program.Use{Verb: action.Read, Path: target, Tree: op.Effect == action.Delete || op.Effect == action.External}
	if op.Effect.OnPath() {
		use.Verb = op.Effect
	}
	isPath := isFile || hasPathPrefix(shape) || among(key[max(len(key)-1, 0):], pathKeys)
	scheme, _, isURL := strings.Cut(target, "://")
	isURL = isURL && !strings.Contains(scheme, "/") || !isPath && among(key, "url endpoint host hostname")
	switch {
	case !isFile && (isURL || op.Effect == action.Connect && target != ""):
		if u.connect(target); op.Effect == action.Connect {
			return
		}
	case isPath:
		use.Path = cmp.Or(name, target)
		if u.touchFromServer(use); op.Effect.OnPath() {
			return
		}
	case target != "":
		use.Guess = !u.guardedPlace(use)
		u.touchFromServer(use)
	}
	u.Recorder.Emit(own)
}

// guardedPlace reports whether a target such as "docs/a.md", which could be a
// path, is one: its folder exists, and a rule guards it.
func (u *understanding) guardedPlace(use program.Use) bool {
	name := path.Join(u.Config.Project, use.Path)
	if u.Recorder.View.Kind(name) == tree.Missing && (path.Dir(name) == u.Config.Project || u.Recorder.View.Kind(path.Dir(name)) != tree.Folder) {
		return false
	}
	_, verdict := u.Recorder.Guard.Rule(&action.Effect{Verb: use.Verb, Target: name, Certainty: action.Certain})
	return verdict.Stops()
}

// targetKey returns the key of the argument that is the whole target, or "".
func (u *understanding) targetKey() string {
	argument, _ := u.invocation.Whole()
	return argument[strings.LastIndexByte(argument, '.')+1:]
}

func hasPathPrefix(target string) bool {
	return slices.ContainsFunc([]string{"/", "./", "../", "~/"}, func(prefix string) bool { return strings.HasPrefix(target, prefix) })
}

// maySend reports whether a tool that nothing describes could carry data out. Only
// its name can tell.
func maySend(tool string) bool {
	name := nameParts(tool[strings.LastIndex(tool, "__")+1:])
	return among(name, "send post publish upload push share email mail reply forward") ||
		!among(name, "read get list search find show view stat describe file files directory")
}
