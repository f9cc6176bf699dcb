package program

import (
	"maps"
	"slices"
	"strings"

	"github.com/verge/verge/internal/word"
)

// makeRun follows the goals through the makefile. Every target on their way is
// taken to be out of date.
func makeRun(r *Run) {
	if r.Has("-v", "-h") {
		return
	}
	toolStaysHome(r, "-C")
	var goals, settings []string
	for _, operand := range r.Operands {
		if name, _, value, ok := makeAssignment(operand); ok {
			settings = append(settings, operand)
			makeExports(r, name, value)
		} else {
			goals = append(goals, operand)
		}
	}
	for _, name := range r.Values("-f") {
		if name == "-" {
			r.Inject(name, "-f")
		} else {
			toolLoads(r, name, "-f")
		}
	}
	// Where a condition cannot be decided, the makefile is read both ways.
	one := makeRead(r, goals, settings, false)
	other := one
	if one.doubted {
		other = makeRead(r, goals, settings, true)
	}
	if max(one.work, other.work) >= makeMaxWork {
		toolGivesUp(r, "a makefile past the limits of size and nesting")
	}
	readings := map[makeStep]int{}
	for i, m := range []*makefile{one, other} {
		for _, step := range m.steps {
			readings[step] |= 1 << i
		}
	}
	for _, step := range slices.Concat(one.steps, other.steps) {
		if in := readings[step]; in != 0 {
			taskRun(r, Child{Label: step.label, Script: step.script, Dir: r.Dir, Possible: in != 3, Unless: step.unless})
		}
		delete(readings, step)
	}
}

// makeExports reports a variable on the command line that steers make, or the
// programs whose environment make puts it in.
func makeExports(r *Run, name, value string) {
	role, _ := r.roleOf(name)
	switch {
	case harmlessValue(name, role, value):
	case role == Code || name == ".SHELLFLAGS" || !word.Known(name):
		r.Inject(name+"="+value, name)
	case role != "":
		r.UseThrough(role, value, name)
	}
}

func makeRead(r *Run, goals, settings []string, guess bool) *makefile {
	m := &makefile{run: r, guess: guess, rules: map[string]*makeRule{}, variables: map[string]makeVariable{
		"MAKE": {value: "make"}, "RM": {value: "rm -f"}, "CC": {value: "cc"}, "CXX": {value: "g++"}, "AR": {value: "ar"},
		"CURDIR": {value: r.Dir, simple: true}, "PWD": {value: r.Dir, simple: true}, "HOME": {value: r.World.Tree().Home, simple: true},
		"MAKECMDGOALS": {value: strings.Join(goals, " "), simple: true},
	}}
	for _, setting := range r.Env {
		name, value, _ := strings.Cut(setting, "=")
		m.variables[name] = makeVariable{value: makeMark + value + makeMark, given: r.Has("-e")}
	}
	for _, setting := range settings {
		name, _, value, _ := makeAssignment(setting)
		// Make expands the value even if nothing uses it.
		before := len(m.steps)
		m.assign(setting, "command line")
		if m.expand(value, "command line"); len(m.steps) > before || strings.Contains(value, "$(file") || strings.Contains(value, "$(eval") {
			r.Inject(setting, name)
		}
		m.variables[name] = makeVariable{value: value, given: true}
	}
	for _, text := range r.Values("--eval") {
		m.read(text, "--eval")
	}
	files := r.Values("-f")
	for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
		if len(files) == 0 && r.Exists(name) {
			files = []string{name}
		}
	}
	for _, name := range files {
		if name == "-" {
			r.Interpret(r.Stdin)
			m.read(r.World.Unfold(r.Stdin), name)
		} else if text, ok := r.World.Text(r.Dir, name); ok {
			r.Interpret(text)
			m.read(text, r.Abs(name))
		}
	}
	if len(goals) == 0 {
		goals = m.defaultGoal()
	}
	done := map[string]bool{}
	m.remake(slices.Concat(files, m.sources), done)
	for _, goal := range goals {
		if word.Known(goal) {
			m.build(goal, done)
			continue
		}
		for _, target := range m.targets {
			if m.doubted = true; guess && toolNames(goal, target) {
				m.build(target, done)
			}
		}
	}
	return m
}

