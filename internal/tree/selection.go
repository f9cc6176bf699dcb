package tree

import "github.com/verge/verge/internal/glob"

// Selection is a set of paths that a program picks from the tree, such as the
// files that grep -r opens or the names that find prints.
type Selection struct {
	// Dir is the folder that relative roots start from.
	Dir string
	// Roots are the starting points, as written.
	Roots []string
	// Follow is set when links met on the way are followed.
	Follow bool
	// KeepRootLink is set when a root that is a link is not followed either.
	KeepRootLink bool
	// SkipHidden leaves out names that start with a dot.
	SkipHidden bool
	// GitIgnore honours git's ignore files, inside a repository.
	GitIgnore bool
	// IgnoreFiles names further ignore files to honour, weakest first.
	IgnoreFiles []string
	// Git limits the selection by what the repository tracks.
	Git GitState
	// Filter decides on each entry that is left. Nil takes everything. It may
	// be called from several goroutines, and need not be called for every file.
	Filter func(Entry) Choice
	// Force reports whether the entry is taken although hidden or ignored.
	Force func(Entry) bool
}

// GitState picks files by their state in git.
type GitState uint8

// The states.
const (
	AnyState  GitState = iota
	Tracked            // in the index
	Modified           // in the index, with another size or time on disk
	Untracked          // not in the index
)

// Choice is a filter's answer: any of Take and Descend.
type Choice uint8

// The parts of a Choice.
const (
	Take    Choice = 1 << iota // the entry is in the selection
	Descend                    // the entries of a folder are looked at
)

// Entry is a member of a selection.
type Entry struct {
	// Shown is the path as the program would print it: the root as written,
	// then the names below it.
	Shown string
	// Path is the clean absolute form of Shown.
	Path string
	// Real is the entry's own path, with links above it resolved.
	Real string
	// Followed is the real path of the link that led to Real, if one did.
	Followed string
	Name     string
	Kind     Kind
	// Depth is 0 for a root.
	Depth int
	// Hit is the name on the path at which a wanted pattern matched, if one did.
	Hit string
}

// Want says which members of a selection the caller needs to hear of. Asking
// for few is what makes a walk cheap.
type Want struct {
	// Patterns asks for the members that they cover. They must fold case.
	Patterns []*glob.Pattern
	// Links asks for symbolic links.
	Links bool
	// Odd asks for paths that word splitting would break or take for an option.
	Odd bool
	// All asks for every member, until more than All have been found.
	All int
}
