package cli

import (
	"github.com/verge/verge/internal/authority/sqlite"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/hook"
	"github.com/verge/verge/internal/schema"
)

// withStore gives a gate this machine's authority store, and the schema checks.
// An agent that nobody else vouches for acts for the account that runs it.
func withStore() gate.Options {
	return gate.Options{Store: sqlite.Open, Schemas: schema.Compile, Account: accountName}
}

func hookDoor() hook.Door { return hook.Door{Gate: withStore()} }
