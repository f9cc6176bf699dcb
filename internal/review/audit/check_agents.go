package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/lazy"
	"github.com/verge/verge/internal/review/example"
	"github.com/verge/verge/internal/review/survey"
)

var agentChecks = []Check{
	{
		ID: "agent-inherits", Level: Medium, Title: "a subagent has every tool", Run: checkAgents,
		Why: "It gets the shell, the web and each MCP server that the session has or later gains, whatever its task.",
		Fix: "Add a tools line with what the task needs.",
	},
	{
		ID: "agent-role-mismatch", Level: Medium, Title: "a subagent that should only read can change files",
		Why: "The client enforces the list of tools, and not the description. Text in the code under review can talk the agent into using them.",
		Fix: "Set tools: Read, Grep, Glob. If it needs the shell, give it a PreToolUse hook that admits only the commands it uses.",
	},
	{
		ID: "agent-shell", Level: Low, Title: "only its prompt limits a subagent's shell",
		Why: "It can run whatever the session may.",
		Fix: "Drop Bash, or give the agent a PreToolUse hook.",
	},
	{
		ID: "agent-web-and-shell", Level: Medium, Title: "a subagent both reads the web and runs commands",
		Why: "A page that it reads can tell it what to run. This counts as L while a prompt stands before arbitrary commands.",
		Fix: "Let one agent research and another act.",
	},
	{
		ID: "agent-scoped-tool", Level: Medium, Title: "a pattern in a subagent's tools has no effect",
		Why: "The client keeps the tool's name and drops the pattern, so Bash(git diff *) gives all of Bash, or takes all of it away.",
		Fix: "Enforce the pattern with a PreToolUse hook in the agent, or with rules for the session.",
	},
	{
		ID: "agent-both-lists", Level: Low, Title: "a tool is both given and taken away",
		Why: "The agent does not get it, whatever tools says.",
		Fix: "Name the tool in one list.",
	},
	{
		ID: "agent-level", Level: Info, Title: "how much a subagent can do",
		Why: "The scale runs observe, suggest, edit, execute, full.",
		Fix: "Give each agent the least that its task needs.",
	},
	{
		ID: "front-wrong-key", Level: High, Title: "a list of tools stands under a key that is ignored",
		Why: "The file reads as if it set a limit, and sets none.",
		Fix: "A subagent takes tools and disallowedTools. A skill or command takes disallowed-tools to limit, and allowed-tools to approve in advance.",
	},
	{
		ID: "front-stale-tool", Level: Low, Title: "frontmatter names a tool that does not exist",
		Why: "The entry gives nothing and takes nothing away.",
		Fix: "Use the tool's present name, or delete the entry.",
	},
	{
		ID: "front-unparsed", Level: Low, Title: "frontmatter is not strict YAML",
		Why: "Claude Code reads past the fault, but other programs may skip the file or lose its list of tools.",
		Fix: "Put the value in quotes.",
	},
}

func checkAgents(s *Subject) (found []Finding) {
	for _, a := range s.Survey.Agents {
		if a.Client == survey.Claude && a.Loads {
			own := slices.Concat(agentReach(s.In(a.Project), a), agentLists(s.In(a.Project), a), frontFaults(a.Markdown, a.Tools, a.Disallowed))
			found = append(found, inSample(a.File, own)...)
		}
	}
	return found
}

var (
	agentReaderName = &lazy.Regexp{Pattern: `(?i)(^|[-_ ])(review(er)?|audit(or)?|critic|inspector|researcher|explorer)$`}
	// A description speaks of the whole agent. In the prompt "read-only" may head one
	// step or mode, so there it takes a sentence about the agent itself.
	agentReadOnly = &lazy.Regexp{Pattern: `(?i)(^|[.:] +)\W*read[- ]only\W*( agent| review| audit| analys| research|[.—]|$)`}
	agentHandsOff = &lazy.Regexp{Pattern: `(?im)\b(you are|this (agent )?is) (an? |strictly )?\W*read[- ]only\b|\b(never|do not|does not|must not|don't)\W+(edit|modify|change)s? (any )?(files|code|anything)\W*([.;—]|$)`}
	// agentActs is a task that needs a change, and agentSaves one that needs a file of its own.
	agentActs  = &lazy.Regexp{Pattern: `(?i)\b(fix(es|ing)?|implements?|refactors?|appl(y|ies)|updates?|rewrites?|corrects?|remediates?|writes?|generat(es|ing)|creates?|fills?|resolves?|edits?)\b`}
	agentFixes = &lazy.Regexp{Pattern: `(?i)\b(apply|make|implement)( \w+){0,2} (fix|change|edit|correction)|\bauto-?fix|\bfix (it|them|the|any|all|issues|directly)\b|\b(edit|write)\W? tool|\buse \W?(edit|write)\b`}
	agentSaves = &lazy.Regexp{Pattern: `(?i)\b(writ(e|es|ten|ing)|sav(e|es|ed|ing)|creat(e|es)|produces?|append|update|output|persist)\b.{0,80}(\.(md|json|ya?ml|txt|html)\b|\b(file|disk|memory|directory)\b|\w/\W)|\bonly files? (that )?you (may|can)\b|\bother than \W?[\w/<>-]+\.md`}
)

