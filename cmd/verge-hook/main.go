// Verge-hook is "verge hook" and nothing else. Every tool call starts a hook, and
// would otherwise pay for loading the proxy, TLS and the command line.
package main

import (
	"fmt"
	"os"

	"github.com/verge/verge/internal/hook"
	"github.com/verge/verge/internal/hook/first"
)

func main() {
	if len(os.Args) < 2 || os.Args[1] != "hook" {
		fmt.Fprintln(os.Stderr, "verge-hook: this program only answers 'hook CLIENT'; for all else run verge")
		os.Exit(2)
	}
	status := hook.Main(os.Args[2:], os.Stdin, os.Stdout, os.Stderr)
	first.Done()
	os.Exit(status)
}
