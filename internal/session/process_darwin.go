package session

import (
	"encoding/binary"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Find returns the running process with the given number.
func Find(id int) (Process, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", id)
	if err != nil {
		return Process{}, err
	}
	return Process{
		ID: id, parent: int(info.Eproc.Ppid), name: unix.ByteSliceToString(info.Proc.P_comm[:]),
		start: strconv.FormatInt(info.Proc.P_starttime.Nano(), 10),
	}, nil
}

// Launch returns the arguments and the environment that the process was started
// with, before any project's settings were read.
func (p Process) Launch() (args, env []string) {
	data, err := unix.SysctlRaw("kern.procargs2", p.ID)
	if err != nil || len(data) < 4 {
		return nil, nil
	}
	// A count of arguments, the program's path, padding, and then both lists.
	_, lists, _ := strings.Cut(string(data[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(lists, "\x00"), "\x00")
	count := min(int(binary.NativeEndian.Uint32(data)), len(words))
	return words[:count], words[count:]
}
