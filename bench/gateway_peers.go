package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/ledger"
)

// relay stands between its client and an echo server, and has each direction copied.
func relay(e ends, requests, answers func(to io.Writer, from *bufio.Reader) error) error {
	server := exec.Command(os.Args[0], "gateway", "server", e.name)
	in, out, err := startPiped(server)
	if err != nil {
		return err
	}
	pump := func(step func(io.Writer, *bufio.Reader) error, to io.WriteCloser, from io.Reader) {
		defer to.Close()
		for lines := bufio.NewReaderSize(from, 64<<10); ; {
			if step(to, lines) != nil {
				return
			}
		}
	}
	go pump(requests, in, os.Stdin)
	pump(answers, os.Stdout, out)
	return server.Wait()
}

// rawRelay copies whole lines, and reads none of them.
func rawRelay(e ends) error {
	copyLine := func(to io.Writer, from *bufio.Reader) error {
		line, err := from.ReadBytes('\n')
		if err == nil {
			_, err = to.Write(line)
		}
		return err
	}
	return relay(e, copyLine, copyLine)
}

// recordingRelay is what the evidence alone costs. It reads and decides nothing, but
// keeps two ready-made records of each call, the first before the request leaves.
func recordingRelay(e ends) error {
	places, project := config.DefaultPlaces(os.Getenv("HOME")), os.Getenv("CLAUDE_PROJECT_DIR")
	places.Policies = []string{filepath.Join(places.Home, "..", "home", "policy.yaml")}
	var made []ledger.Record
	keep := func(_ string, r *ledger.Record) error { made = append(made, *r); return nil }
	_, err := gate.Options{Permissive: true, Append: keep}.Open(places, project).Dispatch(context.Background(),
		action.Call{Client: "gateway", Server: "echo", Tool: "mcp__echo__read", Input: []byte(`{"key":"order-12345","limit":25}`)},
		gate.Handler{Run: func(context.Context, *gate.Ticket) ([]byte, error) { return []byte(fileLine), nil }})
	if err != nil {
		return err
	}
	// It takes no lock and keeps no head, so no ledger that processes share can cost less.
	file, err := os.Create(filepath.Join(places.Home, "records"))
	if err != nil {
		return err
	}
	defer file.Close()
	var chain ledger.Chain
	var sealing sync.Mutex
	var sealed []byte
	record := func(sample ledger.Record, n int) (err error) {
		sealing.Lock()
		defer sealing.Unlock()
		for sealed = sealed[:0]; n > 0 && err == nil; n-- {
			sealed, err = chain.Seal(sealed, &sample)
		}
		if err == nil {
			_, err = file.Write(sealed)
		}
		return err
	}
	// Lines that arrive together share their writes, as at the gateway.
	arrived := func(from *bufio.Reader) (lines []byte, n int, err error) {
		for ; err == nil && (n == 0 || from.Buffered() > 0); n++ {
			var line []byte
			line, err = from.ReadBytes('\n')
			lines = append(lines, line...)
		}
		return lines, n, err
	}
	return relay(e, func(to io.Writer, from *bufio.Reader) error {
		lines, n, err := arrived(from)
		if err == nil {
			err = record(made[0], n)
		}
		if err == nil {
			_, err = to.Write(lines)
		}
		return err
	}, func(to io.Writer, from *bufio.Reader) error {
		lines, n, err := arrived(from)
		if err == nil {
			_, err = to.Write(lines)
		}
		if err == nil {
			err = record(made[1], n)
		}
		return err
	})
}

func startPiped(cmd *exec.Cmd) (io.WriteCloser, io.Reader, error) {
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	cmd.Stderr = os.Stderr
	return in, out, cmd.Start()
}

// route is one way to the echo server.
type route struct {
	ends
	name  string
	cmd   *exec.Cmd
	last  atomic.Int64
	send  func(id int64, message []byte) (reply, error)
	close func()
	// state is the folder of a gateway's ledger.
	state string
	// figures holds each round's value of each measure.
	figures map[string][]float64
}

func (r *route) greet() error {
	const hello = `{"jsonrpc":"2.0","id":%d,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`
	id := r.last.Add(1)
	_, err := r.send(id, fmt.Appendf(nil, hello+"\n", id))
	if err == nil {
		_, err = r.send(0, []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"))
	}
	return err
}

// call checks that the reply is the one to this call, since a refusal would look fast.
func (r *route) call(tool string) error {
	id := r.last.Add(1)
	given := argumentsOf(id)
	request, err := r.request(id, tool, given)
	if err != nil {
		return err
	}
	got, err := r.send(id, request)
	if err == nil && (!bytes.HasPrefix(got.text, []byte(given.Key+" a line")) || tool == "large" && len(got.text) < len(largeText)) {
		err = fmt.Errorf("%s: unexpected reply %.300s", r.name, got.line)
	}
	return err
}

func stdioRoute(name string, e ends, cmd *exec.Cmd) (*route, error) {
	in, out, err := startPiped(cmd)
	if err != nil {
		return nil, err
	}
	var waiting sync.Map
	var cause error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for lines := bufio.NewReaderSize(out, 64<<10); ; {
			var got reply
			line, err := lines.ReadBytes('\n')
			if err == nil {
				got, err = e.read(line)
			}
			if cause = err; err != nil {
				return
			}
			if caller, ok := waiting.LoadAndDelete(got.id); ok {
				caller.(chan reply) <- got
			}
		}
	}()
	r := &route{ends: e, name: name, cmd: cmd, close: func() { in.Close(); _ = cmd.Wait() }, figures: map[string][]float64{}}
	r.send = func(id int64, message []byte) (reply, error) {
		caller := make(chan reply, 1)
		waiting.Store(id, caller)
		if _, err := in.Write(message); err != nil || id == 0 {
			return reply{}, err
		}
		select {
		case got := <-caller:
			return got, nil
		case <-ended:
			return reply{}, fmt.Errorf("%s has ended: %w", name, cause)
		}
	}
	return r, nil
}

// ServeHTTP is the server behind Streamable HTTP.
func (e ends) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err == nil {
		body, err = e.answer(nil, body)
	}
	switch {
	case err != nil || r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case len(body) == 0:
		w.WriteHeader(http.StatusAccepted)
	default:
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body) // the caller checks what arrives
	}
}
