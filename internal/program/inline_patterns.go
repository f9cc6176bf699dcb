package program

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// inlinePatterns holds what is known of the paths that inline code computes.
//
// Values are not followed through loops and callbacks. Instead, code that lists
// "secrets/*" and opens some computed path is taken to open what it listed.
type inlinePatterns struct {
	// listed are the absolute patterns that the code expands.
	listed []string
	// blind are the roles of paths of which nothing is known.
	blind []Role
	swept map[inlineSweep]bool
}

type inlineSweep struct {
	role    Role
	pattern string
}

// list notes that the code expands a pattern.
func (s *inlineScanner) list(pattern string) {
	if pattern = s.abs(pattern); word.Known(pattern) && len(s.listed) < inlineMaxItems && !slices.Contains(s.listed, pattern) {
		s.listed = append(s.listed, pattern)
	}
}

// touchComputed reports what a partly known path could be.
func (s *inlineScanner) touchComputed(role Role, name string) {
	switch tail := word.Tail(name); {
	case role == List:
	case word.Index(name) > 0:
		// An unknown part stands for one name: "secrets/" + name.
		s.sweep(role, word.Fill(glob.Escape(s.abs(name)), "*"))
	case role == Read && strings.HasPrefix(tail, "/"):
		// An unknown folder is most often the project's: root + "/.env".
		s.run.UseThrough(Guess, s.dir+tail, s.run.Program)
	case !slices.Contains(s.blind, role):
		s.blind = append(s.blind, role)
	}
}

// sweepListed reports the listed paths, once the whole code has been read.
func (s *inlineScanner) sweepListed() {
	for _, role := range s.blind {
		for _, pattern := range s.listed {
			s.sweep(role, pattern)
		}
	}
}

// sweep gives a role to the paths that an absolute pattern matches.
func (s *inlineScanner) sweep(role Role, pattern string) {
	if s.swept[inlineSweep{role, pattern}] || !word.Known(s.dir) {
		return
	}
	s.swept[inlineSweep{role, pattern}] = true
	names := strings.Split(path.Clean(pattern), "/")
	first := slices.IndexFunc(names, glob.HasWildcard)
	if first < 0 {
		s.run.UseThrough(role, glob.Unescape(pattern), s.run.Program)
		return
	}
	root, names := glob.Unescape(strings.Join(names[:first], "/"))+"/", names[first:]
	deep := slices.Contains(names, "**")
	sel := &tree.Selection{Dir: s.dir, Roots: []string{root}, Filter: func(e tree.Entry) tree.Choice {
		if e.Depth == 0 {
			return tree.Descend
		}
		name, onward := names[len(names)-1], tree.Descend
		if !deep {
			name, onward = names[min(e.Depth, len(names))-1], 0
		}
		switch {
		case !glob.Match(name, e.Name) || e.Name[0] == '.' && name[0] != '.':
			return onward
		case !deep && e.Depth < len(names):
			return tree.Descend
		}
		return tree.Take | onward
	}}
	verbs := []action.Verb{action.Read}
	switch role {
	case Edit:
		verbs = append(verbs, action.Write)
	case Write:
		verbs[0] = action.Write
	case Delete, DeleteAll:
		verbs[0] = action.Delete
	}
	for _, verb := range verbs {
		s.run.World.Sweep(Sweep{Verb: verb, Selection: sel, Through: s.run.Program})
	}
}

// inlineFormat puts values in place of a mark, in order: "%s" or "{}".
func inlineFormat(format, mark string, values []inlineValue) inlineValue {
	for _, value := range values {
		format = inlineBound(strings.Replace(format, mark, value.text, 1))
	}
	return inlineValue{text: strings.ReplaceAll(format, mark, word.Any)}
}
