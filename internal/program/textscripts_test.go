package program

import (
	"slices"
	"strings"
	"testing"
)

// fuzzScript checks that a reader ends on any text, and that no text before a
// line can hide that line's effect and still be called understood, unless the
// line is then part of something that the text leaves open.
func fuzzScript(f *testing.F, read func(string) findings, line, open string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		read(script)
		found := read(script + "\n" + line)
		seen := slices.ContainsFunc(found.uses, func(use finding) bool { return strings.Contains(use.value, "marker") })
		if !seen && found.unclear == "" && !strings.ContainsAny(script, open) {
			t.Errorf("%q hides the line %q", script, line)
		}
	})
}

func FuzzSed(f *testing.F) {
	fuzzScript(f, sedRead, "w marker", `\`, `s/[/]/x/g`, "1a\\\ntext", `\,a,I,+3{p;q}`, ":a;N;$!ba", "s/[[:", "y", "yaa")
}

func FuzzAwk(f *testing.F) {
	fuzzScript(f, awkRead, `; { system("marker") }`, "", `$1 > 1 {print $2 / 3}`, `/[^/]/`, `"\`, "{getline <", "ARGV[", "@", "x |", "/[")
}

func FuzzJq(f *testing.F) {
	read := func(filter string) findings { return jqRead(filter, true) }
	fuzzScript(f, read, `| load("marker")`, `"`, `.a | {env: "\(.b)"}`, `"\`, "import", "# x", "load(")
}
