// Package glob matches file names and paths against patterns: those of the
// shell, of ignore files and of path rules. A [Cursor] matches many patterns
// one path segment at a time, so that a walk pays little for each file.
package glob

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const metacharacters = `*?[\`

// Match reports whether name matches a pattern with *, ? and [...], as fnmatch
// does without flags: a wildcard matches a slash and a leading dot too.
func Match(pattern, name string) bool {
	if strings.Contains(name, "/") {
		pattern, name = strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00")
	}
	return compileSegment(pattern, false).matches(name)
}

// MatchFold is [Match] without regard to letter case.
func MatchFold(pattern, name string) bool {
	return Match(strings.ToLower(pattern), strings.ToLower(name))
}

// Escape returns the pattern that matches exactly text.
func Escape(text string) string {
	if !strings.ContainsAny(text, metacharacters) {
		return text
	}
	var b strings.Builder
	for i := range len(text) {
		if strings.IndexByte(metacharacters, text[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

// Unescape returns pattern without its backslash escapes.
func Unescape(pattern string) string {
	if !strings.Contains(pattern, `\`) {
		return pattern
	}
	var b strings.Builder
	for i := 0; i < len(pattern); i++ {
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		b.WriteByte(pattern[i])
	}
	return b.String()
}

// HasWildcard reports whether pattern can match more than one text.
func HasWildcard(pattern string) bool {
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '\\':
			i++
		case '*', '?':
			return true
		case '[':
			if bracketEnd(pattern, i) > 0 {
				return true
			}
		}
	}
	return false
}

type shape uint8

const (
	exact shape = iota
	prefix
	suffix
	general
	deep // "**": any number of segments
)

// segment is a pattern for one name. Most patterns are a plain name with at
// most one star, and are matched without the general algorithm.
type segment struct {
	shape shape
	fold  bool
	text  string
}

func compileSegment(pattern string, fold bool) segment {
	if fold {
		pattern = strings.ToLower(pattern)
	}
	if !HasWildcard(pattern) {
		return segment{exact, fold, Unescape(pattern)}
	}
	if rest := strings.TrimLeft(pattern, "*"); !strings.ContainsAny(rest, metacharacters) {
		return segment{suffix, fold, rest}
	}
	if rest := strings.TrimRight(pattern, "*"); !strings.ContainsAny(rest, metacharacters) {
		return segment{prefix, fold, rest}
	}
	return segment{general, fold, translate(pattern)}
}

// matches expects name in lower case when the segment folds case.
func (s segment) matches(name string) bool {
	switch s.shape {
	case exact:
		return name == s.text
	case prefix:
		return strings.HasPrefix(name, s.text)
	case suffix:
		return strings.HasSuffix(name, s.text)
	case general:
		return doublestar.MatchUnvalidated(s.text, name)
	default:
		return true
	}
}

// translate rewrites a POSIX pattern in doublestar's dialect, where braces are
// special, a bracket must close, and there are no character classes.
func translate(pattern string) string {
	var b strings.Builder
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\' && i+1 < len(pattern):
			b.WriteString(pattern[i : i+2])
			i++
		case c == '[' && bracketEnd(pattern, i) > 0:
			end := bracketEnd(pattern, i)
			b.WriteString(translateBracket(pattern[i+1 : end]))
			i = end
		case c == '*' && i > 0 && strings.HasSuffix(b.String(), "*") && !strings.HasSuffix(b.String(), `\*`):
		case strings.IndexByte(`[{}\`, c) >= 0:
			b.WriteString(`\` + pattern[i:i+1])
		default:
			b.WriteByte(c)
		}
	}
	return b.String()
}

// bracketEnd returns the index of the "]" that closes the bracket at start, or 0.
func bracketEnd(pattern string, start int) int {
	i := start + 1
	if i < len(pattern) && (pattern[i] == '!' || pattern[i] == '^') {
		i++
	}
	for first := i; i < len(pattern); i++ {
		switch {
		case pattern[i] == '\\':
			i++
		case pattern[i] == ']' && i > first:
			return i
		case pattern[i] == '[' && i+1 < len(pattern) && strings.IndexByte(":.=", pattern[i+1]) >= 0:
			if n := strings.Index(pattern[i+2:], pattern[i+1:i+2]+"]"); n >= 0 {
				i += n + 3
			}
		}
	}
	return 0
}

func translateBracket(body string) string {
	open := "["
	if body[0] == '!' || body[0] == '^' {
		open, body = "[^", body[1:]
	}
	if strings.HasPrefix(body, "]") {
		body = `\` + body
	}
	if strings.Contains(body, "[") {
		body = strings.NewReplacer(
			"[:alpha:]", "a-zA-Z", "[:digit:]", "0-9", "[:alnum:]", "a-zA-Z0-9", "[:word:]", "a-zA-Z0-9_",
			"[:upper:]", "A-Z", "[:lower:]", "a-z", "[:xdigit:]", "0-9a-fA-F", "[:space:]", " \t-\r",
			"[:blank:]", " \t", "[:punct:]", "\"-/!:-@\\[-`\\{-~", "[:print:]", " -~", "[:graph:]", "\"-~!",
			"[:ascii:]", "\x01-\x7f", "[:cntrl:]", "\x01-\x1f\x7f", "[.", "", ".]", "", "[=", "", "=]", "",
		).Replace(body)
	}
	return open + body + "]"
}
