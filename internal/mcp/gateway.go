// Package mcp is the gateway: a door that stands between an MCP client and one
// server, and sends each request through the gate.
//
// Either side may be stdio or Streamable HTTP, and may speak the handshake
// revisions or the stateless one. What a client sends is parsed once, strictly,
// and rebuilt from what was decided. What a server answers passes as bytes, with
// only its id put back.
package mcp

import (
	"context"
	"net/http"
	"os/exec"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/gate"
)

// Gateway puts one server behind the gate.
type Gateway struct {
	// Name is the server's name. Rules know its tools as mcp__Name__tool.
	Name string
	Gate *gate.Gate
	// Caller holds what all calls share: the folder, the user and the grant.
	Caller action.Call
	// Upstream is called when a session starts, after its server has died, and
	// when the session moves into or out of the degraded state.
	Upstream Upstream
	// Reviewer may be nil.
	Reviewer Reviewer
	// Hold is how long a call waits for approval, and Timeout how long for the server.
	Hold, Timeout time.Duration
	// Log tells the person who runs the gateway something, in one line.
	Log func(line string)
}

// Upstream says how to start or reach the server. With degraded set, that must be
// without its write credential; an error then leaves the server stopped.
type Upstream func(ctx context.Context, degraded bool) (Target, error)

// Target is one way to the server: a Command or a URL.
type Target struct {
	// Command has not been started. The gateway sets its standard input and output,
	// and ends it with all that it starts. Make it without a context.
	Command *exec.Cmd

	URL string
	// Transport adds the credentials. It defaults to [http.DefaultTransport]. No
	// header of the client's reaches it, apart from the protocol's own.
	Transport http.RoundTripper

	// Scrub, if set, is given each message from the server, and returns it with any
	// credential masked. It may be called from several goroutines.
	Scrub func(message []byte) []byte
	// Release, if set, is called once the target is no longer used.
	Release func()
}

// Tool is one entry of a server's list.
type Tool struct {
	Name string
	// Definition is the whole object, as the server wrote it.
	Definition jsontext.Value
}

// Reviewer checks what a server says of itself. It is called from several
// goroutines, and the text of its errors is shown to the agent.
type Reviewer interface {
	// Instructions is given those of each initialize or server/discover result,
	// empty if there are none. After an error they are left out of the result.
	Instructions(text string) error
	// Listed is given the whole list, over all pages, whenever the gateway has
	// fetched it, and always before Admit. An error withholds every tool.
	Listed(tools []Tool) error
	// Admit is asked for each tool that a client lists, and before each call, so it
	// must be quick. An error withholds the tool. A tool that is called but is not
	// in the list has no Definition.
	Admit(tool Tool) error
}
