package setup

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"
)

const slimName = "verge-hook"

// OwnPrograms returns the programs to install: the one that is running, and the
// slim hook if one of the same version can be had. The full program is a hook
// too, only slower.
//
// Under "go run" the toolchain and the source are at hand, so both are built
// afresh, without cgo. Dependencies import net and os/user, and where there is a
// C compiler, loading the C library for them is a quarter of a hook's time.
func OwnPrograms() (Install, error) {
	if built, ok := staticBuild(); ok {
		return built, nil
	}
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return Install{}, fmt.Errorf("cannot find Verge's own program: %w", err)
	}
	var in Install
	if slim := filepath.Join(filepath.Dir(self), executable(slimName)); builtTogether(self, slim) {
		in.Hook, _ = os.ReadFile(slim)
	}
	in.Program, err = os.ReadFile(self)
	return in, err
}

// staticBuild fails unless "go run" on Linux has built this program, and it can
// be built again.
func staticBuild() (in Install, ok bool) {
	info, ok := debug.ReadBuildInfo()
	goCommand, _ := os.Readlink("/proc/" + strconv.Itoa(os.Getppid()) + "/exe")
	_, source, _, _ := runtime.Caller(0)
	if !ok || !strings.HasSuffix(info.Path, "/cmd/verge") || filepath.Base(goCommand) != "go" || !filepath.IsAbs(source) {
		return in, false
	}
	dir, err := os.MkdirTemp("", "verge-")
	if err != nil {
		return in, false
	}
	defer os.RemoveAll(dir)
	cmd := exec.Command(goCommand, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir, info.Path, info.Path+"-hook")
	cmd.Dir, cmd.Env = filepath.Dir(source), append(os.Environ(), "CGO_ENABLED=0")
	if cmd.Run() != nil {
		return in, false
	}
	in.Hook, _ = os.ReadFile(filepath.Join(dir, slimName))
	in.Program, err = os.ReadFile(filepath.Join(dir, "verge"))
	return in, err == nil
}

// builtTogether reports whether slim is the hook of the same version as full.
func builtTogether(full, slim string) bool {
	if runnable(slim) != nil {
		return false
	}
	a, errA := buildinfo.ReadFile(full)
	b, errB := buildinfo.ReadFile(slim)
	fileA, errC := os.Stat(full)
	fileB, errD := os.Stat(slim)
	if errors.Join(errA, errB, errC, errD) != nil || b.Path != a.Path+"-hook" || a.Main.Version != b.Main.Version {
		return false
	}
	// A version of this kind names no particular source, so only the files'
	// times can tell that one command built both.
	loose := slices.Contains([]string{"", "(devel)"}, a.Main.Version) || strings.HasSuffix(a.Main.Version, "+dirty")
	return !loose || fileA.ModTime().Sub(fileB.ModTime()).Abs() < time.Minute
}

// holds reports whether the file at path is this program, ready to run.
func holds(path string, program []byte) bool {
	installed, err := readContent(path)
	return err == nil && bytes.Equal(installed.data, program) && runnable(path) == nil
}

func (t Target) hasPrefix() bool {
	target, err := os.Readlink(t.Prefix())
	return err == nil && target == filepath.Base(t.Program())
}

// copyPrograms removes nothing that a running session may still call.
func (p *Plan) copyPrograms() error {
	_, folderMode := p.modes()
	if err := writeFile(p.Program(), p.install.Program, 0o755, folderMode); err != nil {
		return err
	}
	slim := p.install.Hook
	if slim == nil && !isFree(p.SlimHook()) {
		slim = p.install.Program // rather than leave an older hook behind
	}
	if slim != nil {
		if err := writeFile(p.SlimHook(), slim, 0o755, folderMode); err != nil {
			return err
		}
	}
	if !p.install.Confine || p.hasPrefix() {
		return nil
	}
	if err := os.Remove(p.Prefix()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Symlink(filepath.Base(p.Program()), p.Prefix())
}
