package program

import (
	"strings"
	"time"

	"github.com/verge/verge/internal/word"
)

// remake follows the rules by which make brings its makefiles up to date before any
// goal. Nobody asks for these, and automake's would lead through all of configure on
// every call, so they count only for a makefile that may be out of date.
func (m *makefile) remake(names []string, done map[string]bool) {
	m.remaking = true
	times := map[string]time.Time{}
	for _, name := range names {
		if word.Known(name) && name != "-" && (m.run.Has("-B", "-W") || m.currentSince(name, times).IsZero()) {
			m.build(name, done)
		}
	}
	m.remaking = false
}

// currentSince returns when a target last changed, or the zero time if make may remake it.
// Times holds the answers so far.
func (m *makefile) currentSince(target string, times map[string]time.Time) time.Time {
	target = strings.TrimPrefix(target, "./")
	if known, ok := times[target]; ok {
		return known
	}
	times[target] = time.Time{}
	m.depth++
	defer func() { m.depth-- }()
	name := m.run.Abs(target)
	if !m.spend(len(target)) || !word.Known(name) || m.isPhony(target) {
		return time.Time{}
	}
	// In a sandbox, make sees the time of a mask.
	modified, ok := m.run.World.Tree().Modified(name)
	if !ok || m.run.World.Withheld(name) {
		return time.Time{}
	}
	rule, stem := m.ruleFor(target)
	for _, need := range rule.prerequisites {
		// Where no command or function has had a say, this is a variable that nothing sets, of which automake has several.
		if need == word.Any && len(m.steps) == 0 && !m.computes {
			continue
		}
		if since := m.currentSince(strings.Replace(need, "%", stem, 1), times); since.IsZero() || since.After(modified) {
			return time.Time{}
		}
	}
	times[target] = modified
	return modified
}
