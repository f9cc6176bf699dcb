// Package jail runs a command inside limits that the kernel enforces. It knows
// nothing of policy: package sandbox turns rules into a [Spec].
//
// A limit is enforced or the launch fails. Nothing is dropped silently.
package jail

import (
	"net"
	"os"
	"runtime"
)

// SharesLoopback is true where a strict jail has no loopback of its own. Its ports
// are then the machine's, and nothing is served for it.
const SharesLoopback = runtime.GOOS == "darwin"

// Spec says what to run, and within which limits. Paths are absolute and free of
// symbolic links.
type Spec struct {
	// Command is found through the PATH in Env, inside the jail.
	Command []string
	Env     []string
	Dir     string
	// Files become descriptors 0, 1, 2 and on. Nil means this process's own.
	Files []*os.File

	// Hidden can be neither read nor changed, and ReadOnly cannot be changed.
	// Neither can be renamed or removed, nor can a folder above one.
	Hidden, ReadOnly []Limit
	// Visible are files below a hidden folder that stay readable.
	Visible []string
	// StandIns name the hidden folders that can be entered, and the files below
	// them that seem to exist there, although they cannot be opened.
	StandIns []string
	// Absent are paths that do not exist, and must not come to exist. See [Unheld].
	Absent []Limit
	// Closed are folders that may be closed to hold an absent path: no entry can be
	// made, renamed or removed there, while those that exist can still be changed.
	Closed []string
	// Swaps show other contents at paths that are read-only. See [Spec.CanSwap].
	Swaps []Swap

	// Strict holds the further limits of the strict level. It is nil otherwise.
	Strict *Strict
	// Weak asks for Landlock alone, where namespaces are refused.
	Weak bool

	// Meanwhile, if set, is called before the command starts. On Linux that is while
	// the init starts up, so a moment's work in it delays nothing.
	Meanwhile func()
}

// Limit is a file, or a folder with all below it, and the rule behind it.
type Limit struct {
	Path   string
	Folder bool
	// Rule names the rule and its place, for messages.
	Rule string
}

// Strict cuts a command off from everything that is not listed.
type Strict struct {
	// Writable are the only files and folders that can be changed.
	Writable []string
	// Sockets are the only Unix sockets made outside that can be reached.
	Sockets []string
	// Ports are listened on at 127.0.0.1 inside the jail, which has no other network.
	Ports []int
	// Serve is called outside the jail, on a goroutine of its own, with the
	// listener for each port. The listener is closed when the command ends.
	Serve func(port int, inside net.Listener)
}

// Swap shows the file With in place of the file at Path. It ends if that one is
// replaced from outside.
type Swap struct{ Path, With string }

// CanSwap reports whether the jail is made of mounts, which a [Swap] needs.
func (s Spec) CanSwap() bool { return runtime.GOOS == "linux" && !s.Weak }
