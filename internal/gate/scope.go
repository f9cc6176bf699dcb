package gate

import (
	"fmt"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/config"
)

func (g *Gate) scope(grant authority.Grant) ([]config.Rule, error) {
	rules, err := config.ParseScope(grant.Scope, grant.Dir)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", authority.ErrInvalid, err)
	}
	return rules, nil
}

// within refuses every call, as policy cannot match scopes yet.
func (g *Gate) within(*Ticket, []config.Rule) bool { return false }
