package tool

import "strings"

// MCPName returns the name by which rules know a server's tool.
func MCPName(server, tool string) string { return RuleName("mcp__" + server + "__" + tool) }

// RuleName spells a server's or tool's name as Claude Code does in its rules:
// whatever is not a letter, a digit or a hyphen becomes an underscore.
func RuleName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}
