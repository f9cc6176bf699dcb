package audit

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// prepareBreadth works out [Subject.Breadth] for several rules, on every core.
func (s *Subject) prepareBreadth(rules []string) {
	rules = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(rules))), func(rule string) bool {
		_, known := s.widths[rule]
		return known
	})
	var (
		next    atomic.Int64
		writing sync.Mutex
		workers sync.WaitGroup
	)
	for range min(len(rules), runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			// A rule that panics stays unknown, so it does so again where runCheck reports it.
			defer func() { _ = recover() }()
			for i := next.Add(1); i <= int64(len(rules)); i = next.Add(1) {
				found := s.Of(rules[i-1])
				writing.Lock()
				s.widths[rules[i-1]] = found
				writing.Unlock()
			}
		})
	}
	workers.Wait()
}
