//go:build unix

package ledger

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestPrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	must(t, Append(dir, sample("ls")))
	for path, want := range map[string]os.FileMode{dir: 0o700, Path(dir): 0o600, headPath(dir): 0o600} {
		info, err := os.Stat(path)
		must(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", path, got, want)
		}
	}
}

func TestFIFO(t *testing.T) {
	for _, path := range []func(string) string{Path, headPath} {
		dir := t.TempDir()
		must(t, syscall.Mkfifo(path(dir), 0o600))
		_, verifyErr := Verify(dir)
		for _, err := range []error{Append(dir, sample("ls")), verifyErr} {
			if err == nil || !strings.Contains(err.Error(), path(dir)+" is not a regular file") {
				t.Errorf("got %v", err)
			}
		}
	}
}

// A limit on file size cuts a write short just as a full disk does.
func TestNoSpace(t *testing.T) {
	dir, _ := fill(t, 1)
	cmd := writer(dir)
	cmd.Path, _ = exec.LookPath("sh")
	cmd.Args = slices.Concat([]string{"sh", "-c", `ulimit -f 4; exec "$0" "$@"`, os.Args[0]}, slices.Repeat([]string{"ls"}, 20))
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "cannot write the ledger: write "+Path(dir)) {
		t.Fatalf("got %v: %s", err, out)
	}
	before := verify(t, dir)
	must(t, Append(dir, sample("with space again")))
	if after := verify(t, dir); len(after.Faults) > 0 || len(after.Torn) != 1 || after.Records != before.Records+1 {
		t.Errorf("before: %+v; after: %+v", before, after)
	}
}
