package first

import (
	"os"
	"syscall"
	"unsafe"
)

// Linux's scheduling policies. A thread under batch waits its turn when it wakes.
const usual, batch = 0, 3

// monitor is the runtime's monitor thread, if it was found. In a young process it wakes
// every 70 µs, and where the kernel keeps a process on one core, each time takes the core.
var monitor int

func init() {
	// A thread that the monitor starts inherits its policy, which only a hook can put up with.
	if len(os.Args) < 2 || os.Args[1] != "hook" {
		return
	}
	// It is the first thread that Go starts, unless another process took that number.
	if process := syscall.Getpid(); syscall.Tgkill(process, process+1, 0) == nil {
		monitor = process + 1
		schedule(batch)
	}
}

// Done ends a hook's work. Without it, the exit could wait for the monitor's turn on a busy machine.
func Done() {
	if monitor != 0 {
		schedule(usual)
	}
}

// schedule may fail, which costs only time.
func schedule(policy int) {
	var priority int32
	_, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_SETSCHEDULER, uintptr(monitor), uintptr(policy), uintptr(unsafe.Pointer(&priority)))
}
