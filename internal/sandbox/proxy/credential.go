package proxy

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"github.com/verge/verge/internal/action"
)

// Credential is a token that the command can use at one host and never holds.
// [Proxy.Env] sets Variable to a random placeholder.
type Credential struct {
	Variable, Host, Token string
}

type secret struct {
	Credential
	placeholder string
}

func newSecrets(credentials []Credential) ([]secret, error) {
	var secrets []secret
	for _, c := range credentials {
		c.Host, c.Token = action.Host(c.Host), strings.TrimSpace(c.Token)
		switch {
		case !validHost(c.Host):
			return nil, fmt.Errorf("sandbox.credentials: %q is not one host; give %s a name such as api.example.com, without a wildcard", c.Host, c.Variable)
		case c.Token == "":
			return nil, fmt.Errorf("sandbox.credentials: %s is empty; set it outside the sandbox, or remove it from the policy", c.Variable)
		case strings.ContainsFunc(c.Token, unicode.IsControl):
			return nil, fmt.Errorf("sandbox.credentials: %s holds a line break or control character, which a header cannot carry; set it to the token alone", c.Variable)
		}
		secrets = append(secrets, secret{c, "verge_placeholder_" + rand.Text()})
	}
	return secrets, nil
}

// inject puts tokens in place of their placeholders in a request's headers.
func inject(secrets []secret, header http.Header) {
	for _, s := range secrets {
		rewrite(header, func(value string) string { return replace(value, s.placeholder, s.Token) })
	}
}

// conceal is the reverse of inject, for a text on its way into the jail.
func conceal(secrets []secret, text string) string {
	for _, s := range secrets {
		text = replace(text, s.Token, s.placeholder)
	}
	return text
}

// replace also looks inside a value of Basic authentication, which is how git sends a token.
func replace(value, from, to string) string {
	if scheme, encoded, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Basic") {
		if pair, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded)); err == nil && strings.Contains(string(pair), from) {
			return scheme + " " + base64.StdEncoding.EncodeToString([]byte(strings.ReplaceAll(string(pair), from, to)))
		}
	}
	return strings.ReplaceAll(value, from, to)
}

func rewrite(header http.Header, change func(string) string) {
	for _, values := range header {
		for i, value := range values {
			values[i] = change(value)
		}
	}
}
