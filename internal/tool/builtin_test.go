package tool_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/tool"
)

// scenario is the state of a script in testdata.
type scenario struct {
	*testing.T
	places  config.Places
	project string
	rules   map[string][]string
	// upstream is nil for calls through the hook.
	upstream *action.Upstream
	claims   action.Annotations
	said     string
}

// TestServers runs the scripts in testdata, on a project that holds their files. A
// file that says "-> TARGET" is a link. The server is always called "s".
//
//	policy               start again with no rules
//	allow: RULE          add a rule to Verge's policy (or ask:, deny:, tools:)
//	gateway COMMAND      make the next calls through a gateway that runs this command
//	info NAME TOOL...    what that server says of itself
//	root URI             a root that the client has sent
//	claims JSON          the annotations of the called tool
//	hook COMMAND         make them through the hook, with this command in .mcp.json
//	VERDICT TOOL JSON    expect a verdict
//	says TEXT            expect TEXT in the last decision
func TestServers(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txtar")
	if len(files) == 0 {
		t.Fatal("no scripts")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			s := newScenario(t)
			archive, err := txtar.ParseFile(file)
			s.must(err)
			for _, f := range archive.Files {
				s.write(f.Name, string(f.Data))
			}
			script := strings.NewReplacer("@PROJECT", s.project, "@HOME", s.places.Home).Replace(string(archive.Comment))
			for n, line := range strings.Split(script, "\n") {
				if fault := s.play(line); fault != "" {
					t.Errorf("%s:%d: %s\n%s", file, n+1, line, fault)
				}
			}
		})
	}
}

func newScenario(t *testing.T) *scenario {
	root, err := filepath.EvalSymlinks(t.TempDir())
	s := &scenario{T: t, places: config.DefaultPlaces(root + "/home"), project: root + "/home/project"}
	s.must(err)
	s.places.Managed, s.places.System = root+"/etc/claude-code", root+"/etc/verge"
	s.write(".git/HEAD", "ref: refs/heads/main\n")
	s.write(".git/config", "[core]\n")
	s.play("policy")
	return s
}

func (s *scenario) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scenario) write(name, text string) {
	name = filepath.Join(s.project, name)
	s.must(os.MkdirAll(filepath.Dir(name), 0o755))
	if target, ok := strings.CutPrefix(text, "-> "); ok {
		s.must(os.Symlink(strings.TrimSpace(target), name))
	} else {
		s.must(os.WriteFile(name, []byte(text), 0o644))
	}
}

func (s *scenario) play(line string) (fault string) {
	verb, text, _ := strings.Cut(line, " ")
	text = strings.TrimSpace(text)
	words := strings.Fields(text)
	switch verb {
	case "", "#":
	case "policy":
		s.rules = map[string][]string{}
	case "allow:", "ask:", "deny:":
		s.rules[verb] = append(s.rules[verb], "  - "+text+"\n")
	case "tools:":
		s.rules[verb] = append(s.rules[verb], "  "+text+"\n")
	case "gateway":
		s.upstream, s.claims = &action.Upstream{Command: words, Dir: s.project}, action.Annotations{}
	case "info":
		s.upstream.Name, s.upstream.Tools = words[0], words[1:]
	case "root":
		s.upstream.Roots = append(s.upstream.Roots, text)
	case "claims":
		s.claims = action.Annotations{}
		s.must(json.Unmarshal([]byte(text), &s.claims))
	case "hook":
		args, err := json.Marshal(words[1:])
		s.must(err)
		s.upstream, s.claims = nil, action.Annotations{}
		s.write(".mcp.json", fmt.Sprintf(`{"mcpServers": {"s": {"command": %q, "args": %s}}}`, words[0], args))
	case "says":
		if !strings.Contains(s.said, text) {
			return "got " + s.said
		}
	default:
		policy := "version: 1\n"
		for key, lines := range s.rules {
			policy += key + "\n" + strings.Join(lines, "")
		}
		if s.decide(policy, words[0], strings.TrimPrefix(text, words[0])).Verdict != action.Verdict(verb) {
			return "got " + s.said
		}
	}
	return ""
}

func (s *scenario) decide(policy, name, input string) action.Decision {
	s.write("policy.yaml", policy)
	s.places.Policies = []string{s.project + "/policy.yaml"}
	g := gate.Options{Permissive: true}.Open(s.places, s.project)
	if problems := g.Problems(); len(problems) > 0 {
		s.Fatal(problems, policy)
	}
	call := action.Call{Client: "claude", Mode: action.ModeDefault, Server: "s", Tool: tool.MCPName("s", name), Input: []byte(input), Dir: s.project}
	if s.upstream != nil {
		call.Client, call.Dispatched, call.Upstream, call.Annotations = "mcp", true, s.upstream, s.claims
	}
	d := g.Check(call)
	reasons, err := json.Marshal(d.Reasons)
	s.must(err)
	decided, err := json.Marshal(d.Action)
	s.must(err)
	s.said = fmt.Sprintf("%s %s %s", d.Verdict, reasons, decided)
	return d
}
