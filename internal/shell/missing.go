package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/word"
)

// This file follows which commands are reached only if a file is missing. A way that
// the analysis overlooks would make that untrue, and it overlooks some: it takes echo
// to succeed, say. So what a test has found is carried only through the few forms
// that leave no other way.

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

// vetted returns a statement's result, without the findings of missing files that its form does not bear out.
func vetted(stmt *syntax.Stmt, in []*state, result flow, f frame) flow {
	finds := func(s *state) bool { return s.lacks != "" }
	if !slices.ContainsFunc(result.ok, finds) && !slices.ContainsFunc(result.failed, finds) {
		return result
	}
	ok, failed := bearsOut(stmt, f)
	if slices.ContainsFunc(in, redefinesGuards) {
		ok, failed = false, false
	}
	if !ok {
		result.ok = knowingOnly(in, result.ok)
	}
	if !failed {
		result.failed = knowingOnly(in, result.failed)
	}
	return result
}

// redefinesGuards reports whether a function has the name of a command that [bearsOut] trusts.
func redefinesGuards(s *state) bool {
	for _, fn := range s.functions {
		if glob.Among("[ test echo printf exit return", fn.name) {
			return true
		}
	}
	return false
}

// knowingOnly returns the states, lacking no file but one that all earlier states lack.
func knowingOnly(earlier, states []*state) []*state {
	lacks := ""
	if len(earlier) > 0 && !slices.ContainsFunc(earlier, func(s *state) bool { return s.lacks != earlier[0].lacks }) {
		lacks = earlier[0].lacks
	}
	states = slices.Clone(states)
	for i, s := range states {
		if s.lacks != lacks {
			states[i] = s.with(func(s *state) { s.lacks = lacks })
		}
	}
	return states
}

// bearsOut reports whether a statement's success, and its failure, come about in no way
// but those of its parts that the analysis follows.
func bearsOut(stmt *syntax.Stmt, f frame) (ok, failed bool) {
	if len(stmt.Redirs) > 0 {
		return false, false
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		ok = calls(stmt, "[", "test")
	case *syntax.TestClause:
		ok = f.extended // to any other shell it is a command that is not found
	case *syntax.Block:
		ok = true
	case *syntax.IfClause:
		ok = cmd.Else == nil && leaves(cmd.Then)
	case *syntax.BinaryCmd:
		switch cmd.Op {
		case syntax.AndStmt:
			return true, leaves([]*syntax.Stmt{cmd.Y})
		case syntax.OrStmt:
			return leaves([]*syntax.Stmt{cmd.Y}), true
		}
	}
	return ok, ok
}

// leaves reports whether statements are sure to end their script or function, after a message at most.
func leaves(stmts []*syntax.Stmt) bool {
	if len(stmts) == 0 || slices.ContainsFunc(stmts[:len(stmts)-1], func(s *syntax.Stmt) bool { return !calls(s, "echo", "printf") }) {
		return false
	}
	last := stmts[len(stmts)-1]
	if block, ok := last.Cmd.(*syntax.Block); ok && len(last.Redirs) == 0 {
		return leaves(block.Stmts)
	}
	if len(last.Redirs) > 0 || !calls(last, "exit", "return") {
		return false
	}
	args := last.Cmd.(*syntax.CallExpr).Args
	return len(args) == 1 || len(args) == 2 && args[1].Lit() != "" && strings.Trim(args[1].Lit(), "0123456789") == ""
}

// calls reports whether a statement runs one of the named commands, with no expansion
// that could fail. After such a failure Bash goes on with the next line.
func calls(stmt *syntax.Stmt, names ...string) bool {
	call, sure := stmt.Cmd.(*syntax.CallExpr)
	if !sure || len(call.Assigns) > 0 || !slices.Contains(names, call.Args[0].Lit()) {
		return false
	}
	syntax.Walk(stmt, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ArithmExp:
			sure = false
		case *syntax.ParamExp:
			sure = sure && node.Param != nil && int(node.End().Offset()-node.Pos().Offset()) <= len("${}")+len(node.Param.Value) && !node.Excl
		}
		return sure
	})
	return sure
}