func (m *makefile) defaultGoal() []string {
	if _, ok := m.variables[".DEFAULT_GOAL"]; ok {
		return []string{m.plain("$(.DEFAULT_GOAL)", "")}
	}
	for _, target := range m.targets {
		if !strings.Contains(target, "%") && (!strings.HasPrefix(target, ".") || strings.Contains(target, "/")) {
			return []string{target}
		}
	}
	return nil
}

func (m *makefile) isPhony(target string) bool {
	phony := m.rules[".PHONY"]
	return phony != nil && m.spend(len(phony.prerequisites)) && slices.Contains(phony.prerequisites, target)
}

// implicit returns the pattern rule with the shortest stem that can make target.
func (m *makefile) implicit(target string) (best *makeRule, stem string) {
	if m.isPhony(target) {
		return nil, ""
	}
	m.spend(len(m.patterns))
	for _, pattern := range m.patterns {
		s, ok := makeStem(pattern, target)
		if rule := m.rules[pattern]; ok && s != "" && len(rule.recipe) > 0 && (best == nil || len(s) < len(stem)) &&
			(pattern != "%" || !m.run.Exists(target)) && !slices.ContainsFunc(rule.prerequisites, func(p string) bool {
			p = strings.Replace(p, "%", s, 1)
			return word.Known(p) && m.rules[p] == nil && !m.run.Exists(p)
		}) {
			best, stem = rule, s
		}
	}
	return best, stem
}

// ruleFor returns all that the makefile says of a target, and what "%" stands for in that.
func (m *makefile) ruleFor(target string) (makeRule, string) {
	var rule makeRule
	if own := m.rules[target]; own != nil {
		rule = *own
	}
	stem, _ := makeStem(rule.pattern, target)
	if len(rule.recipe) == 0 {
		if pattern, s := m.implicit(target); pattern != nil {
			stem, rule.file, rule.recipe = s, pattern.file, pattern.recipe
			rule.prerequisites = slices.Concat(pattern.prerequisites, rule.prerequisites)
		} else if last := m.rules[".DEFAULT"]; last != nil && m.rules[target] == nil && !m.run.Exists(target) {
			rule = *last
		}
	}
	return rule, stem
}

func (m *makefile) build(target string, done map[string]bool) {
	if target = strings.TrimPrefix(target, "./"); done[target] {
		return
	}
	done[target] = true
	if m.depth++; !m.spend(len(target)) {
		m.work = makeMaxWork
		return
	}
	defer func() { m.depth-- }()
	rule, stem := m.ruleFor(target)
	if len(rule.settings) > 0 {
		outer := m.variables
		m.variables = maps.Clone(outer)
		m.spend(len(outer) * 16)
		defer func() { m.variables = outer }()
		for _, setting := range rule.settings {
			m.assign(setting, rule.file)
		}
	}
	needs := slices.Clone(rule.prerequisites)
	for i := range needs {
		needs[i] = strings.Replace(needs[i], "%", stem, 1)
		m.build(needs[i], done)
	}
	all := strings.Join(needs, " ")
	first, _ := makeFirstWord(all)
	m.with(map[string]string{"@": target, "*": stem, "<": first, "^": all, "+": all, "?": all}, func() { m.recipe(target, rule) })
}

