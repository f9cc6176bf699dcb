package known

import "github.com/verge/verge/internal/action"

// The server sends the text whole, inside a read-only transaction that a second
// statement can end.
var postgres = Server{
	Name: "postgres", Package: "@modelcontextprotocol/server-postgres", Program: "mcp-server-postgres", Info: "example-servers/postgres",
	HostFromLaunch: true,
	Tools:          []Tool{{Names: "query", Effect: action.Read, Target: "database", Args: "sql=sql"}},
}
