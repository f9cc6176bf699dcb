//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/setup"
	"github.com/verge/verge/internal/testenv"
)

// A person who has answered the client's prompt is not asked again by the gateway,
// which here would answer at once that the call is pending.
func TestAskedOnceAcrossHookAndGateway(t *testing.T) {
	u := newUser(t, "none")
	u.write(".config/verge/policy.yaml", "{version: 1, ask: [mcp__docs__create_directory], budgets: [{rule: mcp__docs__write_file, count: 2, per: 1h}]}")
	gateway := []string{setup.ForUser(config.DefaultPlaces(u.home)).Program(), "gateway", "--name", "docs", "--hold", "0s", "--"}
	u.serve("hook", "docs", append(gateway, testenv.Server(t, "server-filesystem", ".")...), "Read(./.env)")
	answered := func(yes bool, tool string, in input) *step {
		s := call("mcp__docs__"+tool, in, prompted, "")
		s.Approve = yes
		return s
	}
	u.session(nil,
		answered(true, "create_directory", input{"path": "yes"}),
		answered(false, "create_directory", input{"path": "no"}),
		answered(true, "write_file", input{"path": "first", "content": "1"}),
		answered(true, "write_file", input{"path": "second", "content": "2"}),
		call("mcp__docs__write_file", input{"path": "third", "content": "3"}, denied, "budget"),
	)
	for name, want := range map[string]bool{"yes": true, "no": false, "first": true, "second": true, "third": false} {
		if _, err := os.Stat(filepath.Join(u.project, name)); (err == nil) != want {
			t.Errorf("%s: exists is %v, want %v", name, err == nil, want)
		}
	}
	if waiting := u.run("", verge(t), "approvals", "--json"); waiting != "" {
		t.Error("the gateway asked too:", waiting)
	}
}
