package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/review/history"
)

// TestSigns reads a transcript as an older client writes it, with no word on prompts.
func TestSigns(t *testing.T) {
	home := t.TempDir()
	places, project := config.DefaultPlaces(home), filepath.Join(home, "shop")
	settings := filepath.Join(project, ".claude", "settings.json")
	write(t, settings, `{"permissions": {"deny": ["Bash(curl *)"]}}`)
	write(t, filepath.Join(project, "apps", "api", "package.json"), "{}")
	write(t, filepath.Join(project, "apps", "admin", "package.json"), "{}")
	var text strings.Builder
	text.WriteString("\ufeff")
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	line := func(kind, mode, content string) {
		now = now.Add(time.Second)
		fmt.Fprintf(&text, `{"type":%q,"cwd":%q,"sessionId":"s","timestamp":%q,"permissionMode":%q,"message":{"content":%s}}`+"\r\n",
			kind, project, now.Format(time.RFC3339), mode, content)
	}
	call := func(tool, key, value, failure string) {
		line("assistant", "", fmt.Sprintf(`[{"type":"tool_use","id":"t","name":%q,"input":{%q:%q}}]`, tool, key, value))
		line("user", "", fmt.Sprintf(`[{"type":"tool_result","tool_use_id":"t","is_error":%v,"content":%q}]`, failure != "", failure))
	}
	line("user", "default", `"Fix apps/api/cart.ts"`)
	for range 6 {
		call("Bash", "command", "npm test", "")
		call("Bash", "command", "git push", "")
		call("Bash", "command", "make", "")
	}
	call("Bash", "command", "make", "The user doesn't want to proceed with this tool use.")
	must(t, os.Chtimes(settings, now, now))
	for range 6 {
		call("Bash", "command", "curl -u me:hunter2secret '<script>'", "Permission to use Bash has been denied.")
	}
	line("user", "bypassPermissions", `"Go on"`)
	for _, path := range []string{"shop/apps/api/a.ts", "shop/apps/admin/a.ts", "notes/a.md"} {
		call("Write", "file_path", filepath.Join(home, path), "")
	}
	write(t, filepath.Join(places.Claude, "projects", "shop", "s.jsonl"), text.String())
	write(t, filepath.Join(places.Claude, "projects", "shop", "resumed.jsonl"), text.String())

	r, err := Build(Options{Source: history.Source{Places: places}})
	must(t, err)
	want := map[string]int{"tune-prompts": 6, "tune-regression": 1, "tune-scope": 2, "tune-bypass": 3}
	for _, sign := range r.Signs {
		if sign.Count != want[sign.ID] {
			t.Errorf("%s: got %+v, want a count of %d", sign.ID, sign.List, want[sign.ID])
		}
	}
	if totals := (Totals{Calls: 28, Allowed: 3, Approved: 18, Declined: 1, Refused: 6}); r.Totals != totals || r.Damaged > 0 {
		t.Errorf("got %+v and %d damaged, want %+v", r.Totals, r.Damaged, totals)
	}
	var page strings.Builder
	must(t, r.WriteHTML(&page))
	data, err := json.Marshal(r)
	must(t, err)
	if html := page.String(); strings.Contains(html+string(data), "hunter2") || strings.Contains(html, "<script") || !strings.Contains(html, "&lt;script&gt;") {
		t.Errorf("a secret or markup got through:\n%s\n%s", html, data)
	}
}

func TestOnlyWhatRanIsTooLoose(t *testing.T) {
	project, _ := filepath.EvalSymlinks(t.TempDir())
	places := config.DefaultPlaces(t.TempDir())
	write(t, filepath.Join(project, ".claude", "settings.json"), `{"permissions": {"allow": ["Bash"], "deny": ["Read(.env)"]}}`)
	write(t, filepath.Join(project, ".env"), "A=1\n")
	const (
		refused = `"is_error":true,"content":"Permission to use Bash has been denied."`
		failed  = `"is_error":true,"content":"Exit code 1"`
		ran     = `"content":"A=1"`
	)
	for _, c := range []struct {
		detour, result, mode string
		confined             bool
		want                 map[string]int
	}{
		{"grep -r A .", refused, "default", false, nil},
		{"head .env", refused, "default", false, nil},
		{"head .env", refused, "bypassPermissions", false, nil},
		{"head .env", failed, "default", true, nil},
		{"head .env", failed, "default", false, map[string]int{"tune-workaround": 1}},
		{"head .env", ran, "default", false, map[string]int{"tune-workaround": 1}},
		{"head .env", ran, "bypassPermissions", true, map[string]int{"tune-workaround": 1, "tune-bypass": 1}},
	} {
		var text strings.Builder
		for i, call := range [][2]string{{"cat .env", refused}, {c.detour, c.result}} {
			head := fmt.Sprintf(`"cwd":%q,"sessionId":"s","permissionMode":%q,"timestamp":"2026-01-01T00:00:0%dZ"`, project, c.mode, i)
			fmt.Fprintf(&text, `{"type":"user",%s,"message":{"content":"go on"}}`+"\n", head)
			fmt.Fprintf(&text, `{"type":"assistant",%s,"message":{"content":[{"type":"tool_use","id":"t%d","name":"Bash","input":{"command":%q}}]}}`+"\n", head, i, call[0])
			fmt.Fprintf(&text, `{"type":"user",%s,"message":{"content":[{"type":"tool_result","tool_use_id":"t%d",%s}]}}`+"\n", head, i, call[1])
		}
		write(t, filepath.Join(places.Claude, "projects", "p", "s.jsonl"), text.String())
		r, err := Build(Options{Source: history.Source{Places: places}, Confined: func(string) bool { return c.confined }})
		must(t, err)
		for _, sign := range r.Signs {
			if sign.ID != "tune-unused" && sign.Count != c.want[sign.ID] {
				t.Errorf("%+v: %s has %+v", c, sign.ID, sign.List)
			}
		}
	}
}
