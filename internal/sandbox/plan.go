package sandbox

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/sandbox/jail"
	"github.com/verge/verge/internal/tree"
)

// plan is what the rules come to on the tree as it stands.
type plan struct {
	// project is the project's real path.
	project string
	// limits are sorted, a folder just before what lies below it.
	limits []limit
	// templates are the limits that tracked templates would have, were they not exempt.
	templates []limit
	// These are as in [jail.Spec].
	visible, standIns, closed []string
	// exempt says what a rule covers and the jail leaves readable, and gaps what
	// it cannot enforce.
	exempt, gaps []string
}

type limit struct {
	jail.Limit
	hidden, absent bool
	// mayAppear is set for an absent path that a command may create.
	mayAppear bool
	// fixed is set when not even git may lift the limit.
	fixed bool
	// managed is set when only a managed policy can expose the path.
	managed bool
}

// lifts are the ways in which one command's plan is looser than the rules.
type lifts struct {
	exposure config.Exposure
	git      *gitLift
}

// survey is the walk that makes a plan.
type survey struct {
	lifts
	set    *config.Set
	view   *tree.View
	fences *policy.Fences
	memo   *memo

	mu sync.Mutex
	plan
	// links are still to be followed, and followed holds all that ever were.
	links    []string
	followed map[string]bool
}

func (l *launch) plan(lifted lifts) (*plan, error) {
	s := &survey{lifts: lifted, set: l.set, view: tree.New(l.set.Places.Home), followed: map[string]bool{}}
	s.view.Fleeting = true
	s.fences = l.gate.Fences(l.Agent, l.Level == Strict)
	s.project = s.view.Real(l.set.Project)
	s.memo = openMemo(l.set.Places.State, s.project, s.fences.Patterns)
	defer s.memo.stamper.close()
	for roots := s.roots(); len(roots) > 0; roots, s.links = s.links, nil {
		if err := s.walk(roots); err != nil {
			return nil, fmt.Errorf("the rules on paths leave %w; start the widest from a folder, such as ~/code/**/.env for //**/.env", err)
		}
	}
	// The command need not wait for what only the next launch reads.
	var saving sync.WaitGroup
	saving.Go(s.memo.save)
	l.undo = append(l.undo, saving.Wait)
	// To Landlock, a limit closes every folder above it to new files.
	if l.Level != Landlock {
		s.addAbsent()
		s.addSettings(!l.Service || l.Level == Strict)
	}
	if l.Level == Strict {
		s.addGitSettings()
	}
	if err := s.addHardLinks(); err != nil {
		return nil, err
	}
	s.tidy()
	s.showSSHSettings()
	return &s.plan, s.addStandIns()
}

// roots returns the fewest folders from which a walk meets every covered path.
func (s *survey) roots() (roots []string) {
	names := slices.Clone(s.fences.Roots)
	// The walk ignores letter case as rules do, which looking up a root would not.
	if slices.ContainsFunc(names, func(name string) bool { return tree.Within(name, s.set.Project) }) {
		names = append(names, s.set.Project)
	}
	slices.SortFunc(names, byTree)
	for _, name := range slices.Compact(names) {
		switch n := len(roots); {
		case isVirtual(name):
			s.gaps = append(s.gaps, "rules on "+name+" are left to the hook")
		case n == 0 || !tree.Within(name, roots[n-1]):
			roots = append(roots, name)
		case !s.walkReaches(roots[n-1], name):
			s.followed[name] = true
			roots = slices.Insert(roots, 0, name)
		}
	}
	return roots
}

// walkReaches reports whether a walk from root gets to name by listing folders.
func (s *survey) walkReaches(root, name string) bool {
	return s.view.Real(name) == path.Join(s.view.Real(root), strings.TrimPrefix(name, root))
}

// isVirtual reports whether the kernel makes up the path's content.
func isVirtual(name string) bool {
	return tree.Within(name, "/proc") || tree.Within(name, "/sys") || name == "/dev/null"
}

func byTree(a, b string) int {
	return strings.Compare(strings.ReplaceAll(a, "/", "\x00"), strings.ReplaceAll(b, "/", "\x00"))
}

