package condition

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"github.com/verge/verge/internal/exact"
)

// maxDigits bounds a result, since each product can double its length.
const maxDigits = 4000

func boolean(b bool) exact.Value  { return exact.Value{Kind: exact.Bool, Text: strconv.FormatBool(b)} }
func text(s string) exact.Value   { return exact.Value{Kind: exact.String, Text: s} }
func number(s string) exact.Value { return exact.Value{Kind: exact.Number, Text: s} }

func mismatch(op string, a, b exact.Value) error {
	return fmt.Errorf("%s cannot take %s and %s", op, a.Kind, b.Kind)
}

// entry returns a list's entry. A negative index counts from the end.
func entry(items []exact.Value, index string) (exact.Value, bool) {
	i, err := strconv.Atoi(index)
	if i < 0 {
		i += len(items)
	}
	if err != nil || i < 0 || i >= len(items) {
		return exact.Value{}, false
	}
	return items[i], true
}

func (c *compiler) unary(n *ast.UnaryNode) expression {
	if n.Operator == "-" || n.Operator == "+" {
		return combine(constant(number("0")), c.compile(n.Node), func(a, b exact.Value) (exact.Value, error) { return calculate(n.Operator, a, b) })
	}
	return choose(c.compile(n.Node), constant(boolean(false)), constant(boolean(true)))
}

func (c *compiler) binary(n *ast.BinaryNode) expression {
	left, right, op := c.compile(n.Left), c.compile(n.Right), n.Operator
	yes, no := constant(boolean(true)), constant(boolean(false))
	test := func(holds func(a, b exact.Value) (bool, error)) expression {
		return combine(left, right, func(a, b exact.Value) (exact.Value, error) {
			result, err := holds(a, b)
			return boolean(result), err
		})
	}
	onStrings := func(holds func(a, b string) bool) expression {
		return test(func(a, b exact.Value) (bool, error) {
			if a.Kind != exact.String || b.Kind != exact.String {
				return false, mismatch(op, a, b)
			}
			return holds(a.Text, b.Text), nil
		})
	}
	switch op {
	case "&&", "and":
		return choose(left, choose(right, yes, no), no)
	case "||", "or":
		return choose(left, yes, choose(right, yes, no))
	case "??":
		return orElse(left, right)
	case "==", "!=":
		_, nilLeft := n.Left.(*ast.NilNode)
		_, nilRight := n.Right.(*ast.NilNode)
		return test(func(a, b exact.Value) (bool, error) {
			if nilLeft || nilRight { // the author asks about null in so many words
				return (a.Kind == b.Kind) == (op == "=="), nil
			}
			same, err := equal(op, a, b)
			return same == (op == "=="), err
		})
	case "<", "<=", ">", ">=":
		return test(func(a, b exact.Value) (bool, error) {
			if a.Kind != b.Kind || a.Kind != exact.Number && a.Kind != exact.String {
				return false, mismatch(op, a, b)
			}
			order := strings.Compare(a.Text, b.Text)
			if a.Kind == exact.Number {
				order = exact.Compare(a.Text, b.Text)
			}
			return order < 0 && op[0] == '<' || order > 0 && op[0] == '>' || order == 0 && len(op) == 2, nil
		})
	case "+", "-", "*", "/", "%":
		return combine(left, right, func(a, b exact.Value) (exact.Value, error) { return calculate(op, a, b) })
	case "in":
		return test(among)
	case "contains":
		return onStrings(strings.Contains)
	case "startsWith":
		return onStrings(strings.HasPrefix)
	case "endsWith":
		return onStrings(strings.HasSuffix)
	case "matches":
		literal, ok := n.Right.(*ast.StringNode)
		if !ok {
			return c.refuse(n.Right, "matches needs a pattern in quotes")
		}
		pattern, err := regexp.Compile(literal.Value)
		if err != nil {
			return c.refuse(literal, err.Error())
		}
		return onStrings(func(a, _ string) bool { return pattern.MatchString(a) })
	}
	return c.refuse(n, "a condition cannot use "+op)
}

func equal(op string, a, b exact.Value) (bool, error) {
	if a.Kind != b.Kind || a.Kind == exact.Null {
		return false, mismatch(op, a, b)
	}
	if a.Text != b.Text || len(a.Items) != len(b.Items) {
		return false, nil
	}
	for i := range a.Items {
		if a.Kind == exact.Object && a.Items[i].Key != b.Items[i].Key {
			return false, nil
		}
		if same, err := equal(op, a.Items[i], b.Items[i]); !same {
			return false, err
		}
	}
	return true, nil
}

