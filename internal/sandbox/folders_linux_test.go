package sandbox

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/verge/verge/internal/sandbox/proxy"
	"github.com/verge/verge/internal/testenv"
)

func TestOnlySettledFoldersHaveStamps(t *testing.T) {
	project := t.TempDir()
	if err := os.Mkdir(filepath.Join(project, "new"), 0o755); err != nil {
		t.Fatal(err)
	}
	now, later := newStamper(project, time.Now().Add(-settleTime)), newStamper(project, time.Now().Add(time.Hour))
	defer now.close()
	defer later.close()
	if now == nil {
		testenv.Missing(t, "a local file system")
	}
	if now.of("new") != (stamp{}) || later.of("new") == (stamp{}) {
		t.Errorf("just made: %v; settled: %v", now.of("new"), later.of("new"))
	}
}

func TestLaunchesShareALoopback(t *testing.T) {
	ports := map[int]bool{}
	for range 2 {
		server, err := proxy.New(proxy.Config{})
		if err != nil {
			t.Fatal(err)
		}
		l := &launch{}
		t.Cleanup(l.close)
		port, err := l.proxyPort(server, true)
		if err != nil || ports[port] {
			t.Fatal(port, err)
		}
		ports[port] = true
		conn, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			t.Fatal(err)
		}
		conn.Close()
	}
}
