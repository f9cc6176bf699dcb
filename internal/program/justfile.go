package program

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// justfile is a justfile with its imports and modules.
type justfile struct {
	run   *Run
	graph taskGraph
	// values holds variables under " name" and parameters under "recipe name".
	values map[string]string
	// written holds, under the same keys, the expressions not yet evaluated.
	written    map[string]string
	parameters map[string][]string
	// first is the default recipe: the first in the file root.
	first, root string
	// computed holds the commands in backticks, which run before any recipe.
	computed []string
	files    int
}

func justRun(r *Run) {
	toolStaysHome(r, "-d")
	toolConfig(r, "-f")
	if r.Has("-l", "-n", "-s", "-V") {
		return
	}
	if r.Has("-c") {
		toolRunsOperands(r)
		return
	}
	text, file, ok := r.Manifest(append(r.Values("-f"), "justfile", "Justfile", ".justfile", "JUSTFILE")...)
	if !ok {
		return
	}
	j := justRead(r, text, file)
	words := r.Operands
	for _, setting := range r.Values("--set") {
		words = append([]string{strings.Replace(setting, " ", "=", 1)}, words...)
	}
	for ; len(words) > 0 && strings.Contains(words[0], "="); words = words[1:] {
		name, value, _ := strings.Cut(words[0], "=")
		j.values[" "+name] = makeMark + value + makeMark
	}
	for _, script := range j.computed {
		taskStart(r, toolLabel(r, file, "backticks"), script, path.Dir(file), false)
	}
	if len(words) == 0 {
		words = []string{j.first}
	}
	for len(words) > 0 {
		name := words[0]
		if words = words[1:]; len(words) > 0 && j.graph[name+"::"+words[0]].file != "" {
			name, words = name+"::"+words[0], words[1:]
		}
		if task := j.graph[name]; task.file == "" && len(task.steps) > 0 {
			name = task.steps[0].task // an alias
		}
		for _, parameter := range j.parameters[name] {
			n := min(1, len(words))
			if strings.ContainsAny(parameter, "*+") {
				n = len(words)
			}
			if n > 0 {
				j.values[name+" "+strings.TrimLeft(parameter, "*+$")] = makeMark + strings.Join(words[:n], " ") + makeMark
			}
			words = words[n:]
		}
		j.graph.run(r, name, nil, j.fill)
	}
}

func justRead(r *Run, text, file string) *justfile {
	j := &justfile{run: r, root: file, graph: taskGraph{}, values: map[string]string{}, written: map[string]string{}, parameters: map[string][]string{}}
	dir := path.Dir(file)
	if r.Has("-d") {
		dir = r.Dir
	}
	j.read(text, file, dir, "")
	return j
}

// value evaluates a name at its first use, after the call's settings are in place.
func (j *justfile) value(recipe, name string) (string, bool) {
	key := recipe + " " + name
	expression, ok := j.written[key]
	if _, known := j.values[key]; ok && !known {
		j.values[key] = word.Any // in case it refers to itself
		j.values[key] = j.fill("", expression)
	}
	value, ok := j.values[key]
	return value, ok
}

// fill evaluates strings and variables joined by "+" or "/".
func (j *justfile) fill(recipe, expression string) string {
	var b strings.Builder
	for _, w := range justWords(expression) {
		own, isParameter := j.value(recipe, w)
		shared, isVariable := j.value("", w)
		switch {
		case w == "+":
		case w == "/":
			b.WriteString(w)
		case w[0] == '"' || w[0] == '\'':
			b.WriteString(strings.Trim(w, w[:1]))
		case isParameter:
			b.WriteString(own)
		case isVariable:
			b.WriteString(shared)
		case w == "just_executable()":
			b.WriteString("just")
		default:
			return word.Any
		}
		if b.Len() > inlineMaxText {
			return word.Any
		}
	}
	return b.String()
}

// justWords splits a line at spaces outside quotes, and stops at a comment. A
// colon that is not part of a name is a word of its own.
func justWords(line string) (words []string) {
	start := 0
	end := func(i int) {
		if i > start {
			words = append(words, line[start:i])
		}
		start = i + 1
	}
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"' || c == '\'' || c == '`':
			i += strings.IndexByte(line[i+1:], c) + 1
		case c == '#':
			end(i)
			return words
		case strings.HasPrefix(line[i:], "::"):
			i++
		case c == ':':
			end(i)
			words = append(words, ":")
		case c == ' ' || c == '\t':
			end(i)
		}
	}
	end(len(line))
	return words
}

