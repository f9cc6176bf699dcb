package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/condition"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/exact"
	"github.com/verge/verge/internal/redact"
)

// Schemas compiles a JSON Schema into a check, as schema.Compile does.
type Schemas func(text []byte) (func(args *exact.Value) error, error)

// UseSchemas lets the policy check input schemas. Without it, a call to a tool
// that has one is refused. Call it before the first decision.
func (p *Policy) UseSchemas(compile Schemas) { p.schemas = compile }

// HasSchema reports whether a call to the tool needs [Policy.UseSchemas].
func (p *Policy) HasSchema(tool string) bool {
	d := p.described[tool]
	return d != nil && d.Input != nil
}

// Describes reports whether a trusted description says what the tool does.
func (p *Policy) Describes(tool string) bool { return p.described[tool] != nil }

// description is a tool's description, ready for use.
type description struct {
	*config.Tool
	operations map[string]*config.Operation
	digest     func() string
	check      func() (func(*exact.Value) error, error)
	// builtIn is set for what [Judge.Adopt] makes, which fits one call.
	builtIn bool
}

// ownTool names the description that a file without trust gives of a tool.
type ownTool struct{ file, tool string }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// describeTools takes in the descriptions. One without trust only tells the rules
// of its own file what they mean, so it can tighten and cannot loosen.
func (p *Policy) describeTools() {
	if len(p.set.Tools) > 0 {
		p.described, p.untrusted = map[string]*description{}, map[ownTool]*description{}
	}
	for i := range p.set.Tools {
		tool := &p.set.Tools[i]
		d := &description{Tool: tool, operations: make(map[string]*config.Operation, len(tool.Operations))}
		for k := range tool.Operations {
			d.operations[tool.Operations[k].Name] = &tool.Operations[k]
		}
		d.digest = sync.OnceValue(func() string { return digest(tool.String()) })
		d.check = sync.OnceValues(func() (func(*exact.Value) error, error) {
			if p.schemas == nil {
				return nil, errors.New("this program cannot check schemas")
			}
			return p.schemas(tool.Input)
		})
		switch first := p.described[tool.Name]; {
		case !tool.Trusted:
			p.untrusted[ownTool{tool.Source.File, tool.Name}] = d
		case first == nil:
			p.described[tool.Name] = d
		default:
			p.notes = append(p.notes, config.Problem{
				Source: tool.Source, Message: "the description of " + tool.Name + " at " + first.Source.String() + " holds instead of this one", Remedy: "Remove one of them.",
			})
		}
	}
}

// Invocation is a call's arguments in normal form, read by the tool's description.
type Invocation struct {
	// Operation is nil for a tool without a description.
	Operation *config.Operation
	// Target is the operation's template, filled in.
	Target string

	env  condition.Env
	tool *description
	// shown and parties are the target and the parties without the secrets.
	shown            string
	parties, secrets []string
	err              error
}

// Invocation validates the call's arguments. It returns nil for a tool without a
// trusted description.
func (j *Judge) Invocation() (*Invocation, error) {
	if !j.Describes(j.call.Tool) {
		return nil, nil
	}
	in := j.invoked()
	return in, in.err
}

// invoked reads the arguments at most once, and only for a call that needs them.
func (j *Judge) invoked() *Invocation {
	if j.invocation == nil {
		j.invocation = j.invoke(j.described[j.call.Tool])
	}
	return j.invocation
}

// invokedFor returns the call as a rule's author describes it.
func (j *Judge) invokedFor(r *rule) *Invocation {
	own := j.untrusted[ownTool{r.Source.File, j.call.Tool}]
	if own == nil || j.Describes(j.call.Tool) {
		return j.invoked()
	}
	if j.ownInvocation == nil || j.ownInvocation.tool != own {
		j.ownInvocation = j.invoke(own)
	}
	return j.ownInvocation
}

func (j *Judge) invoke(d *description) *Invocation {
	in := &Invocation{tool: d, env: condition.Env{Agent: j.call.Agent, User: j.call.User}}
	if in.env.Args, in.err = exact.Parse(j.call.Input); in.err != nil || d == nil {
		return in
	}
	if d.Input != nil && d.Trusted {
		if check, err := d.check(); err != nil {
			in.err = fmt.Errorf("its schema at %s cannot be used: %w", d.Source, err)
		} else {
			in.err = check(&in.env.Args)
		}
	}
	if in.err == nil {
		in.err = in.read(d)
	}
	return in
}

func (in *Invocation) read(d *description) (err error) {
	op := &d.Operations[0]
	if d.Selector != "" {
		name, err := in.scalar(d.Selector)
		if err != nil {
			return err
		}
		if op = d.operations[name]; op == nil {
			return fmt.Errorf("%.60q is not one of its operations: %s", name, d.names())
		}
	}
	if in.Target, in.shown, err = in.fill(op.Target, true); err != nil {
		return err
	}
	for _, template := range op.Parties {
		_, party, err := in.fill(template, false)
		if err != nil {
			return err
		}
		in.parties = append(in.parties, party)
	}
	if op.Amount != "" {
		amount, err := in.argument(op.Amount)
		if err != nil {
			return err
		} else if amount.Kind != exact.Number || amount.Text[0] == '-' {
			return fmt.Errorf("the amount %q must be a number of zero or more, without quotes", op.Amount)
		}
		in.env.Amount = amount.Text
	}
	in.Operation = op
	in.env.Described, in.env.Operation, in.env.Target, in.env.Environment = true, op.Name, in.Target, op.Environment
	return nil
}

