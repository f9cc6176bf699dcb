package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Server returns the command that starts one of MCP's reference servers, such as
// "server-filesystem", at the version in e2e/servers/package.json.
func Server(t testing.TB, name string, args ...string) []string {
	t.Helper()
	script := filepath.Join(Root(t), ".cache/servers/node_modules/@modelcontextprotocol", name, "dist/index.js")
	if _, err := os.Stat(script); err != nil {
		Missing(t, name+" (run .ci/run)")
	}
	return append([]string{Tool(t, "node"), script}, args...)
}
