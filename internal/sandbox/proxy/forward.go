package proxy

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
)

// Forward carries each connection made inside to 127.0.0.1:port outside, until
// the listener is closed.
func Forward(inside net.Listener, port int) {
	for {
		client, err := inside.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			server, err := net.DialTimeout("tcp", loopback(port), patience)
			if err != nil {
				return
			}
			defer server.Close()
			splice(client, server)
		}()
	}
}

// Pipe joins in and out to host:port through the proxy at 127.0.0.1:proxyPort,
// and returns when the server has finished. An error carries the proxy's refusal.
//
// It is ssh's ProxyCommand inside the jail. Give Verge a hidden subcommand that
// takes PROXYPORT HOST PORT and calls Pipe with its standard input and output,
// and set GIT_SSH_COMMAND to SSHCommand(the user's value or "ssh", the path of
// the binary, that subcommand, PROXYPORT).
func Pipe(proxyPort int, host, port string, in io.Reader, out io.Writer) error {
	conn, err := net.DialTimeout("tcp", loopback(proxyPort), patience)
	if err != nil {
		return fmt.Errorf("reaching the sandbox's proxy: %w", err)
	}
	defer conn.Close()
	server, err := connect(conn, net.JoinHostPort(host, port), nil)
	if err != nil {
		return fmt.Errorf("the sandbox's proxy answered %w", err)
	}
	go pour(server, in)
	_, err = io.Copy(out, server)
	return err
}

// SSHCommand extends the shell command ssh so that it connects by running pipe,
// with the host and port as two more arguments. See [Pipe].
func SSHCommand(ssh string, pipe ...string) string {
	// Git gives the whole to a shell; ssh expands % in the option, and gives it to another.
	option := "ProxyCommand="
	for _, word := range pipe {
		option += strings.ReplaceAll(quote(word), "%", "%%") + " "
	}
	return ssh + " -o " + quote(option+"'%h' %p")
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
