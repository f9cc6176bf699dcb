package main

import (
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestServer(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	near, far := mcp.NewInMemoryTransports()
	ended := make(chan error)
	go func() { ended <- serve(t.Context(), far) }()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	if err != nil {
		t.Fatal(err)
	}
	for amount, want := range map[int64]string{40: "refunded 40 of order 1234567890123456789", 2000: "over budget"} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "refund", Arguments: refund{1234567890123456789, amount}})
		if err != nil {
			t.Fatal(err)
		}
		if got := result.Content[0].(*mcp.TextContent).Text; !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	session.Close()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
