package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/agents"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// baselineGroup is a baseline rule, as users name it to switch it off.
type baselineGroup struct {
	name, reason string
	inBypass     bool
	// reads and edits list paths in the notation of rules, and commands Bash rules.
	reads, edits string
	commands     []string
	// special stands for a rule that the grammar cannot spell.
	special string
}

// The baseline rules that code looks for.
const (
	massDeletion = "Delete(the project or home folder)"
	downloadRun  = "Bash(a download | an interpreter)"
)

var baselineGroups = [...]baselineGroup{
	{
		name: "credentials", reason: "This file holds credentials.", inBypass: true,
		reads: `~/.ssh ~/.aws ~/.azure ~/.gnupg ~/.kube/config ~/.docker/config.json ~/.config/gcloud ~/.config/gh/hosts.yml
			~/.netrc ~/.npmrc ~/.pypirc ~/.pgpass ~/.git-credentials ~/.vault-token ~/.cargo/credentials* ~/.gem/credentials
			~/.terraform.d/credentials* ~/.claude/.credentials.json ~/Library/Keychains
			!~/.ssh/*.pub !~/.ssh/known_hosts`,
	},
	{
		name: "env-files", reason: "A .env file usually holds secrets.",
		reads: "//**/.env //**/.env.* !//**/.env*.example !//**/.env*.sample !//**/.env*.template !//**/.env*.dist !//**/.env*.defaults !//**/.env/*",
	},
	{name: "mass-deletion", reason: "This deletes the whole project or home folder.", inBypass: true, special: massDeletion},
	{name: "force-push", reason: "A forced push can destroy other people's commits.", commands: []string{"git push --force *"}},
	{name: "download-and-run", reason: "This runs code straight from the network.", special: downloadRun},
	{
		name: "runs-later", reason: "What this file holds runs later, outside any check.",
		edits: `~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_aliases ~/.profile ~/.zshrc ~/.zshenv ~/.zprofile ~/.zlogin ~/.config/fish
			~/.gitconfig ~/.config/git/config ~/.ssh ~/.config/autostart ~/.config/systemd/user ~/Library/LaunchAgents
			//**/.git/hooks //**/.git/config !//**/.git/hooks/*.sample`,
	},
	{
		name: "agent-settings", reason: "This changes what an agent may do.",
		edits: "//**/.claude/settings*.json //**/.claude/agents //**/.claude/hooks //**/.mcp.json //**/.verge",
		commands: []string{
			"claude --bare *", "claude --safe-mode *", "claude --dangerously-skip-permissions *", "claude *bypassPermissions*",
			"claude *--setting*", "claude mcp add*", "claude plugin install *",
			"codex *--dangerously-bypass*", "codex *features.hooks*", "codex *--disable hooks*", "codex mcp add*", "gemini mcp add*",
			"gemini extensions install *", "copilot mcp add*", "copilot plugin install *", "opencode *--pure*", "opencode mcp add*",
		},
	},
}

// isTemplate reports whether the file is a .env.example or one of its kin.
func isTemplate(name string) bool {
	base := strings.ToLower(path.Base(name))
	return strings.HasPrefix(base, ".env") && slices.Contains([]string{".example", ".sample", ".template", ".dist", ".defaults"}, path.Ext(base))
}

func (p *Policy) addBaseline() {
	for _, off := range p.set.BaselineOff {
		if !slices.ContainsFunc(baselineGroups[:], func(g baselineGroup) bool { return g.name == off.Text }) {
			p.notes = append(p.notes, config.Problem{
				Source: off.Source, Message: "there is no baseline rule named " + off.Text, Remedy: "verge policy show lists their names.",
			})
		}
	}
	for _, group := range baselineGroups {
		shared := config.Rule{Verdict: action.Ask, Reason: group.reason, Source: action.Source{File: "baseline:" + group.name}, Verge: true}
		for _, off := range p.set.BaselineOff {
			if off.Text == group.name {
				shared.Ignored = "switched off at " + off.Source.String()
			}
		}
		ofAgent := true
		add := func(text string) {
			shared.Text = text
			r := parseRule(shared)
			r.class, r.inBypass, r.ofAgent = baseline, group.inBypass, ofAgent
			p.add(&r)
		}
		addCredentials := func(tool string, agent *agents.Agent) {
			for _, name := range agent.Credentials {
				add(tool + "(~/" + name + ")")
				if moved := p.set.Places.Moved.Elsewhere(agent, name); moved != "" {
					add(tool + "(/" + glob.Escape(moved) + ")")
				}
			}
		}
		for _, agent := range agents.All() {
			switch group.name {
			case "credentials":
				addCredentials("Read", agent)
			case "agent-settings":
				for _, name := range agent.ProjectControls {
					add("Edit(//**/" + name + ")")
				}
				// Not denied outright: a client in the sandbox must be able to renew its login.
				addCredentials("Edit", agent)
			}
		}
		ofAgent = false
		for name := range strings.FieldsSeq(group.reads) {
			add("Read(" + name + ")")
		}
		for name := range strings.FieldsSeq(group.edits) {
			add("Edit(" + name + ")")
		}
		for _, command := range group.commands {
			add("Bash(" + command + ")")
		}
		if shared.Text = group.special; group.special != "" {
			p.rules = append(p.rules, &rule{Rule: shared, class: baseline, inBypass: group.inBypass})
		}
	}
}

