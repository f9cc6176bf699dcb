//go:build !linux

package watch

// kernel is never opened here, so callers look at their files every time.
type kernel struct{}

func openKernel() *kernel                  { return nil }
func (*kernel) stirred() bool              { return true }
func (*kernel) watch([]string, Scope) bool { return false }
func (*kernel) close()                     {}
