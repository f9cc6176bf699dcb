package gate

import (
	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/tool"
	"github.com/verge/verge/internal/tree"
)

// Outline returns the effects that a call's own words show. It reads no script and
// walks no folder, so it is quick on any project, and no ground for a verdict.
func (g *Gate) Outline(call action.Call) []action.Effect {
	recorder := &reach.Recorder{View: tree.Blind(g.set.Places.Home, call.Dir, false), Project: g.set.Project, Guard: g.policy.For(call, nil)}
	request, err := tool.Understand(tool.Context{Recorder: recorder, Catalog: g.policy.Catalog(), Config: g.set}, call)
	if err != nil {
		return nil
	}
	return request.Effects
}