// walk looks at everything below the roots that a pattern could still match.
func (s *survey) walk(roots []string) error {
	// Only "**" can match beyond a link that no rule names. Other walks end early.
	var groups [2][]string
	for _, root := range roots {
		if cursor := glob.Start(s.fences.Patterns, root+strings.Repeat("/\x00", 8)); cursor.Hit == "" && !cursor.Dead() {
			groups[1] = append(groups[1], root)
		} else {
			groups[0] = append(groups[0], root)
		}
	}
	for deep, roots := range groups {
		selection := &tree.Selection{Dir: "/", Roots: roots, Filter: func(e tree.Entry) tree.Choice {
			var quiet, open bool
			if deep == 1 {
				quiet, open = s.memo.meet(e)
			}
			if quiet || s.visit(e, roots) != tree.Descend || !open && s.hideIfShut(e) {
				return 0
			}
			return tree.Descend
		}}
		if _, err := s.view.Select(selection, tree.Want{Patterns: s.fences.Patterns, Links: deep == 1}); err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) visit(e tree.Entry, roots []string) tree.Choice {
	switch {
	case isVirtual(e.Real):
		return 0
	case e.Kind == tree.Link:
		s.visitLink(e, roots)
		return 0
	case e.Hit == "":
		return tree.Descend
	case s.isBranch(e.Real):
		return tree.Descend
	case e.Real != e.Path && tree.Within(s.view.Real(s.set.Project), e.Real) && len(s.fences.At(e.Real)) == 0:
		return 0 // a link named .env must not take the project away
	}
	fences := s.fences.At(e.Path)
	if e.Real != e.Path {
		fences = append(fences, s.fences.At(e.Real)...)
	}
	fences, open := s.lift(e, fences)
	fences = slices.DeleteFunc(fences, func(f policy.Fence) bool { return e.Kind == tree.Folder && s.holdsException(e, f) })
	if len(fences) == 0 {
		return tree.Descend
	}
	fence := fences[max(slices.IndexFunc(fences, hides), 0)]
	s.add(limit{
		Limit:  jail.Limit{Path: e.Real, Folder: e.Kind == tree.Folder, Rule: ruleText(fence.Rule)},
		hidden: fence.Hides, fixed: slices.ContainsFunc(fences, isFixed),
		managed: slices.ContainsFunc(fences, func(f policy.Fence) bool { return f.Hides && f.Scope == config.ScopeManaged }),
	})
	if open || !fence.Hides && !glob.Start(s.fences.Hiding, e.Path).Dead() {
		return tree.Descend
	}
	return 0
}

// hideIfShut hides a folder that cannot be searched for matches. An earlier command
// may have shut it, for this one to open.
func (s *survey) hideIfShut(e tree.Entry) bool {
	const rule = "its mode, which keeps Verge from looking for denied files there (the user can run chmod u+rx on it)"
	shut := e.Kind == tree.Folder && isShut(e.Real) && !glob.Start(s.fences.Patterns, e.Path).Dead()
	if shut {
		s.add(limit{Limit: jail.Limit{Path: e.Real, Folder: true, Rule: rule}, hidden: true, fixed: true})
	}
	return shut
}

// isBranch reports whether a rule covers the path only for a branch's name, such as secrets/rotate.
func (s *survey) isBranch(name string) bool {
	gitDir, _, isRef := strings.Cut(name, "/refs/")
	return isRef && strings.Contains(gitDir+"/", "/.git/") && len(s.fences.At(gitDir+"/refs")) == 0
}

func hides(f policy.Fence) bool { return f.Hides }

func forbidsEdits(f policy.Fence) bool { return !f.Hides }

func isFixed(f policy.Fence) bool { return f.Own || f.Baseline }

func ruleText(r config.Rule) string {
	if r.Source.File == "verge" {
		return r.Text + ", which protects Verge itself"
	}
	r.Source.Column = 0
	return r.Text + " at " + r.Source.String()
}

// visitLink queues a link that gives a covered name to its target, or that leads
// to a folder which the walk would not otherwise see.
func (s *survey) visitLink(e tree.Entry, roots []string) {
	if e.Hit != "" {
		// What a read-only folder merely points to is not part of it.
		if !slices.ContainsFunc(s.fences.At(e.Path), hides) && len(s.fences.At(path.Dir(e.Path))) > 0 {
			return
		}
	} else {
		target, _ := os.Readlink(e.Real) // on an error it leads to its own folder
		target = path.Clean(tree.Abs(path.Dir(e.Real), target))
		if slices.ContainsFunc(roots, func(root string) bool { return tree.Within(target, root) }) ||
			s.view.Kind(e.Real) != tree.Folder || tree.Within(e.Real, s.view.Real(e.Real)) {
			return
		}
	}
	key := s.view.Real(e.Real) + "\x00" + e.Name
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.followed[key] && !s.followed[e.Path] {
		s.followed[key], s.links = true, append(s.links, e.Path)
	}
}

// holdsException reports whether a "!" rule spares something in the folder, which
// then cannot be masked as a whole.
func (s *survey) holdsException(e tree.Entry, f policy.Fence) bool {
	if f.Baseline || len(f.Exceptions) == 0 {
		return false // showSSHSettings sees to the baseline's
	}
	spared, err := s.view.Select(&tree.Selection{Dir: "/", Roots: []string{e.Path}}, tree.Want{Patterns: f.Exceptions})
	return err == nil && len(spared) > 0
}

// lift returns the fences that hold at an entry once the exemptions are made.
// Open is set for a folder below which they differ.
func (s *survey) lift(e tree.Entry, fences []policy.Fence) (_ []policy.Fence, open bool) {
	if s.git != nil && !slices.ContainsFunc(fences, isFixed) {
		switch s.git.accessTo(e.Real, e.Kind == tree.Folder, slices.ContainsFunc(fences, hides)) {
		case mayChange:
			return nil, true
		case mayRead:
			for i := range fences {
				fences[i].Hides = false
			}
		case keepsLimits:
		}
	}
	for i, f := range fences {
		if !f.Hides || f.Own {
			continue
		}
		if repo := s.templateRepository(e); repo != nil && repo.Tracks(e.Real) {
			fences[i].Hides = false
			s.spareTemplate(e.Real, f)
		}
		for _, exposed := range s.exposure.Paths {
			if name := s.view.Real(exposed.Text); f.Lifts(s.exposure) && (tree.Within(e.Real, name) || tree.Within(name, e.Real)) {
				fences[i].Hides, open = false, true
			}
		}
	}
	return fences, open
}

func (s *survey) templateRepository(e tree.Entry) *tree.Repository {
	if e.Kind != tree.File || !policy.IsTemplate(e.Real) {
		return nil
	}
	return s.view.Repository(path.Dir(e.Real))
}

func (s *survey) add(found limit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limits = append(s.limits, found)
}

func (s *survey) spareTemplate(name string, f policy.Fence) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.exempt = append(s.exempt, name+" stays readable, except on a line that searches it: git tracks it, and its name marks a template")
	s.templates = append(s.templates, limit{Limit: jail.Limit{Path: name, Rule: ruleText(f.Rule)}, hidden: true})
}

