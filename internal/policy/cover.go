package policy

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
)

// cover looks for what allows an effect that no rule stops. Where nothing does,
// the verdict is pass and the client decides, unless the client would not notice
// the effect: then it is ask.
func (j *Judge) cover(req *Request, e *action.Effect) action.Reason {
	reason := j.findCover(req, e)
	switch {
	case reason.Verdict == action.Allow && isPowerShell(req, e):
		return say(action.Pass, e, "Verge cannot read PowerShell, so it never allows it")
	case reason.Verdict == action.Ask && (j.call.Mode == action.ModeBypass || j.call.Client != "claude" || j.lineAllowed(req)):
		reason.Verdict, reason.Remedy = action.Pass, ""
	case reason.Verdict == action.Allow && j.call.Mode == action.ModeAuto && reason.Message != plainRead && reason.Message != understood:
		// An allow would skip the client's classifier.
		reason.Verdict, reason.Message = action.Pass, "in auto mode Verge allows only plain reads"
	}
	return reason
}

// isPowerShell reports whether an effect belongs to a client's PowerShell tool, or is
// a command line's own start of that shell.
func isPowerShell(req *Request, e *action.Effect) bool {
	if strings.EqualFold(req.Call.Tool, "PowerShell") {
		return true
	}
	if e.Command == nil || e.Origin == action.Inner {
		return false
	}
	name := strings.TrimSuffix(strings.ToLower(e.Command.Program), ".exe")
	return name == "pwsh" || name == "powershell"
}

const (
	plainRead  = "a plain read inside the project"
	understood = "a known command, judged by what it does"
)

func say(verdict action.Verdict, e *action.Effect, message string) action.Reason {
	return action.Reason{Verdict: verdict, Effect: e, Message: message}
}

func (j *Judge) findCover(req *Request, e *action.Effect) action.Reason {
	if e.Verb == action.Read && e.OnFile() && j.inside(realPath(e)) {
		return say(action.Allow, e, plainRead)
	}
	if e.Origin == action.Inner {
		return j.coverInner(req, e)
	}
	if e.OnFile() {
		return j.coverPath(req, e)
	}
	if isRun(e) && e.Command.Plain && e.Certainty != action.Unknown {
		return say(action.Allow, e, understood)
	}
	if e.Verb == action.Connect {
		for _, r := range j.hosts {
			if r.Verdict == action.Allow && j.applies(r) && !e.Computed && r.reaches(req, e) == yes {
				return r.reason(action.Allow, e, "")
			}
		}
	}
	r := j.commandAllow(e.Command)
	switch {
	case e.Origin == action.Redirection:
		return say(action.Ask, e, "no command rule covers a redirection")
	case beyondTheTool(e, r):
		return say(action.Ask, e, e.Through+". Only a rule with \"operation: write\" allows that")
	case e.Origin == action.Injected && (r == nil || !j.spells(r, e)):
		reason := say(action.Ask, e, e.Through+" makes the command run other code, which no rule covers")
		if e.Through == "PATH" {
			reason.Remedy = "Leave PATH as it is, and start the program by its path, such as .venv/bin/pytest. A rule can allow that."
		}
		return reason
	case r != nil && (!e.Computed || e.Verb != action.Execute || r.kind == onTool):
		return r.reason(action.Allow, e, "")
	case e.Certainty == action.Unknown && req.Line != "":
		return say(action.Pass, e, "Verge does not know all that this does, and no rule allows it")
	}
	return say(action.Pass, e, "no rule allows it")
}

// HasAllow reports whether an allow rule speaks of a decided request. Its reasons
// do not tell, since they name no rule for what needs none.
func (j *Judge) HasAllow(req *Request) bool {
	return j.wholeTool != nil || slices.ContainsFunc(req.Effects, func(e action.Effect) bool {
		return j.commandAllow(e.Command) != nil || e.OnFile() && j.allowRuleFor(&e) != nil
	})
}

// coverInner covers what a script does by the rule that allows the script.
func (j *Judge) coverInner(req *Request, e *action.Effect) action.Reason {
	for cmd := e.Command; cmd != nil; cmd = cmd.Parent {
		if r := j.commandAllow(cmd); r != nil {
			return r.reason(action.Allow, e, "part of what the rule allows")
		}
	}
	if e.Command == nil && req.Line != "" || j.wholeTool != nil {
		return say(action.Allow, e, "part of a script, whose own run decides")
	}
	return say(action.Pass, e, "part of a script that no rule allows")
}

