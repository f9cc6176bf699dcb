package glob

import (
	"slices"
	"strings"
	"sync"
)

// few is the length up to which a list is quicker to search than to index.
const few = 24

// Index narrows a long list of items with patterns to those that could match a path or a
// phrase. It keeps their order, and is safe for concurrent use. Callers must not change what it returns.
type Index[T any] struct {
	// All is the whole list.
	All []T

	filed func() filing
}

// filing holds positions in the list: under a name, or else among the unnamed.
type filing struct {
	byName  map[string][]int
	unnamed []int
}

// NewIndex returns an index that is built at first use. Names returns, for each of an
// item's patterns, what [Pattern.Names] or [Words] says that any match must hold. The
// pattern is filed under the rarest of these. Without names, nothing is narrowed.
func NewIndex[T any](items []T, names func(T) [][]string) Index[T] {
	if len(items) <= few || names == nil {
		return Index[T]{All: items}
	}
	return Index[T]{items, sync.OnceValue(func() filing {
		type choice struct {
			position int
			names    []string
		}
		f, count := filing{byName: map[string][]int{}}, map[string]int{}
		var choices []choice
		for i, item := range items {
			for _, names := range names(item) {
				switch len(names) {
				case 0:
					f.unnamed = append(f.unnamed, i)
				case 1:
					f.byName[names[0]] = append(f.byName[names[0]], i)
				default:
					choices = append(choices, choice{i, names})
					for _, name := range names {
						count[name]++
					}
				}
			}
		}
		for _, c := range choices {
			rarest := c.names[0]
			for _, name := range c.names {
				if count[name] <= count[rarest] { // of equally rare names, the last says most
					rarest = name
				}
			}
			f.byName[rarest] = append(f.byName[rarest], c.position)
		}
		return f
	})}
}

// Words returns the words that every text must hold which the pattern matches as a [Phrase].
func Words(pattern string) []string {
	return slices.DeleteFunc(strings.Split(pattern, " "), func(word string) bool { return strings.Contains(word, "*") })
}

// Phrase returns the items that could match the text.
func (x Index[T]) Phrase(text string) []T {
	if x.filed == nil {
		return x.All
	}
	return x.Under(strings.Split(text, " "))
}

// Path returns the items that could cover any of the paths. Their patterns must ignore letter case.
func (x Index[T]) Path(paths ...string) []T {
	if x.filed == nil {
		return x.All
	}
	names := make([]string, 0, 24)
	for _, path := range paths {
		for name := range strings.SplitSeq(strings.ToLower(path), "/") {
			names = append(names, name)
			if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
				names = append(names, "*"+name[dot:])
			}
		}
	}
	return x.Under(names)
}

// Narrows reports whether the list is long enough to be indexed.
func (x Index[T]) Narrows() bool { return x.filed != nil }

// Under returns the items that could match what holds the names and no others.
func (x Index[T]) Under(names []string) []T {
	if x.filed == nil {
		return x.All
	}
	f := x.filed()
	positions, found := append(make([]int, 0, 32), f.unnamed...), make([]string, 0, 8)
	for _, name := range names {
		if filed := f.byName[name]; filed != nil && !slices.Contains(found, name) {
			positions, found = append(positions, filed...), append(found, name)
		}
	}
	slices.Sort(positions)
	items := make([]T, 0, len(positions))
	for _, i := range slices.Compact(positions) {
		items = append(items, x.All[i])
	}
	return items
}
