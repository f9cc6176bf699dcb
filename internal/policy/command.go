package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/word"
)

// innerSpace stands for a space within a word, so that joining words does not
// make `npm "run build"` look like npm run build.
const innerSpace = "\x1f"

// commandPattern is a Bash rule, read by the same code that reads a call.
type commandPattern struct {
	// text is the rule as written, and joined its words without quotes. In
	// spaced, a space within a word is a plain one too.
	text, joined, spaced string
	env, words           []string
	// open is set when the rule ends in a wildcard, and exact when it has none.
	open, exact bool
	// verbatim is set for a rule that ends in ":*", if what comes before is more than
	// plain words. The client takes a star or a last space there as text, and so
	// does an allow. A deny or ask keeps the wider reading.
	verbatim bool
	prefix   string
	// form is the rule's command without the final wildcard. It is nil when the
	// program is itself a pattern.
	form *action.Command
}

// splitWords splits a rule's text at spaces, and removes quotes.
func splitWords(text string) (words []string, compound bool) {
	if !strings.ContainsAny(text, "'\"\\|&;<>\n") {
		return strings.Fields(text), false
	}
	var current []byte
	var quote byte
	started := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'' && i+1 < len(text) && (quote == 0 || strings.IndexByte("\"\\$`", text[i+1]) >= 0):
			i++
			current, started = append(current, text[i]), true
		case quote == 0 && (c == '\'' || c == '"'):
			quote, started = c, true
		case c == quote:
			quote = 0
		case quote == 0 && (c == ' ' || c == '\t'):
			if started {
				words = append(words, string(current))
			}
			current, started = nil, false
		default:
			compound = compound || quote == 0 && strings.IndexByte("|&;<>\n", c) >= 0
			current, started = append(current, c), true
		}
	}
	if started {
		words = append(words, string(current))
	}
	return words, compound
}

func isCompound(text string) bool {
	if !strings.ContainsAny(text, "|&;<>\n") {
		return false
	}
	_, compound := splitWords(text)
	return compound
}

// programKey returns the key under which the rule for a command is filed, or ""
// if it may concern any program.
func programKey(text string) string {
	first, _, _ := strings.Cut(strings.TrimSuffix(text, ":*"), " ")
	if strings.ContainsAny(first, "*='\"\\$\t") {
		return ""
	}
	return strings.TrimRight(strings.TrimSuffix(strings.ToLower(path.Base(first)), ".exe"), "0123456789.")
}

func (p *Policy) commandOf(r *rule) *commandPattern {
	r.once.Do(func() { r.command = p.compileCommand(r.argument) })
	return r.command
}

func (p *Policy) compileCommand(text string) *commandPattern {
	prefix, isPrefix := strings.CutSuffix(text, ":*")
	apart := prefix == "" || strings.HasSuffix(prefix, " ")
	// In "git push origin :*" the colon belongs to the refspec that deletes a branch.
	if isPrefix && (!apart || !strings.HasPrefix(prefix, "git push ")) {
		text = prefix + " *"
	}
	c := &commandPattern{text: squeeze(text), open: strings.HasSuffix(text, "*"), exact: !strings.Contains(text, "*")}
	if c.verbatim = isPrefix && (apart || strings.Contains(prefix, "*")); c.verbatim {
		c.prefix = prefix
	}
	words, _ := splitWords(text)
	for len(words) > 1 && isAssignment(words[0]) {
		c.env, words = append(c.env, words[0]), words[1:]
	}
	for i, w := range words {
		for _, home := range []string{"~", "$HOME", "${HOME}"} {
			if rest, ok := strings.CutPrefix(w, home); ok && (rest == "" || rest[0] == '/' || rest == "*") {
				words[i] = p.set.Places.Home + rest
			}
		}
	}
	c.words, c.joined = words, joinWords(words)
	c.spaced = strings.ReplaceAll(c.joined, innerSpace, " ")
	if n := len(words); c.open && n > 0 && words[n-1] == "*" {
		words = words[:n-1]
	} else if c.open && n > 1 && strings.HasPrefix(words[n-1], "-") && !strings.Contains(words[n-1], "=") {
		words = append(slices.Clone(words[:n-1]), strings.TrimSuffix(words[n-1], "*"))
	}
	if len(words) > 0 && words[0] != "" && !strings.Contains(words[0], "*") {
		c.form = p.catalog.Parse(words).Command
		c.form.Flags = slices.DeleteFunc(c.form.Flags, func(f action.Flag) bool { return f.Leading && f.Name == "-C" && f.Value == "." })
	}
	return c
}

