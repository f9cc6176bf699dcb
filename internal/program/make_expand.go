package program

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/verge/verge/internal/word"
)

// makeMark stands before and after text that the call itself gave, so that the
// text can be found again in a recipe. No argument can hold this byte.
const makeMark = "\x00"

func makeUnmark(s string) string { return strings.ReplaceAll(s, makeMark, "") }

// plain expands text that make itself uses, and no shell sees.
func (m *makefile) plain(text, file string) string {
	return strings.TrimSpace(makeUnmark(m.expand(text, file)))
}

func (m *makefile) expand(text, file string) string {
	m.depth++
	defer func() { m.depth-- }()
	var b strings.Builder
	if !m.spend(len(text)) {
		m.work = makeMaxWork
		return word.Any
	}
	for {
		at := strings.IndexByte(text, '$')
		if at < 0 || at == len(text)-1 {
			return b.String() + text
		}
		b.WriteString(text[:at])
		reference, end := text[at+1:at+2], at+1
		if reference == "(" || reference == "{" {
			end = makeClose(text, at+1)
			reference = text[at+2 : end]
		}
		value := "$"
		if reference != "$" {
			value = m.reference(reference, file)
		}
		if !m.spend(len(value)) {
			return word.Any
		}
		b.WriteString(value)
		text = text[min(end+1, len(text)):]
	}
}

func (m *makefile) reference(reference, file string) string {
	if at := makeIndex(reference, " \t"); at > 0 && makeIndex(reference[:at], ":") < 0 {
		return m.function(reference[:at], strings.TrimLeft(reference[at:], " \t"), file)
	}
	name, change, changed := strings.Cut(m.plain(reference, file), ":")
	value := m.variable(name, file)
	if from, to, ok := strings.Cut(change, "="); changed && ok {
		if !strings.Contains(from, "%") {
			from, to = "%"+from, "%"+to
		}
		return makeSubstitute(from, to, value)
	}
	return value
}

func (m *makefile) variable(name, file string) string {
	v, ok := m.variables[name]
	if !ok || slices.Contains(m.expanding, name) {
		return word.Any
	}
	if !v.simple {
		m.expanding = append(m.expanding, name)
		v.value = m.expand(v.value, file)
		m.expanding = m.expanding[:len(m.expanding)-1]
	}
	if v.given {
		return makeMark + makeUnmark(v.value) + makeMark
	}
	return v.value
}

// with runs body while variables have other values.
func (m *makefile) with(values map[string]string, body func()) {
	for name, value := range values {
		if old, ok := m.variables[name]; ok {
			defer func() { m.variables[name] = old }()
		} else {
			defer delete(m.variables, name)
		}
		m.variables[name] = makeVariable{value: value, simple: true}
	}
	body()
}

func (m *makefile) function(name, text, file string) (result string) {
	defer func() { m.computes = m.computes || !word.Known(result) }()
	switch name {
	case "shell":
		m.steps = append(m.steps, makeStep{label: toolLabel(m.run, file, "$(shell)"), script: m.expand(text, file)})
		if text == "pwd" {
			return m.run.Dir
		}
		return word.Any
	case "eval":
		m.read(m.expand(text, file), file)
		return ""
	case "wildcard":
		return strings.Join(m.wildcard(m.plain(text, file), false), " ")
	}
	var args []string
	for at := makeIndex(text, ","); at >= 0; at = makeIndex(text, ",") {
		args, text = append(args, text[:at]), text[at+1:]
	}
	args = append(args, text, "", "")
	switch name {
	case "if":
		if m.holds("ifneq", "("+args[0]+",)") {
			return m.expand(args[1], file)
		}
		return m.expand(args[2], file)
	case "foreach":
		var results []string
		for item := range strings.FieldsSeq(m.expand(args[1], file)) {
			m.with(map[string]string{m.plain(args[0], file): item}, func() { results = append(results, m.expand(args[2], file)) })
		}
		return strings.Join(results, " ")
	}
	for i := range args {
		args[i] = m.expand(args[i], file)
	}
	if name != "call" {
		if !m.spend(len(args[0]) * len(args[1]) / 8) {
			return word.Any
		}
		return makeTextFunction(name, args, m.work)
	}
	values := map[string]string{}
	for i, arg := range args {
		values[strconv.Itoa(i)] = arg
	}
	m.with(values, func() { result = m.variable(strings.TrimSpace(args[0]), file) })
	return result
}

// makeTextFunction applies a function that only works on text.
func makeTextFunction(name string, args []string, work int) string {
	each := func(list string, change func(string) string) string {
		words := strings.Fields(list)
		for i := range words {
			words[i] = change(words[i])
		}
		return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
	}
	switch {
	case name == "info" || name == "warning" || name == "error":
		return ""
	case name == "strip" || name == "sort":
		return strings.TrimSpace(args[0])
	case name == "addprefix":
		return each(args[1], func(w string) string { return args[0] + w })
	case name == "addsuffix":
		return each(args[1], func(w string) string { return w + args[0] })
	case !word.Known(strings.Join(args, "")) || work+len(args[1])*len(args[2])/8 > makeMaxWork:
	case name == "subst" && args[0] != "":
		return strings.ReplaceAll(args[2], args[0], args[1])
	case name == "patsubst":
		return makeSubstitute(args[0], args[1], args[2])
	case name == "notdir":
		return each(args[0], path.Base)
	case name == "or":
		return args[max(0, slices.IndexFunc(args, func(a string) bool { return strings.TrimSpace(makeUnmark(a)) != "" }))]
	case name == "filter" || name == "filter-out":
		patterns := strings.Fields(makeUnmark(args[0]))
		return each(args[1], func(w string) string {
			if slices.ContainsFunc(patterns, func(p string) bool { _, ok := makeStem(p, makeUnmark(w)); return ok }) == (name == "filter") {
				return w
			}
			return ""
		})
	}
	return word.Any
}

// makeStem matches name against a pattern, and returns what "%" stands for.
func makeStem(pattern, name string) (string, bool) {
	before, after, ok := strings.Cut(pattern, "%")
	if !ok {
		return "", pattern == name
	}
	rest, starts := strings.CutPrefix(name, before)
	stem, ends := strings.CutSuffix(rest, after)
	return stem, starts && ends
}

func makeSubstitute(from, to, list string) string {
	words := strings.Fields(list)
	if len(words)*len(to) > makeMaxWork {
		return word.Any
	}
	for i, w := range words {
		if stem, ok := makeStem(from, w); ok {
			words[i] = strings.Replace(to, "%", stem, 1)
		}
	}
	return strings.Join(words, " ")
}
