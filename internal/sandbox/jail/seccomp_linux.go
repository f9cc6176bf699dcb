package jail

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ban refuses a system call, always or for some values of one argument.
type ban struct {
	// native and i386 are the call's numbers. 0 means that there is no such call.
	native, i386 uint32
	errno        unix.Errno
	// arg is the argument that is refused if it is among is, has a bit of has,
	// or is not among unless.
	arg        uint32
	is, unless []uint32
	has        uint32
}

func bans(strict bool) []ban {
	const unshareFlags = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_FILES | unix.CLONE_SIGHAND | unix.CLONE_THREAD |
		unix.CLONE_SYSVSEM | unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC |
		unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWTIME
	const treeFlags = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_EMPTY_PATH |
		unix.AT_NO_AUTOMOUNT | unix.AT_RECURSIVE | unix.AT_SYMLINK_NOFOLLOW
	list := []ban{
		// Typing into the terminal would run commands in the shell outside.
		{native: unix.SYS_IOCTL, i386: 54, errno: unix.EPERM, arg: 1, is: []uint32{unix.TIOCSTI, unix.TIOCLINUX}},
		// A handle finds a file without its path, and so without its mask.
		{native: unix.SYS_OPEN_BY_HANDLE_AT, i386: 342, errno: unix.EPERM},
		// Newer flags make a mount namespace that is no copy of this one, and so
		// has no pins. Each call fails as on an older kernel, which programs expect.
		{native: unix.SYS_CLONE3, i386: 435, errno: unix.ENOSYS},
		{native: unix.SYS_UNSHARE, i386: 310, errno: unix.EINVAL, has: ^uint32(unshareFlags)},
		{native: unix.SYS_OPEN_TREE, i386: 428, errno: unix.EINVAL, arg: 2, has: ^uint32(treeFlags)},
		{native: unix.SYS_OPEN_TREE_ATTR, i386: 467, errno: unix.ENOSYS},
		{native: unix.SYS_FSMOUNT, i386: 432, errno: unix.EINVAL, arg: 1, has: ^uint32(unix.FSMOUNT_CLOEXEC)},
	}
	if !strict {
		return list
	}
	return append(list,
		// Other families, such as vsock, lead out of a network namespace.
		ban{native: unix.SYS_SOCKET, i386: 359, errno: unix.EAFNOSUPPORT, unless: []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}},
		// socketcall and io_uring make sockets where a filter cannot see the family.
		ban{i386: 102, errno: unix.EAFNOSUPPORT, is: []uint32{1}},
		ban{native: unix.SYS_IO_URING_SETUP, i386: 425, errno: unix.ENOSYS},
		// The session's keyring holds credentials.
		ban{native: unix.SYS_KEYCTL, i386: 288, errno: unix.ENOSYS},
		ban{native: unix.SYS_ADD_KEY, i386: 286, errno: unix.ENOSYS},
		ban{native: unix.SYS_REQUEST_KEY, i386: 287, errno: unix.ENOSYS},
		// Builds need none of these, and attacks on the kernel often do.
		ban{native: unix.SYS_BPF, i386: 357, errno: unix.EPERM},
		ban{native: unix.SYS_PERF_EVENT_OPEN, i386: 336, errno: unix.EPERM},
		ban{native: unix.SYS_USERFAULTFD, i386: 374, errno: unix.EPERM},
	)
}

// Offsets in struct seccomp_data. That of an argument is of its low half, on the
// little-endian machines that are supported.
const dataNumber, dataArch, dataArgs = 0, 4, 16

// filterSyscalls puts this thread under the bans.
func filterSyscalls(strict bool) error {
	arch, ok := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64}[runtime.GOARCH]
	if !ok {
		return fmt.Errorf("the sandbox has no system call filter for %s", runtime.GOARCH)
	}
	// x32 programs share the architecture of amd64, and set this bit in each number.
	const x32 = 1 << 30
	native := append([]unix.SockFilter{load(dataNumber)}, when(unix.BPF_JGE, x32, refuse(unix.ENOSYS))...)
	i386 := []unix.SockFilter{load(dataNumber)}
	for _, b := range bans(strict) {
		if b.native != 0 {
			native = append(native, when(unix.BPF_JEQ, b.native, b.compile()...)...)
		}
		i386 = append(i386, when(unix.BPF_JEQ, b.i386, b.compile()...)...)
	}
	program := slices.Concat(
		[]unix.SockFilter{load(dataArch)},
		when(unix.BPF_JEQ, arch, append(native, permit())...),
		when(unix.BPF_JEQ, unix.AUDIT_ARCH_I386, append(i386, permit())...),
		[]unix.SockFilter{answer(unix.SECCOMP_RET_KILL_PROCESS)},
	)
	// Without SPEC_ALLOW, kernels before 5.16 slow every filtered process down.
	prog := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&prog))); errno != 0 {
		return fmt.Errorf("cannot filter system calls: %w", errno)
	}
	return nil
}

// compile returns the instructions that answer a call with the ban's number.
func (b ban) compile() []unix.SockFilter {
	if b.is == nil && b.unless == nil && b.has == 0 {
		return []unix.SockFilter{refuse(b.errno)}
	}
	code := []unix.SockFilter{load(dataArgs + 8*b.arg)}
	if b.has != 0 {
		code = append(code, when(unix.BPF_JSET, b.has, refuse(b.errno))...)
	}
	for _, value := range b.is {
		code = append(code, when(unix.BPF_JEQ, value, refuse(b.errno))...)
	}
	for _, value := range b.unless {
		code = append(code, when(unix.BPF_JEQ, value, permit())...)
	}
	if b.unless != nil {
		return append(code, refuse(b.errno))
	}
	return append(code, permit())
}

// when runs body if the loaded word passes a test, and otherwise skips it.
func when(test uint16, value uint32, body ...unix.SockFilter) []unix.SockFilter {
	return append([]unix.SockFilter{{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: uint8(len(body))}}, body...)
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func answer(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

func permit() unix.SockFilter { return answer(unix.SECCOMP_RET_ALLOW) }

func refuse(errno unix.Errno) unix.SockFilter { return answer(unix.SECCOMP_RET_ERRNO | uint32(errno)) }
