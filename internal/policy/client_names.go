package policy

import "github.com/verge/verge/internal/glob"

// PathNames returns, for each pattern of a rule on paths, the names that a path must hold
// for [Literal.Covers] to take it in by that pattern.
func (l *Literal) PathNames() (names [][]string) {
	path := l.policy.pathOf(&l.rule)
	for _, pattern := range path.patterns {
		names = append(names, pattern.Names())
	}
	for _, text := range path.relative {
		names = append(names, glob.Compile("", text, true).Names())
	}
	return names
}
