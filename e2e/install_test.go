package e2e

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/verge/verge/internal/testenv"
)

// The README's first command leaves a hook that works once "go run" has gone.
func TestInstallFromSource(t *testing.T) {
	t.Parallel()
	u := &user{T: t, home: t.TempDir(), project: t.TempDir()}
	// The home is new, but the go command keeps its caches and settings.
	env := append(os.Environ(), "HOME="+u.home, "USERPROFILE="+u.home, "CLAUDE_CONFIG_DIR=")
	for _, name := range []string{"GOCACHE", "GOPATH", "GOMODCACHE", "GOENV"} {
		value, err := exec.Command("go", "env", name).Output()
		u.must(err)
		env = append(env, name+"="+strings.TrimSpace(string(value)))
	}
	for _, want := range []string{"Installed.", "already installed"} {
		cmd := exec.Command("go", "run", "./cmd/verge", "init", "--yes")
		cmd.Dir, cmd.Env = testenv.Root(t), env
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Fatalf("want %q, got %v\n%s", want, err, out)
		}
	}
	program := filepath.Join(u.home, ".local", "bin", "verge")
	if out := u.run("", program, "doctor"); !strings.Contains(out, "refused a test call") {
		t.Error(out)
	}
	info, err := buildinfo.ReadFile(program)
	u.must(err)
	if runtime.GOOS == "linux" && !slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}) {
		t.Error("the installed program is linked against the C library")
	}
}
