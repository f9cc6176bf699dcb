package hook

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
)

// Wiring is what Claude Code's settings say about Verge's hook in one project.
type Wiring struct {
	// Gate is the project's gate, which holds its configuration.
	Gate *gate.Gate
	// Files are the client's settings files, strongest first.
	Files []SettingsFile
}

// SettingsFile is one of the client's settings files.
type SettingsFile struct {
	config.Settings
	Scope config.Scope
}

// Survey reads the settings that bear on a session in project.
func Survey(places config.Places, project string) Wiring {
	w := Wiring{Gate: gate.Open(places, project)}
	for _, file := range w.Gate.Config().Files {
		if !file.Verge {
			w.Files = append(w.Files, SettingsFile{config.ReadSettings(file.Path), file.Scope})
		}
	}
	return w
}

// IsVerge reports whether a hook entry runs "verge hook claude", in exec form or,
// when args is empty, through a shell.
func IsVerge(command string, args []string) bool {
	if len(args) == 0 {
		program, rest, found := strings.Cut(command, " hook claude")
		bare := strings.Trim(program, `"'`)
		oneWord := !strings.ContainsAny(bare, `"'`) && (bare != program || !strings.Contains(bare, " "))
		return found && oneWord && (rest == "" || rest[0] == ' ') && IsVerge(bare, SharedArgs())
	}
	name := strings.TrimSuffix(filepath.Base(command), ".exe")
	return (name == "verge" || name == "verge-hook") && len(args) >= 2 && slices.Equal(args[:2], SharedArgs())
}

// Entries returns Verge's hook entries in the file.
func (f SettingsFile) Entries() []config.Hook {
	return slices.DeleteFunc(slices.Clone(f.Hooks), func(h config.Hook) bool { return !IsVerge(h.Command, h.Args) })
}

// Weakness says how an entry lets calls past unchecked, or returns "".
func Weakness(h config.Hook) string {
	switch {
	case h.Type != "command":
		return "is not of type command"
	case h.Async:
		return "runs in the background, where it cannot block"
	case h.If != "" || h.Matcher != "" && h.Matcher != "*" && h.Matcher != ".*":
		return "is limited to some calls"
	case len(h.Args) == 0:
		return "runs through a shell, where a project can replace it"
	case h.OnFailure != "block":
		return "lets calls through when it fails"
	}
	return ""
}

// serves reports whether the file has a sound entry of Verge's for every event,
// among those that count.
func (f SettingsFile) serves(counts func(config.Hook) bool) bool {
	entries := f.Entries()
	for _, event := range Events() {
		if !slices.ContainsFunc(entries, func(h config.Hook) bool { return h.Event == event && Weakness(h) == "" && counts(h) }) {
			return false
		}
	}
	return len(f.Problems) == 0
}

// Managed reports whether an administrator has installed the hook.
func (w Wiring) Managed() bool {
	return slices.ContainsFunc(w.Files, func(f SettingsFile) bool {
		return f.Scope == config.ScopeManaged && f.serves(func(config.Hook) bool { return true })
	})
}

// SimpleModes lists the variables with which the client starts without any
// hooks but managed ones.
func SimpleModes() []string { return []string{"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"} }

// IsOn reports whether the client takes a variable's value for true.
func IsOn(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value)))
}

// Switches returns the settings that keep the client from running the hook.
func (w Wiring) Switches() []config.Problem {
	var found []config.Problem
	add := func(at action.Source, name string) {
		found = append(found, config.Problem{Source: at, Message: name + " switches Verge's hook off", Remedy: "Remove that setting."})
	}
	managed, kept := w.Managed(), false
	for _, f := range w.Files {
		byAdmin := f.Scope == config.ScopeManaged
		if managed && !byAdmin {
			continue
		}
		if f.DisableAllHooks != nil && !kept {
			add(*f.DisableAllHooks, "disableAllHooks")
		}
		// A file in a folder above the project may be one that the client skips.
		loaded := byAdmin || filepath.Dir(f.Path) == filepath.Join(w.Gate.Config().Project, ".claude")
		kept = kept || f.KeepAllHooks != nil && loaded && len(f.Problems) == 0
		if managed {
			continue
		}
		if f.AllowManagedHooksOnly != nil && byAdmin {
			add(*f.AllowManagedHooksOnly, "allowManagedHooksOnly")
		}
		for _, v := range f.Env {
			// The client ignores these variables in a project's files.
			if slices.Contains(SimpleModes(), v.Name) && IsOn(v.Value) && (byAdmin || f.Scope == config.ScopeUser) {
				add(v.Source, v.Name)
			}
		}
	}
	return found
}

// faults returns the errors over which the client drops a file, with its rules.
func (w Wiring) faults() (found []config.Problem) {
	for _, f := range w.Files {
		found = append(found, f.Problems...)
	}
	return found
}

// objections returns the reasons why a session must not take up its settings as
// they are now. options are those of the running hook.
//
// Every file is judged, not only the one that changed. The client reads them
// all again after any change that it accepts, so a blocked change would
// otherwise ride in on the next harmless one.
func (w Wiring) objections(source, changed string, options []string) []config.Problem {
	found := append(w.Switches(), w.faults()...)
	// A file from the client's --settings is in no place that Verge knows.
	known := slices.ContainsFunc(w.Files, func(f SettingsFile) bool { return f.Path == changed })
	if !known && strings.HasSuffix(source, "_settings") && filepath.IsAbs(changed) {
		other := config.ReadSettings(changed)
		found = append(found, other.Problems...)
		found = append(found, Wiring{w.Gate, []SettingsFile{{other, config.ScopeFlag}}}.Switches()...)
	}

	// Only a hook with options knows that it came from the user's settings, and
	// which entry it is.
	isSelf := func(h config.Hook) bool {
		return len(options) == 0 || slices.Equal(h.Args, append(SharedArgs(), options...)) && isThisProgram(h.Command)
	}
	installed := w.Managed() || slices.ContainsFunc(w.Files, func(f SettingsFile) bool { return f.serves(isSelf) })
	if !installed && len(found) == 0 && (len(options) > 0 || source == "user_settings") {
		found = append(found, config.Problem{
			Source:  action.Source{File: filepath.Join(w.Gate.Config().Places.Claude, "settings.json")},
			Message: "Verge's hook has been removed or altered",
			Remedy:  "If that is meant, restart Claude Code. If not, run 'verge init'.",
		})
	}
	return found
}

func isThisProgram(path string) bool {
	self, err := os.Executable()
	if err != nil {
		return false
	}
	a, errA := os.Stat(self)
	b, errB := os.Stat(path)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// Describe puts a problem on one line: place, fault, next step.
func Describe(p config.Problem) string {
	return strings.TrimSpace(p.Source.String() + ": " + p.Message + ". " + p.Remedy)
}
