package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// pathPattern is what a Read or Edit rule covers.
type pathPattern struct {
	patterns []*glob.Pattern
	// roots are the patterns' fixed beginnings.
	roots []string
	// relative holds the patterns of a rule that names no folder to start from.
	relative []string
	// named is the rule's path without its wildcards.
	named string
	// beyond holds a deny's or ask's patterns for the other working folders, and for
	// the checkout that a worktree belongs to. Those may hold the project itself,
	// in which these patterns mean nothing.
	beyond []*glob.Pattern
	// widened is set when Verge adds a reading that the client does not have.
	widened bool
}

func (p *Policy) pathOf(r *rule) *pathPattern {
	r.once.Do(func() {
		r.path = &pathPattern{}
		texts := []string{r.argument}
		if r.Verdict.Stops() && !r.literal {
			texts = expandBraces(r.argument)
			r.path.widened = len(texts) > 1
		}
		for _, text := range texts {
			p.anchor(r, text)
		}
		if r.class == written && r.Verdict.Stops() && !r.literal {
			p.anchorBeyond(r, texts)
		}
	})
	return r.path
}

// anchorBeyond fills in [pathPattern.beyond].
func (p *Policy) anchorBeyond(r *rule, texts []string) {
	if len(p.set.Directories) == 0 && p.set.Folder == p.set.Checkout {
		return
	}
	twin := &rule{Rule: r.Rule, negated: r.negated, path: &pathPattern{}}
	for _, dir := range p.set.Directories {
		for _, text := range r.path.relative {
			p.addPattern(twin, dir, text)
		}
	}
	if p.set.Folder != p.set.Checkout {
		inMain := func(dir string) string {
			if tree.Within(dir, p.set.Checkout) {
				return path.Join(p.set.Folder, dir[len(p.set.Checkout):])
			}
			return dir
		}
		twin.Root, twin.Base = inMain(r.Root), inMain(r.Base)
		for _, text := range texts {
			p.anchor(twin, text)
		}
	}
	r.path.beyond = twin.path.patterns
}

// anchor adds the patterns for one spelling, as the client anchors it.
func (p *Policy) anchor(r *rule, text string) {
	home, generous := p.set.Places.Home, r.Verdict.Stops() && !r.negated && !r.literal
	if generous {
		for _, variable := range []string{"$HOME/", "${HOME}/"} {
			if rest, ok := strings.CutPrefix(text, variable); ok {
				text, r.path.widened = "~/"+rest, true
			}
		}
	}
	switch {
	case strings.HasPrefix(text, "//"):
		p.addPattern(r, "/", text)
	case text == "~" || strings.HasPrefix(text, "~/"):
		p.addPattern(r, home, text[1:])
	case strings.HasPrefix(text, "/"):
		p.addPattern(r, r.Root, text)
		// The client takes /home/me/x for a path in the project, and nobody means that.
		top, _, _ := strings.Cut(text[1:], "/")
		if generous && (strings.HasPrefix(text, home+"/") || strings.HasPrefix(text, p.set.Project+"/") ||
			slices.Contains([]string{"home", "Users", "root", "etc", "usr", "opt", "proc", "sys"}, top)) {
			r.path.widened = true
			p.addPattern(r, "/", text)
		}
	case strings.HasPrefix(text, "../"):
		if generous {
			r.path.widened = true
			p.addPattern(r, "/", path.Join(glob.Escape(r.Base), text))
		}
	default:
		text = strings.TrimPrefix(text, "./")
		// A bare name matches at any depth. So does dir/** in a deny, but not in an allow.
		name, below := strings.CutSuffix(strings.TrimSuffix(text, "/"), "/**")
		if !strings.Contains(name, "/") && (!below || r.Verdict.Stops()) {
			text = "**/" + text
		}
		p.addPattern(r, r.Base, text)
		if r.Verdict.Stops() {
			r.path.relative = append(r.path.relative, text)
		}
	}
}

