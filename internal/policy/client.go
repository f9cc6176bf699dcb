package policy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/glob"
)

// Literal is a rule as Claude Code reads it: by its text, whatever was meant.
// Its Ignored says why the client makes nothing of it.
type Literal struct {
	config.Rule
	rule       rule
	policy     *Policy
	exceptions []*rule
	// command is a Bash rule's pattern, with ":*" as " *" and single spaces.
	command string
	// prefix is set for the form with ":*", in which any other star is plain text.
	prefix bool
}

// Literals reads rules as the client does. Resolve follows symbolic links, and
// must be safe for concurrent use.
func Literals(set *config.Set, rules []config.Rule, resolve func(string) string) []*Literal {
	p := &Policy{set: set, real: resolve}
	literals := make([]*Literal, len(rules))
	for i, source := range rules {
		l := &Literal{Rule: source, rule: parseRule(source), policy: p}
		r := &l.rule
		literals[i], r.literal = l, true
		l.Ignored = cmp.Or(r.Ignored, r.unheeded)
		switch {
		case r.kind == onCommand || r.kind == onLine:
			if l.command = squeeze(r.argument); strings.HasSuffix(l.command, ":*") {
				l.command, l.prefix = strings.TrimSuffix(l.command, ":*")+" *", true
			}
		case l.Ignored != "":
		case r.tool == "Connect" || r.tool == "External":
			l.Ignored = "only Verge knows " + r.tool
		case r.tool == "Agent" && r.Verdict == action.Ask && r.argument != "" && !strings.Contains(r.argument, ":"):
			l.Ignored = "an agent's name can be denied, and not asked about"
		case r.kind == onPath && (strings.HasPrefix(r.argument, "../") || strings.HasPrefix(r.argument, "$")):
			l.Ignored = "the client expands neither .. nor variables in a path rule"
		case r.kind == onPath && r.negated && (!isRelative(r.argument) || strings.HasPrefix(r.argument, "./")):
			l.Ignored = "an exception must start with a name, and not with /, ./ or ~"
		case r.kind == onPath && r.negated:
			p.except(r)
		case r.kind == onPath && isRelative(r.argument):
			p.paths = append(p.paths, r)
		}
	}
	for _, l := range literals {
		l.exceptions, l.rule.exceptions = l.rule.exceptions, nil
	}
	return literals
}

func isRelative(pattern string) bool {
	return !strings.HasPrefix(pattern, "/") && !strings.HasPrefix(pattern, "~")
}

// Names reports whether the rule bears the tool's name, whatever its argument.
func (l *Literal) Names(tool string) bool { return glob.Stars(l.rule.tool, tool) }

// Whole reports whether the rule has no argument, and so speaks of every call of its tool.
func (l *Literal) Whole() bool { return l.rule.argument == "" }

// Command returns the pattern of a rule on commands, and "" for any other.
func (l *Literal) Command() string { return l.command }

// OnPath reports whether the rule is a Read or Edit rule with a path, and which.
func (l *Literal) OnPath() (is, edits bool) {
	return l.rule.kind == onPath && !l.rule.negated, l.rule.edits
}

// MatchesCall reports whether a rule on a tool, its subject, a parameter or a
// host speaks of a call. Subject is a skill's or agent's name, or WebFetch's host.
func (l *Literal) MatchesCall(tool, subject string, fields Fields) bool {
	if !l.Names(tool) {
		return false
	}
	if l.rule.kind == onHost {
		return glob.Stars(l.rule.argument, subject)
	}
	return l.rule.kind == onTool && (l.Whole() || l.rule.matchesTool(&Request{Call: action.Call{Tool: tool}, Subject: subject, Fields: fields}))
}

// MatchesCommand reports whether a rule on commands matches the text.
func (l *Literal) MatchesCommand(text string) bool {
	if l.prefix {
		rest, ok := strings.CutPrefix(text, strings.TrimSuffix(l.command, " *"))
		return ok && (rest == "" || rest[0] == ' ')
	}
	return l.command != "" && glob.Phrase(l.command, text)
}

// Wild reports whether a rule on commands is a pattern, and neither exact text nor a prefix.
func (l *Literal) Wild() bool { return !l.prefix && strings.Contains(l.command, "*") }

// Covers reports whether a rule on paths takes in an absolute path, for a call made in dir.
func (l *Literal) Covers(name, dir string) bool {
	j := Judge{Policy: l.policy, call: action.Call{Dir: dir}}
	if !j.covers(&l.rule, name) {
		return false
	}
	// As in an ignore file, no exception reaches into a folder that is covered whole.
	excepted := slices.ContainsFunc(l.exceptions, func(r *rule) bool { return j.covers(r, name) })
	return !excepted || j.covers(&l.rule, path.Dir(name))
}

// ClientProtects reports whether Claude Code prompts before any change to a path,
// whatever the allow rules say. Roots are the project's own paths.
func ClientProtects(name string, roots ...string) bool {
	return holdsName(name, roots, protectedNames[1:]) || holdsName(name, roots, toolSettings[:]) || strings.Contains(name, "/.config/git/")
}

// toolSettings are the names that the client protects beyond [protectedNames].
var toolSettings = [...]string{
	".envrc", ".devcontainer", ".cargo", ".yarn", ".yarnrc", ".mvn", ".pre-commit-config.yaml", "lefthook.yml", "bunfig.toml", ".zshenv", ".bash_login",
}

// holdsName reports whether a path has one of the names as a segment.
func holdsName(name string, roots, names []string) bool {
	// The project may itself be a worktree under .claude.
	for _, dir := range roots {
		if rest, ok := strings.CutPrefix(name, dir+"/"); ok {
			name = rest
		}
	}
	name = strings.ReplaceAll(strings.ToLower(name), ".claude/worktrees/", "")
	for segment := range strings.SplitSeq(name, "/") {
		if slices.Contains(names, segment) {
			return true
		}
	}
	return false
}
