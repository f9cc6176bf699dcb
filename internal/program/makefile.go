package program

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/word"
)

// Limits on reading a makefile, far above real use.
const (
	makeMaxDepth = 64
	makeMaxWork  = 16 << 20 // bytes read and produced
)

// makefile is one reading of a makefile and those that it includes.
type makefile struct {
	run       *Run
	variables map[string]makeVariable
	rules     map[string]*makeRule
	// targets holds the keys of rules in the order written, and patterns those with a "%".
	targets, patterns []string
	// guess is the answer to each condition that cannot be decided, and doubted
	// is set once there has been one.
	guess, doubted bool
	steps          []makeStep
	depth, work    int
	// expanding holds the variables being expanded, to stop at a loop.
	expanding []string
	// sources names the makefiles, which make brings up to date before any goal,
	// and remaking is set while it does.
	sources  []string
	remaking bool
	// computes is set once a function has given text that is not known.
	computes bool
}

type makeVariable struct {
	value string
	// simple is set when the value is already expanded, and given when the call sets it.
	simple, given bool
}

type makeRule struct {
	file          string
	prerequisites []string
	recipe        []string
	// settings are the target's own variable assignments.
	settings []string
	// pattern is the target pattern of a static pattern rule.
	pattern string
}

// makeStep is shell code that make runs, unless it names a file that exists.
type makeStep struct{ label, script, unless string }

func (m *makefile) spend(n int) bool {
	m.work += n + 16
	return m.work < makeMaxWork && m.depth < makeMaxDepth
}

// makeBranch is an open conditional.
type makeBranch struct{ active, taken bool }

func (m *makefile) read(text, file string) {
	if m.depth++; !m.spend(len(text)) {
		m.work = makeMaxWork
		return
	}
	defer func() { m.depth-- }()
	var open []*makeRule
	var branches []makeBranch
	active := func() bool { return len(branches) == 0 || branches[len(branches)-1].active }
	lines := makeLines(toolText(text))
	for len(lines) > 0 && m.spend(len(open)) {
		line := lines[0]
		lines = lines[1:]
		prefix := "\t"
		if own := m.variables[".RECIPEPREFIX"].value; own != "" {
			prefix = own[:1]
		}
		if recipe, ok := strings.CutPrefix(line, prefix); ok && open != nil {
			for _, rule := range open {
				if active() {
					rule.recipe = append(rule.recipe, strings.ReplaceAll(recipe, "\\\n"+prefix, "\\\n"))
				}
			}
			continue
		}
		whole := strings.ReplaceAll(line, "\\\n", " ")
		line = makeUncomment(whole)
		keyword, rest := makeFirstWord(line)
		for keyword == "export" || keyword == "override" || keyword == "private" {
			line = rest
			keyword, rest = makeFirstWord(line)
		}
		switch {
		case keyword == "":
		case makeIsCondition(keyword):
			holds := active() && m.holds(keyword, rest)
			branches = append(branches, makeBranch{holds, holds || !active()})
		case keyword == "else" && len(branches) > 0:
			b := &branches[len(branches)-1]
			b.active = !b.taken && (rest == "" || m.holds(makeFirstWord(rest)))
			b.taken = b.taken || b.active
		case keyword == "endif" && len(branches) > 0:
			branches = branches[:len(branches)-1]
		case keyword == "define":
			end := slices.IndexFunc(lines, func(l string) bool { return makeUncomment(l) == "endef" })
			if end < 0 {
				return
			}
			if active() {
				m.assign(strings.TrimSuffix(rest, "=")+"="+strings.Join(lines[:end], "\n"), file)
			}
			lines, open = lines[end+1:], nil
		case !active():
		case keyword == "include" || keyword == "-include" || keyword == "sinclude":
			m.include(m.expand(rest, file), keyword != "include")
			open = nil
		case m.assign(line, file):
			open = nil
		default:
			open = m.rule(line, whole, file)
		}
	}
}

// makeLines splits text into logical lines, which keep their continuations.
func makeLines(text string) (lines []string) {
	start := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '\n':
			lines, start = append(lines, text[start:i]), i+1
		}
	}
	return append(lines, text[start:])
}

func makeUncomment(line string) string {
	if at := makeIndex(line, "#"); at >= 0 {
		line = line[:at]
	}
	return strings.TrimSpace(strings.ReplaceAll(line, `\#`, "#"))
}

func makeFirstWord(line string) (first, rest string) {
	if at := strings.IndexAny(line, " \t"); at >= 0 {
		return line[:at], strings.TrimSpace(line[at:])
	}
	return line, ""
}

// makeIndex finds one of chars that is neither escaped nor inside a reference.
func makeIndex(s, chars string) int {
	for i := 0; i < len(s); i++ {
		switch {
		case s[i] == '\\':
			i++
		case s[i] == '$' && i+1 < len(s) && (s[i+1] == '(' || s[i+1] == '{'):
			i = makeClose(s, i+1)
		case strings.IndexByte(chars, s[i]) >= 0:
			return i
		}
	}
	return -1
}

