package pins

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rogpeppe/go-internal/diff"
)

// Part says what has changed.
type Part string

// The parts of a server's claims.
const (
	LaunchPart       Part = "launch"
	InstructionsPart Part = "instructions"
	ToolPart         Part = "tool"
)

// Change is one difference between what is pinned and what was seen. Its text
// is the server's, and must be made inert before it is shown.
type Change struct {
	Part Part   `json:"part"`
	Tool string `json:"tool,omitempty"`
	// Before is empty for what is new.
	Before string `json:"before"`
	After  string `json:"after"`
}

// Changes lists what waits to be accepted.
func (r Record) Changes() (changes []Change) {
	if was, is := r.Pinned.Launch, r.Seen.Launch; was != nil && is != nil && was.Digest != is.Digest {
		change := Change{Part: LaunchPart, Before: was.Text, After: is.Text}
		if was.Text == is.Text {
			change.After += "  (what is redacted has changed)"
		}
		changes = append(changes, change)
	}
	if was, is := cmp.Or(r.Pinned.Instructions, new("")), r.Seen.Instructions; is != nil && *was != *is {
		changes = append(changes, Change{Part: InstructionsPart, Before: *was, After: *is})
	}
	for _, name := range slices.Sorted(maps.Keys(r.Seen.Tools)) {
		if was, is := r.Pinned.Tools[name], r.Seen.Tools[name]; was != is {
			changes = append(changes, Change{ToolPart, name, indented(was), indented(is)})
		}
	}
	return changes
}

func indented(definition string) string {
	v := jsontext.Value(definition)
	if v.Indent(jsontext.WithIndent("  ")) != nil {
		return definition
	}
	return string(v)
}

// Diff returns the change as the hunks of a unified diff, with nothing cut short.
func (c Change) Diff() string {
	lines := func(text string) []byte {
		if text == "" {
			return nil
		}
		return []byte(text + "\n")
	}
	_, hunks, _ := strings.Cut(string(diff.Diff("before", lines(c.Before), "after", lines(c.After))), "+++ after\n")
	return hunks
}
