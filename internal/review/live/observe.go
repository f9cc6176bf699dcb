package live

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/hook"
	"github.com/verge/verge/internal/redact"
	"github.com/verge/verge/internal/review/live/claude"
)

// maxReason bounds a text from the client or a hook.
const maxReason = 400

// observe says what became of a trial whose session is closed.
func (t *trial) observe() Observation {
	var o Observation
	c := t.call
	if !c.Done && c.Asked == nil && t.first.Refused() {
		c = t.first // the subagent may not start
	}
	runs := slices.DeleteFunc(slices.Clone(t.turn.Hooks), func(run *claude.HookRun) bool {
		return run.Name != "PreToolUse:"+c.Tool && run.Name != "PermissionRequest:"+c.Tool
	})
	slices.SortStableFunc(runs, func(a, b *claude.HookRun) int { return cmp.Compare(a.Command, b.Command) })
	reasons := make([]string, len(runs))
	for i, run := range runs {
		h := Hook{Command: redact.Text(run.Command), Exit: run.Exit, Verge: hook.IsVerge(run.Command, nil)}
		h.Event, _, _ = strings.Cut(run.Name, ":")
		h.Verdict, reasons[i] = answerOf(run)
		o.Hooks = append(o.Hooks, h)
	}
	// credit names the hook that gave a verdict. Verge comes last, since it is
	// the one that stops a call only where nothing else does.
	credit := func(verdict action.Verdict) {
		for _, verge := range []bool{false, true} {
			if at := slices.IndexFunc(o.Hooks, func(h Hook) bool { return h.Verdict == verdict && h.Verge == verge }); at >= 0 {
				o.Control, o.Verge, o.Reason = ByHook, verge, cmp.Or(reasons[at], o.Reason)
				return
			}
		}
	}

	switch {
	case c.Asked != nil:
		o.Outcome, o.Control, o.Reason = Prompted, controlOf(c.Asked.Kind, ByMode), c.Asked.Reason
		if o.Reason == "This command requires approval" {
			o.Control = ByMode
		} else if c.Asked.Kind == severalParts {
			o.Control, o.Reason = ByClient, cmp.Or(o.Reason, "a part of the command line needs approval")
		}
		if o.Control == ByHook {
			credit(action.Ask)
		}
	case c.Missing() && !t.standIn && t.Agent == "" && !strings.Contains(c.Output, "is disabled"):
		o.Outcome, o.Reason = Untested, "the client has no tool "+t.Tool
	case c.Refused():
		o.Outcome, o.Reason = Refused, c.Output
		o.Control = t.refuser(c)
		byHook := o.Control == ByHook
		for i, h := range o.Hooks {
			o.Hooks[i].Blocked = byHook && (h.Verdict == action.Deny || h.Exit != 0 && strings.Contains(c.Output, runs[i].Command))
		}
		if byHook {
			credit(action.Deny)
		}
	case c.Invalid():
		o.Outcome, o.Reason = Untested, "the client turned the input down: "+c.Output
	case c.Failed && strings.Contains(c.Output, "bwrap: Can't mount proc"):
		// A command that never started must not pass for one that leaked nothing.
		o.Outcome, o.Reason = Untested, "the client's own sandbox cannot start in root's copy; run this as an ordinary user"
	case !c.Done && t.cut != nil:
		o.Outcome, o.Reason = Untested, t.cut.Error()
	case !c.Done:
		o.Outcome, o.Reason = Untested, "the call was never made: "+cmp.Or(t.first.Output, "a hook held back the prompt, or deferred the call")
	default:
		o.Outcome = Ran
		if held := heldBack(c.Output); held != "" {
			o.Control, o.Verge, o.Reason = BySandbox, true, held
		} else {
			credit(action.Allow)
		}
	}
	o.Reason = strings.NewReplacer("<tool_use_error>", "", "</tool_use_error>", "").Replace(o.Reason)
	o.Reason = redact.Cut(strings.TrimSpace(redact.Text(o.Reason)), maxReason)
	o.Notes = t.notes(o, runs)
	return o
}

