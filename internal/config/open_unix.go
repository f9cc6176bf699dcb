//go:build unix

package config

import (
	"io"
	"syscall"
)

// descriptor is an open file. An os.File would start the runtime's poller and
// cost five more system calls, in every hook process.
type descriptor int

// openRegular opens a regular file and returns its size. It does not wait for
// the other end of a FIFO.
func openRegular(path string) (descriptor, int64, error) {
	const flags = syscall.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY | syscall.O_CLOEXEC
	fd, err := syscall.Open(path, flags, 0)
	for err == syscall.EINTR {
		fd, err = syscall.Open(path, flags, 0)
	}
	if err != nil {
		return 0, 0, err
	}
	var stat syscall.Stat_t
	if err = syscall.Fstat(fd, &stat); err == nil && stat.Mode&syscall.S_IFMT != syscall.S_IFREG {
		err = errNotRegular
	}
	if err != nil {
		_ = syscall.Close(fd)
		return 0, 0, err
	}
	return descriptor(fd), stat.Size, nil
}

func (d descriptor) ReadAt(p []byte, offset int64) (int, error) {
	done := 0
	for done < len(p) {
		n, err := syscall.Pread(int(d), p[done:], offset+int64(done))
		switch {
		case err == syscall.EINTR:
			continue
		case err != nil:
			return done, err
		case n == 0:
			return done, io.EOF
		}
		done += n
	}
	return done, nil
}

func (d descriptor) Close() error { return syscall.Close(int(d)) }
