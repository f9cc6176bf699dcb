package ledger

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/memjson"
	"github.com/verge/verge/internal/redact"
)

const (
	maxString = 2048 // bytes kept of one string in an input
	maxInput  = 8192 // size of a summary past which further values are left out
	maxDepth  = 8
)

// targetKeys are the members of an input that say what a call is about, the
// most telling first.
var targetKeys = [...]string{
	"command", "file_path", "notebook_path", "url", "query", "pattern", "path", "skill", "subagent_type", "description",
}

// carriesContent reports whether a member holds what a tool writes to a file.
func carriesContent(key string) bool {
	switch key {
	case "content", "contents", "old_string", "new_string", "new_source",
		"oldText", "newText", "old_str", "new_str", "file_text", "patch":
		return true
	}
	return false
}

// summary copies a tool's input without its secrets, file contents and bulk.
type summary struct {
	dec     *memjson.Reader
	secrets *redact.Redactor
	out     []byte
	target  string
	// rank is the place in targetKeys of the member that target came from.
	rank int
	keep kept
}

// kept bounds a summary: the bytes of a string, of a name or number and of the
// whole, its depth, and whether it holds what a tool writes to a file.
type kept struct {
	text, name, size, depth int
	content                 bool
}

// summarize returns the summary of an input, and its target. Input that is not
// JSON has neither, since nothing says which part of it is safe to keep.
func summarize(input []byte, secrets *redact.Redactor) (jsontext.Value, string) {
	return kept{maxString, maxName, maxInput, maxDepth, false}.of(input, secrets)
}

// Redacted returns all of an input but its secrets, or nil if it is not JSON.
func Redacted(input []byte, secrets *redact.Redactor) jsontext.Value {
	n := len(input)
	whole, _ := kept{n, n, math.MaxInt, n, true}.of(input, secrets)
	return whole
}

func (keep kept) of(input []byte, secrets *redact.Redactor) (jsontext.Value, string) {
	r := memjson.Open(input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	defer r.Close()
	s := summary{dec: r, secrets: secrets, out: make([]byte, 0, min(len(input), maxInput)), rank: len(targetKeys), keep: keep}
	if _, err := s.value(""); err != nil || !r.Ended() {
		return nil, ""
	}
	return s.out, s.target
}

// value copies the next value, which stands under key. It returns the value's
// text if it is a string.
func (s *summary) value(key string) (string, error) {
	kind, depth := s.dec.PeekKind(), s.dec.StackDepth()
	secret, content := redact.SecretName(key), !s.keep.content && carriesContent(key)
	if (kind == '{' || kind == '[') && depth < s.keep.depth && !secret && !content {
		return "", s.members(kind == '{')
	}
	raw, err := s.dec.ReadValue()
	if err != nil {
		return "", err
	}
	text := ""
	switch {
	case kind == 't' || kind == 'f' || kind == 'n', kind == '0' && !secret && len(raw) <= s.keep.name:
		s.out = append(s.out, raw...)
	case secret:
		// Only a record's summary has a bound on how many there can be to look for.
		if kind == '"' && !s.keep.content && len(raw) >= redact.MinKnown+len(`""`) {
			s.secrets.Learn(s.start(raw, redact.Lookahead))
		}
		s.out = memjson.AppendQuote(s.out, redact.Mark)
	case content || kind != '"':
		s.out = memjson.AppendQuote(s.out, "["+strconv.Itoa(len(raw))+" bytes of JSON]")
	default:
		text = s.start(raw, s.keep.text+redact.Lookahead)
		clean := s.secrets.Clip(text, s.keep.text)
		s.out = memjson.AppendQuote(s.out, clean)
		if rank := slices.Index(targetKeys[:s.rank], key); depth == 1 && rank >= 0 {
			s.target, s.rank = redact.Cut(clean, maxText), rank
		}
	}
	return text, nil
}

// members copies an object or an array.
func (s *summary) members(object bool) error {
	brackets := "[]"
	if object {
		brackets = "{}"
	}
	if _, err := s.dec.ReadToken(); err != nil {
		return err
	}
	s.out = append(s.out, brackets[0])
	names := map[string]bool{}
	// label is a string that names the value after it, as in ["--token", "x"]
	// and {"name": "TOKEN", "value": "x"}.
	label, omitted := "", 0
	for s.dec.PeekKind() != jsontext.Kind(brackets[1]) {
		key := ""
		if object {
			raw, err := s.dec.ReadValue()
			if err != nil {
				return err
			}
			key = s.start(raw, s.keep.name+redact.Lookahead)
		}
		// Padding must not push the target out.
		keep := len(s.out) < s.keep.size || s.dec.StackDepth() == 1 && slices.Contains(targetKeys[:s.rank], key)
		name := ""
		if object && keep {
			name = s.secrets.Clip(key, s.keep.name)
			keep = name != "…" && !names[name]
		}
		if !keep {
			omitted++
			if _, err := s.dec.ReadValue(); err != nil {
				return err
			}
			continue
		}
		s.separate()
		if object {
			names[name] = true
			s.out = append(memjson.AppendQuote(s.out, name), ':')
		}
		if (!object || strings.EqualFold(key, "value")) && redact.SecretName(label) {
			key = label
		}
		text, err := s.value(key)
		if err != nil {
			return err
		}
		if object && (strings.EqualFold(key, "name") || strings.EqualFold(key, "key")) ||
			!object && strings.HasPrefix(text, "-") && !strings.Contains(text, "=") {
			label = text
		} else if !object {
			label = ""
		}
	}
	if omitted > 0 {
		s.separate()
		if object {
			s.out = append(s.out, `"…":`...)
		}
		s.out = memjson.AppendQuote(s.out, "["+strconv.Itoa(omitted)+" more]")
	}
	s.out = append(s.out, brackets[1])
	_, err := s.dec.ReadToken()
	return err
}

func (s *summary) separate() {
	if last := s.out[len(s.out)-1]; last != '{' && last != '[' {
		s.out = append(s.out, ',')
	}
}

// start decodes at least the first n bytes of the string that was read last.
func (s *summary) start(raw jsontext.Value, n int) string {
	const longestEscape = len(`\u0000`)
	if enough := (n + 2) * longestEscape; len(raw) > enough {
		return memjson.Unquote(raw[:enough])
	}
	return s.dec.TextOf(raw)
}

// Target returns a call in a line, as its record would: the command, path or URL
// in its input, clipped and redacted.
func Target(input []byte) string {
	_, target := summarize(input, new(redact.Redactor))
	return target
}