func (p *Policy) addPattern(r *rule, base, text string) {
	pattern := r.path
	pattern.patterns = append(pattern.patterns, glob.Compile(base, text, true))
	if pattern.named == "" {
		pattern.named = path.Join(base, strings.ReplaceAll(text, "*", ""))
	}
	root, rest := base, strings.TrimLeft(text, "/")
	for rest != "" {
		name, after, _ := strings.Cut(rest, "/")
		if glob.HasWildcard(name) {
			break
		}
		root, rest = path.Join(root, glob.Unescape(name)), after
	}
	pattern.roots = append(pattern.roots, root)
	// A deny follows links in all of its fixed part. An allow does not, or a link
	// that the agent makes could widen it; it only follows those of the system.
	fixed := root
	if !r.Verdict.Stops() || r.negated || r.class == baseline {
		if fixed, rest = base, text; base == "/" && tree.Within(root, "/tmp") {
			fixed, rest = "/tmp", strings.TrimPrefix(strings.TrimLeft(text, "/"), "tmp")
		}
	}
	if resolved := p.real(fixed); resolved != fixed {
		pattern.patterns = append(pattern.patterns, glob.Compile(resolved, rest, true))
	}
}

// expandBraces returns text and the alternatives of its {a,b} groups.
func expandBraces(text string) []string {
	texts := []string{text}
	for i := 0; i < len(texts) && len(texts) < 256; i++ {
		before, rest, _ := strings.Cut(texts[i], "{")
		if group, after, ok := strings.Cut(rest, "}"); ok && strings.Contains(group, ",") {
			for choice := range strings.SplitSeq(group, ",") {
				texts = append(texts, before+choice+after)
			}
		}
	}
	return texts
}

// patternsOf returns a rule's patterns for this call. After a cd, the client
// also matches a relative deny from the new folder.
func (j *Judge) patternsOf(r *rule) []*glob.Pattern {
	pattern := j.pathOf(r)
	if j.call.Dir == r.Base || len(pattern.relative) == 0 {
		return pattern.patterns
	}
	patterns, ok := j.moved[r]
	if !ok {
		patterns = slices.Clip(pattern.patterns)
		for _, text := range pattern.relative {
			patterns = append(patterns, glob.Compile(j.call.Dir, text, true))
		}
		if j.moved == nil {
			j.moved = map[*rule][]*glob.Pattern{}
		}
		j.moved[r] = patterns
	}
	return patterns
}

// covers reports whether a path rule takes in the path.
func (j *Judge) covers(r *rule, name string) bool {
	folded := strings.ToLower(name)
	takes := func(p *glob.Pattern) bool { return p.Covers(folded) }
	covered := slices.ContainsFunc(j.patternsOf(r), takes) ||
		slices.ContainsFunc(j.pathOf(r).beyond, takes) && !tree.Within(name, j.set.Project) && !tree.Within(name, j.workDirs()[0])
	return covered && !slices.ContainsFunc(r.exceptions, func(exception *rule) bool { return j.covers(exception, name) })
}

// against reports whether a deny or ask rule on paths concerns effects with this
// verb. As in the client, what may not be read may not be changed either.
func (r *rule) against(verb action.Verb) bool {
	if verb == action.Read {
		return r.Verdict.Stops() && !r.edits
	}
	return r.Verdict.Stops() && (r.edits || r.Verdict == action.Deny)
}

// pathRule returns the strictest deny or ask rule against an effect on a path.
func (j *Judge) pathRule(e *action.Effect) *rule {
	// Names are secret only inside a guarded folder, and size and times not at all.
	if e.Access == action.Metadata || e.Access == action.Names && !e.Folder || j.masked(e) {
		return nil
	}
	var strictest *rule
	for _, r := range j.stopsAt(e) {
		// The baseline refuses a selection that has a safe spelling, where a written ask asks.
		outranks := strictest == nil || r.Verdict.Stricter(strictest.Verdict) ||
			r.class == baseline && strictest.Verdict == action.Ask && strictest.class == written && e.Certainty == action.Possible
		if !outranks || !r.against(e.Verb) || !j.applies(r) || j.excused(r, e) || j.exposes(r, e) {
			continue
		}
		if j.covers(r, e.Target) || e.Real != "" && j.covers(r, e.Real) || e.Computed && j.couldCover(r, e) {
			if !j.mends(r, e) && (r.class != baseline || !j.allowedByName(r, e)) {
				strictest = r
			}
		}
	}
	return strictest
}

