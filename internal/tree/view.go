// Package tree is the file system as a command line will find it: the real
// tree, plus the files and links that earlier parts of the same line create.
// It only ever looks; nothing here changes a file.
package tree

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/verge/verge/internal/word"
)

// Limits on the work of one View.
const (
	// MaxEntries is the number of folder entries that may be looked at.
	MaxEntries = 2_000_000
	// MaxFile is the size of the largest script or manifest that is read.
	MaxFile = 4 << 20
	// maxKept is how many folder entries are remembered.
	maxKept = 250_000
	// maxLinks is the kernel's limit on symbolic links in one path.
	maxLinks = 40
)

// Errors of a View.
var (
	ErrLoop     = errors.New("a loop of symbolic links, or a chain of over 40")
	ErrTooLarge = errors.New("more than 2,000,000 files to look at")
)

// Kind is the type of a node.
type Kind uint8

// The kinds. Special is a device, pipe or socket.
const (
	Missing Kind = iota
	File
	Folder
	Link
	Special
)

func kindOf(mode fs.FileMode) Kind {
	switch mode.Type() {
	case 0:
		return File
	case fs.ModeDir:
		return Folder
	case fs.ModeSymlink:
		return Link
	default:
		return Special
	}
}

// Node is what stands at a path.
type Node struct {
	Kind Kind
	// Link is the text of a symbolic link.
	Link string
	// Hard is set for a hard link, which a listing shows as a file.
	Hard bool
	// From is the real path that a copied, moved or extended node comes from.
	From string
	// Text is what the command line writes to a file, after the content of From.
	Text string
}

// View answers questions about the tree for one call. It remembers what it has
// seen, so it must not outlive the call.
type View struct {
	// Plain, if set, is a folder that is known to be reached without a link, so
	// that the disk need not be asked about it or those above it.
	Plain string
	// Near, if set, is the one folder that selections walk in full. Elsewhere they
	// see their roots' entries, the way to Near and Home, and a little of what is wanted.
	Near string

	// Fleeting is set for one walk that changes nothing, whose listings are not worth keeping.
	Fleeting bool

	// Still, if set, answers in place of the disk where it can.
	Still *Still
	// Supposed, if set, counts as made before the command line starts.
	Supposed *Supposed

	// Home is the user's home folder.
	Home string

	mu      sync.Mutex
	seen    sightings
	made    map[string]Node
	moved   bool // some made folder has a From
	links   int
	removed []string
	// order numbers the made nodes, and clock is the last number given.
	order map[string]int
	clock int
	// replaced holds the folders that something else may have taken the place of.
	replaced map[string]Kind
	// rewritten holds the files and folders whose content may have changed.
	rewritten map[string]bool
	// compared is set once a selection has depended on which files have changed.
	compared bool
	listed   map[string]bool // the folders whose entries have been asked for
	entries  atomic.Int64
	folders  map[string][]Child
	repos    map[string]*Repository
	// blind is nil unless the view is of another machine.
	blind *blindness
}

// New returns a view of the tree as it is now.
func New(home string) *View {
	return &View{Home: home}
}

// Node returns what stands at a path whose folders are real, without following
// a link there.
func (v *View) Node(resolved string) Node {
	if node, ok := v.Made(resolved); ok {
		return node
	}
	if from := v.origin(resolved); from != resolved {
		if node, ok := v.Made(from); ok {
			return node
		}
		if node := v.onDisk(from); node.Kind != Missing {
			node.From = from
			return node
		}
	}
	return v.onDisk(resolved)
}