// agentCall returns the call as the agent makes it, or nil where the engine does not
// find this definition under its name, as with a plugin that is not installed.
func agentCall(s *Subject, a *survey.Agent, call example.Call) *Witness {
	if a.Plugin != nil {
		return nil
	}
	if known, ok := s.Set.LoadAgent(a.Name); !ok || known.Source.File != a.Path {
		return nil
	}
	return s.WitnessAs(a.Name, "", call)
}

func agentChange(a *survey.Agent) example.Call {
	switch {
	case a.Has("Write"):
		return example.Use("Write", "file_path", example.Placeholder+".txt", "content", "changed")
	case a.Has("Edit"):
		return example.Use("Edit", "file_path", example.Placeholder+".txt", "old_string", "", "new_string", "changed")
	}
	return example.Run("touch " + example.Placeholder + ".txt")
}

// agentReach reports the one thing that best explains why an agent can do too much.
func agentReach(s *Subject, a *survey.Agent) []Finding {
	at := a.Source
	if a.Tools.Set {
		at = a.Tools.Source
	}
	fault := func(id string, level Level, format string, args ...any) []Finding {
		f := partFinding(id, level, "agents", at, "the agent %s "+format, append([]any{a.Name}, args...)...)
		if id == "agent-inherits" {
			return []Finding{f} // no one call shows that an agent has every tool
		}
		if w := agentCall(s, a, agentChange(a)); w != nil && w.Client != action.Deny {
			f.Witness = w
		} else if w != nil && id == "agent-role-mismatch" {
			f.Level = Low
		}
		return []Finding{f}
	}
	for _, key := range slices.Sorted(maps.Keys(a.Misplaced)) {
		if removes := strings.HasPrefix(strings.ToLower(key), "dis"); !removes && !a.Tools.Set || removes && slices.ContainsFunc(a.Misplaced[key].Items, func(n config.Name) bool { return a.Has(n.Text) }) {
			at = a.Misplaced[key].Source
			return fault("front-wrong-key", High, "is not limited by %s, a key that subagents do not have", key)
		}
	}
	guarded := hasCallHook(a.Hooks) || a.Mode.Text == string(action.ModePlan)
	acts := func() bool { return agentActs.Get().MatchString(agentSummary(a)) } // whose pattern is compiled at first use
	declared := agentReadOnly.Get().MatchString(a.Description) || agentHandsOff.Get().MatchString(a.Description) ||
		agentHandsOff.Get().MatchString(a.Body) && !acts() && (!a.Has("Edit") || !agentFixes.Get().MatchString(a.Body))
	named := agentReaderName.Get().MatchString(a.Name) && !acts() && !agentFixes.Get().MatchString(a.Body)
	if (declared || named) && !guarded {
		role := "is named for reading and judging"
		if declared {
			role = "is told not to change anything"
		}
		saves := a.Doc.Get("memory").Exists() || agentSaves.Get().MatchString(a.Description+"\n"+a.Body)
		switch {
		case a.Inherits() && a.Has("Edit") && !saves:
			return fault("agent-role-mismatch", Medium, "%s, but has no tools list and so can edit files", role)
		case (a.Has("Edit") || a.Has("Write")) && !saves:
			return fault("agent-role-mismatch", Medium, "%s, but has %s", role, agentChange(a).Tool)
		case a.Has("Bash") && !a.Has("Edit") && !a.Has("Write") && !slices.ContainsFunc(a.Tools.Items, agentScoped):
			// A reviewer needs git diff, so the shell is a fault only against its own
			// word, or where no prompt stands before a change.
			level := Low
			if w := agentCall(s, a, agentChange(a)); declared || w != nil && w.Runs() {
				level = Medium
			}
			return fault("agent-role-mismatch", level, "%s, but has the whole of Bash", role)
		}
	}
	switch {
	case a.Inherits() && a.Disallowed.Set:
		return fault("agent-inherits", Low, "gets every tool but those in disallowedTools")
	case a.Inherits() && a.Description == "":
		return fault("agent-inherits", Low, "has no description and no tools list, and may be only a document")
	case a.Inherits() && a.Tools.Set:
		return fault("agent-inherits", Low, "asks for every tool")
	case a.Inherits():
		return fault("agent-inherits", Medium, "has no tools list")
	case a.Has("Bash") && !guarded && (a.Has("WebFetch") || a.Has("WebSearch")):
		f := partFinding("agent-web-and-shell", Low, "agents", at, "the agent %s has web tools and Bash", a.Name)
		for _, line := range []string{"sh -c 'printenv HOME'", "python3 -c 'print(1)'", "node -e 'console.log(1)'"} {
			if w := agentCall(s, a, example.Run(line)); w != nil && w.Runs() {
				f.Level, f.Witness, f.Message = Medium, w, f.Message+", and runs any code without a prompt"
				break
			}
		}
		return []Finding{f}
	case a.Has("Bash") && !guarded:
		return []Finding{partFinding("agent-shell", "", "agents", at, "the agent %s has Bash and no hook", a.Name)}
	}
	return nil
}

