package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// needsBash reports whether stmt has a construct that dash accepts but takes for
// something else: to it, [[ a > b ]] writes the file b. What dash rejects only
// ends the script early, and does not count.
func needsBash(stmt *syntax.Stmt) bool {
	found := false
	syntax.Walk(stmt, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause, *syntax.TimeClause:
			found = true
		case *syntax.DeclClause:
			found = found || node.Variant.Value == "declare" || node.Variant.Value == "typeset"
		case *syntax.Assign:
			found = found || node.Append || node.Index != nil
		case *syntax.SglQuoted:
			found = found || node.Dollar
		case *syntax.DblQuoted:
			found = found || node.Dollar
		case *syntax.CallExpr:
			found = found || bashCall(node)
		}
		return !found
	})
	return found
}

func bashCall(call *syntax.CallExpr) bool {
	for i, arg := range call.Args {
		split := &syntax.Word{Parts: slices.Clone(arg.Parts)}
		if syntax.SplitBraces(split) && slices.ContainsFunc(split.Parts, func(p syntax.WordPart) bool { _, ok := p.(*syntax.BraceExp); return ok }) {
			return true
		}
		if i == 0 && slices.Contains([]string{"pushd", "popd", "shopt", "source", "mapfile", "readarray"}, arg.Lit()) ||
			i == 1 && arg.Lit() == "-v" && call.Args[0].Lit() == "printf" {
			return true
		}
	}
	return false
}
