//go:build unix

package proxy

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/verge/verge/internal/testenv/sshtest"
)

func TestGitOverSSH(t *testing.T) {
	server := sshtest.Start(t)
	key := filepath.Join(t.TempDir(), "key")
	server.NewKey(t, key, "-t", "ed25519")
	self, err := os.Executable()
	must(t, err)
	binary := filepath.Join(t.TempDir(), `it's "100%h" $x`)
	must(t, os.Symlink(self, binary))

	w := start(t, setting{server: server.Listener})
	ssh := "GIT_SSH_COMMAND=" + SSHCommand(server.Command+" -i "+quote(key), binary, "pipe", fmt.Sprint(w.port))
	contains(t, w.shell("git", `git init -q r; git -C r -c user.name=n -c user.email=e commit -qm subject --allow-empty
		git clone -q "git.example.com:$PWD/r" copy; git -C copy log --format='cloned %s'
		git clone -q "other.test:$PWD/r" refused`, ssh),
		"cloned subject", "no connection to other.test:22: denied by Connect(*) at policy.yaml:3")
	w.took("resolve git.example.com", "record true", "dial "+public+":22", "record false")
}