func (d *description) names() string {
	var names []string
	for _, op := range d.Operations[:min(len(d.Operations), 30)] {
		names = append(names, op.Name)
	}
	return strings.Join(names, ", ")
}

// argument returns the argument with a name such as "id" or "payee.id".
func (in *Invocation) argument(name string) (v *exact.Value, err error) {
	v = &in.env.Args
	for key := range strings.SplitSeq(name, ".") {
		if v, err = v.Member(key); err != nil {
			return nil, err
		} else if v == nil {
			return nil, fmt.Errorf("%q is missing", name)
		}
	}
	return v, nil
}

func (in *Invocation) scalar(name string) (string, error) {
	v, err := in.argument(name)
	if err != nil {
		return "", err
	} else if v.Kind != exact.String && v.Kind != exact.Number || strings.TrimSpace(v.Text) == "" {
		return "", fmt.Errorf("%q must be a number or a string that is not empty", name)
	}
	return v.Text, nil
}

// Whole returns the argument that is the whole target, as in "{path}", if one is.
func (in *Invocation) Whole() (argument string, ok bool) { return whole(in.Operation.Target) }

func whole(template string) (string, bool) {
	if !strings.HasPrefix(template, "{") || strings.IndexByte(template, '}') != len(template)-1 {
		return "", false
	}
	return template[1 : len(template)-1], true
}

// fill puts arguments into a template. In a target, none may change its shape.
// Shown has a mark for each argument with a secret's name, which the text no longer tells.
func (in *Invocation) fill(template string, target bool) (filled, shown string, err error) {
	_, alone := whole(template)
	for {
		before, rest, found := strings.Cut(template, "{")
		if filled, shown = filled+before, shown+before; !found {
			return filled, shown, nil
		}
		name, after, _ := strings.Cut(rest, "}")
		value, err := in.scalar(name)
		if err != nil {
			return "", "", err
		} else if target && smuggles(filled, value, alone) {
			return "", "", fmt.Errorf(`%q would change the shape of the target: it holds "..", a separator or a control character`, name)
		}
		filled, template = filled+value, after
		for key := range strings.SplitSeq(name, ".") {
			if redact.SecretName(key) {
				in.secrets, value = append(in.secrets, value), redact.Mark
				break
			}
		}
		shown += value
	}
}

// smuggles reports whether a value that follows before would lead somewhere that
// the template does not. A value that is the whole target brings its own separators.
func smuggles(before, value string, alone bool) bool {
	if strings.ContainsFunc(value, unicode.IsControl) {
		return true
	}
	// A backend may decode what it is given, once or more.
	if strings.Contains(value, "%") {
		value = strings.NewReplacer("%25", "%").Replace(strings.ToLower(value))
		value = strings.NewReplacer("%2e", ".", "%2f", "/", "%5c", `\`, "%25", "/../").Replace(value)
	}
	if alone {
		return slices.Contains(strings.FieldsFunc(value, func(r rune) bool { return r == '/' || r == '\\' }), "..")
	}
	separators := `/\`
	if _, address, isURL := strings.Cut(before, "://"); isURL && !strings.Contains(address, "/") {
		separators += "?#@:%"
	} else if isURL && strings.Contains(address, "?") {
		separators += "#&"
	} else if isURL {
		separators += "?#"
	}
	return strings.TrimSpace(value) == "." || strings.Contains(value, "..") || strings.ContainsAny(value, separators)
}

// Action returns the call in the form that is approved and dispatched.
func (j *Judge) Action() (*action.Action, error) {
	in := j.invoked()
	if in.err != nil {
		return nil, in.err
	}
	a := &action.Action{Tool: j.call.Tool, Arguments: in.env.Args.AppendJSON(make([]byte, 0, len(j.call.Input))), Policy: j.Version()}
	if op := in.Operation; op != nil {
		a.Operation, a.Effect, a.Target, a.Amount, a.Parties = op.Name, op.Effect, cmp.Or(in.shown, in.Target), in.env.Amount, in.parties
		a.Secrets = in.secrets
		a.Reversible, a.Sensitive, a.Environment, a.Definition = op.Reversible, op.Sensitive, op.Environment, in.tool.digest()
	}
	return a, nil
}

// Version returns a digest of the policy in force. Comments, layout and the order
// of rules leave it as it is.
func (p *Policy) Version() string { return p.version() }

func (p *Policy) digestRules() string {
	// Every hook records this, so fields are set apart by their lengths, which is quicker than quoting.
	lines, line := make([]string, 0, len(p.rules)), make([]byte, 0, 256)
	add := func(fields ...string) {
		line = line[:0]
		for _, field := range fields {
			line = append(append(strconv.AppendInt(line, int64(len(field)), 10), ':'), field...)
		}
		lines = append(lines, string(line))
	}
	// Verge's own protection differs from one of its programs to the next, and where
	// agents keep their files from one environment to the next.
	for _, r := range p.rules {
		if r.Ignored == "" && r.class != protective && !r.ofAgent {
			add(string(r.Verdict), r.Agent, r.String())
			for _, exception := range r.exceptions {
				add("except", string(r.Verdict), r.Agent, r.Text, exception.Text)
			}
		}
	}
	for _, d := range p.described {
		add("tool", d.digest())
	}
	for _, b := range p.budgets {
		add("budget", b.Key, strconv.FormatInt(b.Count, 10), b.Amount)
	}
	for _, r := range p.set.Degraded {
		add("degraded", r.String())
	}
	slices.Sort(lines)
	return digest(strings.Join(slices.Compact(lines), "\n"))
}
