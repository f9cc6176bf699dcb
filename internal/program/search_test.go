package program

import (
	"regexp"
	"strings"
	"testing"

	"github.com/verge/verge/internal/tree"
)

func FuzzFindExpression(f *testing.F) {
	f.Add(`-L . ( -name a -o ! -type d ) -prune , -exec cat {} + -fprintf`)
	f.Add(`) -f ( ( -not -exec`)
	f.Add(strings.Repeat("( ! ", 500))
	f.Fuzz(func(t *testing.T, text string) {
		command := parseFind(strings.Split(text, " "))
		if len(command.rest) > 0 || len(command.roots) == 0 {
			t.Fatalf("left %q, with the roots %q", command.rest, command.roots)
		}
		for _, target := range append(command.effects, nil) {
			command.selection("/", target).Filter(tree.Entry{Shown: "./a", Name: "a", Kind: tree.File, Depth: 1})
		}
	})
}

// FuzzSearchGlobs checks the translation of simple patterns against package regexp.
func FuzzSearchGlobs(f *testing.F) {
	f.Add(`^\./a.*b$|node_modules`, "./a/b")
	f.Add(`\.env$`, "a.envy")
	f.Add(`a\*|`, "b")
	f.Fuzz(func(t *testing.T, pattern, line string) {
		globs, simple := searchGlobs(pattern, searchExtended)
		if !simple || strings.ContainsFunc(pattern+line, func(r rune) bool { return r < ' ' || r > '~' }) {
			return
		}
		want, err := regexp.MatchString(pattern, line)
		if got := searchAny(globs, line, false); err != nil || got != want {
			t.Fatalf("%q on %q: got %v by %q, want %v (%v)", pattern, line, got, globs, want, err)
		}
	})
}
