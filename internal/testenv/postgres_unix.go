//go:build unix

package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// nobody is the user that PostgreSQL runs as under root, which it refuses.
const nobody = 65534

// Postgres is a throwaway cluster. Its superuser is "test", with no password.
type Postgres struct {
	// Socket is the folder of its socket, and Port its port there and on loopback.
	Socket, Port string
	bin          string
}

// StartPostgres starts a cluster from Debian's packages, and removes it when the test ends.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		Missing(t, "PostgreSQL (the package postgresql)")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "verge-pg-") //nolint:usetesting // another user cannot enter t.TempDir, and its name is too long for a socket
	must(err)
	t.Cleanup(func() { must(os.RemoveAll(dir)) })
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	p := &Postgres{Socket: dir, Port: strconv.Itoa(free.Addr().(*net.TCPAddr).Port), bin: filepath.Dir(found[len(found)-1])}
	must(free.Close())

	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(p.bin, name), append(args, "-D", dir+"/data")...)
		cmd.Dir, cmd.Env = dir, []string{}
		if os.Geteuid() == 0 {
			must(os.Chown(dir, nobody, nobody))
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		return cmd
	}
	if out, err := command("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	server := command("postgres", "-F", "-h", "127.0.0.1", "-p", p.Port, "-k", dir)
	must(server.Start())
	t.Cleanup(func() {
		must(server.Process.Signal(os.Interrupt))
		must(server.Wait())
	})
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if out, err := p.Run("SELECT 1"); err == nil {
			return p
		} else if time.Now().After(deadline) {
			t.Fatalf("PostgreSQL does not answer: %s", out)
		}
	}
}

// URL returns the cluster's address on loopback.
func (p *Postgres) URL() string { return "postgresql://test@127.0.0.1:" + p.Port + "/postgres" }

// Run sends each text whole, in one session, and returns the rows and any errors.
func (p *Postgres) Run(texts ...string) (string, error) {
	cmd := exec.Command(filepath.Join(p.bin, "psql"), "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1", p.URL())
	for _, text := range texts {
		cmd.Args = append(cmd.Args, "--command", text)
	}
	cmd.Env = []string{"PGCLIENTENCODING=UTF8"}
	out, err := cmd.CombinedOutput()
	return string(out), err
}