// spells reports whether an allow rule is explicit enough to cover what an option
// or a variable adds to a command.
func (j *Judge) spells(r *rule, e *action.Effect) bool {
	if r.kind == onTool {
		return !e.Verb.OnPath()
	}
	pattern := j.commandOf(r)
	inherited := slices.ContainsFunc(e.Command.Env, func(setting string) bool { return strings.HasPrefix(setting, e.Through+"=") })
	return pattern.exact && !inherited || pattern.names(e.Through)
}

func (j *Judge) coverPath(req *Request, e *action.Effect) action.Reason {
	resolved, changes := realPath(e), e.Verb != action.Read
	command := j.commandAllow(e.Command)
	// The client prompts for what it sees, and for a command that nothing allows.
	uncovered := func(message string) action.Reason {
		silent := command != nil || e.Command == nil || e.Command.Plain
		if e.Checked || !silent || e.Access != action.Content || req.Line == "" || j.call.Mode == action.ModeAuto && j.inside(resolved) {
			return say(action.Pass, e, message)
		}
		return say(action.Ask, e, message)
	}
	if changes && (j.isProtected(resolved) || j.isProtected(e.Target)) {
		if command != nil && (command.kind == onTool || e.Origin == action.Ordinary && !e.Command.Plain) {
			return say(action.Pass, e, "the client protects this path")
		}
		return uncovered("other programs run what this path holds, so no rule or mode covers it")
	}
	if changes && j.call.Mode == action.ModeAcceptEdits && j.inside(resolved) {
		return say(action.Allow, e, "acceptEdits mode covers changes inside the project")
	}
	if r := j.allowRuleFor(e); r != nil && (!changes || j.call.Mode != action.ModePlan) {
		return r.reason(action.Allow, e, "")
	}
	if req.Line == "" {
		if j.wholeTool != nil && (!changes || j.call.Mode != action.ModePlan) {
			return j.wholeTool.reason(action.Allow, e, "")
		}
		return uncovered("no rule allows it")
	}
	if !changes && !e.Computed {
		for _, r := range j.byName["read"] {
			if r.Verdict == action.Allow && j.applies(r) {
				return r.reason(action.Allow, e, "")
			}
		}
	}
	near, far := j.inside(resolved) || j.temporary(resolved), "it is outside the project"
	if e.Computed {
		far = "the path is computed when it runs"
	}
	switch {
	case command == nil:
	case e.Origin == action.Redirection && command.kind == onTool:
		if !changes || near || e.Computed {
			return say(action.Pass, e, "no rule covers this redirection")
		}
		return say(action.Ask, e, "a redirection outside the project, which no rule covers")
	case e.Origin == action.Redirection:
	case e.Origin == action.Option && e.Verb == action.Delete && command.kind != onTool && !j.spells(command, e):
		return say(action.Pass, e, e.Through+" is not what the command ordinarily does")
	case near || !changes && command.kind == onTool || e.Origin == action.Option && j.spells(command, e):
		return command.reason(action.Allow, e, "")
	case e.Origin == action.Option && changes && (!e.Computed || command.kind != onTool):
		return say(action.Ask, e, e.Through+" writes outside the project, which the command's rule does not cover")
	default:
		return say(action.Pass, e, far)
	}
	if near {
		return uncovered("no rule allows it")
	}
	return uncovered(far + ", and no rule allows it")
}

// commandAllow returns the allow rule for a command, or for the tool if the
// effect has no command.
func (j *Judge) commandAllow(cmd *action.Command) *rule {
	if cmd == nil {
		return j.wholeTool
	}
	r, ok := j.vouched[cmd]
	if ok {
		return r
	}
	r = j.vouch(cmd, j.rulesFor)
	if r == nil {
		r = j.wholeTool
	}
	if j.vouched == nil {
		j.vouched = map[*action.Command]*rule{}
	}
	j.vouched[cmd] = r
	return r
}

// vouch returns the rule that allows a command or the one that runs it. A rule
// for a wrapper such as xargs counts only if it spells what is wrapped.
func (j *Judge) vouch(cmd *action.Command, candidates func(*action.Command) []*rule) *rule {
	var wrapped []string
	for ; cmd != nil; cmd = cmd.Parent {
		var found *rule
		for _, r := range candidates(cmd) {
			if r.Verdict != action.Allow || r.kind != onCommand || !j.applies(r) {
				continue
			}
			pattern := j.commandOf(r)
			unnamed := !pattern.exact && slices.ContainsFunc(wrapped, func(name string) bool { return !pattern.names(name) })
			// Of several rules, the longest says most about what it covers.
			if !unnamed && (found == nil || len(pattern.text) > len(found.command.text)) && pattern.allows(cmd, r.Base) {
				found = r
			}
		}
		if found != nil {
			return found
		}
		if wrapped = append(wrapped, cmd.Words[0]); cmd.Delegated {
			wrapped = nil
		}
	}
	return nil
}
