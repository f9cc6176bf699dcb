package vergemcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/verge/verge"
	"github.com/verge/verge/internal/exact"
	"github.com/verge/verge/internal/typed"
)

// AddTool is [mcp.AddTool] for tools that take or return large numbers. The SDK
// passes both through float64, which makes 1234567890123456800 of the ID
// 1234567890123456789. A handler added here gets and gives every digit.
//
// Unlike the SDK, it fills in no defaults, so the handler gets just what was decided,
// and it neither infers nor checks an output schema.
func AddTool[In, Out any](server *mcp.Server, tool *mcp.Tool, handler mcp.ToolHandlerFor[In, Out]) {
	marked := *tool
	marked.Meta = mcp.Meta{MetaExact: true}
	maps.Copy(marked.Meta, tool.Meta)
	var err error
	if marked.InputSchema == nil {
		marked.InputSchema, err = typed.Schema[In]()
	}
	if err != nil {
		panic(fmt.Sprintf("vergemcp: tool %q: %v", tool.Name, err))
	}
	// With "any" for both types the SDK still validates the input, and leaves the rest alone.
	mcp.AddTool(server, &marked, func(ctx context.Context, req *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, any, error) {
		arguments := req.Params.Arguments
		if len(arguments) == 0 {
			arguments = json.RawMessage("{}")
		}
		in, err := typed.Decode[In](arguments)
		if err != nil {
			return nil, nil, verge.NothingHappened(err)
		}
		result, out, err := handler(ctx, req, in)
		if err != nil || any(out) == nil || result != nil && result.InputRequests != nil {
			return result, nil, err
		}
		if result == nil {
			result = &mcp.CallToolResult{}
		}
		encoded, err := json.Marshal(out)
		if result.StructuredContent = json.RawMessage(encoded); result.Content == nil {
			result.Content = []mcp.Content{&mcp.TextContent{Text: string(encoded)}}
		}
		return result, nil, err
	})
}

// survivesRounding reports whether every number is the same after a trip through
// float64. If one is not, the handler would act on something that nobody decided.
func survivesRounding(arguments json.RawMessage) error {
	for dec := jsontext.NewDecoder(bytes.NewBuffer(arguments)); ; {
		token, err := dec.ReadToken()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case token.Kind() != '0':
			continue
		}
		// Decided numbers are already in the one spelling that exact.Decimal gives.
		number := token.String()
		float, _ := strconv.ParseFloat(number, 64)
		if rounded, _ := exact.Decimal(strconv.FormatFloat(float, 'f', -1, 64)); rounded != number {
			return fmt.Errorf("the MCP SDK would round %.40s at %q; the server must add this tool with vergemcp.AddTool", number, dec.StackPointer())
		}
	}
}