// makeClose returns the offset of the bracket that closes the one at open, or len(s).
func makeClose(s string, open int) int {
	closing, depth := byte(')'), 0
	if s[open] == '{' {
		closing = '}'
	}
	for i := open; i < len(s); i++ {
		switch s[i] {
		case s[open]:
			depth++
		case closing:
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(s)
}

func makeIsCondition(keyword string) bool {
	return keyword == "ifeq" || keyword == "ifneq" || keyword == "ifdef" || keyword == "ifndef"
}

func (m *makefile) holds(keyword, test string) bool {
	left, right := "$("+test+")", ""
	if keyword == "ifeq" || keyword == "ifneq" {
		test = strings.TrimSuffix(strings.TrimPrefix(test, "("), ")")
		if at := makeIndex(test, ","); at >= 0 {
			left, right = test[:at], test[at+1:]
		} else {
			left, right = makeFirstWord(test)
			left, right = strings.Trim(left, `"'`), strings.Trim(right, `"'`)
		}
	}
	left, right = m.plain(left, ""), m.plain(right, "")
	if !word.Known(left + right) {
		m.doubted = true
		return m.guess
	}
	return (left == right) == (keyword == "ifeq" || keyword == "ifndef")
}

func (m *makefile) include(names string, optional bool) {
	load := m.run.World.Text
	if optional {
		load = m.run.World.OptionalText
	}
	for _, name := range m.wildcard(makeUnmark(names), true) {
		m.sources = append(m.sources, name)
		if text, ok := load(m.run.Dir, name); ok {
			m.read(text, m.run.Abs(name))
		}
	}
}

// wildcard expands patterns in the last part of each name.
func (m *makefile) wildcard(names string, keep bool) (found []string) {
	for name := range strings.FieldsSeq(names) {
		dir, base := path.Split(name)
		switch {
		case !word.Known(m.run.Abs(name)) || strings.ContainsAny(dir, "*?["):
			found = append(found, word.Any)
		case keep && !strings.ContainsAny(base, "*?["):
			found = append(found, name)
		default:
			children, _ := m.run.World.Tree().List(m.run.World.Tree().Real(m.run.Abs(dir + ".")))
			m.spend(len(children))
			from := len(found)
			for _, child := range children {
				if ok, _ := path.Match(base, child.Name); ok && (child.Name[0] != '.' || base[0] == '.') {
					found = append(found, dir+child.Name)
				}
			}
			slices.Sort(found[from:])
		}
	}
	return found
}

// makeAssignment takes "NAME += value" apart.
func makeAssignment(line string) (name, operator, value string, ok bool) {
	at := makeIndex(line, "=")
	if at < 0 {
		return "", "", "", false
	}
	name = strings.TrimRight(line[:at], ":+?!")
	operator = line[len(name):at]
	return strings.TrimSpace(name), operator, strings.TrimLeft(line[at+1:], " \t"), makeIndex(name, ":") < 0
}

// assign carries out line if it is an assignment.
func (m *makefile) assign(line, file string) bool {
	name, operator, value, ok := makeAssignment(line)
	if !ok {
		return false
	}
	name = m.plain(name, file)
	old, defined := m.variables[name]
	v := makeVariable{value: value, simple: strings.Contains(operator, ":") || operator == "+" && old.simple}
	if operator == "!" {
		v = makeVariable{value: "$(shell " + value + ")", simple: true}
	}
	if v.simple {
		v.value = m.expand(v.value, file)
	}
	if operator == "+" && defined {
		v.value = old.value + " " + v.value
		m.spend(len(v.value))
	}
	if !old.given && (operator != "?" || !defined) {
		m.variables[name] = v
	}
	return true
}

// rule records a rule's first line, and returns the rules that its recipe belongs to.
func (m *makefile) rule(line, whole, file string) (open []*makeRule) {
	colon := makeIndex(line, ":")
	if colon < 0 {
		m.expand(line, file) // for $(shell) and $(eval)
		return nil
	}
	rest := strings.TrimPrefix(line[colon+1:], ":")
	var recipe []string
	if at := makeIndex(rest, ";"); at >= 0 {
		rest, recipe = rest[:at], []string{whole[makeIndex(whole, ";")+1:]}
	}
	var pattern string
	var prerequisites []string
	_, _, _, setting := makeAssignment(rest)
	if !setting {
		if at := makeIndex(rest, ":"); at >= 0 {
			pattern, rest = m.plain(rest[:at], file), rest[at+1:]
		}
		prerequisites = strings.Fields(strings.ReplaceAll(m.plain(rest, file), "|", " "))
	}
	open = []*makeRule{}
	for target := range strings.FieldsSeq(m.plain(strings.TrimSuffix(line[:colon], "&"), file)) {
		if !m.spend(len(prerequisites) * 16) {
			break
		}
		target = strings.TrimPrefix(target, "./")
		rule := m.rules[target]
		if rule == nil {
			rule = &makeRule{file: file}
			m.rules[target] = rule
			if strings.Contains(target, "%") {
				m.patterns = append(m.patterns, target)
			}
		}
		if setting {
			rule.settings = append(rule.settings, strings.TrimPrefix(strings.TrimSpace(rest), "export "))
			continue
		}
		m.targets = append(m.targets, target)
		rule.pattern = pattern
		rule.prerequisites, rule.recipe = append(rule.prerequisites, prerequisites...), append(rule.recipe, recipe...)
		open = append(open, rule)
	}
	return open
}
