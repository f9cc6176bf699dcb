//go:build unix

package gateway

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/verge/verge/internal/testenv"
)

func TestSixtyFourSessions(t *testing.T) {
	c := newWorld(t, policy).connect(sides{true, true})
	status := func(session, body string) (int, string) {
		res := c.post(body, "Mcp-Session-Id", session)
		defer res.Body.Close()
		_, err := io.Copy(io.Discard, res.Body)
		c.must(err)
		return res.StatusCode, res.Header.Get("Mcp-Session-Id")
	}
	open := func() string {
		got, session := status("", initialize)
		if got != http.StatusOK {
			t.Fatalf("a new session got %d", got)
		}
		return session
	}
	pings := func(want int, sessions ...string) {
		for i, session := range sessions {
			if got, _ := status(session, request("ping", "{}")); got != want {
				t.Fatalf("session %d got %d, want %d", i, got, want)
			}
		}
	}
	sessions := []string{c.session}
	for len(sessions) < 64 {
		sessions = append(sessions, open())
	}
	pings(http.StatusOK, sessions...)

	// One more takes the place of the one that has been idle longest.
	sessions = append(sessions, open())
	pings(http.StatusNotFound, sessions[0])
	pings(http.StatusOK, sessions[1:]...)

	// None gives way while all are busy.
	for i, session := range sessions[1:] {
		busy := *c
		busy.session = session
		busy.send(toolCall("look", fmt.Sprintf(`{"do":"stall","n":%d}`, i)))
	}
	testenv.Eventually(t, "all were busy", func() bool { return c.received("stall") == 64 })
	if got, _ := status("", initialize); got != http.StatusServiceUnavailable {
		t.Errorf("the new session got %d", got)
	}
}
