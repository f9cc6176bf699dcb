package upstream

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/redact"
)

const (
	// minNamed and minGuessed are the shortest secrets that are masked, among those
	// that the user names and those that only look like one. Masking a password such
	// as "postgres" would damage every result.
	minNamed, minGuessed = 4, 12
	// maxLine bounds one line of a server's standard error.
	maxLine = 1 << 20
)

// scrubber masks known secrets, as they are and in the encodings that a server
// uses by accident. One that means to leak its credential can always find another.
type scrubber struct {
	mu sync.Mutex
	// forms is replaced as a whole, and holds the longest first.
	forms atomic.Pointer[[][]byte]
}

func (s *scrubber) known() [][]byte {
	if forms := s.forms.Load(); forms != nil {
		return *forms
	}
	return nil
}

func (s *scrubber) add(shortest int, secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	forms := slices.Clone(s.known())
	for _, secret := range secrets {
		if len(secret) >= shortest {
			forms = append(forms, formsOf(secret)...)
		}
	}
	slices.SortFunc(forms, func(a, b []byte) int { return cmp.Or(len(b)-len(a), bytes.Compare(a, b)) })
	s.forms.Store(new(slices.CompactFunc(forms, bytes.Equal)))
}

func formsOf(secret string) (forms [][]byte) {
	// A string in a message is often JSON itself, and is then escaped twice.
	escaped := escape(secret)
	texts := []string{secret, escaped, escape(escaped), strings.ReplaceAll(escaped, "/", `\/`), url.QueryEscape(secret), url.PathEscape(secret)}
	// The token after "Bearer", and each line of a key, are secrets too.
	for part := range strings.FieldsSeq(secret) {
		if len(part) >= minGuessed || strings.HasPrefix(secret, "Bearer ") && part != "Bearer" && len(part) >= minNamed {
			texts = append(texts, part)
		}
	}
	// In base64 the secret can start at any of three offsets. The characters that
	// it shares with its neighbours are left out.
	for offset := range 3 {
		data := append(make([]byte, offset), secret...)
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			if text := encoding.EncodeToString(data)[(offset*8+5)/6 : len(data)*8/6]; len(text) >= minGuessed {
				texts = append(texts, text)
			}
		}
	}
	for _, text := range texts {
		forms = append(forms, []byte(text))
	}
	return forms
}

func escape(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // bad UTF-8 is replaced, as a server would
	return string(quoted[1 : len(quoted)-1])
}

func holds(text []byte, forms [][]byte) bool {
	return slices.ContainsFunc(forms, func(form []byte) bool { return bytes.Contains(text, form) })
}

func (s *scrubber) text(text []byte) []byte {
	for _, form := range s.known() {
		if bytes.Contains(text, form) {
			text = bytes.ReplaceAll(text, form, []byte(redact.Mark))
		}
	}
	return text
}

// message masks the secrets in the strings of a JSON text, however they are
// escaped. Every other byte stays as it is.
func (s *scrubber) message(data []byte) []byte {
	forms := s.known()
	if len(forms) == 0 || !holds(data, forms) && !bytes.Contains(data, []byte(`\u`)) && !bytes.Contains(data, []byte(`\/`)) {
		return data
	}
	var out, plain []byte
	copied := 0
	for start, end := nextString(data, 0); start >= 0; start, end = nextString(data, end) {
		if plain, _ = jsontext.AppendUnquote(plain[:0], data[start:end]); holds(plain, forms) { // a bad escape is replaced
			out, _ = jsontext.AppendQuote(append(out, data[copied:start]...), s.text(plain))
			copied = end
		}
	}
	if out == nil {
		return data
	}
	return append(out, data[copied:]...)
}

// nextString finds a JSON string with its quotes. Start is -1 when there is none.
func nextString(data []byte, from int) (start, end int) {
	if start = bytes.IndexByte(data[from:], '"'); start < 0 {
		return -1, 0
	}
	start += from
	for end = start + 1; end < len(data); end++ {
		switch data[end] {
		case '\\':
			end++
		case '"':
			return start, end + 1
		}
	}
	return -1, 0
}

// lineLog passes on whole lines, so that no secret is split between two writes.
type lineLog struct {
	scrub func([]byte) []byte
	log   func(string)

	mu   sync.Mutex
	line []byte
}

func (l *lineLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for part := range bytes.Lines(data) {
		if len(l.line) <= maxLine {
			l.line = append(l.line, part...)
		}
		if bytes.HasSuffix(part, []byte("\n")) {
			l.emit()
		}
	}
	return len(data), nil
}

func (l *lineLog) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.emit()
}

func (l *lineLog) emit() {
	if len(l.line) > maxLine { // a cut could leave half a secret
		l.log("the server wrote a line of more than 1 MiB on its standard error; it is dropped")
	} else if line := bytes.TrimRight(l.line, "\r\n"); len(line) > 0 {
		l.log(string(l.scrub(line)))
	}
	l.line = l.line[:0]
}
