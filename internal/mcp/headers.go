package mcp

import (
	"encoding/base64"
	"maps"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/exact"
)

// In the stateless revision, headers repeat parts of the body so that proxies can
// route by them. Verge decides from the body alone. It refuses headers that say
// something else, and writes the server's headers from what was decided.
const (
	headerSession = "Mcp-Session-Id"
	headerVersion = "Mcp-Protocol-Version"
	headerMethod  = "Mcp-Method"
	headerName    = "Mcp-Name"
	headerParam   = "Mcp-Param-"
)

// subject returns what Mcp-Name holds for a request.
func subject(method string, params object) string {
	switch method {
	case "tools/call", "prompts/get":
		return params.text("name")
	case "resources/read":
		return params.text("uri")
	case "tasks/get", "tasks/update", "tasks/cancel":
		return params.text("taskId")
	}
	return ""
}

func (o *outgoing) headers() http.Header {
	header := http.Header{}
	maps.Copy(header, o.header)
	if version := o.meta.text(metaVersion); version != "" {
		header.Set(headerVersion, version)
	}
	if o.method != "" && header.Get(headerVersion) >= statelessRevision {
		header.Set(headerMethod, encodeHeader(o.method))
		if name := subject(o.method, o.params); name != "" {
			header.Set(headerName, encodeHeader(name))
		}
	}
	return header
}

// passedHeaders returns the client's headers that go on to the server.
func passedHeaders(from http.Header) http.Header {
	var header http.Header
	for name, values := range from {
		if name == headerVersion || strings.HasPrefix(name, headerParam) {
			if header == nil {
				header = http.Header{}
			}
			header[name] = values
		}
	}
	return header
}

// checkHeaders compares a client's headers with the body.
func checkHeaders(header http.Header, m *message) error {
	version := m.meta.text(metaVersion)
	if m.isResponse() || version == "" && header.Get(headerVersion) < statelessRevision {
		return nil
	}
	if version == "" && m.id != nil {
		return faultf(codeParams, "a request of this revision must state %q in its _meta", metaVersion)
	}
	for _, pair := range [][2]string{{headerVersion, version}, {headerMethod, m.method}, {headerName, subject(m.method, m.params)}} {
		if name, want := pair[0], pair[1]; want != "" && !headerSays(header, name, want) {
			return mismatch(name)
		}
	}
	return nil
}

func mismatch(name string) error {
	return faultf(codeHeaders, "the header %s is missing, or differs from the body", name)
}

func headerSays(header http.Header, name, want string) bool {
	values := header.Values(name)
	if len(values) != 1 {
		return false
	}
	if inner, ok := wrapped(values[0]); ok {
		decoded, err := base64.StdEncoding.Strict().DecodeString(inner)
		return err == nil && string(decoded) == want
	}
	return values[0] == want
}

func wrapped(value string) (string, bool) {
	inner, starts := strings.CutPrefix(value, "=?base64?")
	inner, ends := strings.CutSuffix(inner, "?=")
	return inner, starts && ends
}

func encodeHeader(value string) string {
	_, ambiguous := wrapped(value)
	if ambiguous || value == "" || strings.TrimSpace(value) != value || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(value)) + "?="
	}
	return value
}

// mirror is an argument that a tool's schema wants repeated in a header.
type mirror struct {
	header string
	path   []string
}

func mirrors(schema jsontext.Value, path []string) (found []mirror) {
	if len(path) > 16 {
		return nil
	}
	fields := members(schema)
	if name := fields.text("x-mcp-header"); name != "" && len(path) > 0 {
		found = append(found, mirror{http.CanonicalHeaderKey(headerParam + name), path})
	}
	for _, property := range members(fields.get("properties")) {
		found = append(found, mirrors(property.value, append(path[:len(path):len(path)], property.name))...)
	}
	return found
}

// value returns the argument as its header spells it, if the call has it.
func (m mirror) value(arguments jsontext.Value) (string, bool) {
	for _, name := range m.path {
		arguments = members(arguments).get(name)
	}
	switch arguments.Kind() {
	case '"':
		return unquote(arguments), true
	case 't', 'f':
		return string(arguments), true
	case '0':
		digits, err := exact.Decimal(string(arguments))
		return digits, err == nil
	}
	return "", false
}

// mirrorArguments sets a call's Mcp-Param headers, and checks those of a client that sent any headers.
func (e *exchange) mirrorArguments(list []mirror, arguments jsontext.Value) error {
	if len(list) > 0 && e.passed == nil {
		e.passed = http.Header{}
	}
	for _, m := range list {
		value, given := m.value(arguments)
		if e.header != nil && (given && !headerSays(e.header, m.header, value) || !given && e.header.Get(m.header) != "") {
			return mismatch(m.header)
		}
		if e.passed.Del(m.header); given {
			e.passed.Set(m.header, encodeHeader(value))
		}
	}
	return nil
}
