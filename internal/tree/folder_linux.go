package tree

import (
	"encoding/binary"
	"math"
	"os"
	"strings"
	"sync"
	"syscall"
)

var folderBuffers = sync.Pool{New: func() any { return new([16 << 10]byte) }}

// readFolder lists a folder with two allocations, where os.ReadDir makes two
// for each entry and sorts. On a large tree that halves a walk.
func readFolder(name string) []Child {
	fd, err := syscall.Open(name, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	for err == syscall.EINTR {
		fd, err = syscall.Open(name, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	}
	if err != nil {
		return nil // what cannot be listed is out of the command's sight too
	}
	defer syscall.Close(fd)
	buffer := folderBuffers.Get().(*[16 << 10]byte)
	defer folderBuffers.Put(buffer)

	var children []Child
	for {
		n, err := syscall.ReadDirent(fd, buffer[:])
		if err == syscall.EINTR {
			continue
		}
		if n <= 0 {
			return children
		}
		if children == nil {
			children = make([]Child, 0, n/24)
		}
		// A linux_dirent64 has its length at byte 16, its type at 18 and its name at 19.
		records, last := string(buffer[:n]), 0
		for at := 0; at < n; at += int(binary.NativeEndian.Uint16(buffer[at+16:])) {
			last = at
			entry, _, _ := strings.Cut(records[at+19:], "\x00")
			if entry != "." && entry != ".." {
				children = append(children, Child{entry, kindOfEntry(buffer[at+18], name, entry)})
			}
		}
		// Byte 8 holds the next entry's offset. ext4 marks the end with the largest
		// there is, which saves the call that would find nothing.
		if binary.NativeEndian.Uint64(buffer[last+8:]) == math.MaxInt64 {
			return children
		}
	}
}

func kindOfEntry(direntType byte, folder, name string) Kind {
	switch direntType {
	case syscall.DT_REG:
		return File
	case syscall.DT_DIR:
		return Folder
	case syscall.DT_LNK:
		return Link
	case syscall.DT_UNKNOWN: // some network file systems do not say
		if info, err := os.Lstat(folder + "/" + name); err == nil {
			return kindOf(info.Mode())
		}
	}
	return Special
}
