package program

import (
	"iter"
	"strings"
)

type sqlKind uint8

const (
	sqlName    sqlKind = iota // a keyword or name, in lower case
	sqlString                 // quoted text, without its quotes
	sqlMark                   // one character of punctuation
	sqlCommand                // a line for the shell itself: \copy, .read, source
)

type sqlToken struct {
	kind sqlKind
	text string
}

// sqlTokens splits text as the named program does.
func sqlTokens(text, program string) iter.Seq[sqlToken] {
	return func(yield func(sqlToken) bool) {
		dots := program == "sqlite3" || program == "duckdb"
		postgres := program == "psql" || program == "duckdb"
		previous, lineStart := sqlToken{sqlMark, ";"}, true
		for text != "" {
			var token sqlToken
			c := text[0]
			switch {
			case c <= ' ':
				text, lineStart = text[1:], lineStart || c == '\n'
				continue
			case strings.HasPrefix(text, "--") && (program != "mysql" || len(text) == 2 || text[2] <= ' '),
				c == '#' && (program == "mysql" || dots && lineStart):
				end := strings.IndexFunc(text, func(c rune) bool { return c == '\n' || c == '\r' && postgres })
				if end < 0 {
					return
				}
				text, lineStart = text[end:], true
				continue
			case strings.HasPrefix(text, "/*") && (postgres || !strings.HasPrefix(text, "/*!")):
				text = sqlAfterComment(text[2:], postgres)
				continue
			case c == '[' && program == "sqlite3":
				token.kind = sqlString
				token.text, text, _ = strings.Cut(text[1:], "]")
			case c == '\\' && !dots, c == '.' && dots && lineStart, program == "mysql" && previous.text == ";" && mysqlOwn(text):
				token.kind = sqlCommand
				token.text, text, _ = strings.Cut(text, "\n")
				if !yield(token) {
					return
				}
				previous, lineStart = sqlToken{sqlMark, ";"}, true
				continue
			case c == '\'' || c == '"' || c == '`' && !postgres:
				token.kind = sqlString
				token.text, text = sqlQuoted(text, program == "mysql" || postgres && previous == sqlToken{sqlName, "e"})
			case postgres && sqlDollarTag(text) != "":
				tag := sqlDollarTag(text)
				token.kind = sqlString
				token.text, text, _ = strings.Cut(text[len(tag):], tag)
			default:
				end := strings.IndexFunc(text, func(c rune) bool { return c < 0x80 && c != '$' && netNotInName(c) })
				if end < 0 {
					end = len(text)
				} else if end == 0 {
					end, token.kind = 1, sqlMark
				}
				token.text, text = strings.ToLower(text[:end]), text[end:]
			}
			if previous, lineStart = token, false; !yield(token) {
				return
			}
		}
	}
}

func sqlAfterComment(text string, nested bool) string {
	for depth := 1; depth > 0 && text != ""; {
		switch {
		case strings.HasPrefix(text, "*/"):
			text, depth = text[2:], depth-1
		case nested && strings.HasPrefix(text, "/*"):
			text, depth = text[2:], depth+1
		default:
			text = text[1:]
		}
	}
	return text
}

// sqlQuoted splits off the quoted text at the start, in which a doubled quote is one quote.
func sqlQuoted(text string, escapes bool) (inside, rest string) {
	var b strings.Builder
	for i := 1; i < len(text); i++ {
		switch more := i+1 < len(text); {
		case more && (escapes && text[i] == '\\' || text[i] == text[0] && text[i+1] == text[0]):
			i++
		case text[i] == text[0]:
			return b.String(), text[i+1:]
		}
		b.WriteByte(text[i])
	}
	return b.String(), ""
}

// sqlDollarTag returns the $tag$ that opens a string at the start of text, or "".
func sqlDollarTag(text string) string {
	if text[0] == '$' {
		// $1 is a parameter, so no tag starts with a digit.
		if end := 1 + strings.IndexFunc(text[1:], netNotInName); end > 0 && text[end] == '$' && (text[1] < '0' || text[1] > '9') {
			return text[:end+1]
		}
	}
	return ""
}

func mysqlOwn(text string) bool {
	name, _, spaced := strings.Cut(strings.ReplaceAll(text[:min(len(text), 7)], "\t", " "), " ")
	return spaced && among("system source tee pager", strings.ToLower(name))
}

// sqlWords splits a line into words that may be quoted.
func sqlWords(line string) []string {
	var words []string
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimSpace(line) {
		var w string
		if line[0] == '\'' || line[0] == '"' {
			w, line = sqlQuoted(line, false)
		} else if end := strings.IndexAny(line, " \t"); end >= 0 {
			w, line = line[:end], line[end:]
		} else {
			w, line = line, ""
		}
		words = append(words, w)
	}
	return words
}
