// Package early answers "verge hook" while the full program is still starting.
//
// Go initialises a package once its imports are ready, and otherwise in the order
// of import paths. This one imports no more than the slim hook does, so its turn
// comes before that of net, TLS, SSH, the templates and the database drivers, whose
// tables would cost a tool call about as much as its decision. Nothing but speed
// depends on that order, and a test in cmd/verge watches it.
//
// Only a main package may import this one.
package early

import (
	"bytes"
	"io"
	"os"

	"github.com/verge/verge/internal/hook"
	"github.com/verge/verge/internal/hook/first"
)

// Stdin is standard input from its first byte, even if an event has been read from
// it and left for the full program.
var Stdin io.Reader = os.Stdin

func init() {
	if !hook.Called(os.Args[1:]) {
		return
	}
	status, left := hook.Try(os.Args[2:], os.Stdin, os.Stdout, os.Stderr)
	if first.Done(); left == nil {
		os.Exit(status)
	}
	Stdin = bytes.NewReader(left)
}
