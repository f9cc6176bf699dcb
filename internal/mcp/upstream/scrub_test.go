package upstream

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const awkward = `dummy/"key"+<secret>`

func knowing(secrets ...string) *scrubber {
	var s scrubber
	s.add(minNamed, secrets...)
	return &s
}

func TestScrubMessage(t *testing.T) {
	s := knowing(awkward, "12345", "Bearer dummy-token")
	for in, want := range map[string]string{
		`{"a": "x dummy/\"key\"+<secret> y", "n": 9007199254740993}`: `{"a": "x [redacted] y", "n": 9007199254740993}`,
		`["\u00e9", "\u0064ummy\/\"key\"+\u003csecret>"]`:            `["\u00e9", "[redacted]"]`,
		`"{\"inner\":\"dummy/\\\"key\\\"+<secret>\"}"`:               `"{\"inner\":\"[redacted]\"}"`,
		`"?k=dummy%2F%22key%22%2B%3Csecret%3E"`:                      `"?k=[redacted]"`,
		`{"id":12345,"12345":"dummy-token"}`:                         `{"id":12345,"[redacted]":"[redacted]"}`,
	} {
		if got := string(s.message([]byte(in))); got != want {
			t.Errorf("%s became %s", in, got)
		}
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		if got := s.text(base64.StdEncoding.AppendEncode(nil, []byte(user+awkward))); !bytes.Contains(got, []byte("[redacted]")) {
			t.Errorf("base64 after %q became %s", user, got)
		}
	}
}

func TestStandardErrorIsScrubbedAcrossWrites(t *testing.T) {
	var lines []string
	log := &lineLog{scrub: knowing("first-line-of-key\nsecond-line-of-key").text, log: func(line string) { lines = append(lines, line) }}
	for _, b := range []byte("key: first-line-of-key\r\nsecond-line-of-key") {
		_, _ = log.Write([]byte{b})
	}
	if log.flush(); !slices.Equal(lines, []string{"key: [redacted]", "[redacted]"}) {
		t.Errorf("%q", lines)
	}
}

func TestSecrets(t *testing.T) {
	for _, c := range [][3]string{
		{"API_TOKEN", "abc", "abc"}, {"PWD", "/home/app", ""}, {"LEVEL", "debug", ""}, {"--api-key", "abc", "abc"},
		{"DATABASE_URL", "postgres://app:hunter2@db/app", "app:hunter2 hunter2"}, {"", "https://h/mcp?api_key=abcdef123456&x=1", "abcdef123456"},
	} {
		if got := strings.Join(Secrets(c[0], c[1]), " "); got != c[2] {
			t.Errorf("%s=%s: %q", c[0], c[1], got)
		}
	}
}

func FuzzScrub(f *testing.F) {
	f.Add(`{"a":["dummy-secret\\", "\u0064ummy-secret"]}`)
	f.Add(`"dummy-secret\`)
	s := knowing("dummy-secret")
	f.Fuzz(func(t *testing.T, in string) {
		out := jsontext.Value(s.message([]byte(in)))
		var text string
		if json.Unmarshal([]byte(in), &text) == nil && (json.Unmarshal(out, &text) != nil || strings.Contains(text, "dummy-secret")) {
			t.Errorf("%s became %s", in, out)
		}
		if jsontext.Value(in).IsValid() && !out.IsValid(jsontext.AllowDuplicateNames(true)) {
			t.Errorf("%s became %s", in, out)
		}
	})
}

func BenchmarkScrub(b *testing.B) {
	s := knowing("dummy-0123456789abcdef0123456789abcdef")
	for name, line := range map[string]string{"plain": `some text of a file\n`, "escaped": `if a \u003c b { return }\n`} {
		data := []byte(`{"text":"` + strings.Repeat(line, 1<<20/len(line)) + `"}`)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s.message(data)
			}
		})
	}
}
