package reach

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// maxPath is the kernel's limit. A longer word opens nothing.
const maxPath = 4096

// Site is where in a call a path is named.
type Site struct {
	// Dir is the working folder.
	Dir string
	// Effect holds what all effects from here share: command, origin, chain, certainty.
	Effect action.Effect
	// InProjectCode is set inside a script of the project, whose computed paths
	// are the sandbox's business.
	InProjectCode bool

	// notable drops effects that are neither guarded nor outside the project,
	// where one effect on a folder already stands for them.
	notable bool
	// reopened is set for a file that is reached through a descriptor.
	reopened bool
}

func (s Site) possible() Site {
	s.Effect.Certainty, s.Effect.Checked = action.Possible, false
	return s
}

func (s Site) effect(use program.Use) action.Effect {
	e := s.Effect
	e.Verb, e.Access, e.Stored, e.Optional, e.Through = use.Verb, use.Access, use.Stored, use.Optional, use.Through
	if use.Through != "" && e.Origin == action.Ordinary {
		e.Origin, e.Checked = action.Option, false
	}
	return e
}

func clean(name string) string { return path.Clean(name) }

// Abs returns name as seen from dir. A path that starts with a placeholder may
// be absolute, so it stays as it is.
func Abs(dir, name string) string {
	if word.Index(name) == 0 && !strings.HasPrefix(name, word.Token) {
		return name
	}
	abs := tree.Abs(dir, name)
	// These lead somewhere else for the command than for Verge.
	if rest, ok := strings.CutPrefix(clean(abs), "/proc/"); ok {
		_, rest, _ = strings.Cut(rest, "/")
		if link, _, _ := strings.Cut(rest, "/"); link == "root" || link == "cwd" {
			_, below, _ := strings.Cut(abs, "/"+link)
			if link == "root" {
				return Abs(dir, "/"+below)
			}
			return dir + below
		}
	}
	return abs
}

// isStream reports whether the path is a standard stream or a harmless device.
func isStream(name string) bool {
	device, ok := strings.CutPrefix(name, "/dev/")
	if fd, isFD := strings.CutPrefix(device, "fd/"); ok && isFD {
		return strings.Trim(fd, "0123456789") == ""
	}
	return ok && slices.Contains([]string{"null", "zero", "stdin", "stdout", "stderr", "tty", "random", "urandom"}, device)
}

// Touch records an effect on a path as written.
func (r *Recorder) Touch(site Site, use program.Use) {
	if use.Path == "" || len(use.Path) > maxPath && word.Known(use.Path) {
		return
	}
	abs := Abs(site.Dir, use.Path)
	switch {
	case word.Known(abs):
		r.touchKnown(site, use, abs)
	case use.Guess:
		if set := r.set(use.Path); set != nil {
			site.notable = true
			r.touchSet(site, use, set)
		}
	case word.Bounded(abs):
		r.touchTokens(site, use, abs)
	default:
		if !r.touchMembers(site, use) {
			r.touchComputed(site, use, abs)
		}
	}
}

func (r *Recorder) touchKnown(site Site, use program.Use, abs string) {
	e := site.effect(use)
	e.Target = clean(abs)
	if r.reopen(site, use, e.Target); isStream(e.Target) && use.Verb != action.Delete {
		return
	}
	place, err := r.View.Resolve(abs, !use.KeepLink)
	if err != nil && !use.Guess && use.Access == action.Content {
		r.Fail(e.Target + " is " + err.Error())
	}
	if !word.Known(place.Real) {
		r.touchComputed(site, use, place.Real)
		return
	}
	if r.View.IsBlind() && place.Kind == tree.Missing {
		// On the caller's machine it may be a file, or a folder that is full of them.
		if place.Kind = tree.File; use.Tree && !use.Guess {
			place.Kind = tree.Folder
		}
	}
	if use.Guess {
		// A word such as "secrets" is more often a subcommand than a folder.
		if place.Kind == tree.Missing || place.Kind == tree.Folder && !strings.Contains(use.Path, "/") {
			return
		}
		e.Certainty, e.Checked = action.Possible, false
	}
	record := func(place tree.Place) {
		e.Real, e.Folder = "", place.Kind == tree.Folder
		e.Tree = use.Tree && e.Folder
		if place.Real != e.Target {
			e.Real = place.Real
		}
		if !use.Guess && (!site.notable || !r.inProject(&e)) || r.guarded(&e) {
			r.Emit(e)
		}
		for _, hop := range place.Hops {
			if via := (action.Effect{Verb: e.Verb, Target: hop, Access: e.Access}); r.guarded(&via) {
				through := e
				through.Real = hop
				r.Emit(through)
			}
		}
	}
	record(place)
	if use.Verb == action.Write && (place.Kind == tree.File || use.Tree) {
		r.View.Rewrite(place.Real)
	}
	if r.View.Changed() {
		// The step that replaces a link may not run.
		if r.untouched == nil {
			r.untouched = r.View.Fresh()
		}
		if before, _ := r.untouched.Resolve(abs, !use.KeepLink); before.Real != place.Real && before.Kind != tree.Missing {
			record(before)
		}
	}
	if use.Tree && place.Kind == tree.Folder && use.Access == action.Content {
		sel := &tree.Selection{Dir: site.Dir, Roots: []string{abs}, KeepRootLink: use.KeepLink}
		r.takeIn(site, use, sel, tree.Want{}, nil)
	}
}

// touchTokens handles a name such as logs/$(date +%F).log, whose folder is known.
func (r *Recorder) touchTokens(site Site, use program.Use, abs string) {
	site = site.possible()
	matches, err := r.View.Glob("/", word.Fill(glob.Escape(abs), "*"), tree.GlobOptions{})
	if err != nil {
		r.Fail(err.Error())
	}
	r.touchKnown(site, use, word.Fill(abs, "…"))
	site.notable = true
	for _, match := range matches {
		r.touchKnown(site, use, word.Literal(match))
	}
}

// touchComputed handles a path that could be almost anything.
func (r *Recorder) touchComputed(site Site, use program.Use, abs string) {
	if site.InProjectCode || use.Guess {
		return
	}
	e := site.possible().effect(use)
	e.Target, e.Computed, e.Tree = abs, true, use.Tree
	tail := strings.TrimSuffix(word.Tail(abs), "/")
	if use.Access != action.Content {
		e.Certainty = action.Unknown
	} else if use.Verb == action.Read && strings.Trim(tail, "/*.") != "" && !strings.Contains(abs, word.Many) &&
		!strings.Contains(tail+"/", "./") && !strings.Contains(tail, "//") {
		// Only an existing file can be read, so the known end of the path settles
		// which guarded files it could be.
		e.Certainty = action.Unknown
		sel := &tree.Selection{Dir: "/", Roots: append([]string{r.Project}, r.Guard.Roots()...), Filter: func(entry tree.Entry) tree.Choice {
			if glob.MatchFold("*"+tail, entry.Path) || strings.HasSuffix(entry.Path, tail) || use.Tree && glob.MatchFold("*"+tail+"/*", entry.Path) {
				return tree.Take | tree.Descend
			}
			return tree.Descend
		}}
		r.takeIn(site, use, sel, tree.Want{Links: true}, nil)
	}
	r.Emit(e)
}
