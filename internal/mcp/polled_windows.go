package mcp

import "io"

// Polled returns the client's input as it is, since Windows polls no plain pipe.
func Polled(in io.Reader) (_ io.Reader, restore func(), polled bool) { return in, func() {}, false }
