//go:build !linux

package mcp

import "net/http"

// ownsPeer cannot tell here which process holds the other end of a connection.
func ownsPeer(int, *http.Request) bool { return false }
