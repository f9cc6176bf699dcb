//go:build !linux

package first

// Done ends a hook's work.
func Done() {}
