package action

import (
	"slices"
	"strings"
)

// IsExchange reports whether a name in rules is that of an exchange which an MCP client
// and server have by themselves, and so of no agent's call. No tool's name has a slash in it.
func IsExchange(tool string) bool {
	_, method, _ := strings.Cut(tool[max(strings.LastIndex(tool, "__"), 0):], "__")
	return strings.HasPrefix(tool, "mcp__") && slices.Contains([]string{"roots/list", "completion/complete", "tasks/get", "tasks/list", "tasks/result"}, method)
}
