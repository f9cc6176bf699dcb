//go:build unix

package setup

import (
	"os"
	"path/filepath"
	"syscall"
)

// keepOwner gives file the owner of the file at path, which it will replace.
// Only root can do that, and only root could lock the owner out.
func keepOwner(file *os.File, path string) error {
	var old syscall.Stat_t
	if os.Geteuid() == 0 && syscall.Stat(path, &old) == nil {
		return file.Chown(int(old.Uid), int(old.Gid))
	}
	return nil
}

// openToUsers returns the first of path and the folders above it that someone
// other than root can change, or "" if there is none.
func openToUsers(path string) string {
	for {
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil {
			writable := stat.Mode&0o002 != 0 || stat.Mode&0o020 != 0 && stat.Gid != 0
			if stat.Uid != 0 || writable && stat.Mode&syscall.S_ISVTX == 0 {
				return path
			}
		}
		if filepath.Dir(path) == path {
			return ""
		}
		path = filepath.Dir(path)
	}
}
