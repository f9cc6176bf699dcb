package gate

import (
	"context"
	"time"

	"github.com/verge/verge/internal/authority"
)

// History holds approvals in any state, oldest first.
type History struct {
	Approvals []authority.Approval
	// Capped is set when they were taken from only the latest [authority.MaxHistory].
	Capped bool
}

// History lists all approvals, and says whether older ones may be missing.
func (g *Gate) History(ctx context.Context) (History, error) {
	return stored(ctx, g.shared, func(s authority.Store, now time.Time) (History, error) {
		if team, ok := s.(TeamStore); ok {
			return team.History(ctx)
		}
		approvals, err := s.Approvals(ctx, now, true)
		return History{approvals, len(approvals) == authority.MaxHistory}, err
	})
}
