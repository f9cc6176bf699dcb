package watch

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

func TestEveryChangeEndsTheEpoch(t *testing.T) {
	for _, c := range []struct {
		change          string
		names, contents bool
	}{
		{"true", false, false},
		{"cat real/a/file; echo x >real/a/other", false, false},
		{"echo x >>real/a/file", false, true},
		{"echo x >>hard", false, true},
		{"touch folder/new", false, true},
		{"chmod 400 real/a/file", true, true},
		{"chmod 700 real", true, true},
		{"echo x >real/new; mv real/new real/a/file", true, true},
		{"rm real/a/file", true, true},
		{"mv real gone", true, true},
		{"ln -sfn folder link", true, true},
		{"mkdir empty/missing", true, true},
		{"touch empty/target", true, true},
	} {
		for scope, want := range map[Scope]bool{Names: c.names, Contents: c.contents} {
			dir := t.TempDir()
			if !isLocal(dir) || !isLocal("/") {
				t.Skip("the kernel cannot vouch for this file system")
			}
			run := func(script string) {
				cmd := exec.Command("sh", "-ec", script)
				cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
				if out, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%s: %v: %s", script, err, out)
				}
			}
			run("mkdir -p real/a folder empty; echo x >real/a/file; ln real/a/file hard; ln -s folder/../real link; ln -s $PWD/empty/target dangling")
			var paths []string
			for _, name := range []string{"link/a/file", "folder", "empty/missing/file", "dangling"} {
				paths = append(paths, filepath.Join(dir, name))
			}
			var w Watcher
			var before Epoch
			for i := 0; before == 0 && i < 4*busy; i++ {
				before = w.Epoch(paths, scope)
			}
			w.since = time.Now().Add(time.Hour) // a slow machine must not end the epoch
			run(c.change)
			if after := w.Epoch(paths, scope); before == 0 || after.Covers(before) == want {
				t.Errorf("%s, contents %v: epoch %d, then %d", c.change, scope, before, after)
			}
			w.Close()
		}
	}
}

func TestWhatCannotBeWatchedHasNoEpoch(t *testing.T) {
	for _, name := range []string{"relative", "/proc/version"} {
		var w Watcher
		for range 2 * busy {
			if e := w.Epoch([]string{name}, Contents); e.Covers(e) {
				t.Fatalf("%s has epoch %d", name, e)
			}
		}
		w.Close()
	}
}
