package program

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// miseRun runs "a args ::: b args".
func miseRun(r *Run) {
	if toolStaysHome(r, "-C"); r.Has("-n") {
		toolDoubtsDefault(r)
		return
	}
	g := taskGraph{}
	// Nearer folders come first, and hide the tasks of those above.
	for dir := r.Dir; word.Known(dir) && tree.Within(dir, r.World.Project()); dir = path.Dir(dir) {
		if miseRead(r, g, dir); dir == path.Dir(dir) {
			break
		}
	}
	if _, ok := g[r.Operand(0)]; !ok {
		toolDoubtsDefault(r)
	}
	words := r.Operands
	if len(words) == 0 {
		words = []string{"default"}
	}
	for len(words) > 0 {
		end := slices.Index(words, ":::")
		if end < 0 {
			end = len(words)
		}
		if end > 0 {
			g.run(r, words[0], slices.DeleteFunc(slices.Clone(words[1:end]), func(w string) bool { return w == "--" }), nil)
		}
		words = words[min(end+1, len(words)):]
	}
}

func miseRead(r *Run, g taskGraph, dir string) {
	for _, name := range []string{"mise.local.toml", ".mise.local.toml", "mise.toml", ".mise.toml", "mise/config.toml", ".mise/config.toml", ".config/mise.toml", ".config/mise/config.toml"} {
		text, ok := r.World.Text(dir, name)
		if !ok {
			continue
		}
		var config struct{ Tasks map[string]any }
		if toml.Unmarshal([]byte(toolText(text)), &config) != nil && word.Known(text) {
			toolGivesUp(r, name)
		}
		for task, settings := range config.Tasks {
			miseAdd(g, task, taskTable(settings, "run"), dir, path.Join(dir, name))
		}
	}
	for _, name := range []string{"mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks"} {
		miseFileTasks(r, g, dir, path.Join(dir, name), "")
	}
}

func miseAdd(g taskGraph, name string, settings map[string]any, root, file string) {
	if _, hidden := g[name]; hidden {
		return
	}
	task := taskDefinition{file: file, dir: root, steps: taskSteps(settings["run"], false)}
	if dir, ok := settings["dir"].(string); ok {
		task.dir = path.Clean(tree.Abs(root, taskTemplate(dir, name, func(_, _ string) string { return root })))
	}
	if script, ok := settings["file"].(string); ok {
		task.steps = append(task.steps, taskStep{file: tree.Abs(root, script)})
	}
	if n := len(task.steps); n > 0 {
		task.steps[n-1].takesArguments = !strings.Contains(task.steps[n-1].script, "{{")
	}
	task.steps = slices.Concat(taskSteps(settings["depends"], true), task.steps, taskSteps(settings["depends_post"], true))
	g[name] = task
	g.alias(settings["alias"], "", name)
}

// miseFileTasks adds the scripts in a folder, whose settings are in "#MISE" comments.
func miseFileTasks(r *Run, g taskGraph, root, dir, prefix string) {
	children, _ := r.World.Tree().List(dir)
	for _, child := range children {
		file := path.Join(dir, child.Name)
		if child.Kind == tree.Folder {
			miseFileTasks(r, g, root, file, prefix+child.Name+":")
			continue
		}
		text, _ := r.World.Text(dir, child.Name)
		settings := map[string]any{}
		for line := range strings.Lines(text) {
			for _, lead := range []string{"#MISE ", "# MISE ", "# [MISE] ", "# mise "} {
				if setting, ok := strings.CutPrefix(line, lead); ok {
					_ = toml.Unmarshal([]byte(setting), &settings) // mise too skips a line that is no setting
				}
			}
		}
		settings["file"] = file
		name := strings.TrimSuffix(prefix+strings.TrimSuffix(child.Name, path.Ext(child.Name)), ":_default")
		miseAdd(g, name, settings, root, file)
		g.alias(prefix+child.Name, "", name)
	}
}

// miseExec runs what follows the list of tools.
func miseExec(r *Run) {
	if r.Has("-c") {
		r.World.Start(Child{Shell: true, Script: r.Value("-c"), Dir: r.Dir, Stdin: r.Stdin, How: Delegated})
	} else if r.Separator >= 0 {
		toolDelegates(r, r.From(r.Separator))
	}
}

