package jail

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The Landlock versions that first control each thing.
const abiRefer, abiTruncate, abiScopes, abiSockets = 2, 3, 6, 9

const (
	accessRead   = unix.LANDLOCK_ACCESS_FS_READ_FILE
	accessSocket = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	accessWrite  = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	// accessChange is all that can be done to a folder and below it.
	accessChange = accessWrite | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO |
		unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK | unix.LANDLOCK_ACCESS_FS_MAKE_SYM
)

func landlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

// landlockStrict adds what read-only mounts leave open: devices, named pipes,
// sockets and signals. The rules level goes without Landlock, because it forbids
// the mounts that a nested jail needs.
func landlockStrict(o *order, files int) error {
	var scoped uint64
	if o.ABI >= abiScopes {
		scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	r, err := newRuleset(o.ABI, accessChange|accessSocket, scoped)
	if err != nil {
		return err
	}
	for _, p := range slices.Concat(o.Strict.Writable, []string{"/dev/shm"}) {
		r.grant(p, accessChange)
	}
	for _, p := range []string{"/proc", "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"} {
		r.grant(p, accessWrite)
	}
	for _, p := range o.Strict.Sockets {
		r.grant(p, accessSocket)
	}
	r.grantInherited(files)
	return r.enforce()
}

// landlockWeak enforces limits with no mounts. Landlock can only grant, and a
// grant covers all below it, so everything beside the way to a limit is granted.
func landlockWeak(o *order, files int) error {
	r, err := newRuleset(o.ABI, accessRead|accessChange, 0)
	if err != nil {
		return err
	}
	r.grantAround(o.Hidden, accessRead)
	r.grantAround(slices.Concat(o.Hidden, o.ReadOnly, o.Absent), accessChange)
	hidden := limitSet(o.Hidden)
	for _, v := range o.Visible {
		if slices.ContainsFunc(o.Hidden, func(l Limit) bool { return newPathSet([]string{v}).above(l.Path) }) {
			return fmt.Errorf("cannot show %q with Landlock alone: a hidden path is in it", v)
		} else if !hidden[v] {
			r.grant(v, accessRead)
		}
	}
	r.grantInherited(files)
	return r.enforce()
}

// ruleset collects grants. It keeps the first error, which enforce returns.
type ruleset struct {
	fd      int
	handled uint64
	err     error
}

func newRuleset(abi int, handled, scoped uint64) (*ruleset, error) {
	if abi < abiSockets {
		handled &^= accessSocket
	}
	if abi < abiTruncate {
		handled &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi < abiRefer {
		handled &^= unix.LANDLOCK_ACCESS_FS_REFER
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: handled, Scoped: scoped}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, fmt.Errorf("cannot use Landlock: %w", errno)
	}
	return &ruleset{fd: int(fd), handled: handled}, nil
}

// grant allows access to p and all below it. What cannot be opened gets no grant.
func (r *ruleset) grant(p string, access uint64) {
	if fd, err := unix.Open(p, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err == nil {
		r.grantOpen(fd, access)
		unix.Close(fd)
	}
}

func (r *ruleset) grantOpen(fd int, access uint64) {
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= accessRead | accessWrite | accessSocket
	}
	attr := unix.LandlockPathBeneathAttr{Allowed_access: access & r.handled, Parent_fd: int32(fd)}
	if attr.Allowed_access == 0 {
		return
	}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r.fd), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&attr)), 0, 0, 0)
	// EBADFD is a pipe or the like, which Landlock does not control.
	if errno != 0 && errno != unix.EBADFD && r.err == nil {
		r.err = errno
	}
}

// grantInherited lets a command open its own output again, as /dev/stdout.
func (r *ruleset) grantInherited(files int) {
	for fd := range files {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err == nil && inherited(fd) && flags&unix.O_ACCMODE != unix.O_RDONLY {
			r.grantOpen(fd, accessWrite)
		}
	}
}

// grantAround grants access to all that exists, but for the limits.
func (r *ruleset) grantAround(limits []Limit, access uint64) {
	closed, ways := limitSet(limits), pathSet{}
	// A grant is on a file, not a name, so one for a hard link would open the limit.
	type fileID struct{ device, inode uint64 }
	linked := map[fileID]bool{}
	identify := func(p string) (id fileID, links bool) {
		var st unix.Stat_t
		err := unix.Lstat(p, &st)
		return fileID{uint64(st.Dev), st.Ino}, err == nil && st.Nlink > 1 //nolint:unconvert // 32 bits on some systems
	}
	for p := range closed {
		if id, links := identify(p); links {
			linked[id] = true
		}
		for folder := range foldersAbove(p) {
			ways[folder] = true
		}
	}
	if len(closed) == 0 {
		r.grant("/", access)
	}
	for folder := range ways {
		if closed[folder] || closed.above(folder) {
			continue
		}
		entries, _ := os.ReadDir(folder)
		for _, e := range entries {
			p := path.Join(folder, e.Name())
			if id, _ := identify(p); !closed[p] && !ways[p] && !linked[id] {
				r.grant(p, access)
			}
		}
	}
}

// enforce puts this thread under the ruleset.
func (r *ruleset) enforce() error {
	defer unix.Close(r.fd)
	if r.err == nil {
		if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(r.fd), 0, 0); errno != 0 {
			r.err = errno
		}
	}
	if errors.Is(r.err, unix.E2BIG) {
		return errors.New("cannot use Landlock: sandboxes are nested too deeply")
	} else if r.err != nil {
		return fmt.Errorf("cannot use Landlock: %w", r.err)
	}
	return nil
}
