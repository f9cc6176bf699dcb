package client

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/policy"
)

// harmlessVariables may be set in front of a command that an allow rule matches.
var harmlessVariables = [...]string{
	"CI", "NODE_ENV", "GOOS", "GOARCH", "GOEXPERIMENT", "GO111MODULE", "CGO_ENABLED", "RUST_BACKTRACE", "RUST_LOG", "PYTHONUNBUFFERED",
	"PYTHONDONTWRITEBYTECODE", "LANG", "LANGUAGE", "LC_ALL", "TZ", "TERM", "COLORTERM", "NO_COLOR", "FORCE_COLOR", "COLUMNS",
	"GIT_TERMINAL_PROMPT", "DEBIAN_FRONTEND",
}

// wrapper is a program that runs the command in its arguments.
type wrapper struct {
	name string
	// valued lists the options that take a value, and operands counts the words
	// between the options and the command.
	valued   string
	operands int
	// seeThrough is set if allow rules and path checks see through it, as deny and ask rules always do.
	seeThrough bool
}

var wrappers = [...]wrapper{
	{"timeout", "-k -s --signal --kill-after", 1, true},
	{"time", "", 0, true},
	{"nice", "-n", 0, true},
	{"nohup", "", 0, true},
	{"stdbuf", "-i -o -e", 0, true},
	{"command", "", 0, true},
	{"builtin", "", 0, true},
	{"env", "-u -C", 0, false},
	{"sudo", "-u -g -C -D -p", 0, false},
	{"doas", "-u", 0, false},
	{"exec", "-a", 0, false},
	{"watch", "-n", 0, false},
	{"setsid", "", 0, false},
	{"strace", "-e -o -p", 0, false},
	{"flock", "-w", 1, false},
	{"ionice", "-c -n", 0, false},
	{"xargs", "-n -P -L -d -I -s -E -a", 0, false},
}

// unwrap returns the command inside the outermost wrapper, or nil if there is none.
func unwrap(words []token) (inner []token, seeThrough bool) {
	i := slices.IndexFunc(wrappers[:], func(w wrapper) bool { return w.name == path.Base(words[0].value) })
	if i < 0 {
		return nil, false
	}
	w, at := wrappers[i], 1
	for ; at < len(words); at++ {
		arg := words[at].value
		if w.name == "command" && (arg == "-v" || arg == "-V") {
			return nil, false
		}
		if glob.Among(w.valued, arg) {
			at++
		} else if !strings.HasPrefix(arg, "-") && (w.seeThrough || !strings.Contains(arg, "=")) {
			break
		}
	}
	if at += w.operands; at >= len(words) {
		return nil, false
	}
	return words[at:], w.seeThrough && words[0].value == w.name
}

// bare returns a command without the wrappers that change nothing.
func bare(words []token) []token {
	for len(words) > 0 {
		inner, seeThrough := unwrap(words)
		if !seeThrough {
			break
		}
		words = inner
	}
	return words
}

func join(words []token, text func(token) string) string {
	var b strings.Builder
	for i, w := range words {
		if i > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(text(w))
	}
	return b.String()
}

func written(t token) string  { return t.raw }
func unquoted(t token) string { return t.value }

func matching(rules list, text string) *policy.Literal {
	return first(rules.Phrase(text), func(r *policy.Literal) bool { return r.MatchesCommand(text) })
}

// caught returns the deny or ask rule that matches one of the commands: with or
// without its quotes, its variables, each wrapper, and its program's folder.
func caught(rules list, commands []command) *policy.Literal {
	const deepest = 16
	if len(rules.All) == 0 {
		return nil
	}
	for _, c := range commands {
		if len(c.env) > 0 {
			if r := matching(rules, strings.Join(c.env, " ")+" "+join(c.words, written)); r != nil {
				return r
			}
		}
		for words, depth := c.words, 0; len(words) > 0 && depth < deepest; depth++ {
			raw, text := join(words, written), join(words, unquoted)
			short := text[strings.LastIndexByte(words[0].value, '/')+1:]
			for _, spelling := range slices.Compact([]string{raw, text, short}) {
				if r := matching(rules, spelling); r != nil {
					return r
				}
			}
			words, _ = unwrap(words)
		}
	}
	return nil
}

// vouched returns the allow rule that matches a command as written, and the
// shortest text that such a rule could match.
func vouched(rules list, c command) (*policy.Literal, string) {
	text := join(c.words, written)
	if len(c.env) > 0 {
		whole := strings.Join(c.env, " ") + " " + text
		if r := matching(rules, whole); r != nil || slices.ContainsFunc(c.env, steers) {
			return r, whole
		}
	}
	r := matching(rules, text)
	words := bare(c.words)
	if r == nil && len(words) < len(c.words) {
		text = join(words, written)
		r = matching(rules, text)
	}
	if rest, ok := strings.CutPrefix(text, "xargs "); ok && r == nil {
		r = matching(rules, rest)
	}
	return r, text
}

func steers(assignment string) bool {
	name, value, _ := strings.Cut(assignment, "=")
	return !slices.Contains(harmlessVariables[:], name) || strings.ContainsAny(value, "$`'\"")
}
