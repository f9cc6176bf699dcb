package program

import (
	"strings"
	"unicode/utf8"

	"github.com/verge/verge/internal/word"
)

// awkToken is a name, an operator or a string. Numbers and patterns are "0".
type awkToken struct {
	text string
	// literal is set for a string, whose value is then the text.
	literal bool
	// depth is the number of parentheses and brackets around it.
	depth int
}

type awkScanner struct {
	*findings
	rest   string
	tokens []awkToken
	// headers says of each open parenthesis whether if, while or for owns it.
	headers []bool
	// operand is set after a value, where a slash divides and a newline ends the
	// statement. Unsure is set where awks disagree about that slash.
	operand, unsure bool
}

func awkScan(source string, f *findings) []awkToken {
	s := awkScanner{findings: f, rest: source}
	for s.rest != "" {
		switch c := s.rest[0]; {
		case c == ' ' || c == '\t' || c == '\r':
			s.rest = s.rest[1:]
		case strings.HasPrefix(s.rest, "\\\n"):
			s.rest = s.rest[2:]
		case c == '#':
			comment, _, _ := strings.Cut(s.rest, "\n")
			s.rest = s.rest[len(comment):]
		case c == '\n' && s.after(",", "&&", "||", "?", ":", "\n"):
			s.rest = s.rest[1:]
		case c == '"':
			s.text()
		case c == '/':
			s.slash()
		default:
			s.word()
		}
	}
	return s.tokens
}

// after reports whether the last token is one of the names or operators.
func (s *awkScanner) after(texts ...string) bool {
	return (&awkReader{tokens: s.tokens}).is(len(s.tokens)-1, texts...)
}

func (s *awkScanner) emit(text string, size int, operand bool) {
	s.tokens = append(s.tokens, awkToken{text: text, depth: len(s.headers)})
	s.rest, s.operand, s.unsure = s.rest[size:], operand, false
}

func awkIsDigit(c byte) bool { return c >= '0' && c <= '9' }

// awkNameLength returns the length of the name at the start of s.
func awkNameLength(s string) int {
	n := 0
	for n < len(s) && (s[n] == '_' || s[n]|0x20 >= 'a' && s[n]|0x20 <= 'z' || n > 0 && awkIsDigit(s[n])) {
		n++
	}
	return n
}

func (s *awkScanner) word() {
	if n := awkNameLength(s.rest); n > 0 {
		name := s.rest[:n]
		_, keyword := answers("print printf return else do in case exit", name)
		s.emit(name, n, !keyword)
		_, s.unsure = answers("length getline case next nextfile break continue BEGIN END", name)
		return
	}
	_, size := utf8.DecodeRuneInString(s.rest)
	switch c := s.rest[:size]; {
	case awkIsDigit(c[0]) || c == ".":
		s.emit("0", len(s.rest)-len(strings.TrimLeft(s.rest, "0123456789.")), true)
		// Where 1e3 or 0xf ends, and the next name starts, depends on the awk.
		if n := awkNameLength(s.rest); n > 0 && strings.Trim(s.rest[:n], "0123456789abcdefxABCDEFX") != "" {
			s.doubt(s.rest[:n])
		}
	case c == "(" || c == "[":
		header := s.after("if", "while", "for")
		s.emit(c, 1, false)
		s.headers = append(s.headers, header)
	case (c == ")" || c == "]") && len(s.headers) > 0:
		header := s.headers[len(s.headers)-1]
		s.headers = s.headers[:len(s.headers)-1]
		s.emit(c, 1, !header)
		s.unsure = header
	case !word.Known(c):
		s.emit(c, size, true)
	default:
		if _, pair := answers("&& >> >= <= == != ++ --", s.rest[:min(2, len(s.rest))]); pair || strings.HasPrefix(s.rest, "||") || strings.HasPrefix(s.rest, "|&") {
			c = s.rest[:min(2, len(s.rest))]
		}
		if !strings.ContainsAny(c[:1], "\n{};,$+-*%^!<>=~?:&|@") {
			s.doubt(c)
		}
		step := c == "++" || c == "--"
		s.emit(c, len(c), step)
		s.unsure = step || c == "$"
	}
}

// text reads a string. An escape other than the usual few leaves its value unknown.
func (s *awkScanner) text() {
	var b strings.Builder
	i := 1
	for ; i < len(s.rest) && s.rest[i] != '"'; i++ {
		if s.rest[i] != '\\' || i+1 == len(s.rest) {
			b.WriteByte(s.rest[i])
			continue
		}
		i++
		if at := strings.IndexByte(`"\nt`, s.rest[i]); at >= 0 {
			b.WriteByte("\"\\\n\t"[at])
		} else {
			b.WriteString(word.Many)
		}
	}
	if i == len(s.rest) {
		s.doubt("an unfinished string")
	}
	s.emit(b.String(), min(i+1, len(s.rest)), true)
	s.tokens[len(s.tokens)-1].literal = true
}

// slash reads a division or a pattern.
func (s *awkScanner) slash() {
	if s.unsure {
		s.doubt("/")
	}
	if s.operand {
		s.emit("/", 1, false)
		return
	}
	brackets, first, hidden := 0, 0, false
	for i := 1; i < len(s.rest) && s.rest[i] != '\n'; i++ {
		switch c := s.rest[i]; {
		case c == '\\':
			i++
		case c == '[' && brackets == 0:
			if brackets, first = 1, i+1; strings.HasPrefix(s.rest[first:], "^") {
				first++
			}
		case c == '[' && strings.HasPrefix(s.rest[i:], "[:"):
			brackets++
		case c == ']' && brackets > 0 && i != first:
			brackets--
		case c == '/' && brackets > 0:
			hidden = true
		case c == '/':
			s.emit("0", i+1, true)
			return
		case hidden && brackets > 0 && strings.IndexByte("({;", c) >= 0:
			s.doubt("/") // an awk that ended the pattern at the slash would be in code here
		}
	}
	s.doubt("an unfinished pattern")
	s.emit("/", 1, false)
	s.operand = true
}
