package program

// This file describes copies between here and elsewhere: scp, rsync, docker cp, aws s3 cp.

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// netListLimit is how many members of a source are compared with the target.
// Past it, anything in the target may be overwritten or deleted.
const netListLimit = 5000

// netTransfer is how a program copies.
type netTransfer struct {
	recursive, follow bool
	// hosts says that the part before the colon is a host, and slashes that it
	// may hold a slash, as in namespace/pod:path.
	hosts, slashes bool
	// contents says that a folder's entries are copied without the folder, and
	// slashContents that a final slash says so.
	contents, slashContents bool
	// prune deletes from the target what the source lacks, and move deletes the source.
	prune, pruneExcluded, move bool
	// external is the kind of change that an upload is.
	external string
	// choose decides on a path relative to the top of the copy. Nil takes everything.
	choose  func(relative string, folder bool) tree.Choice
	exclude func(name string, folder bool) string
}

// place connects to an operand's host, and returns its path if it is on this machine.
func (t netTransfer) place(r *Run, operand string) (name string, here bool) {
	if local, ok := action.FilePath(operand); ok {
		return local, true
	}
	if !netElsewhere(operand) && (!t.slashes || !strings.Contains(operand, ":")) {
		return operand, true
	}
	_, name, _ = strings.Cut(operand, ":")
	if !t.hosts {
		return name, false
	}
	r.Connect(operand)
	if !netLoopback(operand) || strings.HasPrefix(name, ":") || strings.HasPrefix(name, "//") {
		return name, false
	}
	if !strings.HasPrefix(name, "/") {
		name = r.World.Tree().Home + "/" + strings.TrimPrefix(name, "~/")
	}
	return netComputed(name, "*?["), true
}

func netCopy(r *Run, operands []string, t netTransfer) {
	if len(operands) < 2 {
		return
	}
	target, targetHere := t.place(r, operands[len(operands)-1])
	if !targetHere && t.external != "" && (!t.hosts || !netLoopback(operands[len(operands)-1])) {
		r.External(t.external)
	}
	for _, operand := range operands[:len(operands)-1] {
		source, here := t.place(r, operand)
		// top is the name that the source's members have in front of them in the copy.
		top := path.Base(source)
		if t.contents || top == "." || top == ".." || t.slashContents && strings.HasSuffix(source, "/") {
			top = ""
		}
		var members *tree.Selection
		switch {
		case here && t.recursive && (!word.Known(source) || r.World.Tree().Kind(r.Abs(source)) == tree.Folder):
			members = t.selection(r, source, top, nil)
			r.World.Sweep(Sweep{Verb: action.Read, Selection: members, Exclude: t.exclude})
			if t.move {
				r.World.Sweep(Sweep{Verb: action.Delete, Selection: members, Exclude: t.exclude})
			}
		case here && t.choose != nil && t.choose(path.Base(source), false)&tree.Take == 0:
			continue
		case here:
			if r.Use(Read, source); t.move {
				r.Use(Delete, source)
			}
		}
		switch {
		case !targetHere || target == "-":
		case members != nil || !here && (t.prune || t.recursive && top == ""):
			t.fill(r, target, top, members)
		default:
			netReceive(r, source, target)
		}
	}
}

// netReceive reports the arrival of one file, at target or inside it.
func netReceive(r *Run, source, target string) {
	if strings.HasSuffix(target, "/") || word.Known(target) && r.World.Tree().Kind(r.Abs(target)) == tree.Folder {
		name := path.Base(source)
		if strings.ContainsAny(name, "*?[") {
			netWriteInto(r, target, "")
			return
		}
		target = netJoin(target, name)
	}
	r.Use(Write, target)
}

// selection returns what the filters take from a folder, less what skip refuses.
func (t netTransfer) selection(r *Run, root, top string, skip func(below string) bool) *tree.Selection {
	return &tree.Selection{Dir: r.Dir, Roots: []string{root}, Follow: t.follow, Filter: func(e tree.Entry) tree.Choice {
		below, choice := netBelow(root, e.Shown), tree.Take|tree.Descend
		if relative := path.Join(top, below); t.choose != nil && relative != "" {
			choice = t.choose(relative, e.Kind == tree.Folder)
		}
		if skip != nil && skip(below) {
			choice &^= tree.Take
		}
		return choice
	}}
}

