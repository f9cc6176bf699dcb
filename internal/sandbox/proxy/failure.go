package proxy

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode"
)

// failure is what a client is told in place of the server's answer.
type failure struct {
	status int
	text   string
}

func (f *failure) message() string { return "verge: " + printable(f.text) }

func unreachable(r *route, err error) *failure {
	return &failure{http.StatusBadGateway, conceal(r.secrets, fmt.Sprintf("%s is allowed, but the connection failed: %v", r.target(), err))}
}

func fail(w http.ResponseWriter, f *failure) { http.Error(w, f.message(), f.status) }

// failTunnel also puts the message in the status line, which is all that
// Python and others show of a refused CONNECT.
func failTunnel(client io.Writer, f *failure) {
	text := f.message()
	fmt.Fprintf(client, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		f.status, text, len(text)+1, text)
}

// printable keeps text on one line, and escape sequences out of a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
