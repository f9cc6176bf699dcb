package program

import (
	"math/rand/v2"
	"os/exec"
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

// judgeScript puts random scripts together from pieces, and has a real program
// compile each without running it. When that program's output holds sign, it has
// found an effect, and the reader must have found one too or be in doubt.
func judgeScript(t *testing.T, read func(string) findings, command []string, sign, frame string, pieces ...string) {
	compile := func(script string) bool {
		out, _ := exec.Command(command[0], append(command[1:len(command):len(command)], script)...).CombinedOutput() // most scripts are invalid
		return strings.Contains(string(out), sign)
	}
	if !compile(strings.Replace(frame, "…", "", 1)) {
		t.Skipf("no suitable %s", command[0])
	}
	random, judged := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		var middle strings.Builder
		for range 1 + random.IntN(7) {
			middle.WriteString(pieces[random.IntN(len(pieces))])
		}
		script := strings.Replace(frame, "…", middle.String(), 1)
		if found := read(script); found.unclear == "" && len(found.uses) == 0 {
			if judged++; compile(script) {
				t.Errorf("%s finds an effect in %q", command[0], script)
			}
		}
		if judged == 300 {
			return
		}
	}
	t.Errorf("only %d scripts were called harmless", judged)
}

func TestSedAgreesWithGNU(t *testing.T) {
	judgeScript(t, sedRead, []string{"sed", "--sandbox", "-n", "-e"}, "sandbox mode", "…;w x;/p",
		"s/", "/", "/", "[", "]", "[:", ":]", "^", `\`, "\n", ";", " ", "a", "i", "b", ":", "#", "{", "}", "y/", "p", "1", ",", "!", "s/a/b/", "I")
}

func TestAwkAgreesWithMawk(t *testing.T) {
	judgeScript(t, awkRead, []string{"mawk", "-W", "dump"}, "\tsystem\n", "{ x … ; system(y) ; z = 1 / 2 # /\"\n}",
		"/", "/", `"`, `\`, "[", "]", "[:", "^", "(", ")", "\n", ";", " ", "#", "x", "1", "$", "++", "=", "~", "if (x) ", "length", "print ", ",")
}
