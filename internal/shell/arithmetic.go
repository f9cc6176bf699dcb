package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/word"
)

// arithmetic follows an expression for what it assigns and runs. Its value is
// always a number, and is not worked out.
func (x *expander) arithmetic(expr syntax.ArithmExpr) {
	x.spend(1)
	assign := func(target syntax.ArithmExpr) {
		if w, ok := target.(*syntax.Word); ok && syntax.ValidName(w.Lit()) {
			x.state = x.state.set(w.Lit(), word.Token)
		} else {
			x.state = x.state.forget()
		}
	}
	switch expr := expr.(type) {
	case nil:
	case *syntax.Word:
		x.evaluate(x.text(expr))
	case *syntax.ParenArithm:
		x.arithmetic(expr.X)
	case *syntax.UnaryArithm:
		if x.arithmetic(expr.X); expr.Op == syntax.Inc || expr.Op == syntax.Dec {
			assign(expr.X)
		}
	case *syntax.BinaryArithm:
		if w, ok := expr.X.(*syntax.Word); !ok || expr.Op != syntax.Assgn || w.Lit() == "" {
			x.arithmetic(expr.X)
		}
		x.arithmetic(expr.Y)
		if op := expr.Op.String(); strings.HasSuffix(op, "=") && !slices.Contains([]string{"==", "!=", "<=", ">="}, op) {
			assign(expr.X)
		}
	default:
		x.unknown(x.frame, "an arithmetic expression")
	}
}

// evaluate follows text that the shell evaluates as arithmetic or as a
// variable's name. Both expand a subscript, so a[$(cmd)] in a value runs cmd.
func (x *expander) evaluate(text string) {
	switch {
	case strings.Trim(text, "0123456789+- \n"+word.Token) == "":
	case syntax.ValidName(text):
		if v, ok := x.state.variable(text); ok || isVolatile(text) {
			inner := x.expander(x.state, x.frame.deeper())
			if inner.evaluate(x.scalar(text)); v.array {
				inner.evaluate(strings.Join(v.values, " "))
			}
			x.state = inner.state
		}
	case strings.ContainsAny(text, "$`"):
		x.unknown(x.frame, "a subscript")
		x.script(program.Child{Script: ": <<VERGE\n" + text + "\nVERGE"}, x.state, x.frame)
	case strings.Contains(text, "=") || !word.Bounded(text):
		x.unknown(x.frame, "arithmetic on computed text")
	default:
		isOperator := func(r rune) bool { return !syntax.ValidName("_" + string(r)) }
		for name := range strings.FieldsFuncSeq(text, isOperator) {
			if syntax.ValidName(name) {
				x.evaluate(name)
			}
		}
	}
}

// test follows [[ ... ]].
func (x *expander) test(expr syntax.TestExpr) {
	operand := func(expr syntax.TestExpr) string {
		if w, ok := expr.(*syntax.Word); ok {
			return x.text(w)
		}
		x.test(expr)
		return ""
	}
	switch expr := expr.(type) {
	case *syntax.Word:
		x.text(expr)
	case *syntax.ParenTest:
		x.test(expr.X)
	case *syntax.UnaryTest:
		x.testOperand(expr.Op.String(), operand(expr.X), nil)
	case *syntax.BinaryTest:
		for _, value := range []string{operand(expr.X), operand(expr.Y)} {
			if op := expr.Op.String(); slices.Contains([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, op) {
				x.evaluate(value)
			} else {
				x.testOperand(op, value, nil)
			}
		}
	}
}

// testOperand records what a test operator does with its operand.
func (x *expander) testOperand(op, value string, command *action.Command) {
	switch {
	case op == "-v" || op == "-R":
		if !syntax.ValidName(value) {
			x.evaluate(value)
		}
	case op == "-nt" || op == "-ot" || op == "-ef" || len(op) == 2 && op[0] == '-' && strings.IndexByte("bcdefgGhkLNOprsSuwx", op[1]) >= 0:
		site := x.frame.site(x.state.dir, command)
		site.Effect.Checked = true // whether a file exists is not worth a prompt of Verge's own
		x.Touch(site, program.Use{Verb: action.Read, Access: action.Metadata, Path: value})
	}
}
