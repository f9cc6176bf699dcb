package known

import "github.com/verge/verge/internal/action"

// A fetch is no read: its URL can carry anything to any host.
var fetch = Server{
	Name: "fetch", Package: "mcp-server-fetch", Program: "mcp-server-fetch", Info: "mcp-fetch",
	Tools: []Tool{{Names: "fetch", Effect: action.Connect, Args: "url=url"}},
}
