// Package vergemcp puts a [verge.Guard] in front of the tools of a server that is
// written with the MCP Go SDK:
//
//	server.AddReceivingMiddleware(vergemcp.Middleware(guard, vergemcp.Options{Server: "crm"}))
//
// The policy then knows the server's tool pay as mcp__crm__pay, as it would in a
// client, and says under tools: what it does. Handlers find their credential in
// their context, and may return [verge.NothingHappened] errors.
//
// Only tools/call is guarded. Resources and prompts pass through.
package vergemcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/verge/verge"
)

// Keys of _meta.
const (
	// MetaIdempotencyKey, in a request, holds the call's idempotency key.
	MetaIdempotencyKey = "verge/idempotencyKey"
	// These, in a refusal, hold the IDs of a [verge.Error].
	MetaDispatch = "verge/dispatch"
	MetaCall     = "verge/call"
	MetaApproval = "verge/approval"
	// MetaExact, set to true on a tool, says that its handler keeps every digit of a
	// number. [AddTool] sets it; set it yourself for a handler that reads raw arguments.
	MetaExact = "verge/exact"
)

// Options configures [Middleware].
type Options struct {
	// Server is the server's name in rules. It is required.
	Server string
	// Identify says who makes a call; an error refuses it. By default the identity
	// is the one in the server's context, with the user of the bearer token if there
	// is one. A client's name and session are its own claims, and are not used.
	Identify func(context.Context, *mcp.CallToolRequest) (verge.Identity, error)
	// Observers holds, by the server's name for a tool, what [verge.Tool] calls Observe.
	Observers map[string]func(ctx context.Context, arguments json.RawMessage) (*mcp.CallToolResult, error)
}

// Middleware sends every tool call through the guard. A refusal reaches the
// client as a result with isError set, so that the model can read the reason.
// It panics if options names no server.
func Middleware(guard *verge.Guard, options Options) mcp.Middleware {
	if options.Server == "" {
		panic("vergemcp: Options.Server is empty; set it to the server's name in rules")
	}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		d := &door{guard: guard, Options: options, next: next, defined: map[string]*mcp.Tool{}}
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if call, ok := req.(*mcp.CallToolRequest); ok {
				return d.call(ctx, call)
			}
			return next(ctx, method, req)
		}
	}
}

type door struct {
	Options
	guard *verge.Guard
	next  mcp.MethodHandler

	mu sync.Mutex
	// defined holds each tool as the guard last learned it.
	defined map[string]*mcp.Tool
}

// exchange is one request and, if its handler ran, the handler's own answer. Many
// servers may share a guard and a name, so the way to the handler travels with it.
type exchange struct {
	next    mcp.MethodHandler
	request *mcp.CallToolRequest
	exact   bool
	result  *mcp.CallToolResult
}

type exchangeKey struct{}

func (d *door) name(tool string) string { return "mcp__" + d.Server + "__" + tool }

func (d *door) call(ctx context.Context, req *mcp.CallToolRequest) (mcp.Result, error) {
	tool, err := d.find(ctx, req)
	if err != nil {
		return nil, err
	}
	if ctx, err = d.identify(ctx, req); err != nil {
		return refusal(err), nil
	}
	x := &exchange{next: d.next, request: req, exact: tool.Meta[MetaExact] == true}
	saved, err := d.guard.Call(context.WithValue(ctx, exchangeKey{}, x), d.name(tool.Name), req.Params.Arguments)
	switch {
	case x.result != nil && (err == nil || errors.Is(err, verge.ErrFailed) && !errors.Is(err, verge.ErrUnrecorded) && !errors.Is(err, verge.ErrUnavailable)):
		return x.result, nil
	case err == nil:
		return restore(saved)
	}
	if protocol, ok := errors.AsType[*jsonrpc.Error](err); ok && !errors.Is(err, verge.ErrUnknownOutcome) {
		return nil, protocol
	}
	if x.result == nil {
		return refusal(err), nil
	}
	// The handler's own words stay, and Verge's follow.
	result, note := *x.result, refusal(err)
	result.IsError, result.Content = true, append(slices.Clip(result.Content), note.Content...)
	maps.Copy(note.Meta, result.Meta)
	result.Meta = note.Meta
	return &result, nil
}

func (d *door) identify(ctx context.Context, req *mcp.CallToolRequest) (context.Context, error) {
	who := verge.IdentityFrom(ctx)
	if d.Identify != nil {
		var err error
		if who, err = d.Identify(ctx, req); err != nil {
			return nil, fmt.Errorf("the caller cannot be identified: %w", err)
		}
	} else if req.Extra != nil && req.Extra.TokenInfo != nil && req.Extra.TokenInfo.UserID != "" {
		who.User = req.Extra.TokenInfo.UserID
	}
	given := req.Params.Meta[MetaIdempotencyKey]
	key, ok := given.(string)
	if given != nil && !ok {
		return nil, fmt.Errorf("%s must be a string", MetaIdempotencyKey)
	}
	return verge.WithIdempotencyKey(verge.WithIdentity(ctx, who), key), nil
}

