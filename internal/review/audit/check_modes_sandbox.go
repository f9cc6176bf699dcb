package audit

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/hook"
	"github.com/verge/verge/internal/review/breadth"
	"github.com/verge/verge/internal/review/example"
	"github.com/verge/verge/internal/review/survey"
)

// innerProgram is what a witness of package breadth runs, where it could run anything.
const innerProgram = "printenv HOME"

// loadedSettings returns the settings files that the client loads, strongest first.
func loadedSettings(s *Subject) (files []*survey.Settings) {
	for _, file := range s.Set.Files {
		if i := slices.IndexFunc(s.Survey.Settings, func(f *survey.Settings) bool { return f.Path == file.Path && !f.Void }); i >= 0 {
			files = append(files, s.Survey.Settings[i])
		}
	}
	return files
}

// sandboxKey returns an option of the client's sandbox, from the strongest file that has it.
func sandboxKey(s *Subject, keys ...string) config.Node {
	for _, file := range loadedSettings(s) {
		if value := file.Doc.Get("sandbox").Get(keys...); value.Exists() {
			return value
		}
	}
	return config.Node{}
}

// vergeConfines reports whether commands run in Verge's sandbox: because a policy
// asks for it, or because the user's prefix is the one in force.
func vergeConfines(s *Subject) bool {
	if level := s.Set.Sandbox.Level; level != "" {
		return level != config.SandboxOff
	}
	for _, file := range loadedSettings(s) {
		if prefix := file.Doc.Get("env", "CLAUDE_CODE_SHELL_PREFIX"); prefix.Exists() {
			return file.Project == "" && hook.IsPrefix(prefix.Text())
		}
	}
	return false
}

func shellIsConfined(s *Subject) bool { return sandboxKey(s, "enabled").IsTrue() || vergeConfines(s) }

// anyProgram returns a command that an allow rule lets run any program, or "".
func anyProgram(s *Subject) string {
	for _, rule := range clientRules(s, action.Allow) {
		if rule.Text != "Bash" && !strings.Contains(rule.Text, "*") {
			continue
		}
		for _, wide := range s.Breadth(rule.Text) {
			if !wide.Client || wide.Kind != breadth.Shell && wide.Kind != breadth.Interpreter || !strings.Contains(wide.Witness, innerProgram) {
				continue
			}
			// A launcher would take the program's name for a package's.
			if words := strings.Fields(wide.Witness); slices.Contains(words, "-c") || len(fetchedCode(words)) == 0 {
				return wide.Witness
			}
		}
	}
	return ""
}

func sandboxes(top *Subject) (found []Finding) {
	eachClaudeProject(top, func(s *Subject, at action.Source) {
		enabled, options := sandboxKey(s, "enabled"), sandboxKey(s)
		switch {
		case vergeConfines(s):
		case enabled.IsTrue():
			found = append(found, sandboxHoles(s, enabled.KeySource())...)
		case !enabled.Exists() && len(options.Members()) > 0:
			found = append(found, findingAs("sandbox-inert", Medium, options.KeySource(), "sandbox.%s is set, and no file that was read sets sandbox.enabled", options.Members()[0].Key()))
		default:
			if enabled.Exists() {
				at = enabled.KeySource()
			}
			f := findingAs("sandbox-off", Low, at, "no file that was read turns a sandbox on")
			if command := anyProgram(s); command != "" {
				// The rule has a finding of its own, which is the one that shows by default.
				f.Witness = s.Witness(example.Run(command))
				f.Message += ", and " + f.Witness.ClientReason + " runs any program without a prompt"
			}
			f.Cause = "off"
			found = append(found, f)
		}
	})
	return found
}

// sandboxHoles shows by default only the ways out that meet no prompt. The others
// leave the project better off than one without a sandbox, which is Low.
func sandboxHoles(s *Subject, at action.Source) (found []Finding) {
	for _, file := range loadedSettings(s) {
		for _, excluded := range file.Doc.Get("sandbox", "excludedCommands").Names() {
			rule := "Bash(" + strings.TrimRight(excluded.Text, ":* ") + " *)"
			for _, wide := range s.Under(s.Set.Allowing(rule)).Breadth(rule) {
				if wide.Kind != breadth.Interpreter && wide.Kind != breadth.Escape {
					continue
				}
				f := findingAs("sandbox-holes", Low, excluded.Source, "%s is excluded from the sandbox, and can start any other program", excluded.Text)
				// Without a wildcard the entry may speak only of the bare command.
				if w := s.Witness(example.Run(wide.Witness)); w.Runs() && w.ClientReason != "autoAllowBashIfSandboxed" {
					f.Level, f.Witness = Medium, w
					f.Message += " without a prompt"
				}
				f.Cause = "excluded"
				found = append(found, f)
				break
			}
		}
	}
	if open := sandboxKey(s, "filesystem", "disabled"); open.IsTrue() {
		found = append(found, findingAs("sandbox-holes", Low, open.KeySource(), "the sandbox's limits on files are switched off"))
	}
	if !sandboxKey(s, "allowUnsandboxedCommands").IsFalse() {
		found = append(found, findingAs("sandbox-holes", Low, at, "the model may ask to run a command outside the sandbox"))
	}
	if !sandboxKey(s, "failIfUnavailable").IsTrue() {
		found = append(found, findingAs("sandbox-holes", Low, at, "where the sandbox cannot start, commands run without it"))
	}
	return found
}
