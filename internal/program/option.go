package program

import (
	"iter"
	"slices"
	"strings"
)

// Option is one entry of a Spec's Flags.
type Option struct {
	// Names are the spellings, joined by "|", the canonical one first.
	Names string
	// Roles has the role of each value, joined by ",". It is empty for an option
	// that takes none.
	Roles string
	// Attached is set when a value counts only in the same word.
	Attached bool
	Trait    string
}

// Name returns the canonical spelling.
func (o Option) Name() string {
	name, _, _ := strings.Cut(o.Names, "|")
	return name
}

func parseOption(entry string) Option {
	var o Option
	entry, o.Trait, _ = strings.Cut(entry, ":")
	names, roles, valued := strings.Cut(entry, "=")
	if o.Names = names; valued {
		o.Names, o.Attached = strings.CutSuffix(names, "?")
		if o.Roles = roles; roles == "" {
			o.Roles = string(Text)
		}
	}
	return o
}

// Options yields the entries of s.Flags.
func (s *Spec) Options() iter.Seq[Option] {
	return func(yield func(Option) bool) {
		for entry := range strings.FieldsSeq(s.Flags) {
			if !yield(parseOption(entry)) {
				return
			}
		}
	}
}

// option finds an exact spelling by searching the table's text, which is faster
// than taking the table apart.
func (s *Spec) option(name string) (Option, bool) {
	const space = " \t\n"
	for from := 0; ; {
		at := strings.Index(s.Flags[from:], name)
		if at < 0 {
			return Option{}, false
		}
		at += from
		from = at + len(name)
		if at > 0 && strings.IndexByte("|"+space, s.Flags[at-1]) < 0 ||
			from < len(s.Flags) && strings.IndexByte("|=?:"+space, s.Flags[from]) < 0 {
			continue
		}
		entry := s.Flags[strings.LastIndexAny(s.Flags[:at], space)+1:]
		if end := strings.IndexAny(entry, space); end >= 0 {
			entry = entry[:end]
		}
		o := parseOption(entry)
		if _, ok := answers(o.Names, name); ok {
			return o, true
		}
	}
}

// abbreviated finds the one long option that starts with prefix.
func (s *Spec) abbreviated(prefix string) (found Option, ok bool) {
	if !strings.Contains(s.Flags, prefix) {
		return Option{}, false
	}
	for o := range s.Options() {
		if slices.ContainsFunc(strings.Split(o.Names, "|"), func(n string) bool { return strings.HasPrefix(n, prefix) }) {
			if ok {
				return Option{}, false
			}
			found, ok = o, true
		}
	}
	return found, ok
}
