package tree

import (
	"path"
	"slices"
)

// Supposed is a set of empty files that views take to exist, with the folders that they
// need. It is worked out once, and any number of views may share it. Nil is the empty set.
type Supposed struct {
	nodes    map[string]Node
	children map[string][]Child
}

// Suppose returns the set of files at the absolute paths, or nil if there are none.
func Suppose(paths ...string) *Supposed {
	if len(paths) == 0 {
		return nil
	}
	s := &Supposed{map[string]Node{}, map[string][]Child{}}
	view := New("")
	view.Supposed = s
	for _, name := range paths {
		for kind, at := File, view.Real(name); view.Kind(at) == Missing && at != path.Dir(at); kind, at = Folder, path.Dir(at) {
			s.nodes[at] = Node{Kind: kind}
			s.children[path.Dir(at)] = append(s.children[path.Dir(at)], Child{path.Base(at), kind})
		}
	}
	return s
}

func (s *Supposed) node(resolved string) (node Node, ok bool) {
	if s != nil {
		node, ok = s.nodes[resolved]
	}
	return node, ok
}

// add returns a folder's entries with the supposed ones.
func (s *Supposed) add(children []Child, resolved string) []Child {
	if s == nil {
		return children
	}
	return append(slices.Clip(children), s.children[resolved]...)
}
