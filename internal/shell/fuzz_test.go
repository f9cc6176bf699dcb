package shell_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/verge/verge/internal/shell"
)

// FuzzAnalyze checks that no text makes the analysis panic, and that its work
// is bounded: it finds no more effects than the step limit allows, or it gives
// up and says so. The fuzzer itself reports a hang. Nothing is executed.
func FuzzAnalyze(f *testing.F) {
	var p *project
	for _, name := range []string{"shell", "judged"} {
		archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
		must(f, err)
		if p == nil {
			p = layOut(f, archive.Files)
		}
		for line := range strings.Lines(string(archive.Comment)) {
			if arrow := strings.LastIndex(line, " => "); arrow >= 0 {
				f.Add(strings.ReplaceAll(line[:arrow], "⏎", "\n"))
			}
		}
	}
	for _, explosive := range []string{
		"f() { f; f; }; f",
		"cat " + strings.Repeat("{a,b}", 40),
		"x=a; " + strings.Repeat("x=$x$x; ", 60) + "cat $x",
		strings.Repeat("$(", 5000),
		strings.Repeat("for x in 1 2 3 4 5 6 7 8; do ", 12) + "cat $x" + strings.Repeat("; done", 12),
		`x='eval "$x; $x"'; eval "$x"`,
		"echo 'sh s; sh s' > s; sh s",
		"ln -s . a; cp -r . b; mv b a/c; grep -R x .",
		strings.Repeat("env ", 500) + "cat .env",
	} {
		f.Add(explosive)
	}
	f.Fuzz(func(t *testing.T, command string) {
		rec := p.analyze(command)
		if len(rec.Effects) > shell.MaxSteps && len(rec.Faults) == 0 {
			t.Errorf("%d effects, and no word of the limit", len(rec.Effects))
		}
	})
}
