package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/verge/verge/internal/word"
)

func (a *analysis) stmts(stmts []*syntax.Stmt, in []*state, f frame) flow {
	result := succeed(in...)
	for _, stmt := range stmts {
		reachable := result.all()
		next := a.branch(stmt, reachable, in, f)
		if len(reachable) > 0 {
			in, result = reachable, next
		}
		// What follows a possible exit, break or return may not run.
		if jumps(stmt) {
			f = f.maybe()
		}
	}
	return result
}

func jumps(stmt *syntax.Stmt) bool {
	found := false
	if call, simple := stmt.Cmd.(*syntax.CallExpr); simple {
		return isJump(call)
	}
	syntax.Walk(stmt, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		found = found || ok && isJump(call)
		return !found && !ok
	})
	return found
}

func isJump(call *syntax.CallExpr) bool {
	return len(call.Args) > 0 && slices.Contains([]string{"exit", "return", "break", "continue", "exec"}, call.Args[0].Lit())
}

// branch analyses stmt from the given states. If there are none, it is still
// analysed, from fallback, so that a wrong belief about a branch hides nothing.
func (a *analysis) branch(stmt *syntax.Stmt, states, fallback []*state, f frame) flow {
	if len(states) > 0 {
		return a.stmt(stmt, states, f)
	}
	f, _ = f.maybe().into()
	f.loop, f.function = nil, nil
	a.stmt(stmt, fallback[:1], f)
	return flow{}
}

func (a *analysis) block(stmts []*syntax.Stmt, states, fallback []*state, f frame) flow {
	return a.branch(&syntax.Stmt{Cmd: &syntax.Block{Stmts: stmts}}, states, fallback, f)
}

func (a *analysis) stmt(stmt *syntax.Stmt, in []*state, f frame) flow {
	a.spend(1)
	if stmt.Background || stmt.Coprocess || stmt.Disown {
		a.concurrent, f = true, f.maybe()
	}
	var result flow
	if _, simple := stmt.Cmd.(*syntax.CallExpr); !simple && len(stmt.Redirs) == 0 {
		result = a.compound(stmt.Cmd, in, f)
	} else {
		if len(in) > 1 {
			f = f.maybe()
		}
		a.View.Either(len(in), func(i int) { result = result.plus(a.redirected(stmt, in[i], f)) })
	}
	switch {
	case stmt.Background || stmt.Coprocess || stmt.Disown:
		return succeed(in...)
	case stmt.Negated:
		return flow{result.failed, result.ok}
	}
	return result
}

func (a *analysis) compound(cmd syntax.Command, in []*state, f frame) flow {
	switch cmd := cmd.(type) {
	case nil:
		return either(in...)
	case *syntax.BinaryCmd:
		return a.binary(cmd, in, f)
	case *syntax.Block:
		return a.stmts(cmd.Stmts, in, f.deeper())
	case *syntax.Subshell:
		a.stmts(cmd.Stmts, in, f.subshell())
		return either(in...)
	case *syntax.IfClause:
		return a.ifClause(cmd, in, f.deeper())
	case *syntax.WhileClause:
		return a.repeat(in, f.deeper(), func(in []*state, f frame) (again, done []*state) {
			cond := a.stmts(cmd.Cond, in, f)
			if cmd.Until {
				cond = flow{cond.failed, cond.ok}
			}
			return a.block(cmd.Do, cond.ok, in, f).all(), cond.failed
		})
	case *syntax.TimeClause:
		if cmd.Stmt == nil {
			return either(in...)
		}
		return a.stmt(cmd.Stmt, in, f.deeper())
	case *syntax.CoprocClause:
		a.concurrent, f.stdin = true, word.Any
		a.unknown(f, "coproc")
		a.stmt(cmd.Stmt, in, f.subshell())
		return succeed(in...)
	}
	var result flow
	for _, st := range in {
		if len(in) > 1 {
			f = f.maybe()
		}
		result = result.plus(a.expanding(cmd, st, f.deeper()))
	}
	return result
}

