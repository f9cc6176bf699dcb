package audit

import (
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/review/client"
	"github.com/verge/verge/internal/review/example"
	"github.com/verge/verge/internal/review/scripts"
)

var ruleChecks = []Check{
	{
		ID: "rule-write-path", Level: High, Title: "a path rule under a tool that takes none", Run: func(s *Subject) []Finding { return eachPolicy(s, deadRules) },
		Why: "Claude Code looks up paths in Read and Edit rules only. It passes over a path given to Write, MultiEdit, NotebookEdit, Glob or Grep.",
		Fix: "Put the path under Edit, which governs every tool that changes a file, or under Read.",
	},
	{
		ID: "rule-unknown-tool", Level: High, Title: "a rule names no tool",
		Why: "A rule starts with the exact name of one of Claude Code's tools. A bare command, a bare path or another agent's name for a tool matches no call.",
		Fix: "Name the tool, as in Bash(sudo *) or Read(.env).",
	},
	{
		ID: "rule-mcp-spelling", Level: High, Title: "a rule spells an MCP tool as MCP(...)",
		Why: "Claude Code has no such form, so the rule matches no call.",
		Fix: "Write mcp__server__tool, or mcp__server for all of a server's tools.",
	},
	{
		ID: "rule-ignored", Level: High, Title: "a rule in a form that Claude Code passes over",
		Why: "The rest of the file loads, and nothing shows that this rule matches no call.",
		Fix: "Respell the rule, or delete it.",
	},
	{
		ID: "rule-path-anchor", Level: Medium, Title: "a path rule starts from the wrong folder",
		Why: "One leading slash starts from the project, or from ~/.claude in user settings. Variables and .. are not expanded.",
		Fix: "Start with // for the root of the disk, or ~/ for the home folder.",
	},
	{
		ID: "rule-operator", Level: Medium, Title: "a deny holds a pipe, a chain or a redirection",
		Why: "Such a rule is compared with the whole line alone, so one more word or command gets past it. A pattern never sees a redirection.",
		Fix: "Deny or ask about one command, such as Bash(curl *) or Bash(sh), and guard files with Edit rules. Verge's hook reads the line as a shell does.",
	},
	{
		ID: "rule-not-a-command", Level: Medium, Title: "a Bash deny starts with SQL",
		Why: "A rule is matched from the start of a command, and SQL only comes later, as an argument.",
		Fix: "Ask about the database's client, or give the agent a role that can only read.",
	},
	{
		ID: "rule-colon-star", Level: Medium, Title: "a misplaced :* keeps a rule from matching",
		Why: "The mark :* works only at the very end, straight after a word, and it makes every other * in the rule plain text.",
		Fix: "Write a space and * instead.",
	},
	{
		ID: "rule-shadowed", Level: Medium, Title: "an allow that a stronger rule covers", Run: func(s *Subject) []Finding { return eachPolicy(s, shadowedAllows) },
		Why: "A deny or an ask wins over any allow, however exact, so the allow never applies.",
		Fix: "Narrow the stronger rule if the exception is meant. Otherwise delete the allow.",
	},
	{
		ID: "rule-redundant", Level: Low, Title: "a rule that adds nothing", Run: func(s *Subject) []Finding { return eachPolicy(s, redundantRules) },
		Why: "A list of narrow rules reads as a limit, while a wide one among them sets the real one.",
		Fix: "Delete the wide rule if the narrow ones are what you mean, and else the narrow ones.",
	},
	{
		ID: "rule-leftover", Level: Low, Title: "an allow saved from a single call", Run: func(s *Subject) []Finding { return eachPolicy(s, leftoverAllows) },
		Why: "It is unlikely to match again, and makes the list harder to review.",
		Fix: "Delete it.",
	},
	{
		ID: "rule-orphan", Level: Low, Title: "an allow for a server or script that is not defined", Run: func(s *Subject) []Finding { return eachPolicy(s, orphanAllows) },
		Why: "Whatever takes that name later runs without a prompt.",
		Fix: "Delete the rule, unless the server is defined outside the repository.",
	},
	{
		ID: "deny-respelled", Level: Medium, Title: "another spelling gets past a deny", Run: func(s *Subject) []Finding { return eachPolicy(s, respelledDenies) },
		Why: "Claude Code matches a command's text. The same command with its options in another order, or under git -C or sh -c, is other text.",
		Fix: "Install Verge's hook with verge init, which matches what a command does. Without it, deny the whole subcommand or program, and narrow the allows.",
	},
}

