package program

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

func runFind(r *Run) {
	f := parseFind(r.Operands)
	if f.strange != "" {
		r.Unclear(f.strange)
	}
	r.Open = r.Open || f.open
	if f.info {
		return
	}
	for _, root := range f.roots {
		r.Use(List, root)
	}
	prints, other, output := false, f.strange != "", ""
	for _, n := range f.effects {
		switch n.op {
		case "-print", "-print0":
			prints = true
		case "-ls", "-printf":
			other = true
		case "-fprint", "-fprint0", "-fls", "-fprintf":
			r.UseThrough(Write, n.args[0], n.op)
		case "-files0-from":
			r.UseThrough(Read, n.args[0], n.op)
		case "-delete":
			whole := !slices.ContainsFunc(r.Operands, func(w string) bool {
				return strings.HasPrefix(w, "-") && !slices.Contains([]string{"-delete", "-type", "-depth", "-mindepth", "-print", "-xdev"}, w)
			})
			r.World.Sweep(Sweep{Verb: action.Delete, Selection: f.selection(r.Dir, n), Through: n.op, Whole: whole})
		case "-exec", "-ok":
			output += findStart(r, n.args, r.World.Members(f.selection(r.Dir, n), !f.inexact), r.Dir, n.batch)
		case "-execdir", "-okdir":
			other = true
			findStartBeside(r, f, n)
		}
	}
	if other {
		return
	}
	if r.Stdout = output; prints {
		r.Stdout += r.World.Members(f.selection(r.Dir, nil), !f.inexact)
	}
}

// findStart runs a command for the members of a selection, which stand in for "{}",
// and returns the lines that it may print.
func findStart(r *Run, command []string, members, dir string, batch bool) string {
	if len(command) == 0 {
		return ""
	}
	start := func(words []string) string {
		output := r.World.Start(Child{Words: words, Dir: dir, Stdin: r.Stdin})
		if output != "" && !strings.HasSuffix(output, "\n") {
			return word.Any // the runs' outputs join up
		}
		return r.World.Narrow(output, nil)
	}
	items := r.World.Words(members, false, true)
	if at := slices.Index(command, "{}"); batch && at >= 0 && len(items) > 0 {
		if _, many := word.AsRef(items[0]); many && len(items) == 1 {
			items = append(items, items[0])
		}
		return start(slices.Concat(command[:at], items, command[at+1:]))
	}
	var output strings.Builder
	for _, item := range items {
		words := make([]string, len(command))
		for i, w := range command {
			words[i] = strings.ReplaceAll(w, "{}", item)
		}
		output.WriteString(start(words))
	}
	return output.String()
}

// findStartBeside runs a command in each member's own folder. That folder is
// computed, so the members are given by their absolute paths.
func findStartBeside(r *Run, f *findCommand, n *findNode) {
	for _, root := range f.roots {
		sel := f.selection(r.Dir, n)
		abs, filter := r.Abs(root), sel.Filter
		sel.Roots = []string{abs}
		sel.Filter = func(e tree.Entry) tree.Choice {
			e.Shown = root + strings.TrimPrefix(e.Shown, abs)
			return filter(e)
		}
		findStart(r, n.args, r.World.Members(sel, !f.inexact), word.Any, n.batch)
	}
}

// selection returns the paths for which find may reach an action, or with nil, print the path.
func (f *findCommand) selection(dir string, target *findNode) *tree.Selection {
	return &tree.Selection{
		Dir: dir, Roots: f.roots, Follow: f.follow, KeepRootLink: !f.follow && !f.followRoots,
		Filter: func(e tree.Entry) tree.Choice {
			visit := findVisit{Entry: e, target: target}
			if e.Depth >= f.minDepth {
				visit.evaluate(f.expression, true)
			}
			var choice tree.Choice
			if visit.reached {
				choice = tree.Take
			}
			// When a folder's entries come before the folder, -prune is too late.
			if e.Depth < f.maxDepth && (!visit.pruned || f.depthFirst) {
				choice |= tree.Descend
			}
			return choice
		},
	}
}

// findTruth is the value of a test. One that depends on more than a path's name
// and kind, such as -mtime, is findMaybe. In this order "and" is min and "or" is max.
type findTruth uint8

const (
	findNo findTruth = iota
	findMaybe
	findYes
)

func findIf(condition bool) findTruth {
	if condition {
		return findYes
	}
	return findNo
}

// findVisit is the evaluation of an expression for one path.
type findVisit struct {
	tree.Entry
	target *findNode
	// reached is set if the target may run, and pruned if -prune surely does.
	reached, pruned bool
}

// evaluate returns the value of n. Sure says that find surely gets this far.
func (v *findVisit) evaluate(n *findNode, sure bool) findTruth {
	v.reached = v.reached || n == v.target
	switch n.op {
	case "-a":
		value := findYes
		for _, part := range n.parts {
			if value = min(value, v.evaluate(part, sure && value == findYes)); value == findNo {
				break
			}
		}
		return value
	case "-o":
		value := findNo
		for _, part := range n.parts {
			if value = max(value, v.evaluate(part, sure && value == findNo)); value == findYes {
				break
			}
		}
		return value
	case ",":
		var value findTruth
		for _, part := range n.parts {
			value = v.evaluate(part, sure)
		}
		return value
	case "!":
		return findYes - v.evaluate(n.parts[0], sure)
	case "-prune":
		v.pruned = v.pruned || sure
	case "-print", "-print0":
		v.reached = v.reached || v.target == nil
	case "-name":
		return findIf(glob.Match(n.args[0], v.Name))
	case "-iname":
		return findIf(glob.MatchFold(n.args[0], v.Name))
	case "-path", "-wholename":
		return findIf(glob.Match(n.args[0], v.Shown))
	case "-ipath", "-iwholename":
		return findIf(glob.MatchFold(n.args[0], v.Shown))
	case "-type":
		if v.Kind == tree.Special {
			return min(findMaybe, findIf(strings.ContainsAny(n.args[0], "bcpsDw")))
		}
		return findIf(strings.Contains(n.args[0], "?fdl"[v.Kind:v.Kind+1]))
	case "-false":
		return findNo
	case findUndecided, "-exec", "-execdir", "-ok", "-okdir", "-delete":
		return findMaybe
	}
	return findYes
}
