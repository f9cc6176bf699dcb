package tool

import "strings"

// MCPName returns the name by which rules know a server's tool. As in Claude Code,
// whatever is not a letter, a digit or a hyphen becomes an underscore.
func MCPName(server, tool string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, "mcp__"+server+"__"+tool)
}
