package program

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// tarNormalize reads the old style, "tar czf a.tgz src", where the first word is
// a cluster without a dash and the values follow it in turn.
func tarNormalize(r *Run) {
	if len(r.Words) > 1 && len(r.Operands) > 0 && r.Words[1] == r.Operands[0] && word.Known(r.Words[1]) {
		later, flags := r.given, r.Flags
		r.given, r.Flags = nil, nil
		p := reader{Run: r, rest: r.Words[2:]}
		operands := r.Operands
		r.Operands = nil
		for _, letter := range r.Words[1] {
			o, ok := r.Spec.option("-" + string(letter))
			if !ok {
				r.Unclear("-" + string(letter))
				continue
			}
			p.add(o, "", false)
		}
		used := len(r.Words) - 1 - len(p.rest)
		if used > len(operands) || !slices.Equal(operands[:used], r.Words[1:1+used]) {
			r.Unclear(r.Words[1]) // a value that looks like an option
			used = 1
		}
		for _, g := range later {
			g.after = max(g.after-used, 0)
			r.given = append(r.given, g)
		}
		r.Operands, r.Flags = operands[used:], append(r.Flags, flags...)
	}
	if r.Has("-x") && !r.Has("-O") {
		r.Plain = false
	}
}

func runTar(r *Run) {
	if r.Has("--help", "--version") {
		return
	}
	tarPrograms(r)
	packs := r.Has("-c", "-r", "-u", "-A")
	for _, archive := range r.Values("-f") {
		switch host, _, remote := strings.Cut(archive, ":"); {
		case remote && host != "" && !strings.Contains(host, "/") && word.Known(host) && !r.Has("--force-local"):
			r.Connect(archive)
		case r.Has("-c"):
			r.UseThrough(Write, archive, "-f")
		case packs || r.Has("--delete"):
			r.UseThrough(Edit, archive, "-f")
		default:
			r.UseThrough(Read, archive, "-f")
		}
	}
	// -C and --exclude apply only to the names that follow them.
	t := tarState{r: r, dir: r.Dir, packs: packs || r.Has("-d"), unpacks: r.Has("-x") && !r.Has("-O", "--to-command")}
	done := 0
	for _, g := range r.given {
		t.members(r.Operands[done:g.after])
		if done = g.after; len(g.values) > 0 {
			t.option(g.Name(), g.values[0])
		}
	}
	t.members(r.Operands[done:])
	if t.unpacks {
		archiveUnpack(r, t.dir, ".", t.through)
		if r.Has("-P") {
			archiveUnpack(r, t.dir, word.Any, "-P")
		}
	}
	if r.Has("-d") && len(r.Operands) == 0 {
		t.members([]string{"."})
	}
}

// tarPrograms reports the programs that options name, apart from the usual compressors.
func tarPrograms(r *Run) {
	for _, program := range r.Values("-I") {
		name, options, _ := strings.Cut(program, " ")
		if _, usual := answers("gzip pigz bzip2 pbzip2 xz zstd lz4", name); !usual || strings.Trim(options, " -0123456789T") != "" {
			r.UseThrough(Shell, program, "-I")
		}
	}
	for _, what := range r.Values("--checkpoint-action") {
		if command, ok := strings.CutPrefix(what, "exec="); ok || !word.Known(what) {
			r.UseThrough(Shell, command, "--checkpoint-action")
		}
	}
}

// tarState is what the options so far mean for the next name.
type tarState struct {
	r              *Run
	dir, through   string
	excluded       []string
	packs, unpacks bool
}

func (t *tarState) option(name, value string) {
	switch r := t.r; name {
	case "-C":
		if t.through = name; word.Index(value) == 0 {
			t.dir = value
		} else if t.dir = tree.Abs(t.dir, value); word.Known(t.dir) {
			t.dir = r.World.Tree().Real(t.dir)
		}
	case "--exclude":
		if !r.Has("--anchored", "--no-wildcards", "--no-wildcards-match-slash") && r.Strange == "" {
			t.excluded = append(t.excluded, value, "*/"+value)
		}
	case "--add-file":
		t.members([]string{value})
	case "-T":
		r.UseThrough(Read, value, name)
		names := word.Any
		if value == "-" {
			names = strings.ReplaceAll(r.Stdin, "\x00", "\n")
		}
		members := r.World.Words(names, false, false)
		if slices.ContainsFunc(members, func(w string) bool { return strings.HasPrefix(w, "-") }) {
			members = append(members, word.Any) // a list may hold -C
		}
		t.members(members)
	}
}

func (t *tarState) members(names []string) {
	r, excluded := t.r, t.excluded
	if t.unpacks && !r.Has("--strip-components", "--transform") {
		archiveMembers(r, t.dir, names)
	}
	if !t.packs {
		return
	}
	deep := !r.Has("--no-recursion") || r.Strange != ""
	sel := tree.Selection{Dir: t.dir, Follow: r.Has("-h"), Filter: func(e tree.Entry) tree.Choice {
		if searchAny(excluded, e.Shown, false) || e.Kind == tree.Folder && !deep {
			return 0
		}
		return searchRegular(e)
	}}
	exclude := func(name string, _ bool) string {
		return "--exclude=" + word.Quote(glob.Escape(name)) + action.BeforeOperands
	}
	for _, name := range names {
		if archive, ok := strings.CutPrefix(name, "@"); ok { // BSD tar copies that archive's members
			r.World.Touch(t.dir, Use{Verb: action.Read, Path: archive})
		}
		archivePack(r, action.Read, name, sel, exclude)
		if r.Has("--remove-files") {
			archivePack(r, action.Delete, name, sel, exclude)
		}
	}
}
