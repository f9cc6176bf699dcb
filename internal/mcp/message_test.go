package mcp

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
)

// refusals are messages that must not be judged, with the code and id of their answers.
var refusals = []struct {
	text string
	code int
	id   string
}{
	{`nonsense`, codeParse, ""},
	{`{"jsonrpc":"2.0","id":7,"method":"ping"`, codeParse, "7"},
	{`{"jsonrpc":"2.0","id":7,"method":"ping"} {}`, codeParse, "7"},
	{`{"jsonrpc":"2.0","id":7,"method":"a","params":{"x":"` + "\xff" + `"}}`, codeParse, "7"},
	{`{"jsonrpc":"2.0","id":7,"method":"a","params":{"x":"\ud800"}}`, codeParse, "7"},
	{`{"jsonrpc":"2.0","id":7,"method":"a","params":{"x":` + strings.Repeat("[", 20000), codeParse, "7"},
	{`[{"jsonrpc":"2.0","id":7,"method":"ping"}]`, codeRequest, ""},
	{`"ping"`, codeRequest, ""},
	{`{"id":7,"method":"ping"}`, codeRequest, "7"},
	{`{"jsonrpc":"2.0","id":7}`, codeRequest, "7"},
	{`{"jsonrpc":"2.0","id":7,"method":3,"result":{}}`, codeRequest, "7"},
	{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, codeRequest, ""},
	{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, codeRequest, "null"},
	{`{"jsonrpc":"2.0","id":7,"method":"ping","result":{}}`, codeRequest, "7"},
	{`{"jsonrpc":"2.0","id":7,"method":"ping","params":[]}`, codeRequest, "7"},
	{`{"jsonrpc":"2.0","id":7,"method":"ping","method":"tools/call"}`, codeRequest, "7"},
	{`{"jsonrpc":"2.0","id":7,"method":"ping","\u006dethod":"tools/call"}`, codeRequest, "7"},
	{`{"jsonrpc":"2.0","id":7,"method":"ping","Method":"tools/call"}`, codeRequest, "7"},
	{`{"jsonrpc":"2.0","id":7,"method":"tools/call","paramſ":{}}`, codeRequest, "7"},
	{`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"a","NAME":"b"}}`, codeRequest, "7"},
	{`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"a","Arguments":{}}}`, codeRequest, "7"},
	{`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"arguments":{"a":[{"p":1,"p":2}]}}}`, codeRequest, "7"},
	{`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"_meta":{"ProgressToken":1}}}`, codeRequest, "7"},
}

func TestParseRefuses(t *testing.T) {
	for _, c := range refusals {
		m, err := parseClient([]byte(c.text))
		if f, ok := errors.AsType[*fault](err); !ok || f.code != c.code || string(m.id) != c.id {
			t.Errorf("%.100s: id %s, %#v; want id %s, code %d", c.text, m.id, err, c.id, c.code)
		}
	}
}

func TestResultKeepsItsBytes(t *testing.T) {
	const result = ` "result": {"n":9007199254740993, "f":1.50,"s":"\u00e9<\ud800","a":1,"a":2},"extra":[ ] }`
	m, err := parseServer([]byte("\uFEFF" + `{"id" : 1,"jsonrpc":"2.0",` + result + "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := string(asLine(m.withID([]byte(`"x"`)))), `{"id" : "x","jsonrpc":"2.0",`+result+"\n"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// FuzzParse holds what is forwarded against encoding/json, which ignores letter case
// and takes the last of two members: even that must read what was decided on.
func FuzzParse(f *testing.F) {
	for _, c := range refusals {
		f.Add([]byte(c.text[:min(len(c.text), 200)]))
	}
	f.Add([]byte(`{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"x","arguments":{"n":1e400},"_meta":{"progressToken":0}}}`))
	f.Add([]byte("{\"jsonrpc\":\"2.0\",\r\n\"id\":1,\"result\":{\"tools\":[{}]}}"))
	f.Add([]byte(`{"jsonrpc":"2.0","error":{"code":-1}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := parseServer(data); err == nil && m.isResponse() {
			line := asLine(m.withID(number(12)))
			if again, err := parseServer(line); err != nil || string(again.id) != "12" || bytes.IndexAny(line, "\r\n") != len(line)-1 {
				t.Fatalf("%q under another id is %q: %v", data, line, err)
			}
		}
		m, err := parseClient(data)
		if err != nil {
			if answer := failure(m.id, err).raw; !answer.IsValid() {
				t.Fatalf("the answer to %q is %q", data, answer)
			}
			return
		}
		if m.isResponse() {
			return
		}
		var lenient struct {
			Method string
			Params struct{ Name, Arguments stdjson.RawMessage }
		}
		sent := request(m.id, m.method, m.params).raw
		if err := stdjson.Unmarshal(sent, &lenient); err != nil || !sent.IsValid() || lenient.Method != m.method ||
			!bytes.Equal(lenient.Params.Name, m.params.get("name")) || !bytes.Equal(lenient.Params.Arguments, m.params.get("arguments")) {
			t.Fatalf("%q is sent as %q, and read as %q: %v", data, sent, lenient, err)
		}
	})
}

func TestEvents(t *testing.T) {
	var events eventReader
	events.open(strings.NewReader(": hello\n\nid: 1\ndata:\n\nretry: 50\r\nid: 2\r\ndata: a\r\ndata:b\r\n\r\nid: 3\ndata: cut off"))
	data, _, err := events.next()
	if _, _, end := events.next(); string(data) != "a\nb" || err != nil || !errors.Is(end, io.EOF) || events.lastID != "2" || events.retry.Milliseconds() != 50 {
		t.Errorf("got %q, %v, then %v; %+v", data, err, end, events)
	}
}
