// Package condition evaluates the "when" of a rule.
//
// The language and its parser are expr-lang/expr's. Its machine is not used,
// because it rounds numbers to floats, takes a missing field for nil, and finds
// "5000" unequal to 5000 without complaint. Here numbers are exact, and whatever
// is in doubt is an error, which the caller turns into a refusal.
package condition

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/verge/verge/internal/exact"
)

const (
	// maxLength bounds a condition, and so the depth of its tree.
	maxLength = 20_000
	// maxSteps bounds the list entries that one evaluation visits.
	maxSteps = 1_000_000
)

// Env holds what a condition can name.
type Env struct {
	Args        exact.Value
	Agent, User string
	// Described is set if the call has the three below, which may still be empty.
	Described                      bool
	Operation, Target, Environment string
	// Amount is as [exact.Decimal] spells it, or empty if the call has none.
	Amount string
}

// variables gives the value of each name, and whether the call has one.
var variables = [...]struct {
	name  string
	value func(*Env) (exact.Value, bool)
}{
	{"args", func(e *Env) (exact.Value, bool) { return e.Args, e.Args.Kind != exact.Null }},
	{"agent", func(e *Env) (exact.Value, bool) { return text(e.Agent), true }},
	{"user", func(e *Env) (exact.Value, bool) { return text(e.User), true }},
	{"operation", func(e *Env) (exact.Value, bool) { return text(e.Operation), e.Described }},
	{"target", func(e *Env) (exact.Value, bool) { return text(e.Target), e.Described }},
	{"amount", func(e *Env) (exact.Value, bool) { return number(e.Amount), e.Amount != "" }},
	{"environment", func(e *Env) (exact.Value, bool) { return text(e.Environment), e.Described }},
}

// Condition is a compiled condition. It is safe for concurrent use.
type Condition struct{ root expression }

