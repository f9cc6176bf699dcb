package redact

import (
	"slices"
	"strings"
)

// span is text[start:end].
type span struct{ start, end int }

// scanner walks over the names in a text, and asks of each whether it is a
// secret or announces one. The text may be shell, JSON, YAML, a URL or prose,
// whole or cut off, so no grammar is assumed.
type scanner struct {
	text  string
	found []span
	// previous is the name before the current one.
	previous string
	// option belongs to the last program named in the current command, and
	// quote is the quote opened since then, inside which a ; ends nothing.
	option passwordOption
	quote  byte
}

func scan(text string) []span {
	s := scanner{text: text}
	// Without any of these, no name announces a secret. Most paths and identifiers are so.
	if !slices.ContainsFunc([]byte(text), func(c byte) bool { return c <= ' ' || c == '=' || c == ':' || c == '\\' }) {
		s.tokens(0, len(text))
		return s.found
	}
	for i := 0; i < len(text); {
		if !isName(text[i]) {
			if s.option.letters != "" {
				s.punctuation(i)
			}
			i++
			continue
		}
		end := i
		for end < len(text) && isName(text[end]) {
			end++
		}
		name := text[i:end]
		if secret, ok := s.announced(i, end); ok && secret.start < secret.end {
			s.tokens(i, min(end, secret.start))
			s.found = append(s.found, secret)
			end = max(end, secret.end)
			if isQuote(at(text, end)) && at(text, end) == at(text, secret.start-1) {
				end++ // its opening quote was passed over too
			}
		} else {
			end = s.tokens(i, end)
		}
		if s.quote == 0 && at(text, end) == ' ' {
			if option, ok := passwordOptionOf(name); ok {
				s.option = option
			}
		}
		s.previous, i = name, end
	}
	return s.found
}

// punctuation notices where the command that s.option belongs to ends.
func (s *scanner) punctuation(i int) {
	switch c := s.text[i]; {
	case at(s.text, i-1) == '\\':
	case c == s.quote:
		s.quote = 0
	case s.quote != 0:
	case isQuote(c):
		s.quote = c
	case c == ';' || c == '|' || c == '\n' || c == '&' && at(s.text, i+1) == '&':
		s.option = passwordOption{}
	}
}

// tokens finds the tokens that start in text[start:end], and returns where the
// scan goes on.
func (s *scanner) tokens(start, end int) int {
	for i := start; i < end && i+minToken <= len(s.text); i++ {
		// The n of \n and the digits of %20 are not part of what follows them.
		if !mayStartToken(s.text[i], s.text[i+1]) || isAlnum(at(s.text, i-1)) && at(s.text, i-2) != '\\' && at(s.text, i-3) != '%' {
			continue
		}
		if n := tokenLength(s.text[i:]); n > 0 {
			s.found = append(s.found, span{i, i + n})
			i, end = i+n-1, max(end, i+n)
		} else if body, ok := privateKey(s.text[i:]); ok {
			s.found = append(s.found, span{i + body.start, i + body.end})
			return i + body.end
		}
	}
	return end
}

// announced returns the secret that the name at text[start:end] introduces.
func (s *scanner) announced(start, end int) (span, bool) {
	text, name := s.text, s.text[start:end]
	// Most names are words of prose, with another word next.
	if at(text, end) == ' ' && isLetter(at(text, end+1)) && name[0] != '-' && s.previous != "set" && !strings.EqualFold(name, "bearer") {
		return span{}, false
	}
	// Nor can a name announce anything if no sign, space or closing quote follows it.
	if name[0] != '-' && strings.IndexByte(" \t=:\\\"']", at(text, end)) < 0 {
		return span{}, false
	}
	if strings.HasPrefix(text[end:], "://") {
		secret, ok := urlSecret(name, text[end+3:])
		return span{end + 3 + secret.start, end + 3 + secret.end}, ok
	}
	if name[0] == '-' {
		if secret, ok := s.programOption(start, end); ok {
			return secret, true
		}
	}
	if secret, ok := s.assigned(start, end); ok {
		return secret, true
	}

	next := skip(text, end, " \t")
	if strings.HasPrefix(text[next:], "\\\n") {
		next = skip(text, next+2, " \t")
	}
	if next == end || at(text, next) == '-' {
		return span{}, false
	}
	switch {
	case name[0] == '-' || s.previous == "set": // --token X, npm config set _authToken X
		if SecretName(name) {
			return s.word(next, "")
		}
	case strings.EqualFold(name, "bearer"):
		secret, ok := s.word(next, ",")
		return secret, ok && secret.end-secret.start >= 12
	case strings.EqualFold(name, "password"), strings.EqualFold(name, "by") && strings.EqualFold(s.previous, "identified"):
		if at(text, next) == '\'' { // SQL
			return s.word(next, "")
		}
	}
	return span{}, false
}

// programOption returns the password after an option such as curl's -u.
func (s *scanner) programOption(start, end int) (span, bool) {
	name, option := s.text[start:end], s.option
	from := end
	switch {
	case option.letters == "" || len(name) < 2:
		return span{}, false
	case slices.Contains(option.long, name):
	case strings.IndexByte(option.letters, name[1]) >= 0:
		from = start + 2
	case !option.attached && name[1] != '-' && len(name) <= 6 && name[len(name)-1] == option.letters[0]: // curl -sSu
	default:
		return span{}, false
	}
	if !option.attached {
		from = skip(s.text, from, " \t=")
	}
	if option.once {
		s.option, s.quote = passwordOption{}, 0
	}
	return s.word(from, "")
}

