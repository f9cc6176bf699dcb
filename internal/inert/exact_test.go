package inert

import "testing"

func TestExact(t *testing.T) {
	for text, want := range map[string]string{
		`acct "a" C:\x`:      `acct "a" C:\x`,
		"p\u0430ypal":        `"p\u0430ypal"`,
		`"p\u0430ypal"`:      `"\"p\\u0430ypal\""`,
		"a\u202eb\x1b[2J\t":  `"a\u202eb\x1b[2J\t"`,
		"acct ":              `"acct "`,
		"a\u00a0b\ufe0f\xff": `"a\u00a0b\ufe0f\xff"`,
	} {
		if got := Exact(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got, want := ExactJSON("\"p\u0430y\U000e0041\x7f\""), `"p\u0430y\udb40\udc41\u007f"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
