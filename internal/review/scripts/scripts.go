// Package scripts finds the project code that allow rules let an agent run without
// a prompt: package scripts, make targets, other runners' tasks and script files.
//
// An allow such as Bash(npm test) vouches for whatever package.json says today. So
// each rule is turned into the commands that it admits, and those go through the
// analysis that decides on real calls, which follows one script into the next.
// Nothing is run, and no file that a rule denies is opened.
package scripts

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/shell"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// Script is one piece of project code.
type Script struct {
	// File holds the code. It has forward slashes, and is relative to the project
	// if it lies inside.
	File string
	// Task is the script's or target's name. It is empty for a file that runs whole.
	Task string
	// Body is the code, with LF line ends. A task has one step to a line, with its
	// runner's variables filled in and an ellipsis for what is computed. It may
	// hold secrets.
	Body string
	// Unread is set, and Body empty, for a file that a rule denies reading.
	Unread bool
	// Rules are the allows through which it can run, in the policy's order. A deny
	// or an ask may still stop a call that runs it.
	Rules []config.Rule
}

// Name returns "package.json: test", or the path of a file.
func (s Script) Name() string { return strings.TrimSuffix(s.File+": "+s.Task, ": ") }

// Covered returns the scripts that the allows in force cover, by name. Each fault
// names a rule that could not be followed to its end.
func Covered(set *config.Set) (found []Script, faults []config.Problem) {
	view := tree.New(set.Places.Home)
	view.Still = new(tree.Still)
	p := policy.Compile(set, "", view.Real)
	all := map[string]*Script{}
	for _, rule := range set.Rules {
		subject := p.Subject(rule)
		if rule.Verdict != action.Allow || subject.Ignored != "" || subject.Tool != "Bash" {
			continue
		}
		dir := cmp.Or(rule.Base, set.Project)
		for _, line := range admitted(view, dir, subject) {
			w := follow(set, p, view, action.Call{Agent: rule.Agent, Dir: dir}, line)
			for name, script := range w.seen {
				if all[name] == nil {
					all[name] = script
				}
				if known := all[name]; !slices.Contains(known.Rules, rule) {
					known.Rules = append(known.Rules, rule)
				}
			}
			for _, fault := range w.Faults {
				problem := config.Problem{Source: rule.Source, Message: "the scripts of " + rule.Text + " were not all found: " + fault, Remedy: "Allow the scripts by name."}
				if !slices.Contains(faults, problem) {
					faults = append(faults, problem)
				}
			}
		}
	}
	return sorted(all), faults
}

// Started returns the scripts that a command runs in the project's folder, whatever
// the rules say of it, such as those of a server that is started with "node server.js".
func Started(set *config.Set, command []string) []Script {
	view := tree.New(set.Places.Home)
	return sorted(follow(set, policy.Compile(set, "", view.Real), view, action.Call{Dir: set.Project}, word.Join(command)).seen)
}

func sorted(byName map[string]*Script) (list []Script) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		list = append(list, *byName[name])
	}
	return list
}

// follow analyses a command line for the agent and in the folder of call.
func follow(set *config.Set, p *policy.Policy, disk *tree.View, call action.Call, line string) *witness {
	call.Tool, call.Mode = "Bash", action.ModeDefault
	recorder := &reach.Recorder{View: disk.Fresh(), Project: set.Project, Guard: p.For(call, nil)}
	w := &witness{recorder, disk, map[string]*Script{}}
	recorder.Witness = w
	shell.Analyze(recorder, p.Catalog(), line, call.Dir, "")
	return w
}

// witness collects the scripts of one command line.
type witness struct {
	*reach.Recorder
	// disk is the tree without what the command would make.
	disk *tree.View
	seen map[string]*Script
}

// Task implements [reach.Witness].
func (w *witness) Task(label, script string) {
	file, task, named := strings.Cut(label, ": ")
	if !named {
		return
	}
	if w.seen[label] == nil {
		w.seen[label] = &Script{File: file, Task: task}
	}
	// Arguments that a wildcard stands for are no part of the script.
	step := word.Show(strings.TrimRightFunc(script, func(r rune) bool { return r == ' ' || word.IsPlaceholder(r) }))
	if s := w.seen[label]; !strings.Contains("\n"+s.Body+"\n", "\n"+step+"\n") {
		s.Body = strings.TrimPrefix(s.Body+"\n"+step, "\n")
	}
}

// File implements [reach.Witness]. Installed and compiled programs are no scripts.
func (w *witness) File(name string) {
	name = path.Clean(name)
	file := strings.TrimPrefix(name, filepath.ToSlash(w.Project)+"/")
	installed := func(folder string) bool { return folder == "node_modules" || folder == ".venv" || folder == "venv" }
	if w.seen[file] != nil || !word.Known(name) || slices.ContainsFunc(strings.Split(file, "/"), installed) {
		return
	}
	node, exists := w.disk.Snapshot(name)
	if !exists {
		return
	}
	if w.Withheld(name) {
		w.seen[file] = &Script{File: file, Unread: true}
	} else if text, ok := w.disk.Content(node, tree.MaxFile); ok && !strings.Contains(text[:min(len(text), 256)], "\x00") {
		w.seen[file] = &Script{File: file, Body: strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")}
	}
}