func among(a, b exact.Value) (bool, error) {
	if a.Kind == exact.String && b.Kind == exact.Object {
		member, err := b.Member(a.Text)
		return member != nil, err
	} else if b.Kind != exact.List {
		return false, mismatch("in", a, b)
	}
	var doubt error
	for _, item := range b.Items {
		if same, err := equal("in", a, item); same {
			return true, nil
		} else if err != nil {
			doubt = err
		}
	}
	return false, doubt
}

func calculate(op string, a, b exact.Value) (exact.Value, error) {
	if op == "+" && a.Kind == exact.String && b.Kind == exact.String {
		return text(a.Text + b.Text), nil
	} else if a.Kind != exact.Number || b.Kind != exact.Number {
		return a, mismatch(op, a, b)
	}
	switch x, y := exact.Rat(a.Text), exact.Rat(b.Text); {
	case len(a.Text)+len(b.Text) > maxDigits:
		return a, errors.New("a result has too many digits")
	case op == "+":
		return number(exact.FromRat(x.Add(x, y))), nil
	case op == "-":
		return number(exact.FromRat(x.Sub(x, y))), nil
	case op == "*":
		return number(exact.FromRat(x.Mul(x, y))), nil
	case y.Sign() == 0:
		return a, errors.New("division by zero")
	case op == "/":
		return number(exact.FromRat(x.Quo(x, y))), nil
	case x.IsInt() && y.IsInt():
		return number(new(big.Int).Rem(x.Num(), y.Num()).String()), nil
	}
	return a, errors.New("% takes whole numbers")
}

func (c *compiler) function(n *ast.BuiltinNode) expression {
	switch name := n.Name; {
	case len(n.Arguments) == 1 && (name == "len" || name == "lower" || name == "upper" || name == "trim" || name == "abs"):
		return combine(c.compile(n.Arguments[0]), constant(exact.Value{}), func(v, _ exact.Value) (exact.Value, error) { return apply(name, v) })
	case len(n.Arguments) == 2 && (name == "all" || name == "any" || name == "none" || name == "count"):
		if predicate, ok := n.Arguments[1].(*ast.PredicateNode); ok {
			return quantify(name, c.compile(n.Arguments[0]), c.compile(predicate.Node))
		}
	}
	return c.refuse(n, "a condition can call only len, lower, upper, trim and abs on a value, and all, any, none and count on a list and a test")
}

func apply(name string, v exact.Value) (exact.Value, error) {
	switch {
	case name == "len" && v.Kind >= exact.List:
		return number(strconv.Itoa(len(v.Items))), nil
	case name == "abs" && v.Kind == exact.Number:
		return number(strings.TrimPrefix(v.Text, "-")), nil
	case name == "abs" || v.Kind != exact.String:
		return v, fmt.Errorf("%s cannot take %s", name, v.Kind)
	case name == "len":
		return number(strconv.Itoa(utf8.RuneCountInString(v.Text))), nil
	case name == "lower":
		return text(strings.ToLower(v.Text)), nil
	case name == "upper":
		return text(strings.ToUpper(v.Text)), nil
	}
	return text(strings.TrimSpace(v.Text)), nil
}

// quantify tests every entry, so that their order cannot hide one that fails.
func quantify(name string, list, test expression) expression {
	return func(s state) (exact.Value, error) {
		v, err := list(s)
		if err != nil {
			return v, err
		} else if v.Kind != exact.List {
			return v, fmt.Errorf("%s cannot take %s", name, v.Kind)
		}
		if s.steps == nil {
			s.steps = new(int)
		}
		if *s.steps += len(v.Items); *s.steps > maxSteps {
			return v, fmt.Errorf("it visits more than the limit of %d entries", maxSteps)
		}
		count := 0
		for i := range v.Items {
			s.item = &v.Items[i]
			if holds, err := truth(test, s); err != nil {
				return v, err
			} else if holds {
				count++
			}
		}
		if name == "count" {
			return number(strconv.Itoa(count)), nil
		}
		return boolean(name == "all" && count == len(v.Items) || name == "any" && count > 0 || name == "none" && count == 0), nil
	}
}