// Error is a fault in a condition's text.
type Error struct {
	// Offset counts the characters before the fault.
	Offset  int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s, at character %d", e.Message, e.Offset+1) }

type expression func(state) (exact.Value, error)

// state is where an evaluation stands. Item and steps are set inside a predicate.
type state struct {
	env   *Env
	item  *exact.Value
	steps *int
}

// missingError marks the one failure that ?? and ?. make up for.
type missingError string

func (e missingError) Error() string { return string(e) + " is missing" }

func isMissing(err error) bool {
	_, missing := errors.AsType[missingError](err)
	return missing
}

// Holds reports whether the condition is true.
func (c *Condition) Holds(env *Env) (bool, error) { return truth(c.root, state{env: env}) }

// Compile reads a condition. Its error is an [*Error].
func Compile(text string) (*Condition, error) {
	if len(text) > maxLength {
		return nil, &Error{0, fmt.Sprintf("it is longer than the limit of %d bytes", maxLength)}
	}
	tokens, err := lexer.Lex(file.NewSource(text))
	if err != nil {
		return nil, syntaxError(err)
	}
	// The parser would round or refuse long numbers, so it sees a zero for each.
	c, source := compiler{numbers: map[int]string{}}, []rune(text)
	for _, token := range tokens {
		if token.Kind == lexer.Number {
			c.numbers[token.From] = token.Value
			copy(source[token.From:token.To], []rune("0"+strings.Repeat(" ", len(token.Value))))
		}
	}
	tree, err := parser.Parse(string(source))
	if err != nil {
		return nil, syntaxError(err)
	}
	root := c.compile(tree.Node)
	if c.fault != nil {
		return nil, c.fault
	}
	return &Condition{root}, nil
}

func syntaxError(err error) error {
	if fault, ok := errors.AsType[*file.Error](err); ok {
		return &Error{fault.From, fault.Message}
	}
	return &Error{0, err.Error()}
}

type compiler struct {
	// numbers holds the text of each number, by its place.
	numbers map[int]string
	fault   *Error
}

func (c *compiler) refuse(n ast.Node, message string) expression {
	if c.fault == nil {
		c.fault = &Error{n.Location().From, message}
	}
	return nil
}

func constant(v exact.Value) expression { return func(state) (exact.Value, error) { return v, nil } }

func (c *compiler) compile(node ast.Node) expression {
	switch n := node.(type) {
	case *ast.NilNode:
		return constant(exact.Value{})
	case *ast.BoolNode:
		return constant(boolean(n.Value))
	case *ast.StringNode:
		return constant(text(n.Value))
	case *ast.IntegerNode:
		digits, err := exact.Decimal(strings.ReplaceAll(c.numbers[n.Location().From], "_", ""))
		if err != nil {
			return c.refuse(n, err.Error())
		}
		return constant(number(digits))
	case *ast.ArrayNode:
		return c.list(n)
	case *ast.IdentifierNode:
		return c.variable(n)
	case *ast.PointerNode:
		if n.Name == "" {
			return func(s state) (exact.Value, error) { return *s.item, nil }
		}
	case *ast.ChainNode:
		return orElse(c.compile(n.Node), constant(exact.Value{}))
	case *ast.MemberNode:
		return c.member(n)
	case *ast.UnaryNode:
		return c.unary(n)
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.ConditionalNode:
		return choose(c.compile(n.Cond), c.compile(n.Exp1), c.compile(n.Exp2))
	case *ast.BuiltinNode:
		return c.function(n)
	}
	return c.refuse(node, "a condition cannot use this part of the language")
}

func (c *compiler) list(n *ast.ArrayNode) expression {
	var items []expression
	for _, item := range n.Nodes {
		items = append(items, c.compile(item))
	}
	return func(s state) (list exact.Value, err error) {
		list = exact.Value{Kind: exact.List, Items: make([]exact.Value, len(items))}
		for i := 0; i < len(items) && err == nil; i++ {
			list.Items[i], err = items[i](s)
		}
		return list, err
	}
}

func (c *compiler) variable(n *ast.IdentifierNode) expression {
	var names []string
	for _, v := range variables {
		if v.name != n.Value {
			names = append(names, v.name)
			continue
		}
		return func(s state) (exact.Value, error) {
			if value, ok := v.value(s.env); ok {
				return value, nil
			}
			return exact.Value{}, missingError(n.Value)
		}
	}
	return c.refuse(n, fmt.Sprintf("%.40q is none of %s", n.Value, strings.Join(names, ", ")))
}

func (c *compiler) member(n *ast.MemberNode) expression {
	return combine(c.compile(n.Node), c.compile(n.Property), func(of, key exact.Value) (exact.Value, error) {
		switch {
		case of.Kind == exact.Object && key.Kind == exact.String:
			member, err := of.Member(key.Text)
			if err != nil {
				return of, err
			} else if member != nil {
				return *member, nil
			}
		case of.Kind == exact.List && key.Kind == exact.Number:
			if item, ok := entry(of.Items, key.Text); ok {
				return item, nil
			}
		case of.Kind != exact.Null:
			return of, fmt.Errorf("%s has no member %.40q", of.Kind, key.Text)
		}
		return of, missingError(fmt.Sprintf("%.40q", key.Text))
	})
}

func truth(e expression, s state) (bool, error) {
	v, err := e(s)
	if err == nil && v.Kind != exact.Bool {
		err = fmt.Errorf("%s is neither true nor false", v.Kind)
	}
	return err == nil && v.Text == "true", err
}

func choose(condition, then, otherwise expression) expression {
	return func(s state) (exact.Value, error) {
		if holds, err := truth(condition, s); err != nil {
			return exact.Value{}, err
		} else if holds {
			return then(s)
		}
		return otherwise(s)
	}
}

func orElse(first, second expression) expression {
	return func(s state) (exact.Value, error) {
		v, err := first(s)
		if err == nil && v.Kind == exact.Null || isMissing(err) {
			return second(s)
		}
		return v, err
	}
}

func combine(left, right expression, op func(a, b exact.Value) (exact.Value, error)) expression {
	return func(s state) (exact.Value, error) {
		a, err := left(s)
		if err != nil {
			return a, err
		}
		b, err := right(s)
		if err != nil {
			return b, err
		}
		return op(a, b)
	}
}
