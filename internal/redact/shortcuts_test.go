package redact

import "testing"

func TestShortcutsAgreeWithWhatTheyStandFor(t *testing.T) {
	for _, s := range shapes {
		if !mayStartToken(s.prefix[0], s.prefix[1]) {
			t.Errorf("a token that starts with %s would be passed over", s.prefix)
		}
	}
	for i := range 256 {
		if c := byte(i); isName(c) != (isAlnum(c) || c == '_' || c == '-' || c == '.') {
			t.Errorf("isName(%q) is %v", c, isName(c))
		}
	}
}
