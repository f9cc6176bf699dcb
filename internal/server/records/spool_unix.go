//go:build unix

package records

import (
	"os"
	"syscall"
)

func lockSpool(file *os.File, wait bool) error {
	if wait {
		return syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	}
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}

func mapSpool(file *os.File, size int) ([]byte, error) {
	return syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
}

func unmapSpool(mapped []byte) error { return syscall.Munmap(mapped) }
