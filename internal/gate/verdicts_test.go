package gate_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/verge/verge/internal/action"
)

// TestVerdicts runs the scenarios in testdata. A file's comment is a script:
//
//	policy                 start again with no rules, in default mode
//	allow: RULE            add a rule to the project's settings (or ask:, deny:)
//	mode: MODE             set the mode
//	agent: NAME            make the calls as a subagent
//	VERDICT CALL           expect a verdict; CALL is a command, or a tool and its JSON input
//	says TEXT              expect TEXT in the explanation of the last call
//
// Its files are added to the project.
func TestVerdicts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txtar")
	if len(files) == 0 {
		t.Fatal("no scenarios")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			must(t, err)
			m := newMachine(t)
			for _, f := range archive.Files {
				m.write(t, f.Name, string(f.Data))
			}
			var rules permissions
			var agent, said string
			mode := action.ModeDefault
			for n, line := range strings.Split(string(archive.Comment), "\n") {
				verb, text, _ := strings.Cut(line, " ")
				text = strings.TrimSpace(text)
				lists := map[string]*[]string{"allow:": &rules.Allow, "ask:": &rules.Ask, "deny:": &rules.Deny}
				switch verb {
				case "", "#":
				case "policy":
					rules, mode, agent = permissions{}, action.ModeDefault, ""
					m.settings(t, ".claude/settings.json", rules)
				case "allow:", "ask:", "deny:":
					*lists[verb] = append(*lists[verb], m.expand(text))
					m.settings(t, ".claude/settings.json", rules)
				case "mode:":
					mode = action.Mode(text)
				case "agent:":
					agent = text
				case "says":
					if !strings.Contains(said, text) {
						t.Errorf("%s:%d: want %q in:\n%s", file, n+1, text, said)
					}
				default:
					g, call := m.open(), m.call(t, mode, strings.ReplaceAll(text, "⏎", "\n"))
					call.Agent = agent
					d := g.Check(call)
					if said = g.Explain(call, d); string(d.Verdict) != verb {
						t.Errorf("%s:%d: %s: got %s, want %s: %+v %+v", file, n+1, text, d.Verdict, verb, d.Reasons[0], d.Reasons[0].Effect)
					}
				}
			}
		})
	}
}
