package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
	"mvdan.cc/sh/v3/syntax"
)

// Set-up scripts make a secrets file unless it is there: [ -f .env ] || cp .env.example .env.
// Where a sandbox masks that file, the write is the one exception to judging every branch.
// Without a mask there is none, since a shell has many ways into a branch that its test
// does not show. With one, a write that is tried after all can only fail.

// fallback is a run of effects that happen only if a file is missing.
type fallback struct {
	file     string
	from, to int
}

// lacking returns the state on the way that is taken only if the named file is missing.
func (s *state) lacking(name string) *state {
	abs := reach.Abs(s.dir, name)
	// With "..", a path can fail for want of a folder while its file exists.
	if s.wild || !word.Known(abs) || strings.Contains(abs+"/", "/../") || strings.HasSuffix(abs, "/") || strings.HasSuffix(abs, "/.") {
		return s
	}
	return s.with(func(s *state) { s.lacks = path.Clean(abs) })
}

// tested returns the states after a test with these operands.
func tested(st *state, operands []string) flow {
	switch {
	case len(operands) == 3 && operands[0] == "!":
		result := tested(st, operands[1:])
		return flow{result.failed, result.ok}
	case len(operands) == 2 && (operands[0] == "-f" || operands[0] == "-e"):
		return flow{[]*state{st}, []*state{st.lacking(operands[1])}}
	}
	return either(st)
}

// unaryOperands returns the words of a [[ test ]] that has only unary operators and a
// literal. For any other, the result is no test that [tested] knows.
func unaryOperands(expr syntax.TestExpr) []string {
	switch expr := expr.(type) {
	case *syntax.UnaryTest:
		return append([]string{expr.Op.String()}, unaryOperands(expr.X)...)
	case *syntax.Word:
		part := expr.Parts[0]
		if quoted, ok := part.(*syntax.DblQuoted); ok && len(quoted.Parts) == 1 {
			part = quoted.Parts[0]
		}
		if literal, ok := part.(*syntax.Lit); ok && len(expr.Parts) == 1 && !strings.ContainsAny(literal.Value, `\~=`) {
			return []string{literal.Value}
		}
	}
	return []string{word.Any}
}

// keepsTarget reports whether a command is a copy that leaves an existing target alone.
func keepsTarget(run *program.Run) bool {
	return run.Program == "cp" && run.Plain && len(run.Operands) == 2 && run.Has("-n") && run.Only("-n -v -p")
}

// noteFallback records that the effects from an index on come about in the state st.
func (a *analysis) noteFallback(st *state, from int) {
	if st.lacks != "" && a.Masks != nil {
		a.fallbacks = append(a.fallbacks, fallback{st.lacks, from, len(a.Effects)})
	}
}

// dropNeedless turns each write that waits for a missing file into a look at that file,
// if it is there and masked.
func (a *analysis) dropNeedless() {
	for _, b := range a.fallbacks {
		a.spend((b.to - b.from) / 16)
		effects := a.Effects[b.from:b.to]
		makes := func(e action.Effect) bool {
			// Any other program may have a daemon write for it, outside the sandbox.
			return e.Verb == action.Write && e.Target == b.file && !e.Tree && (e.Origin == action.Redirection || e.Command == nil || e.Command.Plain)
		}
		if !slices.ContainsFunc(effects, makes) || !a.isMasked(b.file) || !a.isOwnFile(b.file) {
			continue
		}
		for i, e := range effects {
			if !makes(e) {
				continue
			}
			effects[i].Verb, effects[i].Access, effects[i].Checked = action.Read, action.Metadata, true
			if e.Command == nil || e.Command.Program != "cp" || e.Origin == action.Redirection {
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