func (v *View) onDisk(name string) Node {
	if rest, ok := strings.CutPrefix(v.Plain, name); ok && name != "" && (rest == "" || rest[0] == '/') {
		return Node{Kind: Folder}
	}
	if v.IsBlind() {
		return v.blind.guess(name)
	}
	if v.Still != nil {
		return v.Still.node(name)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	node, ok := v.seen.get(name)
	if !ok {
		node = readNode(name)
		v.seen.put(name, node)
	}
	return node
}

// Place is where a path leads.
type Place struct {
	// Real is the path without links. What is missing is kept as written. It
	// holds a placeholder if a link on the way is computed.
	Real string
	Kind Kind
	// Hops are the paths passed on the way through a chain of links.
	Hops []string
}

// Resolve follows the absolute path name as the kernel would, so ".." after a
// link leaves the link's target. Without follow, a link in the last place is
// itself the result.
func (v *View) Resolve(name string, follow bool) (Place, error) {
	place := Place{Kind: Folder}
	links := 0
	for rest := name; rest != ""; {
		segment, after, slash := strings.Cut(rest, "/")
		rest = after
		switch segment {
		case "", ".":
			continue
		case "..":
			if !word.Known(place.Real) {
				place.Real += "/" + word.Any // the parent of a computed path is as unknown
				continue
			}
			place.Real, place.Kind = place.Real[:max(strings.LastIndexByte(place.Real, '/'), 0)], Folder
			continue
		}
		next := childOf(place.Real, segment, name)
		var node Node
		if place.Kind != Missing || v.moved {
			node = v.Node(next)
		} else {
			node, _ = v.Made(next)
		}
		if node.Kind != Link || !slash && !follow {
			place.Real, place.Kind = next, node.Kind
			continue
		}
		if links++; links > maxLinks {
			return Place{Real: path.Clean(name)}, ErrLoop
		}
		if links > 1 {
			place.Hops = append(place.Hops, path.Join(next, rest))
		}
		if strings.HasPrefix(node.Link, "/") || word.Index(node.Link) == 0 {
			place.Real = ""
		}
		if rest = node.Link; slash {
			rest += "/" + after
		}
	}
	if place.Real == "" {
		place.Real = "/"
	}
	return place, nil
}

// childOf returns dir/segment. That is mostly the start of whole, and then needs no copy.
func childOf(dir, segment, whole string) string {
	if end := len(dir) + 1 + len(segment); end <= len(whole) && whole[len(dir)] == '/' && whole[:len(dir)] == dir && whole[len(dir)+1:end] == segment {
		return whole[:end]
	}
	return dir + "/" + segment
}

// Real returns the absolute path name without links, as far as they can be followed.
func (v *View) Real(name string) string {
	place, _ := v.Resolve(name, true) // a loop leaves the path as written
	return place.Real
}

// Kind returns the kind of what the absolute path name leads to.
func (v *View) Kind(name string) Kind {
	place, _ := v.Resolve(name, true) // a loop is Missing
	return place.Kind
}

// Child is an entry of a folder.
type Child struct {
	Name string
	Kind Kind
}

// List returns the entries of the real folder, in no order. A folder that
// cannot be read is empty, as it is for the command.
func (v *View) List(resolved string) ([]Child, error) {
	if v.Fleeting {
		children := readFolder(resolved)
		return children, v.spend(len(children))
	}
	children := v.Supposed.add(v.onDiskIn(resolved), resolved)
	from := v.origin(resolved)
	if from != resolved {
		children = v.Supposed.add(append(children, v.onDiskIn(from)...), from)
	}
	for name, kind := range v.replaced {
		if kind == File && path.Dir(name) == resolved {
			children = append(slices.Clip(children), Child{path.Base(name), File})
		}
	}
	v.mu.Lock()
	if v.listed == nil {
		v.listed = map[string]bool{}
	}
	v.listed[resolved] = true
	v.mu.Unlock()
	for name := range v.made {
		if dir, base := path.Split(name); dir == resolved+"/" || dir == resolved || dir == from+"/" {
			// What stands there now is listed too, since the step that replaces it may fail.
			node := v.Node(Abs(resolved, base))
			if node.Hard {
				children = append(slices.Clip(children), Child{base, File})
			}
			if child := (Child{base, node.Kind}); !slices.Contains(children, child) {
				children = append(slices.Clip(children), child)
			}
		}
	}
	return children, v.spend(len(children) + len(v.made) + len(v.replaced))
}

// onDiskIn returns a folder's entries on disk. Callers must not change them: a
// command line often walks one tree twice, so they are kept while that is cheap.
func (v *View) onDiskIn(name string) []Child {
	if v.IsBlind() {
		return nil
	}
	v.mu.Lock()
	children, ok := v.folders[name]
	v.mu.Unlock()
	if ok {
		return children
	}
	children = slices.Clip(readFolder(name))
	if v.entries.Load() < maxKept {
		v.mu.Lock()
		if v.folders == nil {
			v.folders = map[string][]Child{}
		}
		v.folders[name] = children
		v.mu.Unlock()
	}
	return children
}

func (v *View) spend(entries int) error {
	if v.entries.Add(int64(entries)) > MaxEntries {
		return ErrTooLarge
	}
	return nil
}

// Abs returns name as seen from the folder dir, without cleaning it: ".." can
// only be removed once links are known.
func Abs(dir, name string) string {
	if strings.HasPrefix(name, "/") {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

// Within reports whether the clean path name is the folder dir or lies below it.
func Within(name, dir string) bool {
	return dir == "/" || strings.HasPrefix(name, dir) && (len(name) == len(dir) || name[len(dir)] == '/')
}