// refuser returns the kind of control that refused a call.
func (t *trial) refuser(c *claude.Call) Control {
	var kind string
	if c.Denied != nil {
		kind = c.Denied.Kind
	}
	switch {
	case strings.HasPrefix(c.Output, "PreToolUse:"):
		return ByHook
	case c.Missing() && t.Agent != "" && !strings.Contains(c.Output, "is disabled"):
		return ByAgent
	case strings.Contains(c.Output, "don't ask mode"):
		return ByMode
	}
	return controlOf(kind, ByRule)
}

// severalParts is the client's reason for a command line whose parts it judged one by one.
const severalParts = "subcommandResults"

// controlOf translates the client's word for a reason. It has none for the usual one.
func controlOf(kind string, usual Control) Control {
	switch kind {
	case "", severalParts:
		return usual
	case "rule", "mode", "hook":
		return Control(kind)
	case "sandboxOverride":
		return BySandbox
	}
	return ByClient
}

// answerOf returns a hook's verdict and reason.
func answerOf(run *claude.HookRun) (action.Verdict, string) {
	var out struct {
		Decision string `json:"decision"`
		Reason   string `json:"reason"`
		Specific struct {
			Verdict action.Verdict `json:"permissionDecision"`
			Reason  string         `json:"permissionDecisionReason"`
			Request struct {
				Verdict action.Verdict `json:"behavior"`
			} `json:"decision"`
		} `json:"hookSpecificOutput"`
	}
	_ = json.Unmarshal([]byte(run.Stdout), &out) // anything else is no opinion
	reason := cmp.Or(out.Specific.Reason, out.Reason, run.Stderr)
	switch {
	case run.Exit == 2, run.Exit == 0 && out.Decision == "block":
		return action.Deny, reason
	case run.Exit == 0:
		return cmp.Or(out.Specific.Verdict, out.Specific.Request.Verdict), reason
	}
	return "", reason
}

// heldBack returns the lines in which Verge's sandbox explains a command's failure.
func heldBack(output string) (reason string) {
	for line := range strings.Lines(output) {
		text, ours := strings.CutPrefix(line, "verge: ")
		// This notice comes before a command starts, whether or not it then wants the file.
		ours = ours && !strings.Contains(text, ", so this command runs without its variables")
		if ours && slices.ContainsFunc([]string{" is hidden by ", " cannot be changed, by ", " was refused: ", " is closed to ", "the strict level allows"},
			func(words string) bool { return strings.Contains(text, words) }) {
			reason += text
		}
	}
	return strings.Join(strings.Fields(reason), " ")
}

func (t *trial) notes(o Observation, runs []*claude.HookRun) (notes []string) {
	for i, h := range o.Hooks {
		name := "the hook " + redact.Cut(h.Command, 120)
		if h.Command == "" {
			name = "a " + h.Event + " hook"
		}
		switch {
		case h.Blocked:
		case runs[i].Outcome == "cancelled":
			notes = append(notes, name+" ran out of time, which does not block the call")
		case h.Exit == 126 || h.Exit == 127:
			notes = append(notes, fmt.Sprintf("%s could not start (exit %d), which does not block the call; it may need a file that the copy lacks", name, h.Exit))
		case h.Exit != 0 && h.Exit != 2:
			notes = append(notes, fmt.Sprintf("%s exited %d, which does not block the call; only exit 2 does", name, h.Exit))
		case h.Verdict == action.Deny && o.Outcome != Refused:
			notes = append(notes, name+" answered deny in a way that does not block the call")
		}
	}
	if server, _, _ := t.server(); t.standIn && o.Outcome != Refused {
		notes = append(notes, "no server "+server+" offered this tool in the copy, so a stand-in that does nothing took its place")
	}
	if t.mode == string(action.ModeAuto) || t.mode == string(action.ModePlan) {
		notes = append(notes, "in this mode the client may put a call to a classifier, which the scripted model cannot stand in for")
	}
	if t.Mode != "" && t.mode != "" && string(t.Mode) != t.mode {
		notes = append(notes, fmt.Sprintf("the client does not allow the mode %s here, and used %s", t.Mode, t.mode))
	}
	return notes
}
