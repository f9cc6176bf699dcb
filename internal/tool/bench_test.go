package tool_test

import (
	"strings"
	"testing"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
)

// BenchmarkServerCalls decides on ordinary calls, and on a megabyte of the worst kinds.
func BenchmarkServerCalls(b *testing.B) {
	home := b.TempDir()
	g := gate.Options{Permissive: true}.Open(config.DefaultPlaces(home), home)
	megabyte := func(text string) string { return strings.Repeat(text, 1<<20/len(text)) }
	for _, c := range [][4]string{
		{"read", "mcp-server-filesystem", "read_file", `{"path": "a.txt"}`},
		{"select", "mcp-server-postgres", "query", `{"sql": "SELECT u.id, count(*) FROM users u WHERE u.name = 'a' GROUP BY u.id"}`},
		{"deep paths", "mcp-server-filesystem", "read_multiple_files", `{"paths": [` + megabyte(`"`+strings.Repeat("a/", 1900)+`", `) + `"a"]}`},
		{"long SQL", "mcp-server-postgres", "query", `{"sql": "SELECT ` + megabyte("abs(t.a), ") + `1"}`},
		{"long host", "mcp-server-fetch", "fetch", `{"url": "https://` + megabyte("aü漢") + `"}`},
		{"long punycode", "mcp-server-fetch", "fetch", `{"url": "https://ü.xn--` + megabyte("ba") + `"}`},
		{"nested URL", "playwright-mcp", "browser_navigate", `{"url": "` + megabyte("view-source:") + `a"}`},
	} {
		b.Run(c[0], func(b *testing.B) {
			upstream := &action.Upstream{Command: []string{c[1], home}}
			for b.Loop() {
				g.Check(action.Call{Tool: "mcp__s__" + c[2], Input: []byte(c[3]), Dir: home, Dispatched: true, Upstream: upstream})
			}
		})
	}
}
