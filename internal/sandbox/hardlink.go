package sandbox

import (
	"io/fs"
	"path/filepath"

	"github.com/verge/verge/internal/sandbox/jail"
	"github.com/verge/verge/internal/tree"
)

// maxLinkChecks is how many entries of one limited folder are checked for other names.
const maxLinkChecks = 500

// inode identifies a file, whatever its name.
type inode struct{ device, number uint64 }

// addHardLinks limits the other names that a limited file has in the project.
// A link count above one is rare, and only then is the project searched.
func (s *survey) addHardLinks() error {
	shared := map[inode]limit{}
	for _, l := range s.limits {
		if l.absent || l.fixed && !l.hidden || l.Path == s.view.Real(s.set.Places.State) {
			continue
		}
		seen := 0
		_ = filepath.WalkDir(l.Path, func(name string, entry fs.DirEntry, err error) error { // never fails
			if seen++; seen > maxLinkChecks {
				s.gaps = append(s.gaps, l.Path+" is too large to check for hard links")
				return filepath.SkipAll
			}
			if err == nil && entry.Type().IsRegular() {
				if id, ok := sharedInode(name); ok && !shared[id].hidden {
					shared[id] = l
				}
			}
			return nil
		})
	}
	if len(shared) == 0 {
		return nil
	}
	visit := func(e tree.Entry) tree.Choice {
		if id, ok := sharedInode(e.Real); ok && shared[id].Path != "" && !tree.Within(e.Real, shared[id].Path) {
			other := shared[id]
			other.Limit = jail.Limit{Path: e.Real, Rule: other.Rule + ", through a hard link"}
			s.add(other)
		}
		return tree.Descend
	}
	_, err := tree.New(s.set.Places.Home).Select(&tree.Selection{Dir: "/", Roots: []string{s.set.Project}, Filter: visit}, tree.Want{All: 1})
	return err
}
