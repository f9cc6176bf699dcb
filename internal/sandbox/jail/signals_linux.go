package jail

import (
	"bytes"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// catchSignals catches the signals that are passed on to a command. One that the
// caller ignores, as under nohup, stays ignored all the way down.
func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 32)
	for _, s := range []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGTSTP,
		unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGWINCH} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals
}

// relay gives the command each of the launcher's signals exactly once.
//
// A signal to the process group, such as Ctrl-C, reaches the command by itself,
// and many programs take a second one as an order to quit at once. The launcher
// cannot tell it from a signal for itself alone. The init can: it is in the
// group too, and nobody has a reason to signal it alone.
type relay struct {
	command *os.Process
	mu      sync.Mutex
	// seen is when the init last received each signal.
	seen map[os.Signal]time.Time
}

// witnessDelay is how long a signal to the group may take to be noticed by the
// init, and witnessMemory how much sooner than the launcher it may notice.
const witnessDelay, witnessMemory = 25 * time.Millisecond, 100 * time.Millisecond

func (r *relay) witness(signals <-chan os.Signal) {
	for s := range signals {
		r.mu.Lock()
		r.seen[s] = time.Now()
		r.mu.Unlock()
	}
}

func (r *relay) pass(s syscall.Signal) {
	since := time.Now().Add(-witnessMemory)
	if group, _ := unix.Getpgid(r.command.Pid); group == unix.Getpgrp() {
		time.Sleep(witnessDelay)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.seen[s].After(since) {
			return
		}
	}
	_ = r.command.Signal(s)
}

// stopWith stops this process as the command was stopped, so that the shell sees
// a stopped job, and returns when both run again.
func stopWith(command int, s syscall.Signal) {
	if !stopped(command) {
		return
	}
	raise(s)
	if stopped(command) {
		_ = unix.Kill(command, unix.SIGCONT)
	}
}

func stopped(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" T"))
}

func dieOf(n int) {
	// The command has left its own core dump, if one was wanted.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	raise(syscall.Signal(n))
}

// raise takes a signal's default action, which Go's own handler stands in the way of.
func raise(s syscall.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// A struct sigaction of zeros is SIG_DFL on every architecture.
	var standard, previous [8]uint64
	swap := func(next, old *[8]uint64) {
		// This fails for SIGKILL and SIGSTOP, which have no other action.
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(s), uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(old)), 8, 0, 0)
	}
	swap(&standard, &previous)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), s)
	swap(&previous, nil)
}
