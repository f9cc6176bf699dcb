//go:build !linux

package mcp

import (
	"net/http"
	"os"
)

// ownsPeer cannot tell here which process holds the other end of a connection.
func ownsPeer(int, *http.Request) bool { return false }

// widen does nothing, since only Linux can change the size of a pipe.
func widen(*os.File) {}