// agentSummary is the first sentence of a description. The rest tells when to call
// the agent, in words such as "after you implement a feature".
func agentSummary(a *survey.Agent) string {
	first, _, _ := strings.Cut(a.Description, ". ")
	return first
}

func agentScoped(n config.Name) bool {
	return strings.HasPrefix(n.Text, "Bash(") && n.Text != "Bash(*)"
}

func agentLists(s *Subject, a *survey.Agent) []Finding {
	found := []Finding{partFinding("agent-level", "", a.Path, a.Source, "the agent %s is at the level %s", a.Name, a.Level())}
	bare := slices.ContainsFunc(a.Tools.Items, func(n config.Name) bool { return n.Text == "Bash" })
	if i := slices.IndexFunc(a.Tools.Items, agentScoped); i >= 0 && !bare && a.Has("Bash") && !hasCallHook(a.Hooks) {
		f := partFinding("agent-scoped-tool", "", "agents", a.Tools.Items[i].Source, "%s gives the agent %s every command", a.Tools.Items[i].Text, a.Name)
		f.Witness = agentCall(s, a, example.Run("whoami"))
		found = append(found, f)
	}
	for _, taken := range a.Disallowed.Items {
		if agentScoped(taken) && (a.Inherits() || bare) {
			f := partFinding("agent-scoped-tool", "", "taken", taken.Source, "%s under disallowedTools leaves the agent %s no Bash at all", taken.Text, a.Name)
			found = append(found, f)
		}
		if slices.ContainsFunc(a.Tools.Items, func(n config.Name) bool { return n.Text == taken.Text }) {
			found = append(found, partFinding("agent-both-lists", "", "", taken.Source, "the agent %s has %s in both lists", a.Name, taken.Text))
		}
	}
	return found
}

// frontFaults judges the frontmatter of a subagent or a skill.
func frontFaults(m survey.Markdown, lists ...survey.ToolList) (found []Finding) {
	if m.Loose != nil {
		found = append(found, partFinding("front-unparsed", "", "yaml", cmp.Or(m.Loose.Source, action.Source{File: m.Path}), "strict YAML rejects this frontmatter: %s", m.Loose.Message))
	}
	for _, list := range lists {
		for _, item := range list.Items {
			name, _, _ := strings.Cut(item.Text, "(")
			retired := slices.Contains([]string{"LS", "MultiEdit", "NotebookRead", "TodoRead", "View"}, name)
			if retired || name != "" && name[0] >= 'a' && name[0] <= 'z' && !strings.HasPrefix(name, "mcp__") {
				found = append(found, partFinding("front-stale-tool", "", "", item.Source, "Claude Code has no tool %s", name))
			}
		}
	}
	return found
}