func netBelow(base, name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, base), "/")
}

// fill reports what copying a folder does to the target. Members is nil when the
// source is elsewhere.
func (t netTransfer) fill(r *Run, target, top string, members *tree.Selection) {
	folder := path.Join(target, top)
	netWriteInto(r, folder, "")
	var arriving map[string]bool
	if members != nil && word.Known(members.Roots[0]) {
		source := r.Abs(members.Roots[0])
		if entries, err := r.World.Tree().Select(members, tree.Want{All: netListLimit}); err == nil && len(entries) <= netListLimit {
			arriving = make(map[string]bool, len(entries))
			for _, e := range entries {
				arriving[netBelow(members.Roots[0], e.Shown)] = true
			}
		}
		if word.Known(folder) && r.World.Tree().Kind(r.Abs(folder)) != tree.Folder {
			r.World.Make(r.Dir, folder, tree.Node{Kind: tree.Folder, From: r.World.Tree().Real(source)})
			return
		}
	}
	if members != nil {
		kept := func(below string) bool { return below == "" || arriving != nil && !arriving[below] }
		r.World.Sweep(Sweep{Verb: action.Write, Selection: t.selection(r, folder, top, kept), Exclude: t.exclude})
	}
	if t.prune {
		if t.pruneExcluded {
			t.choose = nil
		}
		kept := func(below string) bool { return below == "" || arriving[below] }
		r.World.Sweep(Sweep{Verb: action.Delete, Selection: t.selection(r, folder, top, kept), Exclude: t.exclude})
	}
}

func rsyncNormalize(r *Run) {
	if r.Has("--del", "--delete-before", "--delete-during", "--delete-delay", "--delete-after", "--delete-excluded") {
		r.Imply("--delete")
	}
}

func rsyncTransfer(r *Run) {
	rsyncShell(r)
	t := netTransfer{
		recursive: r.Has("-a", "-r", "-d", "--files-from"), follow: r.Has("-L", "-k", "--copy-unsafe-links"), hosts: true, slashContents: true,
		prune: r.Has("--delete"), pruneExcluded: r.Has("--delete-excluded"), move: r.Has("--remove-source-files"), external: "send",
		exclude: func(name string, _ bool) string { return "--exclude=" + word.Quote(name) },
	}
	if r.Has("-n", "--list-only") || len(r.Operands) == 1 {
		for _, operand := range r.Operands {
			if name, here := t.place(r, operand); here {
				r.Use(List, name)
			}
		}
		return
	}
	// These options change what patterns are matched against, so none can be relied on.
	if !r.Has("-R", "--files-from", "-0") {
		t.choose = rsyncRules(r).choose
	}
	for _, folder := range r.Values("--backup-dir", "-T", "--partial-dir") {
		if path.IsAbs(folder) {
			netWriteInto(r, folder, "--backup-dir")
		}
	}
	netCopy(r, r.Operands, t)
}

// rsyncShell reports the programs that rsync starts. Running ssh is its ordinary job.
func rsyncShell(r *Run) {
	host := "localhost"
	if i := slices.IndexFunc(r.Operands, netElsewhere); i >= 0 {
		host = action.Host(r.Operands[i])
	}
	if shell := r.Value("-e"); (shell == "ssh" || strings.HasPrefix(shell, "ssh ")) && word.Known(host) {
		r.World.Start(Child{Words: append(sqlWords(shell), "-N", host), Dir: r.Dir, How: Delegated, Label: "-e"})
	} else {
		r.UseThrough(Shell, shell, "-e")
	}
	if netLoopback(host) {
		r.UseThrough(Shell, r.Value("--rsync-path"), "--rsync-path")
	}
}

// rsyncFilter is a list of rules, of which the first that matches decides.
type rsyncFilter []rsyncRule

type rsyncRule struct {
	pattern          *glob.Pattern
	include, folders bool
}

