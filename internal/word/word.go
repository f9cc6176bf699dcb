// Package word marks the parts of a string that are only known when a command
// runs.
//
// Such a part is a placeholder: one reserved character that stands where the
// text will be. "$DIR/notes.txt" becomes Any + "/notes.txt". Values therefore
// stay ordinary strings, which can be joined, split and parsed again, and what
// is known about them survives all of that.
package word

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// The placeholders. They are Unicode noncharacters, which text does not use.
const (
	// Any is any text within one word.
	Any = "\uFDD0"
	// Many is any text, split into any number of words.
	Many = "\uFDD1"
	// Name is text within one word that does not start with a dash: a branch.
	Name = "\uFDD2"
	// Token is letters, digits and inner dashes or colons: a count, hash or date.
	Token = "\uFDD3"
	// Download is text that came from the network.
	Download = "\uFDD4"
	// Setup is shell code that a tool prints to set up its own environment.
	Setup = "\uFDD5"
)

// References are placeholders that index a table kept by the caller. They come
// from the last private use plane.
const (
	firstRef = 0x100000
	// MaxRefs is the number of references there are.
	MaxRefs = 0xFFFD
)

// Ref returns the placeholder that refers to entry i.
func Ref(i int) string { return string(rune(firstRef + i)) }

// AsRef returns the entry that s refers to, if s is exactly one reference.
func AsRef(s string) (int, bool) {
	r, size := utf8.DecodeRuneInString(s)
	return int(r - firstRef), size == len(s) && r >= firstRef
}

// IsPlaceholder reports whether r stands for computed text.
func IsPlaceholder(r rune) bool { return r >= firstRef || r >= 0xFDD0 && r <= 0xFDD5 }

// Known reports whether s has no placeholder.
func Known(s string) bool { return Index(s) < 0 }

// Index returns the offset of the first placeholder in s, or -1.
func Index(s string) int {
	// Every placeholder starts with one of two bytes, which most text lacks.
	if strings.IndexByte(s, 0xEF) < 0 && strings.IndexByte(s, 0xF4) < 0 {
		return -1
	}
	return strings.IndexFunc(s, IsPlaceholder)
}

// Tail returns the known text after the last placeholder in s.
func Tail(s string) string {
	i := strings.LastIndexFunc(s, IsPlaceholder)
	if i < 0 {
		return s
	}
	_, size := utf8.DecodeRuneInString(s[i:])
	return s[i+size:]
}

// Replace returns s with each placeholder replaced by what with returns for it.
func Replace(s string, with func(placeholder string) string) string {
	if Known(s) {
		return s
	}
	var b strings.Builder
	for i := Index(s); i >= 0; i = Index(s) {
		_, size := utf8.DecodeRuneInString(s[i:])
		b.WriteString(s[:i])
		b.WriteString(with(s[i : i+size]))
		s = s[i+size:]
	}
	return b.String() + s
}

// Fill returns s with each placeholder replaced by text.
func Fill(s, text string) string { return Replace(s, func(string) string { return text }) }

// Literal makes outside text safe to analyse. A reserved character in it
// becomes Many, which claims nothing, so input cannot forge a milder placeholder.
func Literal(s string) string { return Fill(s, Many) }

// madeUpZero is the first of ten noncharacters that are the digits of made-up text.
const madeUpZero = 0xFDE0

// MadeUp returns the nth stand-in for the random part of a new file's name. It is
// known text, so that the file can be followed, but people are shown it as computed.
func MadeUp(n int) string {
	return strings.Map(func(digit rune) rune { return madeUpZero + digit - '0' }, strconv.Itoa(n))
}

func isMadeUp(r rune) bool { return r >= madeUpZero && r <= madeUpZero+9 }

// Show returns s for people, with an ellipsis for each placeholder and made-up digit.
func Show(s string) string {
	if s = Fill(s, "…"); strings.IndexByte(s, 0xEF) < 0 {
		return s
	}
	for digit := range 10 {
		s = strings.ReplaceAll(s, MadeUp(digit), "…")
	}
	return s
}

// Bounded reports whether every placeholder in s is a Token.
func Bounded(s string) bool { return Known(s) || Known(strings.ReplaceAll(s, Token, "")) }

// CouldBeOption reports whether s is computed in a way that could make it, or a
// word split from it, start with a dash.
func CouldBeOption(s string) bool {
	return !Known(s) && (strings.Contains(s, Many) || strings.HasPrefix(s, Any) ||
		strings.HasPrefix(s, Download) || strings.HasPrefix(s, Setup))
}

// Quote returns s as one shell word.
func Quote(s string) string {
	plain := func(r rune) bool {
		return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' ||
			strings.ContainsRune("@%+=:,./-_…", r) || isMadeUp(r)
	}
	if s != "" && !strings.ContainsFunc(s, func(r rune) bool { return !plain(r) }) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Join returns words as one shell command.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = Quote(w)
	}
	return strings.Join(quoted, " ")
}

// Unescape removes each backslash that quotes one of the special characters.
func Unescape(text, special string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && strings.IndexByte(special, text[i+1]) >= 0 {
			i++
		}
		b.WriteByte(text[i])
	}
	return b.String()
}