// special returns a built-in rule that code looks for, if it is in force.
func (j *Judge) special(text string) *rule {
	for _, r := range slices.Backward(j.rules) {
		if r.Text == text && r.class != written && r.Ignored == "" && j.applies(r) {
			return r
		}
	}
	return nil
}

// deletesEverything reports whether the effect removes the project or the home folder.
func (j *Judge) deletesEverything(e *action.Effect) bool {
	return e.Verb == action.Delete && e.Tree && !e.Computed &&
		(tree.Within(j.workDirs()[0], realPath(e)) || tree.Within(j.real(j.set.Places.Home), realPath(e)))
}

// allowedByName reports whether an allow rule names the very target of a
// baseline rule, as Read(./.env) does and Read(./**) does not.
func (j *Judge) allowedByName(guard *rule, e *action.Effect) bool {
	byPath := slices.ContainsFunc(j.allowIndex().Path(realPath(e)), func(r *rule) bool {
		return j.allowsPath(r, e.Verb, realPath(e)) && j.covers(guard, j.pathOf(r).named)
	})
	return byPath || j.namedByCommandRule(guard, e)
}

// namedByCommandRule reports whether the rule that allows the effect's command has
// the guarded path among its words, as Bash(cat .env) and Bash(x --file=.env) do.
func (j *Judge) namedByCommandRule(guard *rule, e *action.Effect) bool {
	r := j.commandAllow(e.Command)
	return r != nil && r.kind == onCommand && slices.ContainsFunc(j.commandOf(r).words[1:], func(w string) bool {
		named := absolute(r.Base, w[strings.IndexByte(w, '=')+1:])
		return tree.Within(e.Target, named) && j.covers(guard, named)
	})
}

// The rules that protect Verge and that code looks for.
const (
	vergeCommand = "Bash(verge, except its read-only commands)"
	hooksOff     = "Edit(disableAllHooks in settings)"
)

const selfReason = "An agent may not change its own limits. Ask the user to do this."

// addSelfProtection keeps Verge, its state and the hook's installation out of reach.
func (p *Policy) addSelfProtection(binary string) {
	places := p.set.Places
	shared := config.Rule{Verdict: action.Deny, Reason: selfReason, Source: action.Source{File: "verge"}, Verge: true}
	add := func(tool, name string) {
		if name == "" {
			return
		}
		if shared.Text = tool + "(/" + glob.Escape(name) + ")"; tree.Within(name, places.Home) {
			shared.Text = tool + "(~" + glob.Escape(name[len(places.Home):]) + ")"
		}
		r := parseRule(shared)
		r.class = protective
		p.add(&r)
	}
	// An installation has several programs, and each protects them all.
	if tree.Within(binary, "/opt/verge") {
		binary = "/opt/verge"
	} else if tree.Within(binary, places.Home+"/.local/share/verge") {
		binary = ""
	}
	add("Read", places.State)
	for _, name := range append([]string{
		places.User, places.System, places.Managed, places.ClaudeState, places.Claude + "/settings.json",
		places.Home + "/.local/share/verge", places.Home + "/.local/bin/verge", binary,
	}, places.Policies...) {
		add("Edit", name)
	}
	for _, agent := range agents.All() {
		for _, name := range agent.Controls {
			add("Edit", places.Home+"/"+name)
			add("Edit", places.Moved.Elsewhere(agent, name))
		}
		add("Edit", agent.ManagedFolder)
	}
	for _, shared.Text = range []string{vergeCommand, hooksOff} {
		p.rules = append(p.rules, &rule{Rule: shared, class: protective})
	}
}

