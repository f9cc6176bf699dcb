//go:build unix

package testenv

import (
	"bytes"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
)

// Relay passes connections on to a cluster, and can lose the answer to a commit.
type Relay struct {
	// Address is the one that it was given, with its own port.
	Address string
	armed   atomic.Int32
}

// LoseCommit lets one more commit through, and cuts its connection in place of the answer.
func (r *Relay) LoseCommit() { r.armed.Add(1) }

// loses reports whether an answer is that of a commit which is to be lost. An insertion
// that leaves its session idle has committed itself.
func (r *Relay) loses(answer []byte) bool {
	const idle = "Z\x00\x00\x00\x05I"
	commits := bytes.Contains(answer, []byte("COMMIT\x00")) || bytes.Contains(answer, []byte("INSERT 0 ")) && bytes.HasSuffix(answer, []byte(idle))
	armed := r.armed.Load()
	return commits && armed > 0 && r.armed.CompareAndSwap(armed, armed-1)
}

// Relay starts a relay for one of the cluster's addresses, until the test ends.
func (p *Postgres) Relay(t testing.TB, address string) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	cluster := "127.0.0.1:" + p.Port
	r := &Relay{Address: strings.Replace(address, cluster, listener.Addr().String(), 1)}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.pass(client, cluster)
		}
	}()
	return r
}

func (r *Relay) pass(client net.Conn, cluster string) {
	defer client.Close()
	server, err := net.Dial("tcp", cluster)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	for buffer := make([]byte, 32<<10); ; {
		n, err := server.Read(buffer)
		if err != nil || r.loses(buffer[:n]) {
			return
		}
		if _, err := client.Write(buffer[:n]); err != nil {
			return
		}
	}
}
