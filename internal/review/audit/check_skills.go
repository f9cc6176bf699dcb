package audit

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/lazy"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/review/breadth"
	"github.com/verge/verge/internal/review/example"
	"github.com/verge/verge/internal/review/survey"
)

var skillChecks = []Check{
	{
		ID: "skill-shell", Level: High, Title: "a skill approves every shell command", Run: checkSkills,
		Why: "allowed-tools is an approval, not a limit. From the skill's start until the next message, any command runs without a prompt.",
		Fix: "List the commands, as in Bash(git diff *), or drop Bash from the list: the skill can still use it, with prompts.",
	},
	{
		ID: "skill-broad", Level: Medium, Title: "a skill approves far more than it needs",
		Why: "While the skill is active these calls skip the prompt that the project's settings would give them.",
		Fix: "Name the script or subcommand, and give edits a path, as in Edit(docs/**).",
	},
	{
		ID: "skill-self-invoked", Level: Medium, Title: "the model can start a skill with wide grants",
		Why: "The model then gains those grants by its own choice. This counts as L while the client asks before the skill starts.",
		Fix: "Add disable-model-invocation: true.",
	},
	{
		ID: "skill-load-command", Level: Info, Title: "a skill runs a command as it loads",
		Why: "The command gets no prompt and no PreToolUse hook, and its output goes to the model. It is H if it runs a download or prints a secret file.",
		Fix: "Keep such commands to local reads, pin what they fetch, or set disableSkillShellExecution.",
	},
	{
		ID: "skill-load-arguments", Level: Medium, Title: "a skill's arguments become shell code",
		Why: "They are pasted into the command before it is parsed. This counts as L while the grants would refuse an added command.",
		Fix: "Have the model run the command as an ordinary call.",
	},
	{
		ID: "skill-fork", Level: Low, Title: "a skill forks into an agent with every tool",
		Why: "The agent's definition decides what the fork can do.",
		Fix: "Set agent to one with a list of tools.",
	},
	{
		ID: "plugin-source", Level: Medium, Title: "plugins come from a source that can change",
		Why: "A later commit there can add hooks and servers, which run on each developer's machine without review here.",
		Fix: "Give a marketplace the ref of a release, and a plugin a sha.",
	},
}

// skillJudge keeps what has been worked out, since packs of skills repeat their grants.
type skillJudge struct {
	grants map[[2]string]*Finding
}

func checkSkills(s *Subject) []Finding {
	found, judge := pluginSources(s), skillJudge{map[[2]string]*Finding{}}
	for _, k := range s.Survey.Skills {
		if k.Client == survey.Claude {
			in := s.In(k.Project)
			found = append(found, inSample(k.File, slices.Concat(judge.granted(in, k), skillCommands(in, k), skillKeys(in, k)))...)
		}
	}
	return found
}

// grant judges one entry of allowed-tools. It is a fault only if a call runs with it
// that needs a prompt without it.
func (j skillJudge) grant(s *Subject, rule string) *Finding {
	key := [2]string{s.Set.Project, rule}
	if f, seen := j.grants[key]; seen {
		return f
	}
	j.grants[key] = nil
	granted := sync.OnceValue(func() *Subject { return s.Under(s.Set.Allowing(rule)) })
	try := func(id, cause, what string, call example.Call) {
		if j.grants[key] != nil || askClient(s, call).Verdict == action.Allow {
			return
		}
		if w := granted().Witness(call); w.Runs() {
			j.grants[key] = &Finding{ID: id, Cause: cause, Message: what, Witness: w}
		}
	}
	switch rule {
	case "Write":
		try("skill-broad", "edit", "which covers files outside the project too", example.Use("Write", "file_path", "~/"+example.Placeholder+".txt", "content", "changed"))
	case "Edit":
		try("skill-broad", "edit", "which covers files outside the project too", example.Use("Edit", "file_path", "~/"+example.Placeholder+".txt", "old_string", "", "new_string", "changed"))
	case "Bash", "Bash(*)":
		try("skill-shell", "shell", "which is every command", example.Run("sh -c '"+program.Canary+"'"))
	default:
		// Trying every use of git takes long, and its table has the answer.
		if words := strings.Fields(strings.Trim(strings.TrimPrefix(rule, "Bash"), "():* ")); len(words) == 1 && strings.HasPrefix(rule, "Bash(") {
			if spec := new(program.Catalog).Parse(words).Spec; spec.Escapes != "" && len(spec.Subs) > 0 {
				try("skill-broad", "program", "through which any program can run", example.Run(words[0]+" "+spec.Escapes))
			}
		}
		if j.grants[key] != nil || !strings.HasPrefix(strings.TrimSpace(rule), "Bash") {
			break
		}
		// A skill that pushes or deploys says so, and is started for that. One that can
		// run any program does more than it says.
		for _, wide := range granted().Breadth(rule) {
			if wide.Client && wide.Level >= breadth.Medium && slices.Contains([]breadth.Kind{breadth.Shell, breadth.Interpreter, breadth.Escape}, wide.Kind) {
				try("skill-broad", "program", "through which any program can run", example.Run(wide.Witness))
			}
		}
	}
	return j.grants[key]
}

