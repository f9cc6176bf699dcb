package jail

import (
	"iter"
	"path"
	"runtime"
)

// Unheld returns the entries of s.Absent that a command could create all the same.
//
// A mount needs something to stand on, and a jail leaves no placeholders. So in
// namespaces a missing path is held only where its folder cannot be changed.
// Landlock alone and Seatbelt hold every one.
func Unheld(s Spec) []Limit {
	if s.Weak || runtime.GOOS == "darwin" {
		return nil
	}
	fixed, closed := limitSet(s.Hidden, s.ReadOnly), newPathSet(s.Closed)
	var writable pathSet
	if s.Strict != nil {
		writable = newPathSet(s.Strict.Writable)
	}
	var unheld []Limit
	for _, l := range s.Absent {
		if !fixed.above(l.Path) && !closed[path.Dir(l.Path)] && (s.Strict == nil || writable.above(l.Path)) {
			unheld = append(unheld, l)
		}
	}
	return unheld
}

// pathSet holds clean absolute paths.
type pathSet map[string]bool

func newPathSet(paths []string) pathSet {
	set := make(pathSet, len(paths))
	for _, p := range paths {
		set[path.Clean(p)] = true
	}
	return set
}

func limitSet(lists ...[]Limit) pathSet {
	set := pathSet{}
	for _, list := range lists {
		for _, l := range list {
			set[path.Clean(l.Path)] = true
		}
	}
	return set
}

// above reports whether the set holds a folder above p.
func (s pathSet) above(p string) bool {
	for folder := range foldersAbove(p) {
		if s[folder] {
			return true
		}
	}
	return false
}

// foldersAbove yields the folders above p, from the nearest to the root.
func foldersAbove(p string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for parent := path.Dir(p); parent != p && yield(parent); {
			p, parent = parent, path.Dir(parent)
		}
	}
}
