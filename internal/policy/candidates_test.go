package policy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/word"
)

// A rule that the index left out would let a denied command through.
func TestTheIndexLeavesOutNoRuleThatSpeaks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	starts := []string{"git push", "git -C . push", "git checkout -b", "git switch -c", "/usr/bin/git log", "npm run", "npm run-script", "npm i", "npm install",
		"rm", "terraform apply -destroy", "terraform destroy", "python3 -m pip install", "pip install", "other"}
	words := []string{"a", "b", "./a", "a/", "x/../a", "x/a", "a b", "a\u00a0b", "k=a", "~/a", "/home/u/a", "-f", "--force", "+a", ":a", "--", "-m", "--grep", "--grep=a", "--grep=./b", "."}
	draw := func(extra ...string) []string {
		line, choices := strings.Fields(starts[random.IntN(len(starts))]), slices.Concat(words, extra)
		for range random.IntN(4) {
			line = append(line, choices[random.IntN(len(choices))])
		}
		return line
	}
	written := func(line []string) string {
		line = slices.Clone(line)
		for i, w := range line {
			if strings.Contains(w, " ") || random.IntN(8) == 0 && !strings.Contains(w, "*") {
				line[i] = "'" + w + "'"
			}
		}
		return strings.Join(line, " ")
	}
	text := "deny:"
	for range 3000 {
		rule := draw("*", "a*", "*/a", "--grep=*")
		if random.IntN(10) == 0 {
			rule[0] = "*"
		}
		text += fmt.Sprintf("\n  - %q", "Bash("+written(rule)+[]string{"", " *", ":*", "*"}[random.IntN(4)]+")")
	}
	p := Compile(config.Build(config.Places{Home: "/home/u"}, "/project", config.Inline{Text: text}), "", func(name string) string { return name })

	var all, kept, spoke int
	for range 1500 {
		line := draw(word.Any, "a"+word.Any, word.Many)
		cmd := p.catalog.Parse(line).Command
		cmd.Written, cmd.Dir = written(line), "/project"
		rules, narrowed := p.rulesOn(cmd).All, p.rulesFor(cmd)
		all, kept = all+len(rules), kept+len(narrowed)
		for _, r := range rules {
			if c := p.commandOf(r); c.catches(cmd) == no && !c.allows(cmd, "/project") {
				continue
			}
			if spoke++; !slices.Contains(narrowed, r) {
				t.Fatalf("%s speaks of %q, and is left out", r.Text, line)
			}
		}
		if !slices.IsSortedFunc(narrowed, func(a, b *rule) int { return a.id - b.id }) {
			t.Fatalf("the rules for %q are out of order", line)
		}
	}
	if spoke < 10_000 || kept > all*3/4 {
		t.Errorf("%d rules spoke, and %d of %d were kept, which tries too little", spoke, kept, all)
	}
}

func TestAComputedWordMeetsEveryRule(t *testing.T) {
	for _, cmd := range []*action.Command{
		{Operands: []string{"a" + word.Any}}, {Flags: []action.Flag{{Name: "--to", Value: word.Any}}}, {Open: true},
		{Also: []*action.Command{{Operands: []string{word.Many}}}},
	} {
		if _, known := marksOf(cmd); known {
			t.Errorf("%+v counts as known", cmd)
		}
	}
}