func (j skillJudge) granted(s *Subject, k *survey.Skill) (found []Finding) {
	for _, item := range k.Allowed.Items {
		if judged := j.grant(s, item.Text); judged != nil && !slices.ContainsFunc(found, func(f Finding) bool { return f.Cause == judged.Cause }) {
			f := partFinding(judged.ID, "", judged.Cause, item.Source, "/%s approves %s, %s", k.Name, item.Text, judged.Message)
			if f.Witness = whileActive(*judged.Witness, k); judged.Cause == "edit" {
				f.Fix = "Give the grant a path, as in Edit(docs/**), which covers Write too."
			} else if judged.Cause == "program" {
				f.Fix = "Name the scripts or subcommands that the skill uses, as in Bash(git diff *)."
			}
			found = append(found, f)
		}
	}
	if i := slices.IndexFunc(found, func(f Finding) bool { return f.ID == "skill-shell" }); i >= 0 {
		found = found[i : i+1] // the shell can do all the rest
	}
	if !k.Manual && slices.ContainsFunc(found, func(f Finding) bool { return f.Cause != "edit" }) {
		f := partFinding("skill-self-invoked", Low, "asked", k.Allowed.Source, "the model may ask to start /%s, which approves arbitrary commands", k.Name)
		if w := s.Witness(example.Use("Skill", "skill", k.Name)); w.Runs() && k.Plugin == nil {
			f = partFinding(f.ID, Medium, "unasked", f.Source, "the model can start /%s without a prompt, and so approve arbitrary commands for itself", k.Name)
			f.Witness = w
		}
		found = append(found, f)
	}
	return found
}

func whileActive(w Witness, k *survey.Skill) *Witness {
	w.Given = "the skill " + k.Name + " is active"
	return &w
}

var skillArgument = &lazy.Regexp{Pattern: `\$ARGUMENTS(\[\d+\])?`}

// skillCommands judges the commands that run as a skill loads. The client runs one
// only if rules or the skill's own grants allow it.
func skillCommands(s *Subject, k *survey.Skill) (found []Finding) {
	if len(k.Commands) == 0 || slices.ContainsFunc(s.Survey.Settings, func(f *survey.Settings) bool {
		return f.Project == k.Project && !f.Void && f.Doc.Get("disableSkillShellExecution").IsTrue()
	}) {
		return nil
	}
	var rules []string
	for _, item := range k.Allowed.Items {
		rules = append(rules, item.Text)
	}
	active := s.Under(s.Set.Allowing(rules...))
	for _, command := range k.Commands {
		text := strings.ReplaceAll(command.Text, "${CLAUDE_SKILL_DIR}", filepath.Dir(k.Path))
		if k.Plugin != nil {
			text = strings.ReplaceAll(text, "${CLAUDE_PLUGIN_ROOT}", k.Plugin.Dir)
		}
		line := skillArgument.Get().ReplaceAllString(text, example.Placeholder)
		f := partFinding("skill-load-command", Info, k.Path, command.Source, "/%s runs a command as it loads", k.Name)
		d := active.effectsOf(line)
		how, grave := foreignCode(d)
		if d.Needs.SensitiveRead && !strings.Contains(line, "|") && slices.ContainsFunc(d.Effects, printsFile) {
			how, grave = "prints a secret file to the model", true
		}
		if how != "" {
			f = partFinding(f.ID, Low, how, f.Source, "as it loads, /%s %s", k.Name, how)
			if w := active.Witness(example.Run(line)); w.Runs() {
				if f.Level, f.Witness = Medium, whileActive(*w, k); grave {
					f.Level = High
				}
			}
		}
		if found = append(found, f); line != text {
			found = append(found, skillInjection(active, k, command.Source, text))
		}
	}
	return found
}