// find returns the tool that a request names. A server can change its tools at
// any time and tells only its clients, so the list is read for each call.
func (d *door) find(ctx context.Context, req *mcp.CallToolRequest) (found *mcp.Tool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for params := new(mcp.ListToolsParams); ; {
		result, err := d.next(ctx, "tools/list", &mcp.ListToolsRequest{Session: req.Session, Params: params, Extra: req.Extra})
		if err != nil {
			return nil, err
		}
		page := result.(*mcp.ListToolsResult)
		for _, tool := range page.Tools {
			// All are defined, so that the policy's version does not depend on which
			// were called. One that cannot be is refused when its own turn comes.
			if err := d.define(tool); tool.Name == req.Params.Name {
				if found = tool; err != nil {
					return nil, err
				}
			}
		}
		if params = (&mcp.ListToolsParams{Cursor: page.NextCursor}); params.Cursor == "" {
			break
		}
	}
	if found == nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %q", req.Params.Name)}
	}
	return found, nil
}

func (d *door) define(tool *mcp.Tool) error {
	if d.defined[tool.Name] == tool {
		return nil
	}
	schema, err := json.Marshal(tool.InputSchema)
	if err != nil {
		return fmt.Errorf("the input schema of %s: %w", tool.Name, err)
	}
	if _, err = verge.Define(d.guard, verge.Tool[json.RawMessage, *mcp.CallToolResult]{
		Name: d.name(tool.Name), Description: tool.Description, Schema: schema, Run: run, Observe: d.Observers[tool.Name],
	}); err == nil {
		d.defined[tool.Name] = tool
	}
	return err
}

// run hands the decided arguments to the server's own handler.
func run(ctx context.Context, arguments json.RawMessage) (*mcp.CallToolResult, error) {
	x, ok := ctx.Value(exchangeKey{}).(*exchange)
	if !ok {
		return nil, verge.NothingHappened(errors.New("this tool can only be called through its MCP server"))
	}
	if !x.exact {
		if err := survivesRounding(arguments); err != nil {
			return nil, verge.NothingHappened(err)
		}
	}
	request, params := *x.request, *x.request.Params
	request.Params, params.Arguments = &params, arguments
	result, err := x.next(ctx, "tools/call", &request)
	if err != nil {
		return nil, err
	}
	switch x.result, _ = result.(*mcp.CallToolResult); {
	case x.result == nil:
		return nil, errors.New("the tool returned no result")
	case x.result.InputRequests != nil || x.result.NeedsInput():
		return nil, verge.NothingHappened(errors.New("the tool asked its client for more input"))
	case x.result.IsError:
		return nil, toolError{x.result}
	}
	return x.result, nil
}

// toolError stands for a result with isError set. The SDK keeps a handler's error
// on the server when the result has other words for the client, and so does this.
type toolError struct{ result *mcp.CallToolResult }

func (e toolError) Unwrap() error { return e.result.GetError() }

func (e toolError) Error() string {
	for _, content := range e.result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			return text.Text
		}
	}
	return "the tool reported an error"
}

// restore returns a saved result, with every digit of its structured content.
func restore(saved json.RawMessage) (mcp.Result, error) {
	result := &mcp.CallToolResult{}
	var raw struct {
		StructuredContent json.RawMessage `json:"structuredContent"`
	}
	if err := errors.Join(json.Unmarshal(saved, result), json.Unmarshal(saved, &raw)); err != nil {
		return nil, fmt.Errorf("the call succeeded earlier, but its saved result cannot be read: %w", err)
	}
	if raw.StructuredContent != nil {
		result.StructuredContent = raw.StructuredContent
	}
	if result.Content == nil {
		result.Content = []mcp.Content{}
	}
	return result, nil
}

// refusal has no structured content, which clients would check against the
// tool's output schema.
func refusal(err error) *mcp.CallToolResult {
	result := &mcp.CallToolResult{Meta: mcp.Meta{}}
	result.SetError(err)
	if stop, ok := errors.AsType[*verge.Error](err); ok {
		result.Meta = mcp.Meta{MetaCall: stop.Call, MetaApproval: stop.Approval, MetaDispatch: stop.Dispatch}
		maps.DeleteFunc(result.Meta, func(_ string, id any) bool { return id == "" })
	}
	return result
}
