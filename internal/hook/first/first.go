// Package first sets the runtime up for a program that lives two milliseconds. It
// imports next to nothing, so Go initialises it before the libraries, which then gain too.
//
// Only a program's own start-up may import it, and must call [Done] after a hook.
package first

import "runtime"

func init() {
	// Nobody reads the memory profile, and one sample walks the stack through
	// tables that would otherwise stay on disk.
	runtime.MemProfileRate = 0
	growStack(-1)
}

// growStack makes the runtime enlarge the stack once, while it is shallow. Doubling
// it during a decision touches up to 30 more pages, each at the cost of a fault.
// With a negative index, its frame is reserved but never written.
//
//go:noinline
func growStack(index int) byte {
	if index < 0 {
		return 0
	}
	var frame [48 << 10]byte
	frame[index]++
	return frame[0]
}
