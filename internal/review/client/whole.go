package client

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/verge/verge/internal/policy"
)

// matchingLine returns the deny or ask rule that matches a whole command line. A
// pattern meets the line as the client rebuilds it, so one that holds a redirection,
// or a pipe without spaces, matches nothing.
func matchingLine(rules list, text string) *policy.Literal {
	return first(rules.Phrase(text), func(r *policy.Literal) bool {
		if meetsRebuilt(r) {
			return r.MatchesCommand(rebuilt(text))
		}
		return r.MatchesCommand(text)
	})
}

func meetsRebuilt(r *policy.Literal) bool {
	return r.Wild() && strings.ContainsAny(r.Command(), "|&;<>")
}

// rebuilt returns a line without its redirections, and with spaces round its operators.
func rebuilt(text string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return text
	}
	for node := range syntax.Preorder(file) {
		if statement, ok := node.(*syntax.Stmt); ok && statement.Cmd != nil {
			statement.Redirs = nil
		}
	}
	var line strings.Builder
	if syntax.NewPrinter(syntax.SingleLine(true)).Print(&line, file) != nil {
		return text
	}
	return strings.TrimSpace(line.String())
}