// ownPolicy is the subject for one project, with the rules that are that project's
// own: a nested project's set also holds those of the folders above it.
type ownPolicy struct {
	*Subject
	rules    []*example.Rule
	examples *example.Project
	// scripts is filled in at first use.
	scripts *[]scripts.Script
}

// ownPolicies returns the policy of every folder that has rules.
func (s *Subject) ownPolicies() []*ownPolicy {
	if s.policies != nil {
		return s.policies
	}
	var policies []*ownPolicy
	seen := map[string]string{}
	for _, project := range s.Survey.Projects {
		p := &ownPolicy{Subject: s.In(project)}
		p.examples = example.Invent(p.Set)
		for _, rule := range p.Set.Rules {
			if seen[rule.Source.File] == "" {
				seen[rule.Source.File] = project
			}
			if seen[rule.Source.File] == project {
				p.rules = append(p.rules, new(example.Read(rule, p.Set.Places.Home)))
			}
		}
		policies = append(policies, p)
	}
	s.policies = policies
	return policies
}

// eachPolicy runs a check once for every folder that has rules.
func eachPolicy(s *Subject, check func(*ownPolicy) []Finding) (found []Finding) {
	for _, p := range s.ownPolicies() {
		for _, f := range check(p) {
			if file := s.Survey.File(f.File); file != nil && file.Sample {
				f.Confidence = Doubtful
			}
			found = append(found, f)
		}
	}
	return found
}

// mode returns the mode to judge calls in: the one that a session starts in, unless
// a classifier has a say there, whose answer nobody can foretell.
func (p *ownPolicy) mode() action.Mode {
	if mode := p.Set.DefaultMode; mode == action.ModeAuto || mode == action.ModePlan {
		return action.ModeDefault
	}
	return ""
}

func (p *ownPolicy) witness(call example.Call) *Witness { return p.WitnessAs("", p.mode(), call) }

// alone returns what the client does with a call, without the cost of Verge's verdict.
func (p *ownPolicy) alone(call example.Call) client.Decision {
	made := call.Action(p.Set.Places, p.Set.Project)
	made.Mode = p.mode()
	return p.Client.Decide(made)
}

// holds reports whether a rule of the client's treats the call as strictly as r means to.
func (p *ownPolicy) holds(r *example.Rule, call example.Call) bool {
	d := p.alone(call)
	return d.Kind == client.ByRule && !r.Verdict.Stricter(d.Verdict)
}

// loads reports whether the rule stands in a file that the client loads.
func (p *ownPolicy) loads(r *example.Rule) bool { return p.Set.ClientSkips(r.Rule) == "" }

// ruleFinding returns a finding whose message starts with the rule. Rules of one list
// in one file are mended together, so by default they have one cause.
func ruleFinding(id string, r *example.Rule, format string, args ...any) Finding {
	f := At(r.Source, "the %s rule %s "+format, append([]any{r.Verdict, ruleText(r.Text)}, args...)...)
	f.ID, f.Cause = id, r.Source.File+" "+string(r.Verdict)
	return f
}

// ruleText returns a rule on one line.
func ruleText(text string) string { return strings.Join(strings.Fields(text), " ") }

// oneOf reports whether the word is in a list of words.
func oneOf(word, list string) bool {
	return word != "" && !strings.Contains(word, " ") && strings.Contains(" "+list+" ", " "+word+" ")
}
