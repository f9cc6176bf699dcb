package setup

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/redact"
	"github.com/verge/verge/internal/tool"
)

// launch is an entry that starts a program. Rest holds its other members.
type launch struct {
	Type    string            `json:"type,omitempty"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env,omitzero"`
	Rest    jsontext.Value    `json:",embed"` //nolint:staticcheck // the linter knows this option by an older name
}

func (l launch) text() (jsontext.Value, error) { return json.Marshal(l, json.Deterministic(true)) }

// wrapEntry returns an entry that reaches the same server through the gateway, or
// why there can be none. References to variables stay for the client to fill in.
func wrapEntry(e config.Entry, program string) (jsontext.Value, error) {
	var l launch
	var members map[string]jsontext.Value
	if e.Invalid || json.Unmarshal(e.Text, &l) != nil || json.Unmarshal(e.Text, &members) != nil {
		return nil, errors.New("its entry is not valid")
	}
	if err := checkServerName(e.Name); err != nil {
		return nil, err
	}
	args := []string{"gateway", "--name", e.Name}
	switch kind := cmp.Or(e.Type, "stdio"); {
	case kind == "stdio" && e.Command != "":
		l.Command, l.Args = program, slices.Concat(args, []string{"--", e.Command}, e.Args)
		return l.text()
	case kind == "stdio":
		return nil, errors.New("its entry has no command")
	case kind != "http" && kind != "streamable-http":
		return nil, fmt.Errorf("the gateway does not speak its transport, %s", kind)
	case members["headersHelper"] != nil:
		return nil, errors.New("it has a headersHelper, which the gateway's --credential would have to replace")
	}
	if u, err := url.Parse(e.URL); !strings.Contains(e.URL, "${") && (err != nil || u.Host == "") {
		return nil, errors.New("its entry has no valid url")
	}
	l = launch{Type: "stdio", Command: program, Args: append(args, "--upstream", e.URL), Env: map[string]string{}}
	for i, header := range slices.Sorted(maps.Keys(e.Headers)) {
		// Any process can see another's arguments, so a secret goes by a variable.
		value, source := e.Headers[header], "text:"+e.Headers[header]
		if value != "" && (redact.SecretName(header) || redact.Text(value) != value || len(value) >= 20 && !strings.ContainsAny(value, " ,/") ||
			slices.ContainsFunc(References(value), redact.SecretName)) {
			variable := "VERGE_HEADER_" + strconv.Itoa(i+1)
			l.Env[variable], source = value, "env:"+variable
		}
		l.Args = append(l.Args, "--credential", header+"="+source)
	}
	maps.DeleteFunc(members, func(key string, _ jsontext.Value) bool {
		return slices.Contains(strings.Fields("type url headers oauth command args env"), key)
	})
	var err error
	if l.Rest, err = json.Marshal(members, json.Deterministic(true)); err != nil {
		return nil, err
	}
	return l.text()
}

func checkServerName(server string) error {
	if name := strings.TrimPrefix(tool.MCPName(server, ""), "mcp__"); server == "" || strings.Contains(name[:len(name)-1], "__") {
		return errors.New("rules could not tell its name from its tools'; rename it without double or final underscores")
	}
	return nil
}

// References returns the variables that the client fills into a text.
func References(text string) (names []string) {
	config.Expand(text, func(name string) (string, bool) {
		names = append(names, name)
		return "", true
	})
	return names
}

// bareEntry takes the gateway out of an entry that has been edited since it was
// wrapped. It fails unless the gateway's own flags are as they were.
func bareEntry(e config.Entry) (jsontext.Value, bool) {
	var l launch
	if json.Unmarshal(e.Text, &l) != nil || len(l.Args) < 5 || l.Args[3] != "--" {
		return nil, false
	}
	l.Command, l.Args = l.Args[4], l.Args[5:]
	text, err := l.text()
	return text, err == nil
}

// sameJSON ignores spacing and the order of keys, which the client changes.
func sameJSON(a, b []byte) bool {
	x, y := jsontext.Value(a).Clone(), jsontext.Value(b).Clone()
	return x.Canonicalize() == nil && y.Canonicalize() == nil && string(x) == string(y)
}
