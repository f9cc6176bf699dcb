package client

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/tree"
)

// place is a path as written, made absolute, and the same without links.
type place struct{ name, real string }

// locate resolves ".." by text before it follows links, as the client does.
func (q *query) locate(dir, name string) place {
	if name == "~" || strings.HasPrefix(name, "~/") {
		name = q.set.Places.Home + name[1:]
	}
	name = path.Clean(tree.Abs(dir, name))
	return place{name, q.real(name)}
}

// stops returns the deny or ask rule that covers either form of a path.
func (q *query) stops(rules list, p place) *policy.Literal {
	return first(rules.Path(p.name, p.real), func(r *policy.Literal) bool {
		return r.Covers(p.name, q.dir) || p.real != p.name && r.Covers(p.real, q.dir)
	})
}

// allows returns an allow rule, if such rules cover both forms of a path.
func (q *query) allows(rules list, p place) *policy.Literal {
	find := func(name string) *policy.Literal {
		return first(rules.Path(name), func(r *policy.Literal) bool { return r.Covers(name, q.dir) })
	}
	r := find(p.name)
	if r != nil && p.real != p.name && find(p.real) == nil {
		return nil
	}
	return r
}

func (q *query) inside(p place) bool {
	within := func(name string) bool {
		return slices.ContainsFunc(q.folders, func(dir string) bool { return tree.Within(name, dir) })
	}
	return within(p.name) && within(p.real)
}

// checkFile judges a file tool's call.
func (q *query) checkFile(name string, changes bool) Decision {
	if strings.TrimSpace(name) == "" {
		return invalid("the input names no file")
	}
	p := q.locate(q.dir, name)
	d := q.checkPath(p, changes)
	blocked, key, asks := q.view.BlockReads, "blockReadsOutsideWorkingDirectories", q.reads.ask
	if changes {
		blocked, key, asks = q.view.BlockWrites, "blockWritesOutsideWorkingDirectories", q.edits.ask
		if r := q.stops(q.reads.deny, p); r != nil && d.Verdict != action.Deny {
			return byRule(r)
		}
	}
	if d.Verdict == action.Deny {
		return d
	}
	if blocked != nil && !q.inside(p) {
		return Decision{Verdict: action.Deny, Kind: BySetting, Rule: key, Source: *blocked, Message: "it is outside the working folders"}
	}
	if r := q.stops(asks, p); r != nil {
		return byRule(r)
	}
	if changes && q.mode == action.ModePlan && d.Verdict == action.Allow {
		return ask(ByMode, "no rule allows a change in this mode")
	}
	return d
}

// checkPath judges a path by deny and allow rules, the mode and the working folders.
func (q *query) checkPath(p place, changes bool) Decision {
	rules := &q.reads
	if changes {
		rules = &q.edits
	}
	if r := q.stops(rules.deny, p); r != nil {
		return byRule(r)
	}
	inside := q.inside(p)
	switch {
	case !changes && inside:
		return allow(ByReadOnly, "a read inside the working folders")
	case changes && (policy.ClientProtects(p.name, q.roots...) || policy.ClientProtects(p.real, q.roots...)):
		return ask(BySafety, "the client protects "+p.name)
	case changes && inside && q.acceptsEdits():
		return allow(ByMode, "this mode allows changes inside the working folders")
	}
	if r := q.allows(rules.allow, p); r != nil {
		return byRule(r)
	}
	// A file tool may read what it may change.
	if r := q.allows(q.edits.allow, p); r != nil && !changes && !q.runsShell() {
		return byRule(r)
	}
	if inside {
		return ask(ByMode, "no rule allows a change to "+p.name)
	}
	return ask(ByFolder, p.name+" is outside the working folders")
}

func (q *query) acceptsEdits() bool {
	return q.mode == action.ModeAcceptEdits || q.mode == action.ModeAuto
}
