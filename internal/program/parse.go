package program

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/word"
)

// maxGuesses is how many unknown options are tried both with and without a value.
const maxGuesses = 3

// Parse reads a command's words. It looks at nothing else, so it serves for the
// text of a rule as well as for a call.
func (c *Catalog) Parse(words []string) *Run {
	r := c.read(words, 0)
	// An unknown option may take the next word. Deny rules get each reading.
	for n := 1; n <= min(r.doubts, maxGuesses); n++ {
		other := c.read(words, n)
		r.Also = append(r.Also, other.Command)
		r.readings = append(r.readings, other)
	}
	return r
}

// lookup finds a program however it is spelled: /usr/bin/Python3.12.
func (c *Catalog) lookup(first string) (*Spec, string) {
	name := strings.TrimSuffix(strings.ToLower(path.Base(first)), ".exe")
	if spec, canonical := c.find(name); spec != nil {
		return spec, canonical
	}
	if stem := strings.TrimRight(name, "0123456789."); stem != name && stem != "" {
		if spec, canonical := c.find(stem); spec != nil && !spec.Plain {
			return spec, canonical
		}
	}
	return nil, name
}

// reader is the state of one reading of a command's words.
type reader struct {
	*Run
	rest []string
	// valued is how many more unknown options are taken to have a value.
	valued int
	style  Style
}

func (c *Catalog) read(words []string, valued int) *Run {
	r := &Run{Command: &action.Command{Words: words, Separator: -1}, roleOf: roleOf}
	p := reader{Run: r, rest: words[1:], valued: valued}
	spec, name := c.lookup(words[0])
	if spec != nil && spec.Means != "" {
		means := strings.Fields(spec.Means)
		p.rest = append(means[1:], p.rest...)
		spec, name = c.lookup(means[0])
	}
	if r.Program = name; spec == nil {
		spec, r.Unknown = &unknownProgram, true
	}
	p.enter(spec)
	ended := false
	for len(p.rest) > 0 {
		w := p.next()
		switch {
		case p.style&Raw != 0 || ended:
			r.Open = r.Open || p.style&Raw != 0 && r.Spec.Describe == nil && !r.Spec.Plain && word.CouldBeOption(w)
			r.Operands = append(r.Operands, w)
		case w == "--" && (len(r.Spec.Subs) == 0 || len(r.Operands) > 0):
			ended, r.Separator = true, len(r.Operands)
		case w == "--":
		case len(w) > 1 && w[0] == '-':
			p.option(w)
		case len(w) > 1 && w[0] == '+' && p.style&Plus != 0:
			p.option(w)
			for _, letter := range w[1:] {
				p.Drop("-" + strings.Trim(string(letter), "c"))
			}
			p.Unclear(w)
		case len(r.Operands) == 0 && p.subcommand(w):
		default:
			r.Open = r.Open || word.CouldBeOption(w)
			r.Operands = append(r.Operands, w)
			ended = p.style&Ordered != 0
		}
	}
	p.finish(words[0])
	return r
}

var unknownProgram = Spec{}

func (p *reader) next() string {
	w := p.rest[0]
	p.rest = p.rest[1:]
	return w
}

func (p *reader) enter(spec *Spec) {
	if p.Spec != nil && p.Spec.Style&Inherited == 0 {
		for i := range p.Flags {
			p.Flags[i].Leading = true
		}
	}
	p.style = p.style&(Abbreviated|SingleDash|Negatable) | spec.Style
	p.Spec, p.levels, p.tail = spec, append(p.levels, spec), p.rest
}

// subcommand descends into the subcommand w, and reports whether there is one.
func (p *reader) subcommand(w string) bool {
	sub, name := find(p.Spec.Subs, w)
	switch {
	case sub != nil && sub.Means != "":
		means, up := strings.CutPrefix(sub.Means, "../")
		if up {
			// Rules for the group as written, "docker image *", still hold.
			p.tail = p.rest
			p.AlsoIs(append(slices.Clone(p.Sub), name)...)
			p.Sub, p.levels = p.Sub[:len(p.Sub)-1], p.levels[:len(p.levels)-1]
			p.Spec = p.levels[len(p.levels)-1]
		}
		p.rest = append(strings.Fields(means), p.rest...)
		return true
	case sub == nil && p.Spec.Default != "" && word.Known(w):
		p.rest, p.Defaulted = append([]string{w}, p.rest...), true
		sub, name = find(p.Spec.Subs, p.Spec.Default)
	case sub == nil:
		if len(p.Spec.Subs) > 0 && p.Spec.Args == "" {
			// An unknown subcommand has options of its own.
			p.enter(&Spec{Style: Lenient})
			p.Sub, p.UnknownSub, p.Open = append(p.Sub, w), true, p.Open || !word.Known(w)
			return true
		}
		return false
	}
	p.Sub = append(p.Sub, name)
	p.enter(sub)
	return true
}

// lookup finds an option of the current subcommand, or one that it inherits.
func (p *reader) lookup(name string, find func(*Spec, string) (Option, bool)) (Option, bool) {
	for i, spec := range slices.Backward(p.levels) {
		if i == len(p.levels)-1 || spec.Style&Inherited != 0 {
			if o, ok := find(spec, name); ok {
				return o, true
			}
		}
	}
	return Option{}, false
}

