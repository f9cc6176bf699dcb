// Mcpserver is an MCP server on stdio whose tools are behind a guard. Small refunds
// run. A larger one waits until you answer it with verge approvals.
//
//	go run ./examples/mcpserver
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/verge/verge"
	"github.com/verge/verge/vergemcp"
)

const policy = `
tools:
  mcp__shop__refund: {effect: external, target: "order/{order}", amount: amount}
allow:
  - {rule: mcp__shop__refund, when: args.amount <= 100}
budgets:
  - {rule: mcp__shop__refund, amount: 1000, per: 24h}
`

type refund struct {
	Order  int64 `json:"order"`
	Amount int64 `json:"amount"`
}

func main() {
	if err := serve(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, transport mcp.Transport) error {
	// Clients commonly give up on a call after a minute.
	guard, err := verge.Open(verge.Options{Policy: policy, Wait: 45 * time.Second})
	if err != nil {
		return err
	}
	defer guard.Close()

	server := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1"}, nil)
	server.AddReceivingMiddleware(vergemcp.Middleware(guard, vergemcp.Options{Server: "shop"}))
	vergemcp.AddTool(server, &mcp.Tool{Name: "refund", Description: "Refund part of an order."},
		func(_ context.Context, _ *mcp.CallToolRequest, r refund) (*mcp.CallToolResult, any, error) {
			text := fmt.Sprintf("refunded %d of order %d", r.Amount, r.Order)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
		})
	return server.Run(verge.WithIdentity(ctx, verge.Identity{Agent: "shop-assistant"}), transport)
}