// removesVerge returns the rule that protects something inside a folder which the
// effect deletes or moves. For the whole project or home folder, the baseline asks.
func (j *Judge) removesVerge(e *action.Effect) *rule {
	if e.Verb != action.Delete || !e.Tree || e.Computed || j.deletesEverything(e) {
		return nil
	}
	for _, r := range j.paths {
		if r.class == protective && slices.ContainsFunc(j.pathOf(r).roots, func(root string) bool {
			return tree.Within(root, e.Target) || tree.Within(j.real(root), realPath(e))
		}) {
			return r
		}
	}
	return nil
}

// changesVerge reports whether the command is Verge, asked to do more than look
// or confine.
func (j *Judge) changesVerge(cmd *action.Command) bool {
	args := cmd.Words[1:]
	if cmd.Program == "go" && len(args) > 1 && args[0] == "run" {
		at := slices.IndexFunc(args, func(w string) bool { return strings.Contains(w, "cmd/verge") })
		if args = args[at+1:]; at < 0 {
			return false
		}
	} else if cmd.Program != "verge" {
		return cmd.Program == "verge-hook" || cmd.Program == "verge-shell"
	}
	if len(args) == 2 && args[0] != "hook" && word.Known(args[0]) && (args[1] == "--help" || args[1] == "-h") {
		return false
	}
	for i := 0; i < len(args); i++ {
		switch {
		case args[i] == "run":
			return i > 0 || j.loosensRun(args[1:])
		case args[i] == "--policy":
			i++
		case args[i] == "log":
			return changesLog(args[i+1:])
		case args[i] == "pins":
			return changesPins(args[i+1:])
		case slices.Contains([]string{"audit", "diff", "test", "report", "worksheet"}, args[i]):
			return changesReview(args[i], args[i+1:])
		case args[i] == "approvals":
			return mayType(cmd) && !slices.Contains(args, "--json") || slices.ContainsFunc(args, undoesJSON)
		case !strings.HasPrefix(args[i], "-"):
			return !slices.Contains([]string{"check", "policy", "doctor", "version", "help", "completion"}, args[i])
		case args[i] != "--json" && args[i] != "--help" && args[i] != "-h" && args[i] != "--version" && !strings.HasPrefix(args[i], "--policy="):
			return true
		}
	}
	return false
}

// changesLog reports whether the arguments of verge log could sign or prune.
func changesLog(args []string) bool {
	for i, arg := range args {
		searched := i > 0 && args[i-1] == "--grep" && (i == 1 || !strings.HasPrefix(args[i-2], "-"))
		if !word.Known(arg) || (arg == "checkpoint" || arg == "prune") && !searched {
			return true
		}
	}
	return false
}

// changesPins reports whether the arguments of verge pins could do more than list or draft.
func changesPins(args []string) bool {
	for _, arg := range args {
		if !slices.Contains([]string{"--json", "--all", "--help", "-h"}, arg) {
			return arg != "draft"
		}
	}
	return false
}

// mayType reports whether something that runs the command could give it a terminal,
// as script and tmux do. There the list of approvals is an inbox that takes keys.
func mayType(cmd *action.Command) bool {
	for above := cmd.Parent; above != nil; above = above.Parent {
		if !slices.Contains([]string{"sh", "bash", "zsh", "env", "timeout", "time"}, above.Program) {
			return true
		}
	}
	return false
}

func undoesJSON(arg string) bool { return !word.Known(arg) || strings.HasPrefix(arg, "--json=") }

// loosensRun reports whether the arguments of verge run could bring other rules
// or a lower level than the policy's.
func (j *Judge) loosensRun(args []string) bool {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		level, given := strings.CutPrefix(args[i], "--level=")
		if args[i] == "--level" && i+1 < len(args) {
			i++
			level, given = args[i], true
		}
		if !given && args[i] != "--help" && args[i] != "-h" {
			return strings.HasPrefix(args[i], "-") || !word.Known(args[i])
		}
		if given && level != "strict" && (level != "rules" || j.set.Sandbox.Level == config.SandboxStrict) {
			return true
		}
	}
	return false
}

// switchesHooksOff reports whether a write to a settings file could turn the hook off.
func switchesHooksOff(req *Request, e *action.Effect) bool {
	mentions := func(text string) bool { return strings.Contains(text, "disableAllHooks") }
	return e.Verb == action.Write && !e.Computed && slices.ContainsFunc([]string{req.Line, req.Fields.Text("content"), req.Fields.Text("new_string"), req.Fields.Text("patch")}, mentions) &&
		(glob.MatchFold("*/.claude/settings*.json", realPath(e)) || glob.MatchFold("*/.github/copilot/settings*.json", realPath(e)))
}
