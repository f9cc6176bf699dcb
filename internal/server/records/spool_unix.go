//go:build unix

package records

import (
	"errors"
	"os"
	"syscall"
)

// lockSpool takes the lock of the spool's own replica, or else a reader's. Readers can
// share, since a batch is stored only once. They must, since NFS gives an exclusive
// lock only to a writer.
func lockSpool(file *os.File, own bool) error {
	if own {
		return syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	}
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return errSpoolInUse
	}
	return err
}

func mapSpool(file *os.File, size int) ([]byte, error) {
	return syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
}

func unmapSpool(mapped []byte) error { return syscall.Munmap(mapped) }