func (m *makefile) recipe(target string, rule makeRule) {
	var scripts []string
	for _, written := range rule.recipe {
		recursive := strings.Contains(written, "$(MAKE)") || strings.Contains(written, "${MAKE}")
		for _, line := range makeLines(m.expand(written, rule.file)) {
			// A variable that leads a line is usually empty, or "@".
			script := strings.TrimLeft(line, "@-+ \t")
			if rest := strings.TrimLeft(script, word.Any+" "); rest != script && rest != "" && rest[0] != '-' {
				script = rest
			}
			if m.run.Has("-n", "-q", "-t") && !m.remaking && !strings.Contains(line[:len(line)-len(script)], "+") {
				if !recursive {
					continue
				}
				script = strings.ReplaceAll(script, "make ", "make -n ")
			}
			scripts = append(scripts, script)
		}
	}
	if m.rules[".ONESHELL"] != nil {
		scripts = []string{strings.Join(scripts, "\n")}
	}
	// A makefile that make starts gets the call's variables too.
	var passed string
	for _, operand := range m.run.Operands {
		if strings.Contains(operand, "=") {
			passed += word.Quote(operand) + " "
		}
	}
	// A sandbox has make leave a hidden target alone, which suits all but a call that asks for it anew.
	unless := ""
	asked := m.isPhony(target) || m.run.Has("-B") || len(rule.prerequisites) > 0 && slices.Contains(m.run.Operands, target)
	if m.remaking || !asked {
		unless = target
	}
	for _, script := range scripts {
		if rest, ok := strings.CutPrefix(script, "make "); ok {
			script = "make " + passed + rest
		}
		m.steps = append(m.steps, makeStep{toolLabel(m.run, rule.file, target), script, unless})
	}
}

// taskStart runs one step of a task.
func taskStart(r *Run, label, script, dir string, possible bool) {
	taskRun(r, Child{Label: label, Script: script, Dir: dir, Possible: possible})
}

// taskRun runs a step's script. Text that the call gave, which makeMark surrounds,
// is injected code if the shell would take it for more than arguments.
func taskRun(r *Run, step Child) {
	parts := strings.Split(step.Script, makeMark)
	before := ""
	for i, part := range parts {
		if i%2 == 1 && part != "" && (taskStartsCommand(before) || taskEscapes(before, part)) {
			r.Inject(part, step.Label)
		}
		if before += part; len(before) > 4096 {
			before = before[len(before)-4096:]
		}
	}
	if step.Script = strings.Join(parts, ""); strings.TrimSpace(step.Script) != "" {
		step.Shell, step.Stdin, step.How = true, r.Stdin, Body
		r.World.Start(step)
	}
}

// taskStartsCommand reports whether what follows the text would name a program.
func taskStartsCommand(before string) bool {
	before = before[strings.LastIndexAny(before, ";&|(`\n")+1:]
	words := strings.Fields(before)
	if len(words) > 0 && !strings.HasSuffix(before, " ") && strings.Contains(words[len(words)-1], "=") {
		return false
	}
	return !slices.ContainsFunc(words, func(w string) bool {
		return !strings.Contains(w, "=") && !slices.Contains([]string{"then", "do", "else", "if", "exec", "env", "time", "\\", `"`, "'"}, w)
	})
}

// taskEscapes reports whether given text holds shell syntax, allowing for quotes.
func taskEscapes(before, given string) bool {
	var quote rune
	for i, c := range before + given {
		switch {
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case i < len(before):
		case word.IsPlaceholder(c) && string(c) != word.Token, c == '\n', c == '\\' && quote != '\'' && strings.ContainsAny(given, `'"`),
			quote == 0 && strings.ContainsRune(";&|<>", c), quote != '\'' && (c == '`' || c == '$' && strings.Contains(given, "$(")):
			return true
		}
	}
	return false
}

// makeJobs takes the number in "-j 8", which may also be left out, for no goal.
func makeJobs(r *Run) {
	if at := slices.IndexFunc(r.Words, func(w string) bool { return w == "-j" || w == "--jobs" }); at > 0 && at+1 < len(r.Words) {
		if count := r.Words[at+1]; strings.Trim(count, "0123456789"+word.Token) == "" {
			r.Operands = slices.DeleteFunc(r.Operands, func(w string) bool { return w == count })
		}
	}
}