func (p *reader) long(name string) (Option, bool) {
	if p.style&SingleDash != 0 {
		name = "-" + strings.TrimLeft(name, "-")
		if o, ok := p.lookup(name, (*Spec).option); ok {
			return o, true
		}
		name = "-" + name
	}
	if o, ok := p.lookup(name, (*Spec).option); ok {
		return o, true
	}
	if rest, ok := strings.CutPrefix(name, "--no-"); ok && p.style&Negatable != 0 {
		if o, ok := p.long("--" + rest); ok {
			p.Drop(o.Name())
			return Option{Names: name}, true
		}
	}
	if p.style&Abbreviated == 0 {
		return Option{}, false
	}
	if name == "--help" || name == "--version" {
		return Option{Names: name}, true
	}
	return p.lookup(name, (*Spec).abbreviated)
}

func (p *reader) option(w string) {
	p.Open = p.Open || strings.Contains(w, word.Many)
	name, value, attached := strings.Cut(w, "=")
	if w[1] == '-' || p.style&SingleDash != 0 {
		o, ok := p.long(name)
		if !ok {
			o = p.unknown(name, attached)
		}
		p.add(o, value, attached)
		return
	}
	if len(name) > 2 {
		if o, ok := p.lookup(name, (*Spec).option); ok {
			p.add(o, value, attached)
			return
		}
	}
	if strings.Trim(w[1:], "0123456789"+word.Token) == "" {
		if o, ok := p.lookup("-NUM", (*Spec).option); ok {
			p.record(o, []string{w[1:]})
			return
		}
	}
	for rest := w[1:]; rest != ""; {
		letter := "-" + rest[:1]
		if word.Index(rest) == 0 {
			p.Open = true
			return
		}
		rest = rest[1:]
		o, ok := p.lookup(letter, (*Spec).option)
		if !ok && letter[1] >= '0' && letter[1] <= '9' {
			o, ok = p.lookup("-NUM", (*Spec).option)
			o.Roles = ""
		}
		if !ok {
			o = p.unknown(letter, rest != "")
		}
		if o.Roles != "" {
			if p.style&Abbreviated == 0 {
				rest = strings.TrimPrefix(rest, "=") // getopt keeps it; other parsers do not
			}
			p.add(o, rest, rest != "")
			return
		}
		p.add(o, "", false)
	}
}

// unknown returns the guess for an option that is not in the table.
func (p *reader) unknown(name string, attached bool) Option {
	o := Option{Names: name, Trait: traitUnknown}
	p.Open = p.Open || !word.Known(name)
	if p.style&Lenient == 0 && p.Strange == "" {
		p.Strange = name
	}
	if !attached && len(p.rest) > 0 && !strings.HasPrefix(p.rest[0], "-") {
		p.doubts++
		if p.valued > 0 {
			p.valued--
			o.Roles = string(Text)
		}
	}
	return o
}

func (p *reader) add(o Option, value string, attached bool) {
	var values []string
	if attached {
		values = append(values, value)
	}
	if o.Roles == string(Rest) {
		for len(p.rest) > 0 {
			w := p.next()
			if w == ";" {
				break
			}
			values, p.Open = append(values, w), p.Open || strings.Contains(w, word.Many)
		}
	} else if o.Roles != "" && !o.Attached {
		for len(values) <= strings.Count(o.Roles, ",") && len(p.rest) > 0 {
			values = append(values, p.next())
			p.Open = p.Open || strings.Contains(values[len(values)-1], word.Many)
		}
	}
	p.record(o, values)
}

func (p *reader) record(o Option, values []string) {
	if o.Name() == "-NUM" && len(values) == 0 {
		return
	}
	p.Flags = append(p.Flags, action.Flag{Name: o.Name(), Value: strings.Join(values, " "), Neutral: o.Trait == traitNeutral})
	p.given = append(p.given, given{o, values, len(p.Operands)})
}

func (p *reader) finish(first string) {
	p.Ordered = p.style&(Ordered|Raw) != 0
	p.Plain = p.Spec.Plain
	for _, g := range p.given {
		switch g.Trait {
		case traitRule, traitCode:
			p.Plain = false
		case traitInfo:
			p.Plain = p.Plain || len(p.Words) == 2
		}
	}
	for _, spec := range p.levels {
		if spec.Normalize != nil {
			spec.Normalize(p.Run)
		}
	}
	p.Canonical = slices.Concat([]string{p.Program}, p.Sub, p.tail)
	// Another file of the same name is not the program that the table describes.
	dir, base := path.Split(first)
	foreign := dir != "" && dir != "/usr/bin/" && dir != "/bin/" || base != strings.ToLower(base) || strings.HasSuffix(base, ".exe")
	p.Loose = p.Loose || p.Unknown || p.Strange != "" || p.doubts > 0 || dir != "" || foreign
	p.Plain = p.Plain && p.Strange == "" && !foreign && !p.Open
}
