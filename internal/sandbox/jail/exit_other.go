//go:build !linux

package jail

// dieOf leaves the status 128+n to speak for the signal.
func dieOf(int) {}