// taskfileRun is for go-task.
func taskfileRun(r *Run) {
	toolStaysHome(r, "-d")
	toolConfig(r, "-t")
	if toolSwitch(r, "-l") || toolSwitch(r, "-n") || r.Has("--version") {
		return
	}
	text, file, ok := r.Manifest(append(r.Values("-t"), "Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml", "Taskfile.dist.yml", "Taskfile.dist.yaml")...)
	if !ok {
		return
	}
	t := taskfile{graph: taskGraph{}, variables: map[string]string{}}
	t.read(r, text, file, path.Dir(file), "")
	names := r.Operands
	if t.variables[" CLI_ARGS"] = ""; r.Separator >= 0 {
		names, t.variables[" CLI_ARGS"] = names[:r.Separator], word.Join(r.From(r.Separator))
	}
	names = slices.DeleteFunc(slices.Clone(names), func(w string) bool {
		name, value, ok := strings.Cut(w, "=")
		if ok {
			t.variables[" "+name] = makeMark + value + makeMark
		}
		return ok
	})
	if len(names) == 0 {
		names = []string{"default"}
	}
	for _, name := range names {
		t.graph.run(r, name, nil, t.fill)
	}
}

type taskfile struct {
	graph taskGraph
	// variables are under "task NAME", or " NAME" for all tasks.
	variables map[string]string
	files     int
}

func (t *taskfile) fill(task, expression string) string {
	for _, scope := range []string{task, ""} {
		if value, ok := t.variables[scope+" "+strings.TrimPrefix(expression, ".")]; ok {
			return taskTemplate(value, task, nil)
		}
	}
	return word.Any
}

// define records variables, and returns the commands that compute some of them.
func (t *taskfile) define(task string, setting any) (steps []taskStep) {
	table, _ := setting.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if text, ok := table[name].(string); ok {
			t.variables[task+" "+name] = text
		} else {
			steps = append(steps, taskSteps(table[name], false)...)
		}
	}
	return steps
}

func (t *taskfile) read(r *Run, text, file, dir, prefix string) {
	var config struct {
		Vars            any
		Tasks, Includes map[string]any
	}
	if t.files++; t.files > 1000 || yaml.Unmarshal([]byte(text), &config) != nil && word.Known(text) {
		toolGivesUp(r, file)
		return
	}
	computed := t.define("", config.Vars)
	for name, value := range config.Tasks {
		settings := taskTable(value, "cmds")
		own, _ := settings["dir"].(string)
		task := taskDefinition{file: file, dir: path.Clean(tree.Abs(dir, taskTemplate(own, "", nil)+"/.")), steps: slices.Concat(computed, t.define(prefix+name, settings["vars"]),
			taskSteps(settings["deps"], true), taskSteps(settings["preconditions"], false), taskSteps(settings["status"], false),
			taskSteps(settings["cmds"], false), taskSteps(settings["cmd"], false))}
		if own == "" {
			task.dir = dir
		}
		for i, step := range task.steps {
			if top, rooted := strings.CutPrefix(step.task, ":"); rooted {
				task.steps[i].task = top
			} else if step.task != "" {
				task.steps[i].task = prefix + step.task
			}
		}
		t.graph[prefix+name] = task
		t.graph.alias(settings["aliases"], prefix, prefix+name)
	}
	for space, value := range config.Includes {
		settings := taskTable(value, "taskfile")
		name, _ := settings["taskfile"].(string)
		own, _ := settings["dir"].(string)
		for _, name := range []string{name, name + "/Taskfile.yml", name + "/Taskfile.yaml"} {
			if text, ok := r.World.Text(path.Dir(file), name); ok {
				t.read(r, text, path.Clean(tree.Abs(path.Dir(file), name)), path.Join(dir, own), prefix+space+":")
				break
			}
		}
	}
}

// denoTask runs a task of deno.json, or else a script of package.json.
func denoTask(r *Run) {
	text, file, _ := r.Manifest("deno.json", "deno.jsonc")
	var config struct {
		Tasks map[string]any `json:"tasks"`
	}
	if standard, err := hujson.Standardize([]byte(toolText(text))); err == nil && json.Unmarshal(standard, &config) != nil {
		toolGivesUp(r, file)
	}
	g := taskGraph{}
	for name, value := range config.Tasks {
		settings := taskTable(value, "command")
		script, _ := settings["command"].(string)
		g[name] = taskDefinition{file, path.Dir(file), append(taskSteps(settings["dependencies"], true), taskStep{script: script, takesArguments: true})}
	}
	g.run(r, r.Operand(0), r.From(1), nil)
	if _, ok := g[r.Operand(0)]; !ok {
		for _, p := range nodeNearest(r) {
			p.runWithSteps(r, r.Operand(0), r.From(1))
		}
	}
}