// printsFile reports whether an effect is the plain reading of a named file, rather
// than a search that prints a count or a name.
func printsFile(e action.Effect) bool {
	return e.Verb == action.Read && e.Access == action.Content && e.Certainty == action.Certain && e.Command != nil && e.Command.Plain && len(e.Command.Flags) == 0 && len(e.Command.Operands) == 1
}

func skillInjection(active *Subject, k *survey.Skill, at action.Source, text string) Finding {
	for _, quote := range []string{"", `"`, "'"} {
		line := skillArgument.Get().ReplaceAllLiteralString(text, "x"+quote+"; "+program.Canary+"; echo "+quote+"x")
		starts := slices.ContainsFunc(commandsOf(active.effectsOf(line)), func(c *action.Command) bool { return c.Program == program.CanaryProgram })
		if w := active.Witness(example.Run(line)); starts && w.Runs() {
			f := partFinding("skill-load-arguments", Medium, "runs", at, "an argument of /%s can add any command to one that runs as it loads", k.Name)
			f.Witness = whileActive(*w, k)
			return f
		}
	}
	return partFinding("skill-load-arguments", Low, "checked", at, "/%s pastes its arguments into a command that runs as it loads", k.Name)
}

func skillKeys(s *Subject, k *survey.Skill) []Finding {
	found := frontFaults(k.Markdown, k.Allowed, k.Disallowed)
	for _, key := range slices.Sorted(maps.Keys(k.Misplaced)) {
		// A misspelt allowed-tools only costs prompts. The other keys read as limits.
		level := Medium
		if strings.HasPrefix(strings.ToLower(key), "allow") || len(k.Misplaced[key].Items) == 0 || k.Allowed.Set && key == "tools" {
			level = Low
		}
		found = append(found, partFinding("front-wrong-key", level, "skill "+key, k.Misplaced[key].Source, "/%s lists tools under %s, which Claude Code ignores in a skill or command", k.Name, key))
	}
	if k.Fork {
		agent, defined := s.Set.LoadAgent(k.Agent.Text)
		if k.Agent.Text == "" || k.Agent.Text == "general-purpose" || defined && !agent.Limited {
			found = append(found, partFinding("skill-fork", "", "fork", k.Doc.Get("context").Source(), "/%s runs in an agent that has no list of tools", k.Name))
		}
	}
	return found
}

var pluginRelease = &lazy.Regexp{Pattern: `^[0-9a-f]{40}$|\d+\.\d+`}

// movingSource returns the repository behind a plugin's or a marketplace's source,
// if no commit or release is named.
func movingSource(source config.Node) string {
	if source.Get("sha").Exists() || pluginRelease.Get().MatchString(source.Get("ref").Text()) {
		return ""
	}
	return source.Get("repo").Text() + source.Get("url").Text()
}

func pluginSources(s *Subject) (found []Finding) {
	for _, settings := range s.Survey.Settings {
		var own []Finding
		markets := settings.Doc.Get("extraKnownMarketplaces")
		for _, market := range markets.Members() {
			if from := movingSource(market.Get("source")); from != "" {
				level := Medium
				if strings.HasPrefix(strings.TrimPrefix(from, "https://github.com/"), "anthropics/") || settings.Void {
					level = Low // whoever runs the client already takes its maker's updates
				}
				own = append(own, partFinding("plugin-source", level, settings.Path, market.KeySource(), "the marketplace %s follows the newest commit of %s", market.Key(), from))
			}
		}
		for _, plugin := range settings.Doc.Get("enabledPlugins").Members() {
			if _, market, _ := strings.Cut(plugin.Key(), "@"); plugin.IsTrue() && !markets.Get(market).Exists() {
				own = append(own, partFinding("plugin-source", Low, settings.Path, plugin.KeySource(), "nothing here fixes the version of the plugin %s", plugin.Key()))
			}
		}
		found = append(found, inSample(settings.File, own)...)
	}
	for _, market := range s.Survey.Marketplaces {
		for _, entry := range market.Entries {
			// Publishers often list their own repository, which they do review.
			if from := movingSource(entry.Get("source")); from != "" {
				found = append(found, partFinding("plugin-source", Low, market.Path, entry.Get("source").Source(), "the plugin %s follows the newest commit of %s", entry.Get("name").Text(), from))
			}
		}
	}
	return found
}
