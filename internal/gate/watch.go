package gate

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/watch"
)

// Current returns the gate under the policy as it is now. While no file has
// changed, that costs at most one stat for each place where policy may be. The
// gates share one store, and one Close ends them all.
func (g *Gate) Current() *Gate { return g.look().gate }

// moment is what one look at the files has shown.
type moment struct {
	gate *Gate
	// epoch is zero unless the watcher's word was enough.
	epoch watch.Epoch
}

func (g *Gate) look() moment {
	if g.set.Remote {
		return moment{gate: g} // it depends on no file
	}
	latest := g.latest.Load()
	if fresh, epoch := latest.fresh(); fresh {
		return moment{latest, epoch}
	}
	return moment{gate: g.reload()}
}

// plain returns the project, if the watcher vouches that no link leads to it.
func (m moment) plain() string {
	if m.epoch == 0 || m.gate.winding.Load() {
		return ""
	}
	return m.gate.set.Project
}

func (g *Gate) reload() *Gate {
	g.loading.Lock()
	defer g.loading.Unlock()
	latest := g.latest.Load()
	if fresh, _ := latest.fresh(); fresh {
		return latest
	}
	// The files are looked at before they are read, so a change in between is
	// seen next time. A hook never comes here, and pays for none of this.
	sources := latest.set.Sources()
	seen := make([]sighting, len(sources))
	for i, path := range sources {
		seen[i].path = path
		seen[i].info, _ = os.Stat(path) // loading reports what is wrong
	}
	settled := !slices.ContainsFunc(seen, sighting.recent)
	next := g.load()
	next.sources, next.seen, next.watched = append(slices.Clip(sources), g.voucherFolder()), seen, settled && slices.Equal(sources, next.set.Sources())
	g.latest.Store(next)
	return next
}

// fresh reports whether the policy holds, and its epoch if the watcher's word was enough for that.
func (g *Gate) fresh() (bool, watch.Epoch) {
	if !g.watched {
		return false, 0
	}
	epoch := g.watcher.Epoch(g.sources, watch.Contents)
	if epoch.Covers(watch.Epoch(g.checked.Load())) {
		return true, epoch
	}
	if slices.ContainsFunc(g.seen, sighting.changed) {
		return false, 0
	}
	if epoch != 0 && !g.projectIsPlain() {
		g.winding.Store(true)
	}
	g.checked.Store(uint64(epoch))
	return true, 0
}

// projectIsPlain reports whether no link leads to the project, and the watcher would
// tell if one did. It watches the whole way to each source.
func (g *Gate) projectIsPlain() bool {
	project := g.set.Project
	place, err := tree.New(g.places.Home).Resolve(project, true)
	return err == nil && place.Real == project && place.Kind == tree.Folder &&
		slices.ContainsFunc(g.sources, func(source string) bool { return strings.HasPrefix(source, project+"/") })
}

// sighting is a file as it was, with a nil info if it was not there.
type sighting struct {
	path string
	info fs.FileInfo
}

func (s sighting) changed() bool {
	now, err := os.Stat(s.path)
	if err != nil || s.info == nil {
		return err == nil || s.info != nil
	}
	return !os.SameFile(now, s.info) || now.Size() != s.info.Size() || now.Mode() != s.info.Mode() || !now.ModTime().Equal(s.info.ModTime())
}

// recent reports whether the file could be written again within the same tick of
// its file system's clock, and so look unchanged.
func (s sighting) recent() bool {
	if s.info == nil {
		return false
	}
	tick := 20 * time.Millisecond
	if s.info.ModTime().Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	return time.Since(s.info.ModTime()).Abs() < tick
}
