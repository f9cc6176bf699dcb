package policy

import (
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/word"
)

// programRules are the command rules that could speak of one program.
type programRules struct {
	glob.Index[*rule]
	lookups atomic.Int64
}

// patientLookups is how often a program's rules are all tried before they are indexed.
// A hook judges a few commands, for which an index costs more than it saves.
const patientLookups = 32

// rulesFor returns the command rules that could speak of a command.
func (p *Policy) rulesFor(cmd *action.Command) []*rule {
	rules := p.rulesOn(cmd)
	if !rules.Narrows() || rules.lookups.Add(1) <= patientLookups {
		return rules.All
	}
	if marks, known := marksOf(cmd); known {
		return rules.Under(marks)
	}
	return rules.All
}

func (p *Policy) rulesOn(cmd *action.Command) *programRules {
	if cached, ok := p.candidates.Load(cmd.Program); ok {
		return cached.(*programRules)
	}
	rules := slices.Clip(p.anyProgram)
	var keys []string
	for _, name := range p.catalog.Spellings(cmd.Program) {
		if key := programKey(name); !slices.Contains(keys, key) {
			keys, rules = append(keys, key), append(rules, p.byProgram[key]...)
		}
	}
	slices.SortFunc(rules, func(a, b *rule) int { return a.id - b.id })
	found := &programRules{Index: glob.NewIndex(rules, func(r *rule) [][]string { return [][]string{p.commandOf(r).marks()} })}
	// Most calls use known programs. A name from the call must not fill the cache.
	if len(rules) > len(p.anyProgram) || !cmd.Loose {
		p.candidates.Store(cmd.Program, found)
	}
	return found
}

// mark is what remains of a word in all its spellings: "x" for "x", "./x", "a/x/" and "--file=x".
func mark(w string) string {
	w = path.Clean(w)
	return w[strings.LastIndexAny(w, "/=")+1:]
}

// appendMarks appends the mark of each piece of the texts that has no wildcard.
func appendMarks(marks []string, texts ...string) []string {
	for _, text := range texts {
		for piece := range strings.FieldsFuncSeq(text, func(r rune) bool { return r <= ' ' || unicode.IsSpace(r) }) {
			if !strings.Contains(piece, "*") {
				marks = append(marks, mark(piece))
			}
		}
	}
	return marks
}

// marks returns marks that every command has of which the rule speaks. A rule can match
// as written, as words or by its form, so these are the ones that all three demand.
func (c *commandPattern) marks() []string {
	written, marks := appendMarks(nil, c.text), appendMarks(nil, c.words[min(1, len(c.words)):]...)
	if marks = slices.DeleteFunc(marks, func(m string) bool { return !slices.Contains(written, m) }); c.form == nil {
		return marks
	}
	parts := slices.Concat(c.form.Sub, c.form.Operands)
	for _, flag := range c.form.Flags {
		if !flag.Neutral && flag.Value != "" {
			parts = append(parts, flag.Value)
		}
	}
	return slices.DeleteFunc(marks, func(m string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(part, "*") && mark(part) == m })
	})
}

// marksOf returns the marks of a command in all its readings, unless a part of it is computed.
func marksOf(cmd *action.Command) (marks []string, known bool) {
	marks = appendMarks(marks, slices.Concat([]string{cmd.Written}, cmd.Words, cmd.Canonical, cmd.Spelled)...)
	for _, reading := range append([]*action.Command{cmd, cmd.Same}, cmd.Also...) {
		if reading == nil {
			continue
		}
		parts := slices.Concat(reading.Sub, reading.Operands)
		for _, flag := range reading.Flags {
			parts = append(parts, flag.Value)
		}
		for _, part := range parts {
			if !word.Known(part) {
				return nil, false
			}
			marks = append(marks, mark(part))
		}
		if reading.Open {
			return nil, false
		}
	}
	return marks, true
}