// rsyncRules reads the rules up to the first that may include files and is not
// understood. Leaving the rest out can only take in more.
func rsyncRules(r *Run) rsyncFilter {
	var rules rsyncFilter
	for _, f := range r.Flags {
		lines := []string{f.Value}
		switch f.Name {
		case "--exclude-from", "--include-from":
			text, ok := r.World.Text(r.Dir, f.Value)
			if !ok {
				return rules
			}
			lines = strings.FieldsFunc(text, func(c rune) bool { return c == '\n' || c == '\r' })
			lines = slices.DeleteFunc(lines, func(line string) bool { return line[0] == '#' || line[0] == ';' })
		case "--exclude", "--include", "-f":
		case "-F":
			return rules
		default:
			continue
		}
		for _, line := range lines {
			include := strings.HasPrefix(f.Name, "--include")
			if sign, rest, _ := strings.Cut(line, " "); among("+ - include exclude", sign) && (len(sign) == 1 || f.Name == "-f") {
				include, line = sign == "+" || sign == "include", rest
			} else if f.Name == "-f" && sign == ":-" { // a list of further exclusions
				continue
			} else if f.Name == "-f" || line == "!" {
				return nil // it may clear the list
			}
			pattern, folders := strings.CutSuffix(line, "/")
			pattern = strings.Replace(pattern, "/***", "/**", 1)
			deep := slices.ContainsFunc(strings.Split(pattern, "/"), func(s string) bool { return s != "**" && strings.Contains(s, "**") })
			if !word.Known(line) || include && deep {
				return rules
			}
			// To rsync "./x" matches nothing, where a path pattern would skip the dot.
			if pattern == "" || strings.Contains("/"+pattern+"/", "/./") || strings.Contains(pattern, "//") {
				continue
			}
			if !strings.HasPrefix(pattern, "/") {
				pattern = "**/" + pattern
			}
			rules = append(rules, rsyncRule{glob.Compile("", pattern, false), include, folders})
		}
	}
	return rules
}

func (rules rsyncFilter) choose(relative string, folder bool) tree.Choice {
	for _, rule := range rules {
		if (folder || !rule.folders) && rule.pattern.Match(relative) {
			if !rule.include {
				return 0
			}
			break
		}
	}
	return tree.Take | tree.Descend
}

// bucketCopy describes cp, mv and sync for the clients of object stores.
func bucketCopy(r *Run, verb string, operands []string) {
	t := netTransfer{
		recursive: r.Has("--recursive", "-r") || verb != "cp" && (verb != "mv" || r.Program != "aws"), follow: true, move: verb == "mv", external: "send",
		prune: r.Has("--delete", "-d", "--delete-unmatched-destination-objects"),
	}
	if t.contents = t.recursive && (r.Program == "aws" || verb == "rsync"); r.Program == "aws" {
		t.choose = func(relative string, folder bool) tree.Choice { return awsChoose(r, relative, folder) }
		t.exclude = func(name string, folder bool) string {
			if folder {
				name += "/*"
			}
			return "--exclude " + word.Quote("*"+name)
		}
	} else {
		operands = slices.Clone(operands)
		for i, operand := range operands {
			if !netElsewhere(operand) {
				operands[i] = netComputed(operand, "*?[")
			}
		}
	}
	if !r.Has("--dryrun", "--dry-run") {
		netCopy(r, operands, t)
		if t.move && len(operands) > 1 && !netElsewhere(operands[len(operands)-1]) {
			r.External("change")
		}
	}
}

// awsChoose applies filters of which the last that matches decides, and in which
// "*" also matches a slash.
func awsChoose(r *Run, relative string, folder bool) tree.Choice {
	if folder {
		return tree.Descend
	}
	flat := func(s string) string { return strings.ReplaceAll(s, "/", "\x00") }
	decided := ""
	for _, f := range r.Flags {
		if f.Name == "--include" && !word.Known(f.Value) || among("--include --exclude", f.Name) && glob.Match(flat(f.Value), flat(relative)) {
			decided = f.Name
		}
	}
	if decided != "--exclude" {
		return tree.Take
	}
	return 0
}
