package program

import (
	"maps"
	"slices"
	"strings"

	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/word"
)

// taskGraph is the tasks of just, mise, task or deno, by name.
type taskGraph map[string]taskDefinition

type taskDefinition struct {
	file, dir string
	steps     []taskStep
}

// taskStep is one thing that a task does. One of its first three fields is set.
type taskStep struct {
	// task is another task's name, or a pattern for names.
	task, script, file string
	// takesArguments is set when the call's arguments are added to the script.
	takesArguments bool
}

// taskFill returns the value of a template's expression in a task.
type taskFill func(task, expression string) string

// run starts the steps of the tasks that name selects, each task once.
func (g taskGraph) run(r *Run, name string, args []string, fill taskFill) {
	done := map[string]bool{}
	var visit func(name string, args []string, possible bool)
	visit = func(name string, args []string, possible bool) {
		task, ok := g[name]
		if done[name] {
			return
		}
		if done[name] = true; !ok && (strings.Contains(name, "*") || !word.Known(name)) {
			for _, other := range slices.Sorted(maps.Keys(g)) {
				if glob.Match(word.Fill(name, "*"), other) {
					visit(other, args, possible || !word.Known(name))
				}
			}
		}
		for _, step := range task.steps {
			var own []string
			if step.takesArguments {
				own = args
			}
			switch label := toolLabel(r, task.file, name); {
			case step.task != "":
				visit(taskTemplate(step.task, name, fill), own, possible)
			case step.file != "":
				r.World.Start(Child{Words: append([]string{step.file}, own...), Dir: task.dir, Stdin: r.Stdin, How: Body, Label: label, Possible: possible})
			default:
				taskStart(r, label, strings.TrimSpace(taskTemplate(step.script, name, fill))+" "+word.Join(own), task.dir, possible)
			}
		}
	}
	visit(name, args, false)
}

// taskTemplate replaces each {{expression}}. Without fill, it is computed text.
func taskTemplate(text, task string, fill taskFill) string {
	var b strings.Builder
	for b.Len() < makeMaxWork {
		before, rest, _ := strings.Cut(text, "{{")
		expression, after, ok := strings.Cut(rest, "}}")
		if !ok {
			break
		}
		value := word.Any
		if fill != nil {
			value = fill(task, strings.TrimSpace(expression))
		}
		b.WriteString(before + value)
		text = after
	}
	return b.String() + text
}

// taskList returns a setting that may be one item or a list of them.
func taskList(setting any) []any {
	if list, ok := setting.([]any); ok || setting == nil {
		return list
	}
	return []any{setting}
}

// taskSteps reads a list of commands or, with named, of other tasks. The formats
// let each item be a string or a table, so they are decoded without types.
func taskSteps(setting any, named bool) (steps []taskStep) {
	for _, item := range taskList(setting) {
		switch item := item.(type) {
		case string:
			if name, _, _ := strings.Cut(item, " "); named {
				steps = append(steps, taskStep{task: name})
			} else {
				steps = append(steps, taskStep{script: item})
			}
		case map[string]any:
			steps = slices.Concat(steps, taskSteps(item["task"], true), taskSteps(item["tasks"], true),
				taskSteps(item["cmd"], false), taskSteps(item["defer"], false), taskSteps(item["sh"], false))
		}
	}
	return steps
}

// taskTable returns a task's settings. A task that is not a table is short for
// its commands, which go under key.
func taskTable(task any, key string) map[string]any {
	if table, ok := task.(map[string]any); ok {
		return table
	}
	return map[string]any{key: task}
}

// alias adds other names for a task.
func (g taskGraph) alias(setting any, prefix, name string) {
	for _, step := range taskSteps(setting, true) {
		if _, taken := g[prefix+step.task]; !taken {
			g[prefix+step.task] = taskDefinition{steps: []taskStep{{task: name, takesArguments: true}}}
		}
	}
}
