//go:build unix

package keyagent

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/verge/verge/internal/testenv/sshtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// listen avoids t.TempDir, whose names can be too long for a socket.
func listen(t *testing.T) net.Listener {
	folder, err := os.MkdirTemp("", "agent") //nolint:usetesting // See above.
	must(t, err)
	l, err := net.Listen("unix", filepath.Join(folder, "s"))
	must(t, err)
	t.Cleanup(func() { l.Close(); os.RemoveAll(folder) })
	return l
}

func start(t *testing.T, folder, upstream string) string {
	l := listen(t)
	go Serve(l, folder, upstream)
	return l.Addr().String()
}

// usersAgent holds one key, and would do anything it was asked.
func usersAgent(t *testing.T, private any) (agent.Agent, string) {
	ring, l := agent.NewKeyring(), listen(t)
	must(t, ring.Add(agent.AddedKey{PrivateKey: private}))
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go func() { _ = agent.ServeAgent(ring, conn) }()
		}
	}()
	return ring, l.Addr().String()
}

func login(t *testing.T, server *sshtest.Server, socket, options, want string) {
	t.Helper()
	cmd := exec.Command("/bin/sh", "-c", fmt.Sprintf("%s %s ssh://%s echo welcome", server.Command, options, server.Listener.Addr()))
	cmd.Env = []string{"HOME=" + t.TempDir(), "SSH_AUTH_SOCK=" + socket}
	out, _ := cmd.CombinedOutput()
	if !strings.Contains(string(out), want) || want == "welcome" && string(out) != "welcome\n" {
		t.Errorf("ssh said %q, want %q", out, want)
	}
}

func TestLoginWithKeyFiles(t *testing.T) {
	server := sshtest.Start(t)
	for _, c := range []struct{ file, keygen, ssh, want string }{
		{"id_ed25519", "-t ed25519", "", "welcome"},
		{"work/key", "-t ecdsa", "", "welcome"},
		{"id_rsa", "-t rsa -b 2048", "-o PubkeyAcceptedAlgorithms=rsa-sha2-512", "welcome"},
		{"old.pem", "-t rsa -b 2048 -m PEM", "-o PubkeyAcceptedAlgorithms=rsa-sha2-256", "welcome"},
		{"locked", "-t ed25519 -a 1 -N passphrase", "", "Permission denied"},
	} {
		t.Run(c.file, func(t *testing.T) {
			folder := t.TempDir()
			socket := start(t, folder, filepath.Join(folder, "gone")) // Before the key exists: loading is lazy.
			must(t, os.Mkdir(filepath.Join(folder, "work"), 0o700))
			must(t, syscall.Mkfifo(filepath.Join(folder, "fifo"), 0o600))
			must(t, os.WriteFile(filepath.Join(folder, "config"), []byte("Host *\n"), 0o600))
			server.NewKey(t, filepath.Join(folder, c.file), strings.Fields(c.keygen)...)
			login(t, server, socket, c.ssh, c.want)
		})
	}
}

func TestLoginThroughTheUsersAgent(t *testing.T) {
	server, path := sshtest.Start(t), filepath.Join(t.TempDir(), "key")
	server.NewKey(t, path, "-t", "rsa", "-b", "2048")
	text, err := os.ReadFile(path)
	must(t, err)
	private, err := ssh.ParseRawPrivateKey(text)
	must(t, err)
	_, upstream := usersAgent(t, private)
	login(t, server, start(t, "", upstream), "", "welcome")
	login(t, server, start(t, "", ""), "", "Permission denied")
}

func TestOnlyListsAndSigns(t *testing.T) {
	_, private, _ := ed25519.GenerateKey(nil)
	_, other, _ := ed25519.GenerateKey(nil)
	ring, upstream := usersAgent(t, private)
	conn, err := net.Dial("unix", start(t, "", upstream))
	must(t, err)
	defer conn.Close()
	client := agent.NewClient(conn)
	keys, err := client.List()
	must(t, err)
	_, extension := client.Extension("other@example.com", nil)
	for name, err := range map[string]error{
		"add": client.Add(agent.AddedKey{PrivateKey: other}), "remove": client.Remove(keys[0]), "remove all": client.RemoveAll(),
		"lock": client.Lock([]byte("x")), "unlock": client.Unlock([]byte("x")), "extension": extension,
	} {
		if err == nil {
			t.Errorf("%s succeeded", name)
		}
	}
	if held, _ := ring.List(); len(held) != 1 {
		t.Errorf("the user's agent now holds %v", held)
	}
	signature, err := client.Sign(keys[0], []byte("data"))
	must(t, err)
	must(t, keys[0].Verify([]byte("data"), signature))
}

// FuzzRequests would panic if a request reached a method that session lacks.
func FuzzRequests(f *testing.F) {
	for kind := range byte(30) {
		f.Add([]byte{0, 0, 0, 5, kind, 0, 0, 0, 0})
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		client := struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(input), io.Discard}
		if agent.ServeAgent(&session{keys: func() []key { return nil }}, listAndSign(client)) == nil {
			t.Error("the end of input went unnoticed")
		}
	})
}
