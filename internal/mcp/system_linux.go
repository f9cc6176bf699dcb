package mcp

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ownsPeer reports whether the process holds the other end of the request's connection.
func ownsPeer(pid int, r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if !ok || err != nil {
		return false
	}
	sockets := map[string]bool{}
	folder := fmt.Sprintf("/proc/%d/fd/", pid)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		target, _ := os.Readlink(folder + entry.Name())
		sockets[target] = true
	}
	for table, wide := range map[string]bool{"/proc/net/tcp": false, "/proc/net/tcp6": true} {
		data, _ := os.ReadFile(table)
		from, to := procAddress(peer, wide), procAddress(local.AddrPort(), wide)
		for line := range strings.Lines(string(data)) {
			if f := strings.Fields(line); len(f) > 9 && f[1] == from && f[2] == to && sockets["socket:["+f[9]+"]"] {
				return true
			}
		}
	}
	return false
}

// procAddress spells an address as the kernel's tables do.
func procAddress(at netip.AddrPort, wide bool) string {
	address := at.Addr().Unmap().AsSlice()
	if wide {
		mapped := at.Addr().As16()
		address = mapped[:]
	}
	text := ""
	for ; len(address) > 0; address = address[4:] {
		text += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(address))
	}
	return fmt.Sprintf("%s:%04X", text, at.Port())
}

// widen lets a pipe hold a large result, so that its writer need not be woken for
// each 64 KiB. Where the kernel refuses, the pipe works as before.
func widen(pipe *os.File) {
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}
