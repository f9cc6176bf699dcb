package verge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/schema"
	"github.com/verge/verge/internal/typed"
)

// Tool is a function that an agent may call, and what it does. In and Out are
// encoded as by encoding/json, and In must be a struct or a map.
type Tool[In, Out any] struct {
	// Name is what rules call the tool. Description is for the model.
	Name, Description string
	// Schema is the JSON Schema of the arguments. It is inferred from In if nil.
	Schema json.RawMessage

	// Operations says what the tool does, unless the policy describes it. Without
	// either, Verge assumes the worst: that each call is External.
	Operations []Operation
	// Selector is the argument that names the operation, if there are several.
	Selector string

	// Run does the work, and should return soon after its context ends. If an
	// operation that changes something returns an error, its outcome is unknown,
	// unless the error comes from [NothingHappened].
	Run func(context.Context, In) (Out, error)
	// Observe, if set, finds out whether a change took effect: after each success,
	// for the ledger, and when a retry meets an unknown outcome, to settle it. It
	// returns the result if it did, an error from [NothingHappened] if it did not
	// and never will, and any other error if it cannot tell. [RunFrom] tells it
	// which call is meant.
	Observe func(context.Context, In) (Out, error)
}

// Operation is one thing that a tool does. An approver sees all of it.
type Operation struct {
	// Name is the value of the tool's Selector that picks this operation.
	Name   string
	Effect Effect
	// Target is what it acts on, and Parties is who is affected. In both, {id} or
	// {payee.id} stands for an argument.
	Target  string
	Parties []string
	// Amount names the argument that budgets and grants add up.
	Amount string
	// Reversible says that a change can be undone.
	Reversible bool
	// Sensitive marks a read after which the session may send nothing out unasked.
	Sensitive   bool
	Environment string
}

// Effect is the kind of thing that an operation does.
type Effect string

// Connect and External can carry data out. External is a change beyond your own
// system, such as a payment or a message.
const (
	Read     Effect = "read"
	Write    Effect = "write"
	Delete   Effect = "delete"
	Execute  Effect = "execute"
	Connect  Effect = "connect"
	External Effect = "external"
)

// Func is a tool behind its guard.
type Func[In, Out any] func(context.Context, In) (Out, error)

// ToolInfo is what a model needs to know of a tool.
type ToolInfo struct {
	Name, Description string
	Schema            json.RawMessage
}

// definition is a tool without its Go types.
type definition struct {
	info         ToolInfo
	described    config.Tool
	run, observe Func[json.RawMessage, json.RawMessage]
}

// Define gives the guard a tool, in place of any of the same name, and returns the
// function that calls it through the guard. Define tools at start-up: they are part
// of the policy, and a change of policy voids the approvals given so far.
func Define[In, Out any](g *Guard, tool Tool[In, Out]) (Func[In, Out], error) {
	if tool.Run == nil {
		return nil, fmt.Errorf("verge: %w: the tool %q has no Run", ErrInvalid, tool.Name)
	}
	input := slices.Clone(tool.Schema)
	if input == nil {
		var err error
		if input, err = typed.Schema[In](); err != nil {
			return nil, fmt.Errorf("verge: %w: the tool %q needs a Schema: %w", ErrInvalid, tool.Name, err)
		}
	}
	if err := g.define(&definition{
		info:      ToolInfo{tool.Name, tool.Description, input},
		described: config.Tool{Name: tool.Name, Selector: tool.Selector, Operations: describe(tool.Operations), Input: input},
		run:       untyped(tool.Run), observe: untyped(tool.Observe),
	}); err != nil {
		return nil, err
	}
	return func(ctx context.Context, in In) (out Out, err error) {
		_, err = g.call(ctx, tool.Name, func() (json.RawMessage, error) { return json.Marshal(in) }, func(output json.RawMessage) (err error) {
			out, err = typed.Decode[Out](output)
			return err
		})
		return out, err
	}, nil
}

func describe(operations []Operation) []config.Operation {
	if len(operations) == 0 {
		return []config.Operation{{Effect: action.External}}
	}
	described := make([]config.Operation, len(operations))
	for i, op := range operations {
		described[i] = config.Operation{
			Name: op.Name, Effect: action.Verb(op.Effect), Target: op.Target, Parties: slices.Clone(op.Parties), Amount: op.Amount,
			Reversible: op.Reversible || op.Effect == Read, Sensitive: op.Sensitive, Environment: op.Environment,
		}
	}
	return described
}

// errUnencodable marks a handler's success whose result has no JSON form.
var errUnencodable = errors.New("the result cannot be encoded")

func untyped[In, Out any](f func(context.Context, In) (Out, error)) Func[json.RawMessage, json.RawMessage] {
	if f == nil {
		return nil
	}
	return func(ctx context.Context, arguments json.RawMessage) (json.RawMessage, error) {
		in, err := typed.Decode[In](arguments)
		if err != nil {
			return nil, NothingHappened(fmt.Errorf("%w: %w", ErrInvalid, err))
		}
		out, err := f(ctx, in)
		if err != nil {
			return nil, err
		}
		output, err := json.Marshal(out)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errUnencodable, err)
		}
		return output, nil
	}
}

func (g *Guard) define(tool *definition) error {
	// A faulty description would stop every call, so it is tried alone first.
	if _, err := schema.Compile(tool.described.Input); err != nil {
		return fmt.Errorf("verge: %w: the schema of the tool %q: %w", ErrInvalid, tool.info.Name, err)
	}
	alone := gate.Options{Load: func(places config.Places, dir string) *config.Set {
		return config.Build(places, dir, config.Inline{Name: "Define", Tools: []config.Tool{tool.described}})
	}}
	if err := faults(alone.Open(config.Places{}, g.gate.Config().Project)); err != nil {
		return err
	}
	g.mu.Lock()
	g.tools[tool.info.Name] = tool
	g.mu.Unlock()
	g.gate.Expire()
	return nil
}

// Tools lists the defined tools by name, to offer to a model.
func (g *Guard) Tools() []ToolInfo {
	g.mu.RLock()
	defer g.mu.RUnlock()
	infos := make([]ToolInfo, 0, len(g.tools))
	for _, tool := range g.tools {
		infos = append(infos, ToolInfo{tool.info.Name, tool.info.Description, slices.Clone(tool.info.Schema)})
	}
	slices.SortFunc(infos, func(a, b ToolInfo) int { return cmp.Compare(a.Name, b.Name) })
	return infos
}
