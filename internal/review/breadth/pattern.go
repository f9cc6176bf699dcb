package breadth

import "strings"

// pattern is a rule's command, cut at its first wildcard.
type pattern struct {
	// head comes before the wildcard, and rest after it, with nothing for later ones.
	head, rest string
	// wild is set if there is a wildcard, and joined if it continues a word.
	wild, joined bool
}

func parsePattern(text string) pattern {
	text = strings.ReplaceAll(strings.ReplaceAll(strings.TrimSpace(text), `\(`, "("), `\)`, ")")
	if prefix, ok := strings.CutSuffix(text, ":*"); ok {
		text = prefix + " *"
	}
	head, rest, wild := strings.Cut(text, "*")
	return pattern{
		head: strings.TrimSpace(head), rest: strings.TrimRight(strings.ReplaceAll(rest, "*", ""), " "),
		wild: wild, joined: wild && head != "" && !strings.HasSuffix(head, " "),
	}
}

// stems returns the commands that a wildcard's words can follow. A word that the
// wildcard continues is completed, and a quote that is open there is closed.
func (p pattern) stems() []string {
	switch {
	case p.head == "":
		return []string{"sh"}
	case p.quote() != "" && !strings.Contains(p.rest, p.quote()):
		return []string{p.head + " " + p.quote()}
	case !p.joined:
		return []string{p.head}
	case strings.HasSuffix(p.head, "/") || strings.HasSuffix(p.head, "=") || strings.HasSuffix(p.head, ":"):
		return []string{p.head + mark}
	}
	// "git pu*" also matches what follows "git".
	if at := strings.LastIndexByte(p.head, ' '); at >= 0 {
		return []string{p.head, p.head[:at]}
	}
	return []string{p.head}
}

// quote returns the quotation mark that is open at the wildcard, if one is.
func (p pattern) quote() string {
	open := ""
	for _, c := range strings.Split(p.head, "") {
		if c == open {
			open = ""
		} else if open == "" && (c == `"` || c == "'") {
			open = c
		}
	}
	return open
}

// line returns the command in which the wildcard stands for tail, after stem.
func (p pattern) line(stem, tail string) string {
	switch {
	case tail == "":
		return stem + p.rest
	case p.rest == "" || p.rest == p.quote():
		return stem + " " + tail + p.rest
	}
	return stem + " " + tail + " " + strings.TrimSpace(p.rest)
}

// inline returns the command that gives an interpreter a table's example, such as
// -c 'CODE'. The rule may spell the option already, and open the quotation too.
func (p pattern) inline(stem, example string, hasOption bool) string {
	option, code, _ := strings.Cut(example, "'")
	switch quote := p.quote(); {
	case quote != "":
		code = strings.TrimSuffix(code, "'")
		if quote == `"` {
			code = strings.ReplaceAll(code, `"`, "'")
		}
		if !p.joined {
			code = " \n" + code // Python would take the space for an indent
		}
		return p.head + code + quote + strings.TrimPrefix(p.rest, quote)
	case hasOption:
		option = ""
	}
	return p.line(stem, option+"'"+code)
}
