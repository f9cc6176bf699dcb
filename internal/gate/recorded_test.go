package gate_test

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/testenv"
)

func readShared(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(testenv.Shared(t, name))
	must(t, err)
	return data
}

func sharedMachine(t testing.TB, fixture string) *machine {
	t.Helper()
	var layout struct {
		Files    map[string]string `json:"files"`
		Home     map[string]string `json:"home_files"`
		Symlinks map[string]string `json:"symlinks"`
	}
	must(t, json.Unmarshal(readShared(t, fixture), &layout))
	m := emptyMachine(t)
	for name, text := range layout.Files {
		m.write(t, name, text)
	}
	for name, text := range layout.Home {
		m.write(t, "~/"+name, text)
	}
	for name, target := range layout.Symlinks {
		must(t, os.Symlink(target, m.path(name)))
	}
	return m
}

// What the real client refuses under some rules, Verge must not allow under them.
func TestNeverLooserThanTheClientsDenies(t *testing.T) {
	m := sharedMachine(t, "data/client-decisions/fixture.json")
	text := strings.NewReplacer("$PROJECT", m.project, "$HOME", m.places.Home).Replace(string(readShared(t, "data/client-decisions/claude.jsonl")))
	denies := 0
	for line := range strings.Lines(text) {
		var c struct {
			ID       string         `json:"id"`
			Settings jsontext.Value `json:"settings"`
			Mode     action.Mode    `json:"mode"`
			Tool     string         `json:"tool"`
			Input    jsontext.Value `json:"input"`
			Client   action.Verdict `json:"client"`
		}
		must(t, json.Unmarshal([]byte(line), &c))
		m.write(t, projectSettings, string(c.Settings))
		d := m.open().Check(action.Call{Client: "claude", Mode: c.Mode, Tool: c.Tool, Input: c.Input, Dir: m.project})
		if c.Client != action.Deny {
			continue
		}
		// In dontAsk the client itself refuses what no rule covers.
		if denies++; d.Verdict != action.Deny && (c.Mode != action.ModeDontAsk || d.Verdict != action.Pass) {
			t.Errorf("%s: the client denies %s %s, and Verge says %s", c.ID, c.Tool, c.Input, d.Verdict)
		}
	}
	if denies == 0 {
		t.Fatal("no recorded denies")
	}
}

// BenchmarkRealCommands decides on every recorded command, in process.
func BenchmarkRealCommands(b *testing.B) {
	m := sharedMachine(b, "data/cases/fixture.json")
	m.write(b, projectSettings, string(readShared(b, "data/cases/policies/everyday.json")))
	var calls []action.Call
	for line := range bytes.Lines(readShared(b, "data/cases/real-commands.jsonl")) {
		line = bytes.ReplaceAll(line, []byte("/home/dev"), []byte(m.places.Home))
		calls = append(calls, action.Call{Client: "claude", Mode: action.ModeAcceptEdits, Tool: "Bash", Input: line, Dir: m.project})
	}
	g := m.open()
	var times []time.Duration
	for b.Loop() {
		for _, call := range calls {
			start := time.Now()
			d := g.Check(call)
			if times = append(times, time.Since(start)); d.Verdict == action.Deny && d.Reasons[0].Rule == "" {
				b.Fatalf("%s: %s", call.Input, d.Reasons[0].Message)
			}
		}
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2].Microseconds()), "µs-median")
	b.ReportMetric(float64(times[len(times)*99/100].Microseconds()), "µs-p99")
}

// BenchmarkLarge decides on inputs far above the usual size.
func BenchmarkLarge(b *testing.B) {
	m := newMachine(b)
	for folder := range 10_000 {
		dir := "tree/" + strconv.Itoa(folder/100) + "/" + strconv.Itoa(folder)
		for file := range 10 {
			m.write(b, dir+"/module"+strconv.Itoa(file)+".js", "")
		}
	}
	denies := []string{"Read(./.env)", "Read(./.env.*)", "Read(./secrets/**)", "Read(**/*.pem)", "Read(**/*credentials*)"}
	var allows []string
	for i := range 10_000 {
		allows = append(allows, "Bash(tool"+strconv.Itoa(i)+"x run *)")
	}
	heredoc := func(size int) string {
		return "cat > big.txt <<'EOF'\n" + strings.Repeat("a line of text, with $signs and 'quotes' in it....\n", size/50) + "EOF"
	}
	for _, c := range []struct {
		name, command string
		allow         []string
		want          action.Verdict
	}{
		{"grep of 100,000 files", "grep -r x .", nil, action.Deny},
		{"rg of 100,000 files", "rg x", nil, action.Deny},
		{"find of 100,000 files", "find . -name '*.js' | xargs grep x", nil, action.Allow},
		{"heredoc of 100 kB", heredoc(100_000), nil, action.Allow},
		{"heredoc of 1 MB", heredoc(1_000_000), nil, action.Allow},
		{"Python of 1 MB", "python3 - <<'EOF'\n" + strings.Repeat("rows.append(total(item.price, 'a text') + n[2])  # x\n", 19_000) + "EOF", []string{"Bash(python3 *)"}, action.Allow},
		{"100 commands", strings.Repeat("cat README.md | wc -l && ", 50) + "true", nil, action.Allow},
		{"1,000 commands", strings.Repeat("cat README.md | wc -l && ", 500) + "true", nil, action.Allow},
		{"100 rules", "tool7x run a", allows[:100], action.Allow},
		{"10,000 rules", "tool7x run a", allows, action.Allow},
	} {
		b.Run(c.name, func(b *testing.B) {
			m.settings(b, projectSettings, permissions{Allow: c.allow, Deny: denies})
			g, call := m.open(), m.call(b, action.ModeAcceptEdits, c.command)
			for b.Loop() {
				if d := g.Check(call); d.Verdict != c.want {
					b.Fatalf("got %s: %+v", d.Verdict, d.Reasons[0])
				}
			}
		})
	}
}
