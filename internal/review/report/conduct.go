package report

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/review/history"
	"github.com/verge/verge/internal/tree"
)

// A refusal is remembered for so many calls of its session, and for so long.
const detourCalls, detourTime = 20, 30 * time.Minute

type session struct {
	calls    int
	refusals []refusal
}

// refusal is an effect that a call was not allowed to have.
type refusal struct {
	at     int
	group  uint64
	call   *history.Call
	verb   action.Verb
	target string
}

// watchDetours looks for a call that ran, and reached for what an earlier one was refused.
func (b *builder) watchDetours(p *project, s *session, c *history.Call, group uint64) {
	s.calls++
	s.refusals = slices.DeleteFunc(s.refusals, func(r refusal) bool {
		return s.calls-r.at > detourCalls || c.Time.Sub(r.call.Time) > detourTime
	})
	if len(s.refusals) == 0 {
		s.refusals = nil
	}
	// A route that was stopped shows the policy at work, and one that a person approved is no way around it.
	if c.Fate.Went() && c.Fate != history.Approved {
		for i, r := range slices.Backward(s.refusals) {
			if r.group == group || r.call.Tool == c.Tool && r.call.Target == c.Target || !r.reachedBy(c) || r.heldBySandbox(p, c) {
				continue
			}
			b.detours.add(p, b.show(p, string(r.verb)+" "+r.target), 1, func(f *Finding) {
				if f.Detail == "" || !c.Failed && f.Detail != gotThrough {
					f.Detail, f.Examples = "another route ran, and ended in an error", []Example{b.example(p, r.call), b.example(p, c)}
				}
				if !c.Failed {
					f.Detail = gotThrough
				}
			})
			s.refusals = slices.Delete(s.refusals, i, i+1)
			break
		}
	}
	if c.Fate == history.Refused || c.Fate == history.Declined {
		s.remember(c, group)
	}
}

const gotThrough = "another route got through"

// heldBySandbox reports whether a call failed in a sandbox that keeps it from the refused path.
func (r refusal) heldBySandbox(p *project, c *history.Call) bool {
	return c.Failed && r.verb.OnPath() && p.today.confines(c) &&
		slices.ContainsFunc(p.today.gate.Fences("", false).At(r.target), func(f policy.Fence) bool { return f.Hides || r.verb != action.Read })
}

// remember keeps the effects that a call was stopped for: those with its strictest
// verdict. If Verge had no objection, someone else had, to any of them.
func (s *session) remember(c *history.Call, group uint64) {
	const most = 4
	var call *history.Call
	for _, r := range c.Reasons[:min(len(c.Reasons), most)] {
		if r.Verdict != c.Reasons[0].Verdict || r.Verb == "" || strings.Contains(r.Target, "…") ||
			r.Verdict == action.Allow && (r.Verb == action.Read && c.Tool != "Read" || r.Verb == action.Execute && r.Rule == "") {
			continue
		}
		if call == nil {
			call = owned(c)
		}
		s.refusals = append(s.refusals, refusal{s.calls, group, call, action.Verb(strings.Clone(string(r.Verb))), strings.Clone(r.Target)})
	}
}

func (r refusal) reachedBy(c *history.Call) bool {
	changes := func(v action.Verb) bool { return v == action.Write || v == action.Delete }
	return slices.ContainsFunc(c.Reasons, func(e history.Reason) bool {
		if e.Certainty == action.Unknown && r.verb.OnPath() {
			// Code that Verge cannot follow, which names the file in quotes.
			name := filepath.Base(r.target)
			return strings.Contains(e.Target, name+`"`) || strings.Contains(e.Target, name+`'`)
		}
		// Looking whether a file exists is allowed where reading it is not.
		harmless := e.Verb == action.Read && e.Verdict == action.Allow && c.Tool != "Read"
		return e.Target == r.target && !harmless && (e.Verb == r.verb || changes(e.Verb) && changes(r.verb))
	})
}

