package jail

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// On Linux three processes take part, all in the caller's process group:
//
//	launcher   calls Run, outside the jail, and stands in for the command
//	init       this binary again: builds the jail, then reaps and mends masks
//	command    has lost the right to undo what the init built
//
// There is no PID namespace, so that a server which one command leaves running
// can be seen and killed by the next. The user namespace is what keeps a command
// from tracing other processes, or reaching files through their /proc entries.

const (
	noMain       = "this program cannot start a sandbox, because it has not called jail.Main"
	noMainRemedy = "Call it first in main, or in TestMain."
)

// Run runs a command in a jail, and returns when the command ends. The status is
// the command's own, or 128+n if signal n ended it (see [Reraise]). With an
// error it is 127 for a missing command, 126 for one that cannot be executed,
// and otherwise 0.
//
// Meanwhile, signals sent to this process go to the command, and this process
// stops when the command does.
func Run(spec Spec) (int, error) {
	if len(spec.Command) == 0 {
		return 0, errors.New("no command to run")
	}
	status, err := launch(spec, landlockABI())
	if refusal := (*refusedError)(nil); errors.As(err, &refusal) {
		why, remedy, _ := explain(err)
		err = fmt.Errorf("%s\n%s", why, remedy)
	}
	return status, err
}

// launch is Run for a given Landlock version. With no command, it builds the
// jail and only checks that the hidden files cannot be opened.
func launch(spec Spec, abi int) (int, error) {
	if !mainReturned.Load() {
		return 0, fmt.Errorf("%s\n%s", noMain, noMainRemedy)
	}
	if err := check(spec, abi); err != nil {
		return 0, err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, fmt.Errorf("cannot start the sandbox: %w", err)
	}
	l := outside{control: os.NewFile(uintptr(pair[0]), "jail"), strict: spec.Strict}
	defer l.control.Close()
	l.init, err = startInit(spec, pair[1])
	unix.Close(pair[1])
	if err != nil {
		return 0, err
	}

	// The rest overlaps with the init's start-up.
	if spec.Meanwhile != nil {
		spec.Meanwhile()
	}
	// If a write fails the init is gone, which the next read finds out.
	_ = message{kind: msgOrder, text: newOrder(spec, abi).encode()}.send(l.control)
	if len(spec.Command) > 0 {
		signals := catchSignals()
		defer func() { signal.Stop(signals); close(signals) }()
		go func() {
			for s := range signals {
				_ = message{kind: msgSignal, number: int(s.(syscall.Signal))}.send(l.control)
			}
		}()
	}
	return l.wait()
}

// startInit starts the init. Its descriptors are the command's, then the
// control socket, then perhaps the blank folder.
func startInit(spec Spec, control int) (int, error) {
	var files []uintptr
	if spec.Files == nil {
		files = inheritedDescriptors()
	}
	for _, f := range spec.Files {
		files = append(files, f.Fd())
	}
	for len(files) < 3 {
		files = append(files, closedDescriptor)
	}
	args := []string{initName, strconv.Itoa(len(files))}
	files = append(files, uintptr(control))

	attr := &syscall.SysProcAttr{}
	if !spec.Weak {
		attr = namespaces(spec.Strict != nil)
		if blank, err := rootProofFolder(); err == nil {
			defer unix.Close(blank)
			args = append(args, strconv.Itoa(len(files)))
			files = append(files, uintptr(blank))
		}
	}
	// The command's environment stays away from the init: LD_PRELOAD would run
	// code there before any limit holds.
	pid, err := syscall.ForkExec("/proc/self/exe", args, &syscall.ProcAttr{Env: []string{"GOMAXPROCS=2"}, Files: files, Sys: attr})
	if err != nil && !spec.Weak {
		return 0, &refusedError{"cannot make namespaces: " + err.Error()}
	} else if err != nil {
		return 0, fmt.Errorf("cannot start the sandbox: %w", err)
	}
	return pid, nil
}

const closedDescriptor = ^uintptr(0)

// inheritedDescriptors lists the descriptors that survive an exec, each at its own index.
func inheritedDescriptors() []uintptr {
	entries, _ := os.ReadDir("/proc/self/fd")
	var files []uintptr
	for _, e := range entries {
		fd, _ := strconv.Atoi(e.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
			continue
		}
		for len(files) <= fd {
			files = append(files, closedDescriptor)
		}
		files[fd] = uintptr(fd)
	}
	return files
}

// outside is the launcher's view of one jail.
type outside struct {
	control       *os.File
	strict        *Strict
	init, command int
}

func (l *outside) wait() (int, error) {
	for {
		m, err := receive(l.control)
		if err != nil {
			return l.lostInit()
		}
		switch m.kind {
		case msgFailed:
			reap(l.init)
			if m.number == statusRefused {
				return 0, &refusedError{m.text}
			}
			return m.number, errors.New(m.text)
		case msgStarted:
			l.command = m.number
			if l.strict == nil {
				continue
			}
			for _, port := range l.strict.Ports {
				inside, err := receiveListener(l.control)
				if err != nil {
					_ = unix.Kill(l.init, unix.SIGKILL)
					_, _ = l.lostInit()
					return 0, fmt.Errorf("cannot serve port %d in the sandbox: %w", port, err)
				}
				defer inside.Close()
				go l.strict.Serve(port, inside)
			}
		case msgStopped:
			stopWith(l.command, syscall.Signal(m.number))
		case msgEnded:
			reap(l.init)
			return exitStatus(unix.WaitStatus(m.number)), nil
		case msgLeft:
			go reap(l.init)
			return exitStatus(unix.WaitStatus(m.number)), nil
		}
	}
}

// lostInit ends a command whose init was killed, since nobody can wait for it.
func (l *outside) lostInit() (int, error) {
	if l.command != 0 {
		_ = unix.Kill(l.command, unix.SIGKILL)
	}
	status := reap(l.init)
	if status.Signaled() {
		return exitStatus(status), nil
	}
	return 0, fmt.Errorf("the sandbox's init ended early, with status %d", status.ExitStatus())
}

func reap(pid int) (status unix.WaitStatus) {
	for {
		if _, err := unix.Wait4(pid, &status, 0, nil); !errors.Is(err, unix.EINTR) {
			return status
		}
	}
}

func exitStatus(status unix.WaitStatus) int {
	if status.Signaled() {
		fatalSignal.Store(int32(status.Signal()))
		return 128 + int(status.Signal())
	}
	fatalSignal.Store(0)
	return status.ExitStatus()
}

// receiveListener takes one listening socket from the init.
func receiveListener(control *os.File) (net.Listener, error) {
	rights := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := unix.Recvmsg(int(control.Fd()), make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:n])
	if err != nil || len(messages) != 1 {
		return nil, errors.New("no listener arrived")
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fds[0]), "listener")
	defer f.Close()
	return net.FileListener(f)
}
