package tree

import (
	"os"
	"sync"

	"github.com/verge/verge/internal/word"
)

// Still remembers what stands on the disk for many views, in work that takes the files
// not to change, as an audit does. Nothing that lets a call run may use one. The zero
// Still is ready for use by any goroutine, and a nil one remembers nothing.
type Still struct {
	nodes   remembered[Node]
	indexes remembered[*index]
}

type remembered[T any] struct {
	mu     sync.RWMutex
	values map[string]T
}

func (r *remembered[T]) get(key string, find func(string) T) T {
	r.mu.RLock()
	value, known := r.values[key]
	r.mu.RUnlock()
	if known {
		return value
	}
	value = find(key)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.values == nil {
		r.values = map[string]T{}
	}
	if len(r.values) < maxKept {
		r.values[key] = value
	}
	return value
}

func (s *Still) node(name string) Node { return s.nodes.get(name, readNode) }

func readNode(name string) (node Node) {
	if info, err := os.Lstat(name); err == nil {
		if node.Kind = kindOf(info.Mode()); node.Kind == Link {
			node.Link, _ = os.Readlink(name) // on an error the link leads nowhere
			node.Link = word.Literal(node.Link)
		}
	}
	return node
}

// index returns what read makes of the index file of the working tree at root.
func (s *Still) index(root, file string, read func() *index) *index {
	if s == nil {
		return read()
	}
	return s.indexes.get(root+"\x00"+file, func(string) *index { return read() })
}
