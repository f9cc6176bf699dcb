package shell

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

// Set-up scripts make a secrets file unless it is there: [ -f .env ] || cp .env.example .env.
// Where it is there, that write is the one exception to judging every branch. All else
// in the branch still counts, so a wrong belief costs no more than the making of a
// file that was found missing.

// fallback is a run of effects that happen only if a file is missing.
type fallback struct {
	file     string
	from, to int
	// parent runs the script that they stand in.
	parent *action.Command
}

// keepsTarget reports whether a command is a copy that leaves an existing target alone.
func keepsTarget(run *program.Run) bool {
	return run.Program == "cp" && run.Plain && len(run.Operands) == 2 && run.Has("-n") && run.Only("-n -v -p")
}

// noteFallback records that the effects from an index on come about in the state st.
func (a *analysis) noteFallback(st *state, from int, f frame) {
	if st.lacks != "" {
		a.fallbacks = append(a.fallbacks, fallback{st.lacks, from, len(a.Effects), f.parent})
	}
}

// dropNeedless turns each write that waits for a missing file into a look at that file,
// if it is a secrets file that is sure to be there.
func (a *analysis) dropNeedless() {
	for _, b := range a.fallbacks {
		a.spend((b.to - b.from) / 16)
		effects := a.Effects[b.from:b.to]
		makes := func(e action.Effect) bool { return e.Verb == action.Write && e.Target == b.file && !e.Tree }
		if !slices.ContainsFunc(effects, makes) {
			continue
		}
		rule, _ := a.Guard.Rule(&action.Effect{Verb: action.Read, Target: b.file, Certainty: action.Certain})
		secret := rule != 0
		if !secret && !strings.HasPrefix(path.Base(b.file), ".env") || !a.isOwnFile(b.file) || !a.isMasked(b.file) && a.mayLose(b) {
			continue
		}
		for i, e := range effects {
			if !makes(e) {
				continue
			}
			effects[i].Verb, effects[i].Access, effects[i].Checked = action.Read, action.Metadata, true
			if !secret || e.Command == nil || e.Command.Program != "cp" || !e.Command.Plain || e.Origin == action.Redirection {
				continue
			}
			// A copy reads its source just before it writes.
			if source := &effects[max(i-1, 0)]; source.Command == e.Command && source.Verb == action.Read && policy.IsTemplate(cmp.Or(source.Real, source.Target)) {
				source.Access = action.Metadata
			}
		}
	}
}

// isMasked reports whether the call's sandbox keeps every command from removing or changing a file.
func (a *analysis) isMasked(name string) bool {
	return a.Masks != nil && word.Known(name) && a.Masks(a.View.Real(name))
}

// isOwnFile reports whether a regular file of the project stands at the path today.
// A link would not do, since it can go while its file stays.
func (a *analysis) isOwnFile(name string) bool {
	disk := a.View.Fresh()
	below, inside := strings.CutPrefix(name, a.Project+"/")
	return inside && disk.Kind(name) == tree.File && disk.Real(name) == disk.Real(a.Project)+"/"+below && a.View.Real(name) == disk.Real(name)
}

// mayLose reports whether something else on the line could take the file away first.
func (a *analysis) mayLose(b fallback) bool {
	others := a.Effects[:b.from]
	if a.concurrent {
		others = slices.Concat(others, a.Effects[b.to:])
	}
	a.spend(len(others) / 16)
	resolved := a.View.Real(b.file)
	return slices.ContainsFunc(others, func(e action.Effect) bool {
		switch e.Verb {
		case action.Write, action.Delete:
			return e.Computed || tree.Within(resolved, cmp.Or(e.Real, e.Target))
		case action.Execute:
			if e.Command == nil || e.Through != "" || e.Origin == action.Injected {
				return true
			}
			for runner := b.parent; runner != nil; runner = runner.Parent {
				if runner == e.Command {
					return false
				}
			}
			return !e.Command.Plain
		}
		return false
	})
}