func (j *justfile) read(text, file, dir, prefix string) {
	if j.files++; j.files > 1000 {
		toolGivesUp(j.run, file)
		return
	}
	lines := makeLines(toolText(text))
	for len(lines) > 0 {
		line := strings.ReplaceAll(lines[0], "\\\n", " ")
		n := 1
		for n < len(lines) && (lines[n] == "" || lines[n][0] == ' ' || lines[n][0] == '\t') {
			n++
		}
		words, body := justWords(line), lines[1:n]
		lines = lines[n:]
		colon := slices.Index(words, ":")
		switch {
		case len(words) < 2 || line[0] == '[':
		case colon < 0:
			j.load(words, file, dir, prefix)
		case colon == 0:
		case colon+1 < len(words) && words[colon+1][0] == '=':
			_, expression, _ := strings.Cut(line, ":=")
			switch name := words[colon-1]; {
			case words[0] == "alias":
				j.graph.alias(name, prefix, prefix+words[len(words)-1])
			case words[0] == "set" && name == "working-directory":
				dir = path.Clean(tree.Abs(dir, j.fill("", expression)))
			default:
				j.written[" "+name] = expression
			}
			for _, w := range justWords(expression) {
				if w[0] == '`' {
					j.computed = append(j.computed, strings.Trim(w, "`"))
				}
			}
		default:
			j.recipe(prefix, words[:colon], words[colon+1:], body, taskDefinition{file: file, dir: dir})
		}
	}
}

// load follows "import 'file'" and "mod name".
func (j *justfile) load(words []string, file, dir, prefix string) {
	names := []string{j.fill("", words[len(words)-1])}
	switch strings.TrimSuffix(words[0], "?") {
	case "mod":
		prefix += words[1] + "::"
		names = append(names, words[1]+".just", words[1]+"/mod.just", words[1]+"/justfile")
	case "import":
	default:
		return
	}
	for _, name := range names {
		if !word.Known(name) {
			continue
		}
		if text, ok := j.run.World.Text(path.Dir(file), name); ok {
			if file = path.Clean(tree.Abs(path.Dir(file), name)); words[0][0] == 'm' {
				dir = path.Dir(file)
			}
			j.read(text, file, dir, prefix)
			return
		}
	}
}

func (j *justfile) recipe(prefix string, head, needs, body []string, task taskDefinition) {
	name := prefix + strings.TrimPrefix(head[0], "@")
	if j.first == "" && task.file == j.root {
		j.first = name
	}
	for _, parameter := range head[1:] {
		parameter, fallback, _ := strings.Cut(parameter, "=")
		j.parameters[name] = append(j.parameters[name], parameter)
		if fallback == "" && !strings.HasPrefix(parameter, "*") {
			fallback = word.Any
		}
		j.written[name+" "+strings.TrimLeft(parameter, "*+$")] = fallback
	}
	// In "(build 'fast')" the first word is a recipe and the others its arguments.
	inside := false
	for _, w := range needs {
		if need := strings.Trim(w, "()&"); !inside && need != "" {
			task.steps = append(task.steps, taskStep{task: prefix + need})
		}
		inside = (inside || w[0] == '(') && !strings.HasSuffix(w, ")")
	}
	if whole := strings.TrimSpace(strings.Join(body, "\n")); strings.HasPrefix(whole, "#!") {
		// The recipe is one script. Other languages are project code that is not read.
		if first, _, _ := strings.Cut(whole, "\n"); strings.Contains(first+" ", "sh ") {
			indent := body[0][:len(body[0])-len(strings.TrimLeft(body[0], " \t"))]
			task.steps = append(task.steps, taskStep{script: strings.ReplaceAll(whole, "\n"+indent, "\n")})
		}
		body = nil
	}
	for _, line := range body {
		task.steps = append(task.steps, taskStep{script: strings.TrimLeft(line, " \t@-")})
	}
	// Recipes for different systems share a name.
	task.steps = append(j.graph[name].steps, task.steps...)
	j.graph[name] = task
}