func isAssignment(w string) bool {
	name, _, found := strings.Cut(w, "=")
	return found && name != "" && !strings.ContainsAny(name, "*/-")
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func joinWords(words []string) string {
	var b strings.Builder
	for i, w := range words {
		if i > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(strings.ReplaceAll(w, " ", innerSpace))
	}
	return b.String()
}

// match is an answer that computed words can leave open.
type match uint8

const (
	no match = iota
	maybe
	yes
)

func (c *commandPattern) hasEnv(cmd *action.Command) bool {
	for _, want := range c.env {
		if !slices.ContainsFunc(cmd.Env, func(setting string) bool { return glob.Stars(want, setting) }) {
			return false
		}
	}
	return true
}

// catches reports whether a deny or ask rule speaks of the command, however it is spelled.
func (c *commandPattern) catches(cmd *action.Command) match {
	if cmd.Written != "" && len(cmd.Written) < 4096 && c.phrases(cmd.Written) {
		return yes
	}
	if !c.hasEnv(cmd) {
		return no
	}
	bare := append([]string{path.Base(cmd.Words[0])}, cmd.Words[1:]...)
	for _, words := range [][]string{cmd.Words, bare, cmd.Canonical} {
		if mayPhrase(c.spaced, words) && glob.Phrase(c.spaced, strings.Join(words, " ")) {
			return yes
		}
	}
	best := c.catchesForm(cmd)
	for _, other := range cmd.Also {
		best = max(best, c.catchesForm(other))
	}
	return best
}

// phrases matches the rule as written against a command as written, whatever their
// spacing. Most rules differ in the first words, and a long text is then not copied.
func (c *commandPattern) phrases(written string) bool {
	head, _, _ := strings.Cut(c.text, "*")
	rest := written
	for want := range strings.FieldsSeq(head) {
		var found bool
		if rest, found = strings.CutPrefix(strings.TrimSpace(rest), want); !found {
			return false
		}
	}
	return glob.Phrase(c.text, squeeze(written))
}

// mayPhrase is false when words differ from the pattern before its first wildcard,
// which spares joining them for [glob.Phrase].
func mayPhrase(pattern string, words []string) bool {
	head, _, _ := strings.Cut(pattern, "*")
	for _, w := range words {
		if len(head) <= len(w) {
			return strings.HasPrefix(w, head)
		} else if !strings.HasPrefix(head, w) {
			return false
		}
		head = head[len(w)+1:]
	}
	return true
}

func (c *commandPattern) catchesForm(cmd *action.Command) match {
	form := c.form
	if form == nil || form.Program != cmd.Program || form.Separator >= 0 && cmd.Separator < 0 {
		return no
	}
	want, have := slices.Concat(form.Sub, form.Operands), slices.Concat(cmd.Sub, cmd.Operands)
	// Bash(python) is the bare program, not the program with any options.
	if !c.open && len(want)+len(form.Flags) == 0 && len(cmd.Flags) > 0 {
		return no
	}
	result := matchWords(want, have, c.open)
	// To a program such as rm, each operand is a job of its own.
	if len(cmd.Sub) == 0 && len(want) == 1 && !cmd.Ordered && form.Plain {
		for _, operand := range have {
			result = max(result, matchWord(want[0], operand))
		}
	}
	for _, flag := range form.Flags {
		found := no
		if cmd.Open {
			found = maybe
		}
		for _, given := range cmd.Flags {
			if given.Name == flag.Name && flag.Value == "" {
				found = yes
			} else if given.Name == flag.Name {
				found = max(found, matchWord(flag.Value, given.Value))
			}
		}
		if !flag.Neutral {
			result = min(result, found)
		}
	}
	return result
}

// matchWords matches a rule's operands against a call's. A lone "*" stands for
// any number of them.
func matchWords(want, have []string, open bool) match {
	// reached[i] says how surely the rule's words so far take exactly have[:i].
	reached := make([]match, len(have)+1)
	reached[0] = yes
	for _, w := range want {
		next := make([]match, len(have)+1)
		for i := range next {
			switch {
			case w == "*" && i == 0:
				next[0] = reached[0]
			case w == "*":
				next[i] = max(reached[i], next[i-1])
			case i > 0 && strings.Contains(have[i-1], word.Many):
				next[i] = min(maybe, max(reached[i-1], reached[i]))
			case i > 0 && reached[i-1] != no:
				next[i] = min(reached[i-1], matchWord(w, have[i-1]))
			}
		}
		reached = next
	}
	if open {
		return slices.Max(reached)
	}
	return reached[len(have)]
}

func matchWord(want, have string) match {
	switch at := word.Index(have); {
	case glob.Stars(want, have) || strings.Contains(want+have, "/") && have != "" && glob.Stars(path.Clean(want), path.Clean(have)):
		return yes
	case at >= 0 && !word.Bounded(have) && (strings.Contains(want, "*") || strings.HasPrefix(want, have[:at]) && strings.HasSuffix(want, word.Tail(have))):
		// A path from a selection is held to the path rules instead.
		if _, selected := word.AsRef(have); !selected {
			return maybe
		}
	}
	return no
}

// allows reports whether an allow rule vouches for the command. Base is the
// folder that the rule's relative paths start from.
func (c *commandPattern) allows(cmd *action.Command, base string) bool {
	if cmd.Open || len(c.words) == 0 || !c.hasEnv(cmd) || c.verbatim && !c.starts(squeeze(cmd.Written)) {
		return false
	}
	for _, setting := range cmd.Unvetted {
		if !slices.ContainsFunc(c.env, func(want string) bool { return glob.Stars(want, setting) }) {
			return false
		}
	}
	words := cmd.Words
	if name := c.words[0]; strings.Contains(name, "/") && strings.Contains(words[0], "/") && !strings.Contains(words[0], "..") &&
		absolute(base, name) == absolute(cmd.Dir, words[0]) {
		words = append([]string{name}, words[1:]...)
	}
	return mayPhrase(c.spaced, words) && glob.Phrase(c.joined, joinWords(words)) || c.allowsForm(cmd) || cmd.Same != nil && c.allowsForm(cmd.Same) ||
		cmd.Spelled != nil && glob.Phrase(c.joined, joinWords(cmd.Spelled))
}

// starts reports whether a text begins with a verbatim rule's prefix, as whole words.
func (c *commandPattern) starts(text string) bool {
	return c.prefix != "" && strings.HasPrefix(text+" ", c.prefix+" ")
}

func absolute(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

// allowsForm reports whether the command is another spelling of one that the
// rule's text matches.
func (c *commandPattern) allowsForm(cmd *action.Command) bool {
	form := c.form
	if form == nil || form.Loose || cmd.Loose || form.Program != cmd.Program || strings.Contains(strings.TrimSuffix(c.joined, "*"), "*") ||
		len(form.Sub) > len(cmd.Sub) || !slices.Equal(form.Sub, cmd.Sub[:len(form.Sub)]) ||
		len(form.Sub) < len(cmd.Sub) && (!c.open || len(form.Operands) > 0) ||
		len(form.Operands) > len(cmd.Operands) || len(form.Operands) < len(cmd.Operands) && !c.open ||
		form.Separator != cmd.Separator && (form.Separator >= 0 || cmd.Separator < len(form.Operands)) {
		return false
	}
	for i, operand := range form.Operands {
		if !glob.Stars(operand, cmd.Operands[i]) {
			return false
		}
	}
	same := func(want, have action.Flag) bool {
		return want.Name == have.Name && (glob.Stars(want.Value, have.Value) || want.Value == "" && c.open)
	}
	for _, want := range form.Flags {
		if !want.Neutral && !slices.ContainsFunc(cmd.Flags, func(have action.Flag) bool { return same(want, have) }) {
			return false
		}
	}
	// A further option is fine if it could have been written where the wildcard is.
	room := c.open && form.Separator < 0 && (!cmd.Ordered || len(form.Operands) == 0)
	for _, have := range cmd.Flags {
		if !have.Neutral && (!room || have.Leading && len(form.Sub) > 0) &&
			!slices.ContainsFunc(form.Flags, func(want action.Flag) bool { return same(want, have) }) {
			return false
		}
	}
	return true
}

// names reports whether the rule spells out an option, a variable or a program.
func (c *commandPattern) names(what string) bool {
	return what != "" && (slices.ContainsFunc(slices.Concat(c.env, c.words), func(w string) bool {
		name, _, _ := strings.Cut(strings.TrimSuffix(w, "*"), "=")
		return name == what
	}) || c.form != nil && slices.ContainsFunc(c.form.Flags, func(f action.Flag) bool { return f.Name == what }))
}

// catchesLine reports whether a rule such as Bash(curl * | sh), which the client
// matches only against a whole line's text, speaks of the call.
func (p *Policy) catchesLine(r *rule, req *Request) bool {
	tight := strings.NewReplacer(" ", "", "\t", "")
	if len(req.Line) < 64<<10 && glob.Stars(tight.Replace(strings.Replace(r.argument, ":*", "*", 1)), tight.Replace(req.Line)) {
		return true
	}
	stages := strings.Split(r.argument, "|")
	if len(stages) < 2 || !strings.Contains(req.Line, "|") || slices.ContainsFunc(stages, isCompound) {
		return false
	}
	var next *commandPattern
	for _, e := range req.Effects {
		if next == nil {
			next = p.compileCommand(strings.TrimSpace(stages[0]))
		}
		if isRun(&e) && next.text != "" && next.catches(e.Command) == yes {
			if stages, next = stages[1:], nil; len(stages) == 0 {
				return true
			}
		}
	}
	return false
}

// isRun reports whether the effect is a command's own run.
func isRun(e *action.Effect) bool {
	return e.Verb == action.Execute && e.Command != nil && e.Through == "" && !e.Computed && !e.Downloaded && e.Origin != action.Injected
}
