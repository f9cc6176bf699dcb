package redact

import "strings"

// shape is a kind of token: a prefix, and at least so many bytes after it.
type shape struct {
	prefix string
	least  int
	// more lists the bytes that it may hold beside letters, digits, - and _.
	more string
}

// The linker lays this table out, so it costs nothing at start-up.
var shapes = [...]shape{
	{"ghp_", 16, ""}, {"gho_", 16, ""}, {"ghu_", 16, ""}, {"ghs_", 16, ""}, {"ghr_", 16, ""}, {"github_pat_", 16, ""},
	{"glpat-", 16, "."}, {"glrt-", 16, "."}, {"gldt-", 16, "."},
	{"sk-", 16, ""}, {"gsk_", 20, ""}, {"xai-", 32, ""}, {"hf_", 30, ""}, // model providers
	{"sk_live_", 8, ""}, {"sk_test_", 8, ""}, {"rk_live_", 8, ""}, {"rk_test_", 8, ""}, {"whsec_", 16, ""}, // Stripe
	{"xoxb-", 10, ""}, {"xoxp-", 10, ""}, {"xoxa-", 10, ""}, {"xoxs-", 10, ""}, {"xoxr-", 10, ""}, {"xapp-", 16, ""}, // Slack
	{"AKIA", 16, ""}, {"ASIA", 16, ""}, // AWS
	{"AIza", 30, ""}, {"ya29.", 20, "."}, {"GOCSPX-", 20, ""}, // Google
	{"npm_", 30, ""}, {"pypi-", 30, ""}, {"dckr_pat_", 20, ""}, // package registries
	{"dop_v1_", 30, ""}, {"hvs.", 20, ""}, {"shpat_", 30, ""}, {"lin_api_", 30, ""}, {"ntn_", 30, ""},
	{"sbp_", 30, ""}, {"tskey-", 20, ""}, {"SG.", 40, "."}, {"AGE-SECRET-KEY-", 20, ""},
	{"verge_", 26, ""}, // the team server's own
	{"eyJ", 24, ".="},  // a JSON Web Token, or other JSON in base64
}

// minToken is the length of the shortest token.
const minToken = 15

// mayStartToken spares most bytes a closer look. It holds for the start of each
// shape, and of a private key.
func mayStartToken(first, second byte) bool {
	seconds := tokenStarts[first]
	return seconds[0] != 0 && (second == seconds[0] || second == seconds[1] || second == seconds[2] || second == seconds[3])
}

var tokenStarts = [256][4]byte{
	'g': {'h', 'i', 'l', 's'}, 's': {'k', 'h', 'b'}, 'x': {'a', 'o'}, 'h': {'f', 'v'}, 'r': {'k'}, 'w': {'h'}, 'y': {'a'},
	'n': {'p', 't'}, 'p': {'y'}, 'd': {'c', 'o'}, 'l': {'i'}, 't': {'s'}, 'e': {'y'}, 'v': {'e'},
	'A': {'K', 'S', 'I', 'G'}, 'G': {'O'}, 'S': {'G'}, '-': {'-'},
}

// mayBeToken spares most words of prose the table, since no token holds a space.
func mayBeToken(text string) bool {
	return len(text) >= minToken && strings.IndexByte(text[:minToken], ' ') < 0
}

// tokenLength returns the length of the token that text starts with, or 0.
func tokenLength(text string) int {
	if !mayBeToken(text) {
		return 0
	}
	for i := range shapes {
		s := &shapes[i]
		if text[0] != s.prefix[0] || !strings.HasPrefix(text, s.prefix) {
			continue
		}
		// Words joined by dashes, as in sk-learn-example-project, are no token.
		end, run, random := len(s.prefix), 0, false
		for ; end < len(text); end++ {
			c := text[end]
			if run++; !isAlnum(c) {
				if c != '-' && c != '_' && strings.IndexByte(s.more, c) < 0 {
					break
				}
				run = 0
			}
			random = random || isDigit(c) || isUpper(c) || run >= 16
			if !random && end > maxName {
				break
			}
		}
		if random && end-len(s.prefix) >= s.least {
			return end
		}
	}
	return 0
}

// privateKey returns the body of the PEM private key that text starts with. A
// key that never ends runs to the end of text.
func privateKey(text string) (span, bool) {
	const begin, dashes = "-----BEGIN ", "-----"
	if !strings.HasPrefix(text, begin) {
		return span{}, false
	}
	label, _, ok := strings.Cut(text[len(begin):min(len(text), maxName)], dashes)
	if !ok || !strings.Contains(label, "PRIVATE KEY") {
		return span{}, false
	}
	start := len(begin) + len(label) + len(dashes)
	body, _, _ := strings.Cut(text[start:], "-----END ")
	return span{start, start + len(body)}, true
}

// urlSecret returns the secret in what follows a URL's "://": its user-info, or
// the path of a webhook.
func urlSecret(scheme, text string) (span, bool) {
	text = text[:min(len(text), Lookahead)]
	if end := strings.IndexAny(text, " \t\r\n\"'`"); end >= 0 {
		text = text[:end]
	}
	for _, hook := range [...]string{"hooks.slack.com/services/", "discord.com/api/webhooks/", "api.telegram.org/bot"} {
		if strings.HasPrefix(text, hook) {
			return span{len(hook), len(text)}, true
		}
	}
	authority := text
	if end := strings.IndexAny(text, "/?#"); end >= 0 {
		authority = text[:end]
	}
	end := strings.LastIndexByte(authority, '@')
	if _, port, ok := strings.Cut(authority, ":"); end < 0 && ok && text[0] != '[' && at(port, 0) != '$' && strings.Trim(port, "0123456789") != "" {
		end = strings.IndexByte(text, '@') // no port, so a password with a slash in it
	}
	if end <= 0 {
		return span{}, false
	}
	// Over HTTP a name alone is often a token. Elsewhere it is ssh://git@host.
	return span{0, end}, strings.Contains(text[:end], ":") || strings.Contains(strings.ToLower(scheme), "http")
}