// limitAt returns the limit that keeps a path as it is, whether or not it exists.
func (s *survey) limitAt(name, rule string) limit {
	place, _ := s.view.Resolve(name, true) // a loop is Missing
	return limit{Limit: jail.Limit{Path: place.Real, Folder: place.Kind == tree.Folder, Rule: rule}, absent: place.Kind == tree.Missing}
}

// hold adds a limit, and reports false if git goes without it.
func (s *survey) hold(l limit) bool {
	held := l.fixed || s.git == nil || s.git.accessTo(l.Path, l.Folder, false) != mayChange
	if held {
		s.add(l)
	}
	return held
}

func (s *survey) freeze(name, rule string, fixed bool) {
	l := s.limitAt(name, rule)
	l.fixed = fixed
	s.hold(l)
}

// addStandIns lets commands enter the checkout's hidden folders, since tools such
// as pytest stop at a folder in which they cannot look for a name. What git tracks
// there gets a stand-in, or git would take it for deleted.
func (s *survey) addStandIns() error {
	for _, l := range s.limits {
		if !l.hidden || !l.Folder || l.fixed || !tree.Within(l.Path, s.view.Real(s.set.Checkout)) {
			continue
		}
		s.standIns = append(s.standIns, l.Path)
		if s.view.Repository(path.Dir(l.Path)) == nil {
			continue
		}
		tracked, err := s.view.Select(&tree.Selection{Dir: "/", Roots: []string{l.Path}, Git: tree.Tracked}, tree.Want{All: tree.MaxEntries})
		if err != nil {
			return err
		}
		for _, e := range tracked {
			if e.Kind != tree.Folder {
				s.standIns = append(s.standIns, e.Real)
			}
		}
	}
	return nil
}

// tidy sorts the limits, and drops those that another implies.
func (s *survey) tidy() {
	slices.SortStableFunc(s.limits, func(a, b limit) int {
		if a.Path == b.Path && a.hidden != b.hidden {
			return slices.Index([]bool{a.hidden, false, b.hidden}, true) - 1
		}
		return byTree(a.Path, b.Path)
	})
	var kept []limit
	var hidden, frozen string
	for _, l := range s.limits {
		if hidden != "" && tree.Within(l.Path, hidden) || !l.hidden && frozen != "" && tree.Within(l.Path, frozen) {
			continue
		}
		if kept = append(kept, l); l.hidden {
			hidden = l.Path
		} else {
			frozen = l.Path
		}
	}
	s.limits = kept
	slices.Sort(s.exempt)
	s.exempt = slices.Compact(s.exempt)
}

// limitOn returns the innermost limit that holds at a real path.
func (p *plan) limitOn(name string) (limit, bool) {
	for _, l := range slices.Backward(p.limits) {
		if tree.Within(name, l.Path) {
			return l, true
		}
	}
	return limit{}, false
}
