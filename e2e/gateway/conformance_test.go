//go:build unix

package gateway

import (
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/verge/verge/internal/testenv"
)

// TestConformance runs the protocol's own suites against the Go SDK's fixture:
// direct, and through the gateway to the fixture's HTTP and stdio sides.
func TestConformance(t *testing.T) {
	t.Parallel()
	cache := filepath.Join(testenv.Root(t), ".cache/conformance")
	if _, err := os.Stat(filepath.Join(cache, "node_modules/conformance-next")); err != nil {
		testenv.Missing(t, "the conformance suites (run .ci/run)")
	}
	node := filepath.Join(cache, "node/bin/node")
	if _, err := os.Stat(node); err != nil {
		node = testenv.Tool(t, "node")
	}
	if exec.Command(node, "-e", "require('fs').globSync.name").Run() != nil {
		testenv.Missing(t, "Node.js 22 or newer")
	}
	fixture := filepath.Join(t.TempDir(), "fixture")
	if out, err := exec.Command("go", "build", "-o", fixture, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, suite := range []struct {
		name, program string
		args          []string
		stateless     bool
		scenarios     int
	}{
		{"handshake", "conformance", nil, false, 30},
		{"stateless", "conformance-next", []string{"--requirements", "2026-07-28"}, true, 37},
	} {
		t.Run(suite.name, func(t *testing.T) {
			w := newWorld(t, `{version: 1, allow: [mcp__s]}`)
			// run returns each scenario's line of the summary, and counts those that pass and are scored.
			run := func(url string) (lines map[string]string) {
				program := filepath.Join(cache, "node_modules", suite.program, "dist/index.js")
				out, err := w.command(slices.Concat([]string{node, program, "server", "--url", url}, suite.args)...).CombinedOutput()
				summary, unscored, _ := strings.Cut(string(out), "Not scored")
				passed, lines := 0, map[string]string{}
				for _, m := range regexp.MustCompile(`(?m)^([✓✗]) (\S+): \d+ passed, \d+ failed`).FindAllStringSubmatch(summary, -1) {
					if lines[m[2]] = m[0]; m[1] == "✓" && !strings.Contains(unscored, " "+m[2]+" ") {
						passed++
					}
				}
				if err != nil || passed != suite.scenarios {
					t.Errorf("%s: %v; %d of %d scenarios pass:\n%s", url, err, passed, suite.scenarios, strings.Join(slices.Sorted(maps.Values(lines)), "\n"))
				}
				return lines
			}
			direct := run(w.startFixture(fixture, suite.stateless))
			for side, upstream := range map[string][]string{"HTTP": {"--upstream", w.startFixture(fixture, suite.stateless)}, "stdio": {"--", fixture}} {
				// Each is a server of its own, with its own pins.
				fresh := *w
				fresh.home = t.TempDir()
				through := run(fresh.launch(true, append([]string{"--policy", filepath.Join(w.home, ".config/verge/policy.yaml")}, upstream...)...).url)
				for scenario, want := range direct {
					if through[scenario] != want {
						t.Errorf("through the gateway to %s: %s\ndirect: %s", side, through[scenario], want)
					}
				}
			}
		})
	}
}

func (w *world) startFixture(fixture string, stateless bool) (url string) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	w.must(free.Close())
	address := free.Addr().String()
	cmd := w.command(fixture, "-http="+address, fmt.Sprint("-stateless=", stateless))
	w.must(cmd.Start())
	w.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	testenv.Eventually(w, "the fixture listened", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address + "/mcp"
}
