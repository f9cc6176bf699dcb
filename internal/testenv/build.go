package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
)

// Build compiles the named programs of cmd/ without cgo or symbols, as they are released.
// Out is a folder that exists or, for one program, the name of the file. Every test
// builds this way, so that they all share Go's build cache.
func Build(t testing.TB, out string, programs ...string) {
	t.Helper()
	if err := build(Root(t), out, programs...); err != nil {
		t.Fatal(err)
	}
}

func build(root, out string, programs ...string) error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", out)
	for _, name := range programs {
		cmd.Args = append(cmd.Args, "./cmd/"+name)
	}
	cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if text, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, text)
	}
	return nil
}

// Workshop is a folder that lasts for all of a package's tests. TestMain must call its Run.
type Workshop struct {
	Dir string

	once sync.Once
	err  error
}

// Run runs the tests, and then removes the folder.
func (w *Workshop) Run(m *testing.M) {
	var err error
	if w.Dir, err = os.MkdirTemp("", "verge-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(w.Dir)
	m.Run()
}

// Programs returns the folder, with verge and verge-hook in it. The first test to ask builds them.
func (w *Workshop) Programs(t testing.TB) string {
	t.Helper()
	root := Root(t)
	if w.once.Do(func() { w.err = build(root, w.Dir, "verge", "verge-hook") }); w.err != nil {
		t.Fatal(w.err)
	}
	return w.Dir
}
