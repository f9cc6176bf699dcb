//go:build unix

package session

import (
	"io/fs"
	"os"
	"syscall"
)

// readSmall reads a small file in three system calls, where os.ReadFile makes
// ten. It does not wait for a FIFO.
func readSmall(path string) (string, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer syscall.Close(fd)
	for size := 1 << 10; size <= 1<<20; size *= 32 {
		data := make([]byte, size)
		n, err := syscall.Pread(fd, data, 0)
		if err != nil {
			return "", &fs.PathError{Op: "read", Path: path, Err: err}
		}
		if n < size {
			return string(data[:n]), nil
		}
	}
	return "", &fs.PathError{Op: "read", Path: path, Err: syscall.EFBIG}
}

// dial connects to a Unix socket. Package net would bring the C library with it.
func dial(path string) (*os.File, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	conn := os.NewFile(uintptr(fd), path)
	if err := syscall.Connect(fd, &syscall.SockaddrUnix{Name: path}); err != nil {
		conn.Close()
		return nil, &fs.PathError{Op: "connect to", Path: path, Err: err}
	}
	return conn, nil
}
