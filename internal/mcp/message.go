package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/memjson"
)

// The largest message that each side may send.
const (
	maxFromClient = 16 << 20
	maxFromServer = 64 << 20
)

// Error codes of JSON-RPC and MCP.
const (
	codeParse      = -32700
	codeRequest    = -32600
	codeMethod     = -32601
	codeParams     = -32602
	codeInternal   = -32603
	codeClosed     = -32000
	codeTimeout    = -32001
	codeHeaders    = -32020
	codeCapability = -32021
	codeVersion    = -32022
	codeElicit     = -32042
	// codeRefused is Verge's own, and lies outside the reserved range.
	codeRefused = -31403
)

const (
	statelessRevision = "2026-07-28"

	metaVersion      = "io.modelcontextprotocol/protocolVersion"
	metaSubscription = "io.modelcontextprotocol/subscriptionId"
	metaToolUse      = "claudecode/toolUseId"
)

// fault is a JSON-RPC error of the gateway's own.
type fault struct {
	code int
	text string
}

func (f *fault) Error() string { return f.text }

func faultf(code int, format string, args ...any) error {
	return &fault{code, fmt.Sprintf(format, args...)}
}

// message is one JSON-RPC message. Its values are slices of raw.
type message struct {
	raw jsontext.Value
	// id is nil in a notification, and starts at raw[idAt].
	id   jsontext.Value
	idAt int
	// method is empty in a response.
	method string
	// Each of these is nil if the message has no such member.
	params, result, failure object
	// meta is the _meta of params, or of result.
	meta object
	// status is that of the HTTP response whose whole body the message was, or 0.
	status int
}

func (m *message) isResponse() bool { return m.method == "" }

// meantAsResponse tells a response that cannot be read from a log line that has an id.
func (m *message) meantAsResponse() bool {
	return m.isResponse() && (m.result != nil || bytes.Contains(m.raw, []byte(`"jsonrpc"`)))
}

// stateless reports whether the message is of the revisions without a handshake.
func (m *message) stateless() bool { return m.meta.text(metaVersion) >= statelessRevision }

// code returns the code of an error response, or 0.
func (m *message) code() int {
	code, _ := strconv.Atoi(string(m.failure.get("code")))
	return code
}

// parseClient reads a message that is to be judged. It refuses all that two
// readers could understand differently. Beside an error, the message holds as
// much as was read, so that the answer can carry its id.
func parseClient(data []byte) (*message, error) {
	m, err := parse(data, true)
	if err != nil {
		return m, err
	}
	if err := m.params.spelt("name", "arguments", "uri", "_meta", "cursor", "requestId", "requestState", "inputResponses", "ref", "taskId", "notifications"); err != nil {
		return m, err
	}
	return m, m.meta.spelt("progressToken", metaVersion, metaToolUse)
}

// parseServer reads a message that passes as it is. Only its envelope must be exact.
func parseServer(data []byte) (*message, error) { return parse(data, false) }

