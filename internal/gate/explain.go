package gate

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/inert"
	"github.com/verge/verge/internal/redact"
)

// maxExplained is how many reasons an explanation spells out. Every remedy is kept.
const maxExplained = 4

// Explain words a decision for the agent, or for the person at a prompt: what
// was stopped, by which rule, and what to do instead.
func (g *Gate) Explain(call action.Call, d action.Decision) string {
	if !d.Verdict.Stops() {
		return "Verge: every effect of this call is covered by your policy."
	}
	lines := []string{"Verge refused this " + quotable(call.Tool) + " call."}
	if d.Verdict == action.Ask {
		lines[0] = "Verge asks before this " + quotable(call.Tool) + " call."
	}
	var remedies, exclusions []string
	where := ""
	for _, r := range d.Reasons {
		if r.Verdict != d.Verdict {
			break
		}
		if len(lines) <= maxExplained {
			lines = append(lines, "- "+g.sentence(r))
		}
		if r.Effect != nil && r.Effect.Remedy != "" && strings.HasSuffix(r.Remedy, r.Effect.Remedy) {
			exclusion, placed := strings.CutSuffix(r.Effect.Remedy, action.BeforeOperands)
			if exclusions = append(exclusions, quotable(exclusion)); placed {
				where = action.BeforeOperands
			}
		} else if remedy := quotable(r.Remedy); remedy != "" && !slices.Contains(remedies, remedy) {
			remedies = append(remedies, remedy)
		}
	}
	if slices.Sort(exclusions); len(exclusions) > 0 {
		remedies = append(remedies, "Search a narrower path, or run it again with: "+strings.Join(slices.Compact(exclusions), " ")+where)
	}
	if len(remedies) == 0 && d.Verdict == action.Deny {
		remedies = []string{"The rule holds for any other way of doing this too. Go on without it, or ask the user."}
	}
	if d.Verdict == action.Deny && len(d.Reasons) > 0 && byWildcard(d.Reasons[0].Effect) {
		remedies = append(remedies, "A wildcard takes this in. If you were after the other paths, name them instead.")
	}
	return strings.Join(slices.Concat(lines, remedies, g.WaysOut(d)), "\n")
}

// quotable makes outside text fit for one line of an explanation. Each piece is
// redacted alone, as "credentials" before a colon would pass for a secret's name.
func quotable(text string) string { return inert.Text(redact.Text(text)) }

func (g *Gate) sentence(r action.Reason) string {
	var parts []string
	if e := r.Effect; e != nil {
		what := string(e.Verb) + " " + g.shorten(e.Target)
		if e.Certainty == action.Possible && r.Rule == "" {
			what = "may " + what // a rule's message says so itself
		}
		if e.Real != "" {
			what += " (a link to " + g.shorten(e.Real) + ")"
		}
		if len(e.Via) > 0 {
			what += ", through " + g.shorten(strings.Join(e.Via, " > "))
		}
		parts = append(parts, what)
	}
	if r.Rule != "" {
		place := " at " + g.shorten(action.Source{File: r.File, Line: r.Line}.String())
		if name, ok := strings.CutPrefix(r.File, "baseline:"); ok {
			place = " (Verge's baseline, " + name + ")"
		} else if r.File == "verge" {
			place = " (built into Verge)"
		}
		parts = append(parts, "rule "+r.Rule+place)
	}
	if r.Message != "" {
		parts = append(parts, r.Message)
	}
	for i, part := range parts {
		parts[i] = quotable(part)
	}
	return strings.Join(parts, ": ")
}

// shorten writes paths as the agent would: from the project, or from "~".
func (g *Gate) shorten(text string) string {
	if home := g.set.Places.Home; g.set.Project != "/" && home != "/" && strings.Contains(text, "/") {
		return g.shortener().Replace(text)
	}
	return text
}
