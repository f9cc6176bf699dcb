package sandbox

import (
	"errors"
	"net"
	"os"
)

// No jail starts on Windows, so nothing reaches these but a plan for doctor.

func sharedInode(string) (inode, bool)      { return inode{}, false }
func sendFiles(*net.UnixConn) error         { return errors.ErrUnsupported }
func receiveFiles(*net.UnixConn) []*os.File { return nil }
func become([]string) error                 { return errors.ErrUnsupported }
func openPlain(string) (*os.File, error)    { return nil, errors.ErrUnsupported }
