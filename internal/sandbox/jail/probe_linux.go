package jail

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Probe finds out which jails work here, by building each around a dummy file
// and seeing the file refused.
func Probe() Support {
	s := Support{LandlockABI: landlockABI()}
	if !mainReturned.Load() {
		s.Why, s.Remedy = noMain, noMainRemedy
		return s
	}
	dummy, err := os.CreateTemp("", "verge-probe-")
	if err != nil {
		s.Why, s.Remedy = "cannot make a file to try the sandbox on: "+err.Error(), "Set TMPDIR to a folder that you can write."
		return s
	}
	dummy.Close()
	defer os.Remove(dummy.Name())
	name, _ := filepath.Abs(dummy.Name())
	name, _ = filepath.EvalSymlinks(name)
	try := func(spec Spec) error {
		spec.Files, spec.Hidden = []*os.File{}, []Limit{{Path: name, Rule: "a trial rule"}}
		status, err := launch(spec, s.LandlockABI)
		if err == nil && status != 0 {
			err = errors.New("the sandbox's init was killed")
		}
		return err
	}

	s.Weak = try(Spec{Weak: true}) == nil
	if err = try(Spec{}); err == nil {
		s.Rules = true
		err = try(Spec{Strict: &Strict{Ports: []int{3128}, Serve: func(int, net.Listener) {}}})
		s.Strict = err == nil
	}
	if err != nil {
		s.Why, s.Remedy, s.AppArmor = explain(err)
		return s
	}
	if s.LandlockABI < abiSockets {
		s.Gaps = append(s.Gaps, "Unix sockets are hidden one by one at launch, so one made later can be reached (needs Landlock 9)")
	}
	if s.LandlockABI < abiScopes {
		s.Gaps = append(s.Gaps, "processes outside can be sent signals (needs Landlock 6)")
	}
	if s.LandlockABI < abiRefer {
		s.Gaps = append(s.Gaps, "files cannot be renamed or linked from one folder to another (needs Landlock 2)")
	}
	return s
}

// refusedError says that the system withholds namespaces, or mounts in them.
type refusedError struct{ cause string }

func (e *refusedError) Error() string { return e.cause }

// explain finds the setting behind a failed set-up.
func explain(err error) (why, remedy string, appArmor bool) {
	if _, ok := errors.AsType[*refusedError](err); !ok {
		return err.Error(), "Use a kernel with user namespaces, seccomp and Landlock, from Linux 5.13 on.", false
	}
	return diagnose(err.Error(), os.Geteuid() == 0, func(file string) string {
		text, _ := os.ReadFile(file)
		return strings.TrimSpace(string(text))
	})
}

// diagnose is explain for a refusal, given a way to read the kernel's files.
func diagnose(cause string, root bool, read func(string) string) (why, remedy string, appArmor bool) {
	for _, limit := range []string{"max_user_namespaces", "max_mnt_namespaces", "max_net_namespaces", "max_ipc_namespaces"} {
		if read("/proc/sys/user/"+limit) == "0" {
			return "namespaces are switched off: user." + limit + " is 0", "As root, run: sysctl -w user." + limit + "=15000", false
		}
	}
	switch status := read("/proc/self/status"); {
	case strings.HasSuffix(cause, unix.ENOSPC.Error()):
		return "no more namespaces can be made (" + cause + ")", "Raise user.max_user_namespaces on the host, or nest fewer sandboxes.", false
	case !root && read("/proc/sys/kernel/unprivileged_userns_clone") == "0":
		return "ordinary users may not make namespaces: kernel.unprivileged_userns_clone is 0", "As root, run: sysctl -w kernel.unprivileged_userns_clone=1", false
	case strings.Contains(status, "NoNewPrivs:\t1") && strings.Contains(status, "Seccomp:\t2") && strings.HasPrefix(cause, "cannot mount"):
		return "this process is in a sandbox that forbids mounts, as the strict level does", "Run the command directly, or use the rules level for the outer sandbox.", false
	case strings.Contains(status, "Seccomp:\t2"):
		return "a container's profile refuses namespaces (" + cause + ")", "Give the container seccomp and AppArmor profiles that allow user namespaces and mounts in them.", false
	case !root && read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "AppArmor keeps programs without a profile from using user namespaces, as on Ubuntu 24.04",
			"Install verge where only root can write, save its AppArmor profile as /etc/apparmor.d/verge, and run: sudo apparmor_parser -r /etc/apparmor.d/verge", true
	}
	return cause, "Use Linux 5.12 or later with user namespaces, outside any chroot.", false
}
