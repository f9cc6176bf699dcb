package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/inert"
)

const hostile = "a\x1b[2J\r\nb\u009b\u202e\u200b\x7f é"

func TestTextStaysText(t *testing.T) {
	var b strings.Builder
	out := &printer{w: &b, colour: true}
	out.line("%-5s|%s|%d", red.of("ask"), hostile+"\xff", 3)
	if want := "\x1b[1;31mask  \x1b[0m|" + `a\x1b[2J\r\nb\u009b\u202e\u200b\x7f é\xff|3` + "\n"; b.String() != want {
		t.Errorf("got %q, want %q", b.String(), want)
	}
}

func TestJSONStaysText(t *testing.T) {
	var b strings.Builder
	newPrinter(&b).object(hostile)
	line := strings.TrimSuffix(b.String(), "\n")
	var back string
	if err := json.Unmarshal([]byte(line), &back); err != nil || back != hostile || inert.Text(line) != line {
		t.Errorf("%q reads back as %q: %v", line, back, err)
	}
}

func TestShortText(t *testing.T) {
	w := workspace{places: config.Places{Home: "/home/me"}, project: "/home/me/app"}
	for text, want := range map[string]string{
		"/home/me/app/.env":                   ".env",
		"see /home/me/app/ or /home/me/x":     "see ./ or ~/x",
		"/home/me/app2/x /mnt/home/me/app/.e": "~/app2/x /mnt/home/me/app/.e",
		"":                                    "",
	} {
		if got := w.shortText(text); got != want {
			t.Errorf("shortText(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestParseSince(t *testing.T) {
	now := time.Date(2027, 1, 31, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"90m":                  "2027-01-31 09:30:00",
		"7d":                   "2027-01-24 11:00:00",
		"2027-01-30":           "2027-01-29 23:00:00",
		"2027-01-30 09:00":     "2027-01-30 08:00:00",
		"2027-01-30T09:00:00Z": "2027-01-30 09:00:00",
		"-1h":                  "",
		"d":                    "",
		"yesterday":            "",
	} {
		if got, ok := parseWhen(text, now, -1); ok != (want != "") || ok && got.UTC().Format(time.DateTime) != want {
			t.Errorf("parseWhen(%q) = %v, %v; want %q", text, got, ok, want)
		}
	}
}
