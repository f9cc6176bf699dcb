package jail

import (
	"fmt"
	"math"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// rootCapabilities are those that root keeps, for its ordinary work on other
// users' files. CAP_SYS_ADMIN would undo the masks, and CAP_SYS_PTRACE would
// reach the init.
const rootCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER |
	1<<unix.CAP_FSETID | 1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID |
	1<<unix.CAP_SETPCAP | 1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_NET_RAW |
	1<<unix.CAP_SYS_CHROOT | 1<<unix.CAP_AUDIT_WRITE | 1<<unix.CAP_SETFCAP

// strangerID is the one id that root's jail does not map. Capabilities count
// only on files whose owner is mapped, so its files refuse even root.
const strangerID = min(math.MaxUint32-1, math.MaxInt)

// namespaces says how the init is started. Everyone keeps their ids. An ordinary
// user may map only their own, and root maps all that it has.
func namespaces(strict bool) *syscall.SysProcAttr {
	uid, gid := os.Geteuid(), os.Getegid()
	attr := &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		// CAP_DAC_OVERRIDE finds a file whose folder an earlier command closed with chmod.
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_NET_ADMIN,
			unix.CAP_NET_BIND_SERVICE, unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE},
	}
	if strict {
		attr.Cloneflags |= unix.CLONE_NEWNET | unix.CLONE_NEWIPC
	}
	const setIDs = 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID
	if uid == 0 && ownCapabilities()&setIDs == setIDs {
		attr.UidMappings, attr.GidMappings = ownIDs("/proc/self/uid_map"), ownIDs("/proc/self/gid_map")
		setgroups, _ := os.ReadFile("/proc/self/setgroups")
		attr.GidMappingsEnableSetgroups = strings.HasPrefix(string(setgroups), "allow")
	}
	return attr
}

// ownIDs maps each id of this namespace, but for the stranger's, to itself.
func ownIDs(file string) []syscall.SysProcIDMap {
	text, _ := os.ReadFile(file)
	var ids []syscall.SysProcIDMap
	for line := range strings.Lines(string(text)) {
		var first, outside, size int64
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil && first < strangerID {
			ids = append(ids, syscall.SysProcIDMap{ContainerID: int(first), HostID: int(first), Size: int(min(size, strangerID-first))})
		}
	}
	return ids
}

func ownCapabilities() uint64 {
	var sets [2]unix.CapUserData
	if unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) != nil {
		return 0
	}
	return uint64(sets[1].Effective)<<32 | uint64(sets[0].Effective)
}

// keepCapabilities gives up all other capabilities of this thread, for good.
func keepCapabilities(keep uint64) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// With no_new_privs an exec regains nothing, so the bounding set is only a
	// second fence, and a weak jail may lack the right to narrow it. The loop
	// also ends at the first number that the kernel does not know.
	for c := range 64 {
		if keep>>c&1 == 0 && unix.Prctl(unix.PR_CAPBSET_DROP, uintptr(c), 0, 0, 0) != nil {
			break
		}
	}
	keep &= ownCapabilities()
	low, high := uint32(keep), uint32(keep>>32)
	sets := [2]unix.CapUserData{{Effective: low, Permitted: low}, {Effective: high, Permitted: high}}
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
}

// accessible reports whether this user may read or write p.
func accessible(p string) bool {
	return unix.Access(p, unix.R_OK) == nil || unix.Access(p, unix.W_OK) == nil
}
