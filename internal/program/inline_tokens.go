package program

import (
	"strconv"
	"strings"

	"github.com/verge/verge/internal/word"
)

// inlineLanguage is a language that a call can hold code in.
type inlineLanguage uint8

const (
	inlinePython inlineLanguage = iota
	inlineJavaScript
	inlineRuby
	inlinePerl
	inlinePHP
)

type inlineKind uint8

const (
	inlineEnd      inlineKind = iota
	inlineName                // a word, number or variable
	inlineString              // text, with its escapes resolved
	inlineTemplate            // text that may interpolate, as written
	inlineBacktick            // a command, as written
	inlineWords               // a list of words: qw(a b)
	inlineOpaque              // a regular expression
	inlineSign                // one character of punctuation, or a newline
)

type inlineToken struct {
	kind inlineKind
	text string
}

// inlineLexer yields tokens one at a time. It only has to tell code from text
// and comments, so one lexer serves all the languages.
type inlineLexer struct {
	language inlineLanguage
	rest     string
	token    inlineToken
}

func inlineIsWord(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

func (l *inlineLexer) is(sign string) bool { return l.token.kind == inlineSign && l.token.text == sign }

func (l *inlineLexer) take(n int) string {
	text := l.rest[:min(n, len(l.rest))]
	l.rest = l.rest[len(text):]
	return text
}

func (l *inlineLexer) next() {
	slashes := l.language == inlineJavaScript || l.language == inlinePHP
	for l.rest != "" {
		switch c := l.rest[0]; {
		case c == ' ' || c == '\t' || c == '\r':
			l.rest = l.rest[1:]
		case inlineIsWord(c):
			l.token = l.word(c)
			return
		case c == '(' || c == ')' || c == ',' || c == '.' || c == '\n' || c == '[' || c == ']':
			// Most signs are these, which start nothing longer.
			l.token, l.rest = inlineToken{inlineSign, l.rest[:1]}, l.rest[1:]
			return
		case strings.HasPrefix(l.rest, "\\\n"):
			l.take(2)
		case c == '#' && l.language != inlineJavaScript, slashes && strings.HasPrefix(l.rest, "//"):
			line, _, _ := strings.Cut(l.rest, "\n")
			l.take(len(line))
		case slashes && strings.HasPrefix(l.rest, "/*"):
			_, l.rest, _ = strings.Cut(l.rest[2:], "*/")
		default:
			l.token = l.scan(c)
			return
		}
	}
	l.token = inlineToken{}
}

// afterValue reports whether a slash here would divide, and not start a pattern.
func (l *inlineLexer) afterValue() bool {
	switch l.token.kind {
	case inlineEnd, inlineSign:
		return l.is(")") || l.is("]") || l.is("}")
	case inlineName:
		return !among("if unless and or not split grep return while when", l.token.text)
	}
	return true
}

func (l *inlineLexer) scan(c byte) inlineToken {
	switch {
	case c == '\'' || c == '"':
		return l.quoted("")
	case c == '`' && l.language == inlineJavaScript:
		return inlineToken{inlineTemplate, l.delimited()}
	case c == '`' && l.language != inlinePython:
		return inlineToken{inlineBacktick, l.delimited()}
	case c == '/' && l.language != inlinePython && l.language != inlinePHP && !l.afterValue():
		return inlineToken{inlineOpaque, l.delimited()}
	case c == '%' && l.language == inlineRuby && len(l.rest) > 2 && strings.IndexByte("xwqQr", l.rest[1]) >= 0 && strings.IndexByte("([{|/", l.rest[2]) >= 0:
		return l.quoteLike(l.take(2)[1:])
	case strings.HasPrefix(l.rest, "::") || strings.HasPrefix(l.rest, "->") && l.language != inlinePython || strings.HasPrefix(l.rest, "?."):
		l.take(2)
		return inlineToken{inlineSign, "::"}
	case strings.HasPrefix(l.rest, "==") || strings.HasPrefix(l.rest, "=>") || strings.HasPrefix(l.rest, "=~"):
		return inlineToken{inlineSign, l.take(2)}
	}
	return inlineToken{inlineSign, l.take(1)}
}

// word reads a name, or a string that the name is a prefix of.
func (l *inlineLexer) word(c byte) inlineToken {
	n := 1
	for n < len(l.rest) && inlineIsWord(l.rest[n]) {
		n++
	}
	if l.language == inlinePerl && n == 1 && c == '$' && len(l.rest) > 1 && strings.IndexByte("#'`\"/", l.rest[1]) >= 0 {
		n++ // $# and its kin
	}
	name := l.take(n)
	switch {
	case l.rest == "":
	case l.language == inlinePython && n <= 2 && (l.rest[0] == '\'' || l.rest[0] == '"') && strings.Trim(name, "rbfuRBFU") == "":
		return l.quoted(strings.ToLower(name))
	case l.language == inlinePerl && n <= 2 && among("q qq qw qx qr m s y tr", name) && strings.IndexByte("/|#!{([<~@%:^+'\"", l.rest[0]) >= 0:
		return l.quoteLike(name)
	}
	return inlineToken{inlineName, name}
}

// quoteLike reads what follows an operator such as Perl's qw or Ruby's %x.
func (l *inlineLexer) quoteLike(operator string) inlineToken {
	open := l.rest[0]
	start := l.rest
	text := l.delimited()
	switch operator {
	case "q":
		return inlineToken{inlineString, text}
	case "qq", "Q":
		return inlineToken{inlineTemplate, text}
	case "qw", "w":
		return inlineToken{inlineWords, text}
	case "qx", "x":
		return inlineToken{inlineBacktick, text}
	case "s", "y", "tr":
		if strings.IndexByte("([{<", open) < 0 {
			l.rest = start[min(1+len(text), len(start)):] // one delimiter ends the first part and starts the second
		}
		if l.rest = strings.TrimLeft(l.rest, " \n"); l.rest != "" {
			l.delimited()
		}
	}
	return inlineToken{inlineOpaque, text}
}

// delimited returns the text between the next character and its partner.
func (l *inlineLexer) delimited() string {
	open := l.take(1)[0]
	end := open
	if at := strings.IndexByte("([{<", open); at >= 0 {
		end = ")]}>"[at]
	}
	inClass, scripted := false, open == '/' && l.language == inlineJavaScript
	for i, depth := 0, 0; i < len(l.rest); i++ {
		switch c := l.rest[i]; {
		case c == '\\':
			i++
		case c == '#' && open == '"' && l.language == inlineRuby && strings.HasPrefix(l.rest[i:], "#{"):
			// The code inside may have quotes of its own.
			code, _, _ := strings.Cut(l.rest[i:], "}")
			i += len(code)
		case scripted && (c == '[' || c == ']'):
			inClass = c == '['
		case c == end && depth == 0 && !inClass, c == '\n' && open != '`' && l.language <= inlineJavaScript:
			return l.take(i + 1)[:i]
		case c == end && depth > 0:
			depth--
		case c == open && open != end:
			depth++
		}
	}
	return l.take(len(l.rest))
}

func (l *inlineLexer) quoted(prefix string) inlineToken {
	quote := l.rest[0]
	var text string
	if l.language == inlinePython && len(l.rest) > 2 && l.rest[1] == quote && l.rest[2] == quote {
		triple, end := l.take(3), 0
		for ; end < len(l.rest) && !strings.HasPrefix(l.rest[end:], triple); end++ {
			if l.rest[end] == '\\' {
				end++
			}
		}
		text = l.take(end)
		l.take(3)
	} else {
		text = l.delimited()
	}
	switch {
	case strings.Contains(prefix, "f"), quote == '"' && l.language >= inlineRuby:
		return inlineToken{inlineTemplate, text}
	case strings.Contains(prefix, "r"), l.language >= inlineRuby:
		return inlineToken{inlineString, text}
	}
	return inlineToken{inlineString, inlineUnescape(text)}
}

func inlineUnescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var b strings.Builder
	for text != "" {
		c, _, rest, err := strconv.UnquoteChar(text, 0)
		switch {
		case err == nil && text[0] == '\\' && word.IsPlaceholder(c):
			b.WriteString(word.Many)
		case err == nil:
			b.WriteRune(c)
		case len(text) > 1 && strings.IndexByte("'\"`$@", text[1]) >= 0:
			b.WriteByte(text[1])
			rest = text[2:]
		default:
			b.WriteByte(text[0])
			rest = text[1:]
		}
		text = rest
	}
	return b.String()
}
