package report

import (
	"fmt"
	"strings"
)

// Stops is a list of stopped calls under its heading.
type Stops struct {
	Title, Meaning string
	List
}

// Stops returns what only Verge stops, and what the client does.
func (r *Report) Stops() []Stops {
	return []Stops{
		{"Only Verge stops this", "Without Verge's hook, the client would run these, or only ask.", r.VergeStops},
		{"The client stops this", "The client's own deny and ask rules catch these.", r.ClientStops},
	}
}

// Notes says what was read, and what was left out.
func (r *Report) Notes() (notes []string) {
	for _, read := range r.Read {
		if read.Files > 0 && (read.Calls > 0 || len(r.Tools) == 0) {
			notes = append(notes, fmt.Sprintf("From the %s: %s, in %s.", read.Origin, Count(read.Calls, "call"), Count(read.Files, "file")))
		}
		if read.Damaged > 0 {
			var places []string
			for _, at := range read.Damage {
				places = append(places, at.String())
			}
			notes = append(notes, fmt.Sprintf("Left out %s in the %s, starting with %s.", Count(read.Damaged, "damaged line"), read.Origin, strings.Join(places, ", ")))
		}
	}
	if r.Unjudged > 0 && r.Replay == nil {
		notes = append(notes, "Today's rules were not applied to "+Count(r.Unjudged, "call")+" (rare, very long, or a patch), so the lists of prompts and stops lack them.")
	}
	return notes
}

// Gain says what the proposals would have saved.
func (p Proposals) Gain() string {
	text := fmt.Sprintf("Prompts fall from %s to %s with the client alone, and from %s to %s with Verge",
		Number(p.Before.Client), Number(p.After.Client), Number(p.Before.Verge), Number(p.After.Verge))
	if p.Estimated {
		return text + " (estimated from a sample)."
	}
	return text + "."
}

// Title says what was replayed.
func (r *Replay) Title() string {
	if r.Replaces != "" {
		return "Replay with " + r.Policy + " in place of " + r.Replaces
	}
	return "Replay with " + r.Policy + " added to today's rules"
}

// Summary says how much changes.
func (r *Replay) Summary() string {
	text := fmt.Sprintf("Of %s, %s would be treated more strictly and %s more loosely.", Count(r.Calls, "call"), Number(r.Stricter), Number(r.Looser))
	if r.Skipped > 0 {
		text += " Not replayed, as the ledger does not hold the whole input: " + Count(r.Skipped, "call") + "."
	}
	return text
}