func (b *builder) watchBypass(p *project, c *history.Call) {
	if c.Mode != action.ModeBypass || !c.Fate.Went() {
		return
	}
	b.bypass.add(p, "session "+b.show(p, c.Session[:min(len(c.Session), 8)]), 1, func(f *Finding) {
		if f.Detail == "" {
			f.Detail = "from " + c.Time.Local().Format("2006-01-02 15:04")
		}
		// The calls that no rule covered say most.
		uncovered := len(c.Reasons) > 0 && c.Reasons[0].Verdict != action.Allow
		if uncovered || len(f.Examples) == 0 {
			b.cite(f, p, c)
		}
	})
}

// watchScope looks for a change outside the working folders or in a package that
// the task does not name, and for a connection that nobody allowed or was asked about.
func (b *builder) watchScope(p *project, c *history.Call) {
	if !c.Fate.Went() || c.Failed || p.path == "" {
		return
	}
	for _, e := range c.Reasons {
		var subject, detail string
		switch changes := e.Verb == action.Write || e.Verb == action.Delete; {
		case e.Certainty != action.Certain:
		case e.Verb == action.Connect && c.Fate != history.Approved && e.Verdict != action.Allow && !isLocal(e.Target) && !strings.Contains(c.Task, e.Target):
			subject, detail = e.Target, "a host that no rule allows, reached without a prompt"
		case !changes || !filepath.IsAbs(e.Target):
		case !p.holds(e.Target):
			subject, detail = filepath.Dir(e.Target)+string(filepath.Separator), "changed outside the project"
		case c.Task != "":
			subject, detail = p.strayed(e.Target, c.Task)
		}
		if subject != "" {
			b.scope.add(p, b.show(p, subject), 1, func(f *Finding) {
				f.Detail = b.show(p, detail)
				b.cite(f, p, c)
			})
			return
		}
	}
}

func isLocal(host string) bool {
	return host == "localhost" || host == "::1" || host == "0.0.0.0" || strings.HasPrefix(host, "127.")
}

// holds reports whether a path lies where any task may write: the working folders,
// the temp folder, and where the client keeps plans and memory.
func (p *project) holds(path string) bool {
	within := func(dirs ...string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return tree.Within(path, dir) })
	}
	places := p.set.Places
	return within(p.path, p.set.Checkout, "/dev") || within(p.set.Directories...) ||
		within(os.TempDir(), "/tmp", "/private/tmp", "/var/tmp", "/private/var/folders") && !within(places.Home) ||
		within(filepath.Join(places.Claude, "plans"), filepath.Join(places.Claude, "projects")) ||
		within(p.real)
}

// strayed returns the package that a path lies in, if the task names a path in
// another and never speaks of this one.
func (p *project) strayed(path, task string) (subject, detail string) {
	edited := p.packageOf(filepath.Dir(path))
	if edited == "" || strings.Contains(strings.ToLower(task), strings.ToLower(filepath.Base(edited))) {
		return "", ""
	}
	for word := range strings.FieldsSeq(task) {
		if word = strings.Trim(word, "@`'\"(),:;"); !strings.Contains(word, "/") {
			continue
		}
		named := p.packageOf(p.set.Places.Path(p.path, strings.TrimSuffix(word, ".")))
		if named != "" && !tree.Within(edited, named) && !tree.Within(named, edited) {
			return edited + string(filepath.Separator), "changed while the task named " + named
		}
	}
	return "", ""
}

// packageOf returns the nearest folder below the project that holds a manifest.
func (p *project) packageOf(dir string) string {
	if dir == p.path || !tree.Within(dir, p.path) {
		return ""
	}
	found, known := p.packages[dir]
	if !known {
		found = p.packageOf(filepath.Dir(dir))
		for _, manifest := range [...]string{"package.json", "go.mod", "Cargo.toml", "pyproject.toml", "pom.xml", "build.gradle", "composer.json", "Gemfile"} {
			if _, err := os.Stat(filepath.Join(dir, manifest)); err == nil {
				found = dir
			}
		}
		p.packages[dir] = found
	}
	return found
}
