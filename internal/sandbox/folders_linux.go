package sandbox

import (
	"time"

	"golang.org/x/sys/unix"
)

// passThrough opens a folder that may not be readable.
const passThrough = unix.O_PATH

// zfsMagic is missing from the kernel's own list.
const zfsMagic = 0x2fc12fc1

// stamper reads the stamps of a project's folders. A nil one gives none.
type stamper struct {
	project, user int
	device        uint64
	settled       int64
}

// newStamper returns nil unless the project lies on a file system whose change
// times this kernel keeps. Over a network or through FUSE they may be old or made up.
func newStamper(project string, settled time.Time) *stamper {
	fd, err := unix.Open(project, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	var system unix.Statfs_t
	var info unix.Stat_t
	if unix.Fstatfs(fd, &system) == nil && unix.Fstat(fd, &info) == nil {
		switch uint32(system.Type) {
		case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic:
			return &stamper{fd, unix.Geteuid(), uint64(info.Dev), settled.UnixNano()} //nolint:unconvert // 32 bits on some systems
		}
	}
	unix.Close(fd)
	return nil
}

// of returns the stamp of a folder, if it has settled and is sure to be listed in full.
func (s *stamper) of(name string) stamp {
	var info unix.Stat_t
	if s == nil || unix.Fstatat(s.project, name, &info, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return stamp{}
	}
	open := uint32(0o555)
	if s.user == 0 || int(info.Uid) == s.user {
		open = 0o500
	}
	if device := uint64(info.Dev); device == s.device && info.Mode&open == open && info.Ctim.Nano() < s.settled { //nolint:unconvert // as above
		return stamp{device, info.Ino, uint64(info.Ctim.Nano())}
	}
	return stamp{}
}

func (s *stamper) close() {
	if s != nil {
		unix.Close(s.project)
	}
}
