package stress

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/verge/verge/internal/testenv"
)

// Each job gives the right result at its usual size and at ten times that. The log
// shows how processor time and memory grew.
func TestTenTimes(t *testing.T) {
	if !*long {
		t.Skip("needs -long")
	}
	for _, c := range []struct {
		what string
		n    int
		jobs func(w world, n int) []result
	}{
		{"rules", 200, func(w world, n int) []result {
			w.write(settings, testenv.ManyRules(n))
			return []result{w.bash("cat d99/a.key").is("deny"), w.verge("test", "--generate").want(0), w.verge("test").want(0), w.verge("audit", "--user").want(1)}
		}},
		{"files", 3000, func(w world, n int) []result {
			w.write(".claude/settings.json", "{}")
			for i := range n {
				w.write(fmt.Sprintf("d%d/f%d.js", i%200, i), "")
			}
			return []result{w.bash("wc */*.js .en*").is("ask"), w.verge("audit").want(1)}
		}},
		{"cases", 300, func(w world, n int) []result {
			w.write(".verge/boundaries.yaml", "cases:\n"+numbered("  - {run: ls d%d, expect: allow}\n", "", n))
			return []result{w.verge("test").want(0, fmt.Sprint(n, " passed"))}
		}},
		{"servers", 20, func(w world, n int) []result {
			w.write("~/.claude.json", `{"mcpServers": {`+numbered(`"s%d": {"command": "x"}`, ",", n)+`}}`)
			w.write("~/.codex/config.toml", numbered("[mcp_servers.s%d]\ncommand = \"x\"\n", "", n))
			return []result{w.verge(install...).want(0), w.verge(uninstall...).want(0)}
		}},
	} {
		usual, tenfold := c.jobs(newWorld(t), c.n), c.jobs(newWorld(t), 10*c.n)
		for i := range usual {
			t.Logf("%d %s, %s: %s; ten times as many: %s", c.n, c.what, strings.ReplaceAll(usual[i].what, `"`, ""), usual[i].cost(), tenfold[i].cost())
		}
	}
}

func (r result) cost() string {
	return fmt.Sprintf("%v, %d MiB", time.Duration(r.usage.Utime.Nano()+r.usage.Stime.Nano()).Round(time.Millisecond), r.usage.Maxrss>>10)
}
