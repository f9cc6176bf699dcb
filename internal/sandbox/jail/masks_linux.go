package jail

import (
	"errors"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A hidden file is covered by /dev/null on a mount that forbids devices, which
// nobody can open, not even root. A hidden folder is covered by an empty one that
// can be listed but not entered, or else by a frame that holds its stand-ins and
// visible files.
const (
	blankFlags = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV
	blankMode  = "mode=0444"
)

// rootProofFolder returns a blank folder that root cannot enter either. Only a
// launcher that is root on the machine can make one; the init makes its own for
// any other root, who then finds it empty.
func rootProofFolder() (int, error) {
	if os.Geteuid() != 0 {
		return -1, unix.EPERM
	}
	return newTmpfs(blankMode, "uid="+strconv.Itoa(strangerID), "gid="+strconv.Itoa(strangerID))
}

// newTmpfs returns a detached, empty file system.
func newTmpfs(options ...string) (int, error) {
	config, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(config)
	for _, option := range options {
		key, value, _ := strings.Cut(option, "=")
		if err := unix.FsconfigSetString(config, key, value); err != nil {
			return -1, err
		}
	}
	if err := unix.FsconfigCreate(config); err != nil {
		return -1, err
	}
	return unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NODEV|unix.MOUNT_ATTR_NOSUID)
}

// cover mounts a blank file or folder on p.
func (m *mounter) cover(tree int, p string, folder bool) error {
	if first, ok := m.blanks[folder]; ok {
		blank, err := unix.OpenTree(first, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH)
		if err == nil {
			defer unix.Close(blank)
			return attach(blank, tree, p)
		}
		// What the first one stood on has been removed from outside.
		unix.Close(first)
		delete(m.blanks, folder)
	}
	var blank int
	var err error
	switch {
	case !folder:
		blank, err = copyTree(m.lower, "/dev/null", 0)
	case m.spare >= 0:
		blank, m.spare = m.spare, -1
	default:
		blank, err = newTmpfs(blankMode)
	}
	if err != nil {
		// Not wrapped: a missing /dev/null must not pass for a missing p.
		return errors.New("cannot make a mask: " + err.Error())
	}
	if err = setFlags(blank, blankFlags); err == nil {
		err = attach(blank, tree, p)
	}
	if err != nil {
		unix.Close(blank)
		return err
	}
	m.blanks[folder] = blank
	return nil
}

// hideFolder covers a folder, but for the visible files in it.
func (m *mounter) hideFolder(p string) error {
	shown := trees{}
	defer shown.close()
	for _, v := range m.Visible {
		if !strings.HasPrefix(v, p+"/") || newPathSet(m.Visible).above(v) {
			continue
		}
		if _, found, _ := lookUp(m.lower, v); found {
			tree, err := copyTree(m.lower, v, unix.MOUNT_ATTR_RDONLY)
			if err != nil {
				return err
			}
			shown[v] = tree
		}
	}
	first, enterable := slices.BinarySearch(m.StandIns, p)
	if len(shown) == 0 && !enterable {
		return m.cover(m.upper, p, true)
	}

	frame, err := newTmpfs("mode=0755")
	if err != nil {
		return err
	}
	defer unix.Close(frame)
	for v := range shown {
		kind := uint32(unix.S_IFREG)
		if folder, _, _ := lookUp(m.lower, v); folder {
			kind = unix.S_IFDIR
		}
		if err := makeStand(frame, v[len(p):], kind); err != nil {
			return err
		}
	}
	for _, name := range m.StandIns[first:] {
		rest, near := strings.CutPrefix(name, p)
		if !near {
			break
		}
		// Anyone may make the device numbered 0, and nobody can open it.
		if strings.HasPrefix(rest, "/") {
			if err := makeStand(frame, rest, unix.S_IFCHR); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(setFlags(frame, blankFlags), attach(frame, m.upper, p)); err != nil {
		return err
	}
	return shown.attach(m.upper)
}

// makeStand makes an empty node of some kind in frame, with the folders above it.
func makeStand(frame int, p string, kind uint32) error {
	if p == "/" {
		return nil
	}
	err := makeStand(frame, path.Dir(p), unix.S_IFDIR)
	if err == nil && kind == unix.S_IFDIR {
		err = unix.Mkdirat(frame, "."+p, 0o755)
	} else if err == nil {
		err = unix.Mknodat(frame, "."+p, kind, 0)
	}
	if errors.Is(err, unix.EEXIST) {
		return nil
	}
	return err
}

// mend puts masks back for as long as the jail lives. The kernel drops a mask
// when a process outside replaces its file, as most editors do on saving.
//
// That wakes whoever polls the mount table. A file that is moved aside and
// written anew does not, so there is also a round at intervals. inotify would
// see both, but a user has few instances, and closing one delays every exit.
func mend(masks []mask, o *order) {
	// Most commands are over by now, and should not pay for this.
	time.Sleep(5 * time.Millisecond)
	root, _ := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	table, _ := unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	// Rounds take about 1% of a core, however many masks there are.
	longest := max(200, len(masks)/5)
	for wait := longest; ; wait = min(2*wait, longest) {
		m := &mounter{order: o, lower: root, upper: root, blanks: map[bool]int{}, spare: -1}
		for _, k := range masks {
			var st unix.Statx_t
			err := unix.Statx(root, "."+k.Path, unix.AT_SYMLINK_NOFOLLOW|unix.AT_STATX_DONT_SYNC, 0, &st)
			if err == nil && st.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
				_ = m.apply(k) // tried again in the next round
			}
		}
		m.close()
		if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(table), Events: unix.POLLPRI}}, wait); n > 0 {
			// A file that was just removed is often about to be written again.
			wait = 1
		}
	}
}
