package mcp

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/action"
)

// maxRoots bounds the roots of one session, from each of which a relative path is judged.
const maxRoots = 256

// amend changes what the descriptions are told of the server: its name, its tools
// and its roots. Calls that are being judged keep the account that they have.
func (s *session) amend(change func(*action.Upstream)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var next action.Upstream
	if now := s.account.Load(); now != nil {
		next = *now
	}
	change(&next)
	s.account.Store(&next)
}

// noteGreeting takes in the name that the server gives itself, in either revision's place.
func (s *session) noteGreeting(m *message) {
	info := m.result.get("serverInfo")
	if info == nil {
		info = m.meta.get("io.modelcontextprotocol/serverInfo")
	}
	s.amend(func(u *action.Upstream) { u.Name = members(info).text("name") })
}

// noteRoot takes in a root before the server has it, and reports whether there was room.
func (s *session) noteRoot(uri string) (noted bool) {
	s.amend(func(u *action.Upstream) {
		if noted = slices.Contains(u.Roots, uri); !noted && len(u.Roots) < maxRoots {
			u.Roots, noted = append(slices.Clip(u.Roots), uri), true
		}
	})
	return noted
}

// deniedByNewRoots reports whether a call that has waited would now be denied,
// because the server has been given a root from which its paths lead elsewhere.
func (s *session) deniedByNewRoots(call action.Call) bool {
	now := s.account.Load()
	if call.Upstream == nil || now == nil || len(now.Roots) == len(call.Upstream.Roots) {
		return false
	}
	call.Upstream = now
	return s.Gate.Current().Check(call).Verdict == action.Deny
}

// annotationsOf returns what a tool's definition claims.
func annotationsOf(definition jsontext.Value) action.Annotations {
	claims := members(members(definition).get("annotations"))
	hint := func(name string) *bool {
		if kind := claims.get(name).Kind(); kind == 't' || kind == 'f' {
			return new(kind == 't')
		}
		return nil
	}
	return action.Annotations{ReadOnly: hint("readOnlyHint"), Destructive: hint("destructiveHint"), OpenWorld: hint("openWorldHint")}
}