func parse(data []byte, strict bool) (*message, error) {
	m := &message{raw: bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))}
	if bytes.HasPrefix(m.raw, []byte("[")) {
		return m, faultf(codeRequest, "batches are not accepted; send each message on its own")
	}
	envelope := make(object, 0, 4)
	var method jsontext.Value
	r := newReader(m.raw, strict)
	defer r.Close()
	err := r.members(func(name string) (err error) {
		var value jsontext.Value
		var body *object
		switch name {
		case "params":
			body = &m.params
		case "result":
			body = &m.result
		case "error":
			body = &m.failure
		}
		switch {
		case envelope.has(name):
			return faultf(codeRequest, "the member %.40q is given twice", name)
		case len(envelope) == 32:
			return faultf(codeRequest, "the message has too many members")
		case body != nil && r.PeekKind() == '{':
			*body, err = r.object()
		default:
			value, err = r.Value()
			if err == nil && body != nil && value.Kind() != 'n' {
				err = faultf(codeRequest, "%q must be an object", name)
			}
		}
		switch envelope = append(envelope, member{name, value}); {
		case err != nil:
		case name == "id" && value.Kind() != '"' && value.Kind() != '0' && value.Kind() != 'n':
			return faultf(codeRequest, `"id" must be a string or a number`)
		case name == "id":
			m.id, m.idAt = value, int(r.InputOffset())-len(value)
		case name == "method":
			if method = value; value.Kind() == '"' {
				m.method = r.TextOf(value)
			}
		}
		return err
	})
	if err == nil && !r.Ended() {
		err = errors.New("something follows it on the same line")
	}
	if _, known := errors.AsType[*fault](err); err != nil && !known {
		code := codeParse
		if errors.Is(err, jsontext.ErrDuplicateName) {
			code = codeRequest
		}
		err = faultf(code, "the message cannot be read: %.200s", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	if err == nil {
		err = envelope.spelt("jsonrpc", "id", "method", "params", "result", "error")
	}
	switch {
	case err != nil:
		return m, err
	case envelope.text("jsonrpc") != "2.0":
		return m, faultf(codeRequest, `"jsonrpc" must be "2.0"`)
	case method != nil && (m.method == "" || m.result != nil || m.failure != nil || m.id.Kind() == 'n'):
		return m, faultf(codeRequest, "a request needs the name of a method, and can have no result, error or null id")
	case method == nil && ((m.result == nil) == (m.failure == nil) || m.id == nil && m.failure == nil):
		return m, faultf(codeRequest, "a message needs a method, or else an id with one of result and error")
	}
	if m.meta = members(m.params.get("_meta")); method == nil {
		m.meta = members(m.result.get("_meta"))
	}
	return m, nil
}

// findID looks for the id of a message whose reading stopped short of it. The
// TypeScript SDK writes the id last, and waits out its timeout for an answer without one.
func (m *message) findID(long bool) {
	if m.id != nil {
		return
	}
	text := m.raw
	if at := bytes.LastIndex(text, []byte(`"id"`)); long && at >= 0 {
		// Only a member of the envelope is followed by just one closing brace.
		if text = append([]byte("{"), text[at:]...); !text.IsValid() {
			return
		}
	}
	if id := members(text).get("id"); id.IsValid() && (id.Kind() == '"' || id.Kind() == '0') {
		m.id = id
	}
}

// withID returns a request or response under another id, and otherwise unchanged.
func (m *message) withID(id jsontext.Value) *message {
	if m.id == nil {
		return response(id, "error", m.failure).withStatus(m.status)
	}
	next := *m
	next.id, next.raw = id, slices.Concat(m.raw[:m.idAt], id, m.raw[m.idAt+len(m.id):], []byte("\n"))
	next.raw = next.raw[:len(next.raw)-1] // framing finds room for its line break
	return &next
}

func (m *message) withStatus(status int) *message {
	m.status = status
	return m
}

const envelopeStart = `{"jsonrpc":"2.0"`

// request builds a request, or with a nil id a notification.
func request(id jsontext.Value, method string, params object) *message {
	m := &message{id: id, method: method, params: params}
	m.raw = append(make([]byte, 0, 256), envelopeStart...)
	if id != nil {
		m.raw = append(m.raw, `,"id":`...)
		m.idAt, m.raw = len(m.raw), append(m.raw, id...)
	}
	m.raw = memjson.AppendQuote(append(m.raw, `,"method":`...), method)
	if params != nil {
		m.raw = params.appendTo(append(m.raw, `,"params":`...))
	}
	m.raw = append(m.raw, '}', '\n')
	m.raw = m.raw[:len(m.raw)-1] // framing finds room for its line break
	return m
}

// response builds a response whose kind is "result" or "error".
func response(id jsontext.Value, kind string, body object) *message {
	if id == nil {
		id = jsontext.Value("null")
	}
	const start = envelopeStart + `,"id":`
	m := &message{id: id, idAt: len(start), result: body}
	if kind == "error" {
		m.result, m.failure = nil, body
	}
	m.raw = append(body.appendTo(fmt.Appendf(nil, `%s%s,%q:`, start, id, kind)), '}')
	return m
}

// failure builds the response for an error of the gateway's own.
func failure(id jsontext.Value, err error) *message {
	code, text := codeInternal, err.Error()
	if f, ok := errors.AsType[*fault](err); ok {
		code = f.code
	}
	if !strings.HasPrefix(text, "Verge") {
		text = "Verge: " + text
	}
	return response(id, "error", object{{"code", number(int64(code))}, {"message", quote(text)}})
}
