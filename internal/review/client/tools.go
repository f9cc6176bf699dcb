package client

import (
	"cmp"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/tool"
)

// decide follows the client's order: a deny on the tool, the tool's own check, an
// ask on the tool, and last an allow on the tool, which lifts most prompts.
func (q *query) decide(input []byte) Decision {
	var err error
	if q.fields, err = tool.Fields(input); err != nil {
		return invalid("the input cannot be read: " + err.Error())
	}
	subject := q.subject()
	find := func(rules list) *policy.Literal {
		return first(rules.All, func(r *policy.Literal) bool {
			return r.MatchesCall(q.tool, subject, q.fields) || q.tool == "Monitor" && r.MatchesCall("Bash", "", q.fields)
		})
	}
	if r := find(q.calls.deny); r != nil {
		return byRule(r)
	}
	d := q.checkTool(subject)
	if d.Verdict == action.Deny {
		return d
	}
	if r := find(q.calls.ask); r != nil && (d.Kind != BySandbox || d.Verdict != action.Allow) {
		return byRule(r)
	}
	if d.firm && d.Verdict == action.Ask || d.Kind == BySafety || q.mode == action.ModePlan && q.editsFile() {
		return d
	}
	// Auto mode sets aside a rule that would let any code run past its classifier.
	if r := find(q.calls.allow); r != nil && (q.mode != action.ModeAuto || !q.runsShell()) {
		allowed := byRule(r)
		allowed.Used = append(allowed.Used, d.Used...)
		return allowed
	}
	return d
}

func first(rules []*policy.Literal, match func(*policy.Literal) bool) *policy.Literal {
	if i := slices.IndexFunc(rules, match); i >= 0 {
		return rules[i]
	}
	return nil
}

func invalid(why string) Decision { return Decision{Verdict: action.Deny, Kind: ByInput, Message: why} }

func (q *query) runsShell() bool { return q.tool == "Bash" || q.tool == "Monitor" }

func (q *query) editsFile() bool {
	return q.tool == "Edit" || q.tool == "Write" || q.tool == "MultiEdit" || q.tool == "NotebookEdit"
}

// subject returns what the argument of a rule on the tool is matched against.
func (q *query) subject() string {
	switch q.tool {
	case "WebFetch":
		return action.Host(q.fields.Text("url"))
	case "Skill":
		return strings.TrimPrefix(strings.TrimSpace(q.fields.Text("skill")), "/")
	case "Agent":
		return cmp.Or(q.fields.Text("subagent_type"), "general-purpose")
	}
	return ""
}

// checkTool is the check that each tool makes for itself.
func (q *query) checkTool(subject string) Decision {
	switch {
	case q.runsShell():
		return q.checkLine(q.fields.Text("command"))
	case q.editsFile():
		return q.checkFile(cmp.Or(q.fields.Text("file_path"), q.fields.Text("notebook_path")), true)
	case q.tool == "Read":
		return q.checkFile(q.fields.Text("file_path"), false)
	case q.tool == "Grep" || q.tool == "Glob" || q.tool == "LSP":
		return q.checkFile(cmp.Or(q.fields.Text("path"), q.fields.Text("filePath"), q.dir), false)
	case q.tool == "WebFetch" && slices.Contains(documentationHosts[:], subject):
		return allow(ByReadOnly, "the client trusts this documentation site")
	case q.tool == "Skill" && !q.skillGrants(subject), slices.Contains(freeTools[:], q.tool):
		return allow(ByReadOnly, "this tool needs no permission")
	}
	return ask(ByMode, "no rule allows it")
}

func (m *Model) skillGrants(name string) bool {
	return m.grants.get(name, func() bool {
		skill, _ := m.set.LoadSkill(name)
		return skill.Grants
	})
}

// freeTools never prompt, unless a rule asks.
var freeTools = [...]string{
	"Agent", "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "TaskStop", "BashOutput", "KillShell",
	"ToolSearch", "EnterPlanMode", "EnterWorktree", "ExitWorktree", "SendMessage", "CronCreate", "CronDelete", "CronList",
	"ScheduleWakeup", "ListMcpResourcesTool", "ReadMcpResourceTool",
}

// documentationHosts are some of the sites that WebFetch reaches without a prompt.
var documentationHosts = [...]string{
	"code.claude.com", "platform.claude.com", "modelcontextprotocol.io", "docs.python.org", "developer.mozilla.org", "go.dev",
	"pkg.go.dev", "doc.rust-lang.org", "www.typescriptlang.org", "react.dev", "nodejs.org", "nextjs.org", "vuejs.org",
	"docs.djangoproject.com", "kubernetes.io", "docs.aws.amazon.com", "learn.microsoft.com", "git-scm.com", "www.postgresql.org",
}
