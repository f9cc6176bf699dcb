package gate

import (
	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/tree"
)

// Outline returns the effects that a call's own words show. It reads no script and
// walks no folder, so it is quick on any project, and no ground for a verdict.
func (g *Gate) Outline(call action.Call) []action.Effect {
	_, request := g.understand(call, tree.Blind(g.set.Places.Home, call.Dir, false))
	return request.Effects
}
