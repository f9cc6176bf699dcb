package config

import (
	"path/filepath"
	"strings"

	"github.com/verge/verge/internal/action"
)

// Settings is what one settings file says about hooks, and about the things
// that can switch a hook off.
type Settings struct {
	Path   string
	Exists bool
	// Each switch holds the place that sets it to true, or nil.
	DisableAllHooks, AllowManagedHooksOnly *action.Source
	// KeepAllHooks is the place of "disableAllHooks": false, which overrides a
	// weaker file's true.
	KeepAllHooks *action.Source
	Env          []Variable
	Hooks        []Hook
	// Problems are the faults over which the client ignores the file, with all
	// of the above. Notes are the ones that it reads past.
	Problems, Notes []Problem
}

// Variable is one entry of a file's env. Its value may be a secret.
type Variable struct {
	Name, Value string
	Source      action.Source
}

// Hook is one handler under a file's hooks.
type Hook struct {
	Event, Matcher string
	// Type is "command" for a program.
	Type, Command string
	// Args is nil for the shell form, and not nil for the exec form.
	Args []string
	// If is a rule that narrows the calls that the hook sees.
	If, OnFailure string
	// Async is set for a hook that runs in the background, and so cannot block.
	Async  bool
	Source action.Source
}

// ReadSettings reads one of Claude Code's settings files. It takes the file for
// a managed one by its name.
func ReadSettings(path string) Settings {
	settings := Settings{Path: path}
	text, err := readText(path)
	if absent(path, err) {
		return settings
	}
	settings.Exists = true
	if err != nil {
		settings.Problems = []Problem{unreadable(path, err)}
		return settings
	}
	l := layer{File: File{Path: path}}
	if filepath.Base(path) == "managed-settings.json" || filepath.Base(filepath.Dir(path)) == "managed-settings.d" {
		l.Scope = ScopeManaged
	}
	root := l.readSettings(text)
	settings.Problems, settings.Notes = l.problems, l.notes

	disable, only := root.get("disableAllHooks"), root.get("allowManagedHooksOnly")
	settings.DisableAllHooks = l.place(disable, disable.isTrue())
	settings.KeepAllHooks = l.place(disable, disable.is(kindBool) && !disable.isTrue())
	settings.AllowManagedHooksOnly = l.place(only, only.isTrue())
	for _, variable := range root.get("env").members() {
		settings.Env = append(settings.Env, Variable{variable.key, jsString(variable), variable.keyAt.in(path)})
	}
	for _, event := range root.get("hooks").members() {
		for _, group := range event.items() {
			for _, handler := range group.get("hooks").items() {
				hook := readHook(&handler)
				hook.Event, hook.Matcher, hook.Source = event.key, group.get("matcher").str(), handler.at.in(path)
				settings.Hooks = append(settings.Hooks, hook)
			}
		}
	}
	return settings
}

func readHook(handler *node) Hook {
	hook := Hook{
		Type: handler.get("type").str(), Command: handler.get("command").str(),
		If: handler.get("if").str(), OnFailure: handler.get("onFailure").str(),
		Async: handler.get("async").isTrue() || handler.get("asyncRewake").isTrue(),
	}
	if args := handler.get("args"); args.is(kindList) {
		hook.Args = make([]string, len(args.kids))
		for i := range args.kids {
			hook.Args[i] = args.kids[i].text
		}
	}
	return hook
}

// jsString returns the text that the client makes of a variable's value, which
// need not be a string: ["a", "b"] sets it to "a,b".
func jsString(n *node) string {
	if n.kind != kindList {
		return n.text
	}
	parts := make([]string, len(n.kids))
	for i := range n.kids {
		parts[i] = jsString(&n.kids[i])
	}
	return strings.Join(parts, ",")
}
