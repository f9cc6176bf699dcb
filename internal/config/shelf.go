package config

import "sync"

// Shelf remembers subagents and skills, for work that takes the files not to change
// and looks up many of them, as an audit does. Nothing that lets a call run may use one.
// The zero Shelf is ready for use by any goroutine.
type Shelf struct{ agents, skills, folders, headers sync.Map }

// Shelved returns the set with its subagents and skills read by way of the shelf. Sets that
// share one must have the same places.
func (s *Set) Shelved(shelf *Shelf) *Set {
	other := *s
	other.shelf = shelf
	return &other
}

// files is [markdownFiles], and header reads a file's frontmatter. A nil shelf remembers nothing.
func (s *Shelf) files(root string) ([]string, []Problem) {
	if s == nil {
		return markdownFiles(root)
	}
	return recall(&s.folders, root, func() ([]string, []Problem) { return markdownFiles(root) })
}

func (s *Shelf) header(path string) (string, error) {
	read := func() (string, error) {
		text, err := readText(path)
		return frontmatter(text), err
	}
	if s == nil {
		return read()
	}
	return recall(&s.headers, path, read)
}

func recall[K comparable, A, B any](known *sync.Map, key K, read func() (A, B)) (A, B) {
	once, _ := known.LoadOrStore(key, sync.OnceValues(read))
	return once.(func() (A, B))()
}
