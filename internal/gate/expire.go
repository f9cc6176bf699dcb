package gate

// Expire makes the next dispatched call load the policy again, for a door whose
// [Options.Load] depends on more than files.
func (g *Gate) Expire() {
	g.loading.Lock()
	defer g.loading.Unlock()
	stale := *g.latest.Load()
	stale.watched = false
	g.latest.Store(&stale)
}
