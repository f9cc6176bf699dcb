package policy

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
)

// A subagent's frontmatter only restricts. The client enforces it by tool name
// alone, so that Bash(git diff *) gives all of Bash; Verge holds the agent to
// what is written.

// agentRules returns a frontmatter list as rules.
func (j *Judge) agentRules(names []config.Name, verdict action.Verdict) []*rule {
	if rules, ok := j.frontmatter[verdict]; ok {
		return rules
	}
	var rules []*rule
	for _, name := range names {
		r := parseRule(config.Rule{Verdict: verdict, Text: name.Text, Source: name.Source, Root: j.set.Project, Base: j.set.Project})
		rules = append(rules, &r)
	}
	if j.frontmatter == nil {
		j.frontmatter = map[action.Verdict][]*rule{}
	}
	j.frontmatter[verdict] = rules
	return rules
}

// disallowed returns the entry of disallowedTools that speaks against an effect.
func (j *Judge) disallowed(req *Request, e *action.Effect) *rule {
	if j.agent == nil {
		return nil
	}
	for _, r := range j.agentRules(j.agent.Disallowed, action.Deny) {
		switch {
		case r.kind == onCommand && isRun(e) && j.commandOf(r).catches(e.Command) != no,
			r.kind == onCommand && e.Verb == action.Execute && e.Computed,
			r.kind == onHost && e.Verb == action.Connect && r.reaches(req, e) != no,
			r.kind == onPath && !r.negated && e.OnFile() && e.Access == action.Content && r.against(e.Verb) &&
				(j.covers(r, e.Target) || j.covers(r, realPath(e)) || e.Computed && j.couldCover(r, e)):
			return r
		}
	}
	return nil
}

// agentLimits returns a refusal for each way that the call leaves the agent's tools.
func (j *Judge) agentLimits(req *Request) []action.Reason {
	var reasons []action.Reason
	for _, r := range j.agentRules(j.agent.Disallowed, action.Deny) {
		if r.kind == onTool && r.Ignored == "" && r.matchesTool(req) || r.kind == onLine && req.Line != "" && j.catchesLine(r, req) {
			reasons = append(reasons, r.reason(action.Deny, nil, "the agent "+j.agent.Name+" may not use this tool"))
		}
	}
	// The client gives every agent some tools of its own, which touch nothing.
	if !j.agent.Limited || len(req.Effects) == 0 && req.Line == "" {
		return reasons
	}
	tools := j.agentRules(j.agent.Tools, action.Allow)
	whole := func(r *rule) bool {
		return r.kind == onTool && (r.matchesTool(req) && (r.tool != "Bash" || req.Line != "") ||
			r.tool == "Agent" && req.Call.Tool == "Agent" && slices.Contains(strings.FieldsFunc(r.argument, isListSeparator), req.Subject))
	}
	if slices.ContainsFunc(tools, func(r *rule) bool { return whole(r) && (r.tool != "Monitor" || !hasScopedBash(tools)) }) {
		return reasons
	}
	var listed []string
	for _, r := range tools {
		listed = append(listed, r.Text)
	}
	refuse := func(e *action.Effect) {
		reasons = append(reasons, action.Reason{
			Verdict: action.Deny, Effect: e, Rule: "tools: " + strings.Join(listed, ", "), File: j.agent.Source.File, Line: j.agent.Source.Line,
			Message: "it is not among the tools of the agent " + j.agent.Name, Remedy: "Keep to those tools, or report back what you need.",
		})
	}
	if len(req.Faults) > 0 || req.Line != "" && !hasScopedBash(tools) {
		refuse(nil)
		return reasons
	}
	for i := range req.Effects {
		if e := &req.Effects[i]; !j.withinTools(req, e, tools) {
			refuse(e)
		}
	}
	return reasons
}

func isListSeparator(r rune) bool { return r == ',' || r == ' ' }

func hasScopedBash(tools []*rule) bool {
	return slices.ContainsFunc(tools, func(r *rule) bool { return r.kind == onCommand })
}

// withinTools reports whether the scoped entries of an agent's tools permit an effect.
func (j *Judge) withinTools(req *Request, e *action.Effect, tools []*rule) bool {
	permitsPath := func(r *rule) bool {
		if r.kind == onTool {
			return e.Verb == action.Read && r.tool == "Read" || e.Verb != action.Read && (r.tool == "Write" || r.tool == "Edit")
		}
		return r.kind == onPath && (r.edits || e.Verb == action.Read) && !e.Computed && j.covers(r, realPath(e))
	}
	if req.Line == "" {
		return slices.ContainsFunc(tools, func(r *rule) bool {
			return r.tool == req.Call.Tool && e.Verb.OnPath() && permitsPath(r) ||
				r.kind == onHost && e.Verb == action.Connect && !e.Computed && r.reaches(req, e) == yes
		})
	}
	vouched := j.vouch(e.Command, func(*action.Command) []*rule { return tools })
	switch {
	case e.Origin == action.Inner:
		return true
	case e.Origin == action.Redirection || e.Origin == action.Option && e.Verb != action.Read:
		return e.Verb.OnPath() && slices.ContainsFunc(tools, permitsPath) || e.Origin == action.Option && vouched != nil && j.spells(vouched, e)
	case e.Origin == action.Injected:
		return vouched != nil && j.spells(vouched, e)
	case e.Verb == action.Execute && !isRun(e):
		return false
	}
	return vouched != nil || e.Command != nil && e.Command.Plain && e.Command.Incidental
}
