package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/exact"
)

const (
	operationKeys = "effect target amount reversible sensitive environment parties"
	toolKeys      = operationKeys + " operation operations input"
)

// Tool says what a tool really does.
type Tool struct {
	Name string
	// Selector is the argument that names the operation. Without it the tool has one.
	Selector   string
	Operations []Operation
	// Input is a JSON Schema for the arguments, or nil.
	Input  []byte
	Source action.Source
	// Trusted reports whether the description may loosen a verdict.
	Trusted bool
}

// Operation is one thing that a tool does.
type Operation struct {
	Name   string
	Effect action.Verb
	// Target and Parties are templates, in which {id} or {payee.id} stands for an argument.
	Target  string
	Parties []string
	// Amount names the argument that holds the amount.
	Amount                string
	Reversible, Sensitive bool
	Environment           string
}

// String returns all that the description says.
func (t Tool) String() string {
	var b strings.Builder
	add := func(key, value string) {
		if value != "" {
			fmt.Fprintf(&b, ", %s %q", key, value)
		}
	}
	fmt.Fprintf(&b, "tool %q", t.Name)
	add("operation chosen by", t.Selector)
	add("input", string(t.Input))
	for _, op := range t.Operations {
		fmt.Fprintf(&b, "; %q: %s, reversible %t, sensitive %t", op.Name, op.Effect, op.Reversible, op.Sensitive)
		add("target", op.Target)
		add("amount", op.Amount)
		add("environment", op.Environment)
		for _, party := range op.Parties {
			add("party", party)
		}
	}
	return b.String()
}

func (l *layer) readTool(entry *node) {
	tool := Tool{Name: entry.key, Source: entry.keyAt.in(l.Path)}
	var shared Operation
	var operations *node
	l.eachKey(entry, "a tool", toolKeys, func(key string, value *node) {
		switch key {
		case "operation":
			tool.Selector = l.word(value)
		case "operations":
			operations = value
		case "input":
			if l.expect(value, key, kindObject) {
				tool.Input = new(l.value(value)).AppendJSON(nil)
			}
		default:
			l.readOperation(&shared, key, value)
		}
	})
	// What the tool itself says holds for each operation that does not say otherwise.
	add := func(op Operation, own *node) {
		if own.get("reversible") == nil && entry.get("reversible") == nil {
			op.Reversible = op.Effect == action.Read
		}
		tool.Operations = append(tool.Operations, op)
	}
	if operations == nil {
		add(shared, nil)
	} else {
		l.eachName(operations, "operations", func(own *node) {
			op := shared
			op.Name = own.key
			l.eachKey(own, "an operation", operationKeys, func(key string, value *node) { l.readOperation(&op, key, value) })
			add(op, own)
		})
	}
	l.addTool(tool)
}

func (l *layer) readOperation(op *Operation, key string, value *node) {
	switch key {
	case "effect":
		op.Effect = action.Verb(l.word(value))
	case "target":
		if value.kind == kindObject {
			l.problem(value.at, "YAML reads the braces of this target as an object", "Put the target in quotes.")
		} else {
			op.Target = l.word(value)
		}
	case "amount":
		op.Amount = l.word(value)
	case "reversible":
		op.Reversible = l.expect(value, key, kindBool) && value.isTrue()
	case "sensitive":
		op.Sensitive = l.expect(value, key, kindBool) && value.isTrue()
	case "environment":
		op.Environment = l.word(value)
	case "parties":
		op.Parties = l.words(value)
	}
}

// value returns a node as JSON.
func (l *layer) value(n *node) exact.Value {
	kinds := [...]exact.Kind{exact.Null, exact.Bool, exact.Number, exact.String, exact.List, exact.Object}
	v := exact.Value{Kind: kinds[n.kind], Key: n.key, Text: n.text}
	if n.kind == kindNumber {
		var err error
		if v.Text, err = exact.Decimal(n.text); err != nil {
			l.problem(n.at, err.Error(), "Write the number as JSON does.")
		}
	}
	for i := range n.kids {
		v.Items = append(v.Items, l.value(&n.kids[i]))
	}
	return v
}

// addTool adds a description that makes sense, and reports one that does not.
func (l *layer) addTool(tool Tool) {
	if message, remedy := tool.fault(); message != "" {
		l.fault(tool.Source, "the tool "+quote(tool.Name)+" "+message, remedy)
	} else {
		l.tools = append(l.tools, tool)
	}
}

func (t Tool) fault() (message, remedy string) {
	switch {
	case t.Name == "" || strings.ContainsAny(t.Name, "*()"):
		return "is not the name of one tool", "Describe each tool under its full name."
	case len(t.Operations) == 0:
		return "has no operations", "Give it an effect, or list its operations."
	case t.Selector == "" && len(t.Operations) > 1:
		return "has several operations and no argument that selects one", "Name that argument with operation."
	}
	verbs := []action.Verb{action.Read, action.Write, action.Delete, action.Execute, action.Connect, action.External}
	seen := map[string]bool{}
	for _, op := range t.Operations {
		if seen[op.Name] || t.Selector != "" && op.Name == "" {
			return "needs a name of its own for each operation", "List them under operations."
		}
		if seen[op.Name] = true; !slices.Contains(verbs, op.Effect) {
			return "has no valid effect for " + quote(cmp.Or(op.Name, t.Name)), "Set effect to read, write, delete, execute, connect or external."
		}
		for _, template := range append([]string{op.Target}, op.Parties...) {
			if !validTemplate(template) {
				return "has unpaired or empty braces in " + quote(template), "Write an argument as {id}."
			}
		}
	}
	return "", ""
}

func validTemplate(template string) bool {
	parts := strings.Split(template, "{")
	return !strings.Contains(parts[0], "}") && !slices.ContainsFunc(parts[1:], func(part string) bool {
		return strings.Count(part, "}") != 1 || part[0] == '}'
	})
}
