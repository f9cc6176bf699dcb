//go:build unix

// Package sshtest runs the real sshd on loopback, with keys made for one test.
package sshtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/verge/verge/internal/testenv"
)

// Server accepts the latest key from [Server.NewKey].
type Server struct {
	Listener net.Listener
	// Command is a shell command for an ssh that uses none of the user's own files.
	Command string
	folder  string
}

// Start serves until the test ends.
func Start(t *testing.T) *Server {
	t.Helper()
	sshd := testenv.Tool(t, "/usr/sbin/sshd")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	s := &Server{Listener: listener, folder: t.TempDir(), Command: testenv.Tool(t, "ssh") +
		" -F none -l tester -o IdentityFile=none -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=error"}
	hostKey := filepath.Join(s.folder, "host")
	generate(t, hostKey, "-t", "ed25519")
	// The server gets a user of its own, in namespaces of its own. As root it would
	// need a folder in /run, and the real user may have no shell, or start-up files.
	passwd := filepath.Join(s.folder, "passwd")
	if err := os.WriteFile(passwd, []byte("tester:x:1000:1000::"+s.folder+":/bin/sh\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	unshare := testenv.Tool(t, "unshare")
	command := func(mode string) *exec.Cmd {
		cmd := exec.Command(unshare, "--map-root-user", "--mount", "/bin/sh", "-c",
			`mount -n --bind "$0" /etc/passwd && exec unshare --map-user=1000 --map-group=1000 "$@"`, passwd,
			sshd, mode, "-f", os.DevNull, "-h", hostKey, "-E", filepath.Join(s.folder, "log"),
			"-o", "StrictModes=no", "-o", "AuthorizedKeysFile=authorized")
		cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
		return cmd
	}
	if out, err := command("-t").CombinedOutput(); err != nil {
		testenv.Missing(t, fmt.Sprintf("an sshd that can start (%s)", out))
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			socket, _ := conn.(*net.TCPConn).File()
			conn.Close()
			cmd := command("-i")
			cmd.Stdin, cmd.Stdout = socket, socket
			if cmd.Start() == nil {
				go func() { _ = cmd.Wait() }()
			}
			socket.Close()
		}
	}()
	return s
}

// NewKey makes a key pair with ssh-keygen's options, and makes it the one that the server accepts.
func (s *Server) NewKey(t *testing.T, path string, options ...string) {
	t.Helper()
	generate(t, path, options...)
	public, err := os.ReadFile(path + ".pub")
	if err == nil {
		err = os.WriteFile(filepath.Join(s.folder, "authorized"), public, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func generate(t *testing.T, path string, options ...string) {
	t.Helper()
	if out, err := exec.Command(testenv.Tool(t, "ssh-keygen"), append([]string{"-q", "-N", "", "-C", "dummy", "-f", path}, options...)...).CombinedOutput(); err != nil {
		t.Fatalf("ssh-keygen: %v\n%s", err, out)
	}
}