// expanding analyses the compound commands that expand words, in one state.
func (a *analysis) expanding(cmd syntax.Command, st *state, f frame) flow {
	x := a.expander(st, f)
	switch cmd := cmd.(type) {
	case *syntax.ForClause:
		return a.forClause(cmd, x)
	case *syntax.CaseClause:
		x.text(cmd.Word)
		result, through := either(x.state), []*state(nil)
		for _, item := range cmd.Items {
			for _, pattern := range item.Patterns {
				x.text(pattern)
			}
			body := a.stmts(item.Stmts, union([]*state{x.state}, through), f.maybe())
			if result = result.plus(body); item.Op != syntax.Break {
				through = union(through, body.all())
			}
		}
		return result
	case *syntax.FuncDecl:
		return succeed(a.define(cmd, st, f))
	case *syntax.DeclClause:
		return a.declClause(cmd, x)
	case *syntax.TestClause:
		x.test(cmd.X)
		return tested(x.state, unaryOperands(cmd.X))
	case *syntax.ArithmCmd:
		x.arithmetic(cmd.X)
	case *syntax.LetClause:
		for _, expr := range cmd.Exprs {
			x.arithmetic(expr)
		}
	default:
		a.computed(f, "an unfamiliar shell construct")
	}
	return either(x.state)
}

func (f frame) subshell() frame {
	f.loop, f.function = nil, nil
	return f.deeper()
}

func (a *analysis) binary(cmd *syntax.BinaryCmd, in []*state, f frame) flow {
	if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
		return a.pipe(cmd, in, f)
	}
	left := a.stmt(cmd.X, in, f)
	if len(left.ok) > 0 && len(left.failed) > 0 {
		f = f.maybe()
	}
	if cmd.Op == syntax.AndStmt {
		return a.branch(cmd.Y, left.ok, in, f).plus(flow{failed: left.failed})
	}
	return a.branch(cmd.Y, left.failed, in, f).plus(flow{ok: left.ok})
}

func (a *analysis) pipe(cmd *syntax.BinaryCmd, in []*state, f frame) flow {
	a.concurrent = true
	f.loop, f.function = nil, nil
	writer, out := f.into()
	a.stmt(cmd.X, in, writer)
	if cmd.Op == syntax.PipeAll {
		writer.print(word.Any)
	}
	// In zsh a redirection adds to a pipe, where in Bash it replaces the pipe.
	source := cmd.X
	if inner, ok := source.Cmd.(*syntax.BinaryCmd); ok {
		source = inner.Y
	}
	joined := redirectsStream(source, "1", ">") || redirectsStream(cmd.Y, "0", "<")
	a.differs = a.differs || joined && f.eitherShell
	reader := cmd.Y
	if joined && f.zsh {
		writer.print(word.Any)
		reader = &syntax.Stmt{Cmd: cmd.Y.Cmd}
		a.stmt(cmd.Y, in, f)
	}
	// An empty pipe is still a pipe, to a program that asks.
	if f.stdin = a.output(out); f.stdin == "" {
		f.stdin = "\n"
	}
	last := a.stmt(reader, in, f).all()
	// zsh runs the last command of a pipeline in the shell itself.
	if f.zsh && len(last) > 0 {
		return either(last...)
	}
	a.differs = a.differs || f.eitherShell && !slices.EqualFunc(last, in, (*state).equal)
	return either(in...)
}

// redirectsStream reports whether a statement sends a descriptor to a file, or
// takes it from one, with an operator that has the sign.
func redirectsStream(stmt *syntax.Stmt, fd, sign string) bool {
	return slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool {
		return (r.N == nil || r.N.Value == fd) && r.Op != syntax.DplOut && strings.Contains(r.Op.String(), sign)
	})
}

func (a *analysis) ifClause(cmd *syntax.IfClause, in []*state, f frame) flow {
	if len(cmd.Cond) == 0 {
		return a.stmts(cmd.Then, in, f) // else
	}
	cond := a.stmts(cmd.Cond, in, f)
	f = f.maybe()
	result := a.block(cmd.Then, cond.ok, in, f)
	switch {
	case cmd.Else == nil:
		return result.plus(succeed(cond.failed...))
	case len(cond.failed) == 0:
		return result.plus(a.ifClause(cmd.Else, in, f))
	}
	return result.plus(a.ifClause(cmd.Else, cond.failed, f))
}
