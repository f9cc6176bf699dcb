package known

import "github.com/verge/verge/internal/action"

// The graph lives in one file of the server's, which no call can choose.
var memory = Server{
	Name: "memory", Package: "@modelcontextprotocol/server-memory", Program: "mcp-server-memory", Info: "memory-server",
	Tools: []Tool{
		{Names: "read_graph search_nodes open_nodes", Effect: action.Read, Target: "knowledge graph"},
		{Names: "create_entities create_relations add_observations", Effect: action.Write, Target: "knowledge graph"},
		{Names: "delete_entities delete_observations delete_relations", Effect: action.Delete, Target: "knowledge graph"},
	},
}
