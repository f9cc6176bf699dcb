package inert

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Exact spells text for someone who must not mistake it for another. Plain ASCII
// stays as it is. Anything else is quoted, with an escape for each character beyond
// ASCII: no list of look-alikes is complete, and a whole word can be made of them.
func Exact(text string) string {
	if !strings.ContainsFunc(text, beyondASCII) && text == strings.TrimSpace(text) && !strings.HasPrefix(text, `"`) {
		return text
	}
	return strconv.QuoteToASCII(text)
}

// ExactJSON is [Exact] for one line of JSON, which keeps its value.
func ExactJSON(line string) string {
	var b strings.Builder
	for _, r := range line {
		if !beyondASCII(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

func beyondASCII(r rune) bool { return r < ' ' || r > '~' }
