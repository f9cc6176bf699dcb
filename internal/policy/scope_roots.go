package policy

// EditRoots returns the real paths at or below which lies every file that the
// scope lets a call change. It returns nil if the scope does not confine changes.
func (s *Scope) EditRoots(resolve func(string) string) (roots []string) {
	for _, r := range s.rules {
		if r.kind == onPath && r.edits {
			for _, root := range s.policy.pathOf(r).roots {
				roots = append(roots, resolve(root))
			}
		}
	}
	return roots
}
