package client

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/action"
)

// BashCall returns a command as a call in default mode.
func BashCall(command string) action.Call {
	input, _ := jsontext.AppendQuote([]byte(`{"command":`), command) // bad UTF-8 becomes U+FFFD
	return action.Call{Client: "claude", Mode: action.ModeDefault, Tool: "Bash", Input: append(input, '}')}
}
