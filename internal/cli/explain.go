package cli

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/ledger"
)

// shownReasons is about what fits on a screen.
const shownReasons = 12

// printDecision explains a verdict in full.
func printDecision(out *printer, w workspace, call action.Call, d action.Decision) {
	out.line("%-5s  %s", verdictLabel(d.Verdict), bold.of(w.callText(call.Tool, ledger.Target(call.Input))))
	meaning := "Verge refuses this call"
	switch d.Verdict {
	case action.Allow:
		meaning = "It runs without a prompt"
	case action.Pass:
		meaning = "Verge leaves it to the client, which may prompt"
	case action.Degrade:
		meaning = "It runs without its write credential"
	case action.Ask:
		meaning = "It runs only if a person approves"
	}
	if call.Agent != "" {
		meaning += " (subagent " + call.Agent + ", " + string(call.Mode) + " mode)."
	} else {
		meaning += " (" + string(call.Mode) + " mode)."
	}
	out.line("       %s", dim.of(meaning))
	printReasons(out, w, d.Verdict, d.Reasons, 0)
	if f := termFacts(d); len(f) > 0 {
		out.line("")
		f.print(out)
	}
}

// termFacts describes a call's operation, and what it needs besides its verdict.
func termFacts(d action.Decision) (f facts) {
	if a := d.Action; a != nil && a.Effect != "" {
		f.addOperation(authority.Request{
			Operation: a.Operation, Effect: string(a.Effect), Target: a.Target, Amount: authority.Amount(a.Amount),
			Reversible: a.Reversible, Sensitive: a.Sensitive, Environment: a.Environment, Parties: a.Parties,
		})
	}
	if d.Needs.Grant {
		f.add("needs", "a grant")
	}
	for _, approval := range d.Needs.Approvals {
		text := quorumText(approval.Quorum, approval.Approvers)
		if len(approval.Evidence) > 0 {
			text += ", with evidence: " + strings.Join(approval.Evidence, ", ")
		}
		f.add("needs", text)
	}
	for _, budget := range d.Needs.Budgets {
		var limits []string
		if budget.Count > 0 {
			limits = append(limits, count(int(budget.Count), "call"))
		}
		if budget.Amount != "" {
			limits = append(limits, "amount "+budget.Amount)
		}
		f.add("budget", budget.Name+": "+strings.Join(limits, " and ")+" per "+budget.Per.String())
	}
	return f
}

// printReasons explains a verdict by its reasons, of which omitted more are not
// at hand. What is allowed is only listed when everything is.
func printReasons(out *printer, w workspace, verdict action.Verdict, reasons []action.Reason, omitted int) {
	var shown []action.Reason
	allowed := 0
	for _, r := range reasons {
		switch {
		case r.Verdict == action.Allow && verdict != action.Allow && reasons[0].Verdict != action.Allow:
			allowed++
		case len(shown) == shownReasons:
			omitted++
		default:
			at := len(shown)
			for i, earlier := range shown {
				if sameGrounds(earlier, r) {
					at = i + 1
				}
			}
			shown = slices.Insert(shown, at, r)
		}
	}
	if len(shown) > 0 {
		out.line("")
	}
	printBlocks(out, w, shown)
	if omitted > 0 {
		out.line("  and %s, none stricter", count(omitted+allowed, "more reason"))
	} else if allowed > 0 {
		out.line("  %-5s  %s", verdictLabel(action.Allow), count(allowed, "other effect"))
	}
}

// printBlocks prints a block for each reason: the effect, the rule and its
// place, the chain that leads to the effect, and the remedy.
func printBlocks(out *printer, w workspace, reasons []action.Reason) {
	field := func(name, value string) {
		if value != "" {
			out.line("         %-7s %s", dim.of(name), value)
		}
	}
	for i, r := range reasons {
		message := w.shortText(r.Message)
		heading := message
		if r.Effect != nil {
			heading = w.effectText(r.Effect)
		} else {
			message = ""
		}
		out.line("  %-5s  %s", verdictLabel(r.Verdict), cmp.Or(heading, "the whole call"))

		// Twenty files under one rule need the rule only once, after the last.
		if i+1 < len(reasons) && sameGrounds(r, reasons[i+1]) {
			continue
		}
		if r.Rule != "" {
			field("rule", strings.TrimSpace(r.Rule+"  "+w.placeText(action.Source{File: r.File, Line: r.Line})))
		} else if r.Effect != nil || !strings.Contains(r.Message, r.File) {
			field("in", w.placeText(action.Source{File: r.File, Line: r.Line}))
		}
		field("why", message)
		if r.Effect != nil {
			field("via", ellipsize(w.shortText(strings.Join(r.Effect.Via, " → ")), 400))
		}
		field("remedy", w.shortText(r.Remedy))
	}
}

// sameGrounds reports whether two reasons differ in nothing but their effects' verbs and targets.
func sameGrounds(a, b action.Reason) bool {
	if a.Effect == nil || b.Effect == nil || !slices.Equal(a.Effect.Via, b.Effect.Via) {
		return false
	}
	a.Effect, b.Effect = nil, nil
	return a == b
}

// effectText says what an effect does: "read .env", "may delete ~/notes".
func (w workspace) effectText(e *action.Effect) string {
	verb, target := string(e.Verb), e.Target
	switch {
	case e.Verb.OnPath():
		target = w.short(target)
		if e.Real != "" {
			target += ", a link to " + w.short(e.Real)
		}
	case e.Verb == action.Execute:
		target = w.shortText(target)
	case e.Verb == action.Connect:
		verb = "connect to"
	case e.Verb == action.External:
		verb = "make an outside change:"
	}
	text := verb + " " + ellipsize(target, 200)
	switch e.Certainty {
	case action.Possible:
		return "may " + text
	case action.Unknown:
		return text + " (effects unknown)"
	default:
		return text
	}
}

// placeText says where a rule or a fault stands.
func (w workspace) placeText(s action.Source) string {
	if name, ok := strings.CutPrefix(s.File, "baseline:"); ok {
		return "baseline: " + name
	}
	if s.File == "verge" {
		return "built in"
	}
	s.File = w.short(s.File)
	return s.String()
}

// shortText shortens the paths inside a text, as [workspace.short] does for one.
func (w workspace) shortText(text string) string {
	const separator = string(filepath.Separator)
	for _, pair := range [...][2]string{{w.project, ""}, {w.places.Home, "~" + separator}} {
		if dir := pair[0]; len(dir) > 1 && (pair[1] != "" || dir != w.places.Home) {
			// Only at the start of a word is it the start of a path.
			text = strings.ReplaceAll(" "+text+" ", " "+dir+separator+" ", " "+cmp.Or(pair[1], "."+separator)+" ")
			text = strings.ReplaceAll(text[:len(text)-1], " "+dir+separator, " "+pair[1])[1:]
		}
	}
	return text
}

// callText spells a call for a heading: a command as it is, and anything else
// after its tool's name.
func (w workspace) callText(tool, target string) string {
	if tool == "Bash" && target != "" {
		return target
	}
	return strings.TrimSpace(tool + " " + w.shortText(target))
}

// ellipsize cuts text to at most limit characters.
func ellipsize(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i] + "…"
		}
	}
	return text
}
