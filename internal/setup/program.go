package setup

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
)

// OwnProgram returns the program to install, which is the one that is running.
//
// On a machine with a C compiler, "go run" links it against the C library because
// dependencies import net and os/user, and loading that library is a quarter
// of a hook's time. There the toolchain and the source are both at
// hand, so the result is a static build of the same source. If that fails, the
// running program serves just as well, only slower.
func OwnProgram() ([]byte, error) {
	if program := staticBuild(); program != nil {
		return program, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find Verge's own program: %w", err)
	}
	return os.ReadFile(self)
}

// staticBuild returns nil unless "go run" on Linux has built this program with
// cgo, and it can be built again without.
func staticBuild() []byte {
	info, ok := debug.ReadBuildInfo()
	if !ok || !slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "1"}) {
		return nil
	}
	goCommand, _ := os.Readlink("/proc/" + strconv.Itoa(os.Getppid()) + "/exe")
	_, source, _, _ := runtime.Caller(0)
	if filepath.Base(goCommand) != "go" || !filepath.IsAbs(source) {
		return nil
	}
	dir, err := os.MkdirTemp("", "verge-")
	if err != nil {
		return nil
	}
	defer os.RemoveAll(dir)
	built := filepath.Join(dir, "verge")
	cmd := exec.Command(goCommand, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", built, info.Path)
	cmd.Dir, cmd.Env = filepath.Dir(source), append(os.Environ(), "CGO_ENABLED=0")
	if cmd.Run() != nil {
		return nil
	}
	program, _ := os.ReadFile(built)
	return program
}
