package cli

import (
	"github.com/verge/verge/internal/authority/sqlite"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/hook"
)

// withStore gives a gate this machine's authority store.
func withStore() gate.Options { return gate.Options{Store: sqlite.Open} }

func hookDoor() hook.Door { return hook.Door{Gate: withStore()} }