// assigned returns the value in NAME=value, "name": "value" or Name: value.
func (s *scanner) assigned(start, end int) (span, bool) {
	text, name, before := s.text, s.text[start:end], at(s.text, start-1)
	closed := skip(text, end, `\"']`)
	sign := skip(text, closed, " \t")
	if c := at(text, sign); c != '=' && c != ':' || strings.HasPrefix(text[sign:], "===") {
		return span{}, false
	}
	query := (before == '?' || before == '&') && at(text, end) == '='
	if !SecretName(name) && (!query || !secretParameter(name)) {
		return span{}, false
	}
	colon, from := text[sign] == ':', sign+1
	if c := at(text, from); c == '=' || c == '>' && !colon { // := and =>
		from++
	}
	if colon || sign > end {
		from = skip(text, from, " \t")
	}

	switch lower := strings.ToLower(name); {
	case query:
		return s.word(from, "#")
	case closed > end:
		if c := at(text, from); c == '{' || c == '[' {
			return span{from, closing(text, from)}, true
		}
		return s.word(from, ",}]")
	case isQuote(before) && !isQuote(at(text, from)): // -H "X-Api-Key: a b"
		return s.until(from, string(before)+"\n")
	case !colon:
		return s.word(from, "")
	case strings.HasSuffix(lower, "authorization") || strings.HasSuffix(lower, "cookie"):
		if isQuote(at(text, from)) {
			return s.word(from, ",}")
		}
		return s.until(from, "\"'\r\n")
	case before == '/', from == sign+1 && !isQuote(at(text, from)) && !strings.Contains(name, "-"):
		return span{}, false // "open /run/secret: denied", npm run token:refresh
	}
	return s.word(from, ",}")
}

// word returns the value that starts at from, without the quotes around it. It
// ends as a shell word does, or at a byte in stops.
func (s *scanner) word(from int, stops string) (span, bool) {
	text := s.text
	ends := func(i int) bool {
		return i >= len(text) || strings.IndexByte(" \t\r\n;&|<>)`", text[i]) >= 0 || strings.IndexByte(stops, text[i]) >= 0
	}
	if strings.HasPrefix(text[from:], `\"`) { // JSON inside a quoted word
		body, _, _ := strings.Cut(text[from+2:], `\"`)
		return s.literal(from+2, from+2+len(body))
	}
	if strings.HasPrefix(text[from:], "$'") {
		from++
	}
	i, quote := from, byte(0)
	for ; i < len(text) && (quote != 0 || !ends(i)); i++ {
		c := text[i]
		if quote == 0 && isQuote(c) && i > from && ends(i+1) {
			break // it closes a quote around the whole, as in sh -c "TOKEN=x"
		}
		switch {
		case c == '\\' && quote != '\'':
			i++
		case c == quote:
			quote = 0
		case quote == 0 && isQuote(c):
			quote = c
		}
	}
	i = min(i, len(text))
	if isQuote(at(text, from)) {
		if from++; i > from && text[i-1] == text[from-1] {
			i--
		}
	}
	return s.literal(from, i)
}

// until returns the value that starts at from, and ends at a byte in stops.
func (s *scanner) until(from int, stops string) (span, bool) {
	i := from
	for ; i < len(s.text); i++ {
		if strings.HasPrefix(s.text[i:], `'\''`) { // a quote inside single quotes
			i += 3
		} else if strings.IndexByte(stops, s.text[i]) >= 0 && s.text[i-1] != '\\' {
			break
		}
	}
	// The scheme is no secret, and shows what kind of credential was sent.
	switch scheme, _, ok := strings.Cut(s.text[from:i], " "); strings.ToLower(scheme) {
	case "bearer", "basic", "token":
		if ok {
			from += len(scheme) + 1
		}
	}
	return s.literal(from, i)
}

// literal returns text[start:end] as a secret, unless it only says where the
// secret comes from: hiding $(command) would hide what ran.
func (s *scanner) literal(start, end int) (span, bool) {
	value := s.text[start:max(start, end)]
	name, variable := strings.CutPrefix(value, "$")
	variable = variable && !isDigit(at(name, 0)) && strings.Trim(name, "{}ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") == ""
	if strings.HasPrefix(value, "$(") {
		// The scan goes on inside it. Deep nesting is redacted whole, which keeps that linear.
		return span{start, end}, strings.Count(value, "$(") > 8
	}
	return span{start, end}, !variable && value != "true" && value != "false" && value != "null" && value != "…"
}

// closing returns the end of the JSON object or array that starts at from.
func closing(text string, from int) int {
	depth, quoted := 0, false
	for i := from; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// at returns text[i], or 0 outside text.
func at(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

// skip returns the first place from i on whose byte is not in set.
func skip(text string, i int, set string) int {
	for i < len(text) && strings.IndexByte(set, text[i]) >= 0 {
		i++
	}
	return i
}

func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isQuote(c byte) bool  { return c == '"' || c == '\'' }
func isLetter(c byte) bool { return isUpper(c) || 'a' <= c && c <= 'z' }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }
func isName(c byte) bool   { return c < 128 && nameBytes[c/64]>>(c%64)&1 != 0 }

// nameBytes has a bit for each letter and digit, and for _, - and the dot.
var nameBytes = [2]uint64{(1<<10-1)<<'0' | 1<<'-' | 1<<'.', (1<<26-1)<<('A'-64) | (1<<26-1)<<('a'-64) | 1<<('_'-64)}
