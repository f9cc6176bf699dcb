package client

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/policy"
)

// checkLine judges a shell command line. One denied part denies it, and every
// part must be allowed for it to run.
func (q *query) checkLine(text string) Decision {
	whole := strings.TrimSpace(text)
	if whole == "" {
		return invalid("the input holds no command")
	}
	l := parseLine(text, q.set.Places.Home)
	if r := cmp.Or(caught(q.commands.deny, l.commands), matchingLine(q.commands.deny, whole)); r != nil {
		return byRule(r)
	}
	paths := q.checkPaths(l)
	if paths.Verdict == action.Deny {
		return paths
	}
	if r := cmp.Or(caught(q.commands.ask, l.commands), matchingLine(q.commands.ask, whole)); r != nil {
		return byRule(r)
	}
	if d, found := q.dangers(l); found {
		return d
	}
	if q.view.SandboxAllows != nil && q.fields.Text("dangerouslyDisableSandbox") == "true" {
		return ask(BySandbox, "it asks to leave the client's sandbox")
	}
	if q.sandboxed(l) {
		return Decision{Verdict: action.Allow, Kind: BySandbox, Rule: "autoAllowBashIfSandboxed", Source: *q.view.SandboxAllows}
	}
	if l.background {
		return ask(BySafety, "the client cannot check what & leaves running")
	}
	if paths.Verdict == action.Ask {
		return paths
	}
	exact := first(q.commands.allow.Phrase(whole), func(r *policy.Literal) bool { return r.Command() == whole })
	if exact != nil {
		return byRule(exact)
	}
	if what := cmp.Or(l.opaque, l.doubt, obstacle(l)); what != "" {
		return unchecked(what)
	}
	d := q.coverCommands(l, paths)
	// A lone command is also matched as written, with a leading "time" or a here-string.
	if d.Verdict != action.Allow && len(l.commands) == 1 && !strings.Contains(whole, "\n") && (strings.HasPrefix(whole, "time ") || strings.Contains(whole, "<<<")) {
		if r := matching(q.commands.allow, whole); r != nil && !q.setAside(r) {
			return byRule(r)
		}
	}
	return d
}

func unchecked(what string) Decision { return ask(ByUnchecked, "the client cannot check "+what) }

// coverCommands looks for a rule for each command that needs one. Paths holds
// the allow rules that the line's paths have used.
func (q *query) coverCommands(l *line, paths Decision) Decision {
	d := allow(ByReadOnly, "the client takes it for read-only")
	var uncovered []string
	used := paths.Used
	for _, c := range l.commands {
		if len(c.words) == 0 || q.staysPut(c) {
			continue
		}
		r, text := vouched(q.commands.allow, c)
		switch {
		case r != nil && !q.setAside(r):
			if used = append(used, &r.Rule); d.Kind != ByRule {
				d = Decision{Verdict: action.Allow, Kind: ByRule, Rule: r.Text, Source: r.Source}
			}
		case !l.fancy && readOnly(c.words, len(q.reads.deny.All) > 0):
		case !l.fancy && q.acceptsEdits() && isFileCommand(bare(c.words)):
			if d.Kind != ByRule {
				d = allow(ByMode, "this mode allows changes inside the working folders")
			}
		default:
			uncovered = append(uncovered, text)
		}
	}
	if len(uncovered) > 0 {
		d = ask(ByMode, "no rule allows "+uncovered[0])
	}
	d.Used, d.Uncovered = used, uncovered
	return d
}

// setAside reports whether auto mode passes over an allow rule that lets any code run.
func (q *query) setAside(r *policy.Literal) bool {
	if q.mode != action.ModeAuto || !strings.HasSuffix(r.Command(), "*") {
		return false
	}
	name := strings.TrimRight(r.Command(), " *")
	return glob.Among("python python3 node deno ruby perl php sh bash zsh npx bunx env xargs sudo ssh", name) || strings.HasSuffix(name, " run")
}

// staysPut reports whether the command is a cd to where the shell already is,
// which the client drops before it looks at anything else.
func (q *query) staysPut(c command) bool {
	return len(c.words) == 2 && c.words[0].value == "cd" && (c.words[1].value == q.dir || c.words[1].value == ".")
}

// sandboxed reports whether the client's own sandbox stands in for a prompt.
func (q *query) sandboxed(l *line) bool {
	if q.view.SandboxAllows == nil || q.mode == action.ModePlan || l.loops {
		return false
	}
	confined := false
	for i, c := range l.commands {
		if slices.ContainsFunc(c.env, steers) || len(c.words) > 0 && glob.Among(evaluators, c.words[0].value) {
			return false
		}
		confined = confined || caught(q.unsandboxed, l.commands[i:i+1]) == nil
	}
	return confined
}

// dangers returns the prompts that not even an allow of all Bash lifts.
func (q *query) dangers(l *line) (Decision, bool) {
	for _, c := range l.commands {
		words := bare(c.words)
		if len(words) < 2 {
			continue
		}
		switch name := path.Base(words[0].value); {
		case name == "rm" || name == "rmdir":
			if i := slices.IndexFunc(words[1:], q.isVital); i >= 0 {
				d := ask(BySafety, "it could remove "+words[1+i].raw+", a working, home or top-level folder")
				d.firm = true
				return d, true
			}
		case glob.Among("sh bash zsh dash", name) && len(words) > 2 && words[1].value == "-c":
			// Of the commands in such a script, the client looks for removals alone.
			removals := slices.DeleteFunc(parseLine(words[2].value, l.home).commands, func(c command) bool {
				return len(c.words) == 0 || c.words[0].value != "rm"
			})
			if r := caught(q.commands.deny, removals); r != nil {
				d := byRule(r)
				d.Verdict, d.Message = action.Ask, "the rule denies a command in the script"
				return d, true
			}
		}
	}
	return Decision{}, false
}

// obstacle names what the client will not match against allow rules, in a line
// that it can otherwise read.
func obstacle(l *line) string {
	if len(l.commands) == 0 {
		return "a line without a command"
	}
	for _, c := range l.commands {
		words := bare(c.words)
		if len(words) == 0 {
			continue
		}
		has := func(match func(token) bool) bool { return slices.ContainsFunc(words[1:], match) }
		switch name := words[0].value; {
		case glob.Among(evaluators, name),
			name == "find" && has(func(t token) bool { return t.glob || glob.Among(findActions, t.value) }),
			name == "awk" && has(func(t token) bool { return strings.Contains(t.value, "system(") }),
			name == "jq" && has(func(t token) bool { return glob.Among("-f --from-file --rawfile --slurpfile -L", t.value) }):
			return "what " + name + " would run"
		case l.pasted && name != "git":
			return "a word that comes from a here-document"
		case has(isEnviron):
			return "a read of a process's environment"
		}
	}
	return ""
}

func isEnviron(t token) bool {
	return strings.HasPrefix(t.value, "/proc/") && strings.HasSuffix(t.value, "/environ")
}

// evaluators run their arguments in a way that the client does not follow.
const evaluators = "eval source . exec trap watch setsid ionice flock"

const findActions = "-exec -execdir -ok -okdir -delete -fprint -fprint0 -fprintf -fls"
