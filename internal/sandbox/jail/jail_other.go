//go:build !linux && !darwin

package jail

import (
	"errors"
	"runtime"
)

const (
	noBackend       = "the sandbox does not run on " + runtime.GOOS
	noBackendRemedy = "Run the agent on Linux, which includes WSL 2."
)

// Main does nothing on this system.
func Main() {}

// Run refuses: this system has no jail.
func Run(Spec) (int, error) { return 0, errors.New(noBackend + "\n" + noBackendRemedy) }

// Probe reports that no jail works.
func Probe() Support { return Support{Why: noBackend, Remedy: noBackendRemedy} }