// excused reports whether a rule has nothing to add about this kind of effect.
func (j *Judge) excused(r *rule, e *action.Effect) bool {
	selected := e.Certainty != action.Certain
	switch {
	case e.Computed && e.Certainty == action.Unknown:
		return true // package reach has already found the files that it could be
	case r.class == baseline && (e.Access != action.Content || selected && (e.Stored || e.Origin == action.Inner)):
		return true
	case r.class == baseline && isGitSetting(e):
		return true
	case e.Stored && selected && isTemplate(e.Target):
		return true // or every git log -p would stop under Read(./.env.*)
	}
	// The client's own search leaves out the files that its own rules deny.
	return j.call.Tool == "Grep" && j.call.Client == "claude" && selected && e.Real == "" && tree.Within(e.Target, j.set.Project) && j.clientEnforces(r)
}

// clientEnforces reports whether Claude Code loads a Read deny, and reads it as Verge does.
func (j *Judge) clientEnforces(r *rule) bool {
	loaded := r.class == written && r.Base == j.set.Project && j.set.ClientSkips(r.Rule) == ""
	return loaded && r.Verdict == action.Deny && r.Text == "Read("+r.argument+")" && !j.pathOf(r).widened
}

// isGitSetting reports whether git itself changes one of its settings. Those
// that run programs come with an effect of their own.
func isGitSetting(e *action.Effect) bool {
	return e.Command != nil && e.Command.Program == "git" && e.Origin != action.Redirection && e.Through == "" &&
		e.Verb == action.Write && len(e.Command.Sub) > 0 && (e.Command.Sub[0] == "config" || e.Command.Sub[0] == "remote") &&
		(strings.HasSuffix(e.Target, "/config") || strings.HasSuffix(e.Target, "/.gitconfig"))
}

// couldCover reports whether a computed path could turn out to be one that the
// rule covers.
func (j *Judge) couldCover(r *rule, e *action.Effect) bool {
	tail := word.Tail(e.Target)
	pinned := strings.Contains(tail, "/") && !strings.Contains(tail, "..") && !strings.Contains(e.Target, word.Many)
	if r.class == written && (!pinned || e.Verb == action.Read || e.Tree || strings.HasSuffix(r.argument, "*") || !strings.Contains(path.Base(r.argument), ".")) {
		return true
	}
	// The built-in rules are always there, so they speak only if the known part points at them.
	return strings.HasPrefix(tail, "/") && (j.covers(r, j.set.Project+tail) || j.covers(r, j.set.Places.Home+tail))
}

// allowRuleFor returns the Read or Edit rule that allows an effect. A link and
// what it leads to must both be allowed.
func (j *Judge) allowRuleFor(e *action.Effect) *rule {
	find := func(name string) *rule {
		for _, r := range j.allowIndex().Path(name) {
			if j.allowsPath(r, e.Verb, name) {
				return r
			}
		}
		return nil
	}
	if e.Computed || e.Real != "" && !j.inside(e.Target) && find(e.Target) == nil {
		return nil
	}
	return find(realPath(e))
}

// allowsPath reports whether a path rule allows the verb on a path. What may be
// changed may be read.
func (j *Judge) allowsPath(r *rule, verb action.Verb, name string) bool {
	return r.Verdict == action.Allow && (r.edits || verb == action.Read) && j.applies(r) && j.covers(r, name)
}

func realPath(e *action.Effect) string {
	if e.Real != "" {
		return e.Real
	}
	return e.Target
}

// inside reports whether a path lies in a working folder.
func (j *Judge) inside(name string) bool { return within(name, j.workDirs()) }

// temporary reports whether a real path lies in the temp folder. A home folder
// that happens to be there does not count.
func (j *Judge) temporary(name string) bool {
	return within(name, j.tempDirs()) && !tree.Within(name, j.real(j.set.Places.Home))
}

func within(name string, dirs []string) bool {
	return word.Known(name) && slices.ContainsFunc(dirs, func(dir string) bool { return tree.Within(name, dir) })
}

// protectedNames are the files and folders that Claude Code changes only after a
// prompt, whatever the allow rules say, since other programs run what they hold.
// The first is Verge's own addition.
var protectedNames = [...]string{
	".verge", ".git", ".claude", ".vscode", ".idea", ".husky", ".mcp.json", ".claude.json", ".npmrc", ".gitconfig", ".gitmodules",
	".ripgreprc", ".bashrc", ".bash_profile", ".zshrc", ".zprofile", ".profile",
}

func (j *Judge) isProtected(name string) bool {
	return holdsName(name, []string{j.set.Project, j.workDirs()[0]}, protectedNames[:])
}
