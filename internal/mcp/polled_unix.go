//go:build unix

package mcp

import (
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Polled returns the client's input in a form that the runtime polls, if it can.
// A plain read of standard input keeps a thread, so each request would have to
// wake another. Restore leaves the input as it was found.
func Polled(in io.Reader) (_ io.Reader, restore func(), polled bool) {
	restore = func() {}
	file, ok := in.(*os.File)
	if !ok {
		return in, restore, false
	}
	info, err := file.Stat()
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return in, restore, false
	}
	// One socket can serve both ways, and its writers expect to block.
	for _, out := range []*os.File{os.Stdout, os.Stderr} {
		if other, err := out.Stat(); err == nil && os.SameFile(info, other) {
			return in, restore, false
		}
	}
	original := file.Fd()
	flags, err := unix.FcntlInt(original, unix.F_GETFL, 0)
	if err != nil {
		return in, restore, false
	}
	fd, err := unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return in, restore, false
	}
	polled = unix.SetNonblock(fd, true) == nil
	twin := os.NewFile(uintptr(fd), file.Name())
	return twin, func() {
		twin.Close()
		_, _ = unix.FcntlInt(original, unix.F_SETFL, flags) // the gateway is ending
	}, polled
}
