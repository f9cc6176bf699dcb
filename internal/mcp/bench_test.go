package mcp

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority/sqlite"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/ledger"
)

// TestMain lets the test binary be a server that answers everything.
func TestMain(m *testing.M) {
	if len(os.Args) != 2 || os.Args[1] != "echo" {
		os.Exit(m.Run())
	}
	large := strings.Repeat(`a line of a file, of 32 bytes.\n`, 1<<15)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		m, _ := parseClient(lines.Bytes())
		text := large[:32]
		if m.params.text("name") == "large" {
			text = large
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"%s"}]}}`+"\n", m.id, text)
	}
}

// BenchmarkCall is for profiles. The targets are measured by "go run ./bench gateway".
func BenchmarkCall(b *testing.B) {
	home := b.TempDir()
	places := config.DefaultPlaces(home)
	places.Managed, places.Policies = filepath.Join(home, "managed"), []string{filepath.Join(home, "policy.yaml")}
	policy := `{version: 1, allow: [mcp__e__write], tools: {mcp__e__read: {effect: read, target: "item/{key}"}, mcp__e__large: {effect: read}}}`
	if err := os.WriteFile(places.Policies[0], []byte(policy), 0o600); err != nil {
		b.Fatal(err)
	}
	var evidence ledger.Writer
	defer evidence.Close()
	g := &Gateway{
		Name: "e", Gate: gate.Options{Store: sqlite.Open, Permissive: true, Append: evidence.Append}.Open(places, home),
		Caller: action.Call{Dir: home}, Timeout: time.Minute, Log: func(line string) { b.Log(line) },
		Upstream: func(context.Context, bool) (Target, error) {
			return Target{Command: exec.Command(os.Args[0], "echo")}, nil
		},
	}
	defer g.Gate.Close()
	in, requests := io.Pipe()
	answers, out := io.Pipe()
	served := make(chan error)
	go func() { served <- g.ServeStdio(b.Context(), in, out) }()
	lines := bufio.NewReaderSize(answers, 2<<20)
	for _, tool := range []string{"read", "write", "large"} {
		b.Run(tool, func(b *testing.B) {
			b.ReportAllocs()
			for id := 0; b.Loop(); id++ {
				fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"key":"k%[1]d"}}}`+"\n", id, tool)
				if line, err := lines.ReadSlice('\n'); !bytes.Contains(line, []byte("a line")) {
					b.Fatalf("%s: %v", line, err)
				}
			}
		})
	}
	requests.Close()
	if err := <-served; err != nil {
		b.Fatal(err)
	}
}
