package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	nameEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_ATTRIB | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF
	maxLinks   = 40
	// anyName stands for all of a folder's entries, and itself for what is watched.
	anyName, itself = "/", ""
)

// kernel is an inotify instance. An event is queued before the system call that
// causes it returns, so an empty queue proves that nothing has happened.
type kernel struct {
	// polled holds the instance, and the table of mounts, since a mount gives no event.
	polled [2]unix.PollFd
	// names holds the entries that matter in each watched folder.
	names map[int]map[string]bool
}

func openKernel() *kernel {
	mounts, err := unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	events, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		unix.Close(mounts)
		return nil
	}
	return &kernel{polled: [2]unix.PollFd{{Fd: int32(events), Events: unix.POLLIN}, {Fd: int32(mounts), Events: unix.POLLPRI}}}
}

func (k *kernel) events() int { return int(k.polled[0].Fd) }

func (k *kernel) close() {
	for _, p := range k.polled {
		unix.Close(int(p.Fd))
	}
}

// stirred empties the queue, and reports whether anything in it could matter.
func (k *kernel) stirred() bool {
	if n, err := unix.Poll(k.polled[:], 0); err != nil || n == 0 {
		return err != nil
	}
	var buffer [4096]byte
	for k.polled[1].Revents == 0 {
		n, err := unix.Read(k.events(), buffer[:])
		if err != nil {
			return !errors.Is(err, unix.EAGAIN)
		}
		for rest := buffer[:n]; len(rest) > 0; {
			id, end := int(int32(binary.NativeEndian.Uint32(rest))), unix.SizeofInotifyEvent+binary.NativeEndian.Uint32(rest[12:])
			name := bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")
			if overflowed := id < 0; overflowed || k.names[id][string(name)] || k.names[id][anyName] {
				return true
			}
			rest = rest[end:]
		}
	}
	return true
}

// watch replaces what is watched, and reports whether every change will be announced.
func (k *kernel) watch(paths []string, scope Scope) bool {
	before, ok := k.names, true
	k.names = map[int]map[string]bool{}
	for _, name := range paths {
		ok = ok && path.IsAbs(name) && k.follow(name, scope)
	}
	for id := range before {
		if k.names[id] == nil {
			_, _ = unix.InotifyRmWatch(k.events(), uint32(id)) // it may have gone with its file
		}
	}
	return ok
}

// follow watches each step on the way to a path, through links, before it takes that step.
func (k *kernel) follow(rest string, scope Scope) bool {
	at := "/"
	for links := 0; rest != ""; {
		var step string
		if step, rest, _ = strings.Cut(rest, "/"); step == "" {
			continue
		}
		if !k.add(at, step, nameEvents) {
			return false
		}
		next := path.Join(at, step)
		switch target, err := os.Readlink(next); {
		case errors.Is(err, syscall.EINVAL): // it is no link
			at = next
		case errors.Is(err, fs.ErrNotExist):
			// In a folder that ignores case, the name may turn up in any spelling.
			return k.add(at, anyName, nameEvents)
		case err != nil || links == maxLinks:
			return false
		default:
			if links, rest = links+1, target+"/"+rest; path.IsAbs(target) {
				at = "/"
			}
		}
	}
	if scope == Contents {
		return k.add(at, anyName, nameEvents|unix.IN_MODIFY)
	}
	return k.add(at, itself, nameEvents)
}

func (k *kernel) add(place, name string, events uint32) bool {
	id, err := unix.InotifyAddWatch(k.events(), place, events|unix.IN_MASK_ADD|unix.IN_DONT_FOLLOW)
	if err != nil {
		return false
	}
	if k.names[id] == nil {
		k.names[id] = map[string]bool{itself: true}
	}
	k.names[id][name] = true
	return isLocal(place)
}

// isLocal reports whether only this kernel changes the file system. It hears
// nothing of what other machines do to a shared one.
func isLocal(place string) bool {
	var info unix.Statfs_t
	if unix.Statfs(place, &info) != nil {
		return false
	}
	switch uint32(info.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return true
	}
	return false
}
