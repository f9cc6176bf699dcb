package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	mebibyte = 1 << 20
	echoed   = `"text":"echo`
)

// field returns what follows a key, up to a comma or brace. It is enough for the
// benchmark's own messages, and keeps JSON decoding out of both ends.
func field(line []byte, key string) []byte {
	_, rest, _ := bytes.Cut(line, []byte(`"`+key+`":`))
	return rest[:max(bytes.IndexAny(rest, ",}"), 0)]
}

// echoServer is the least that an MCP server can be.
func echoServer(in io.Reader, out io.Writer) error {
	content := func(size int) string {
		return `{"content":[{"type":"text",` + echoed + strings.Repeat(`a line of a file, of 32 bytes.\n`, size/32) + `"}]}`
	}
	tool := func(name string) string { return `{"name":"` + name + `","inputSchema":{"type":"object"}}` }
	results := map[string]string{
		`"initialize"`: `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}`,
		`"tools/list"`: `{"tools":[` + tool("read") + "," + tool("write") + "," + tool("large") + `]}`,
		`"read"`:       content(32), `"write"`: content(32), `"large"`: content(mebibyte),
	}
	var reply []byte
	for lines := bufio.NewReader(in); ; {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		result, known := results[string(field(line, "method"))]
		if !known {
			result = results[string(field(line, "name"))]
		}
		if id := field(line, "id"); len(id) > 0 {
			reply = fmt.Appendf(reply[:0], `{"jsonrpc":"2.0","id":%s,"result":`, id)
			reply = append(append(reply, result...), "}\n"...)
			if _, err := out.Write(reply); err != nil {
				return err
			}
		}
	}
}

// rawRelay copies whole lines to and from an echo server, and reads none of them.
func rawRelay() error {
	server := exec.Command(os.Args[0], "gateway", "server")
	in, out, err := startPiped(server)
	if err != nil {
		return err
	}
	relay := func(to io.WriteCloser, from io.Reader) {
		defer to.Close()
		for lines := bufio.NewReaderSize(from, 64<<10); ; {
			line, err := lines.ReadBytes('\n')
			if err == nil {
				_, err = to.Write(line)
			}
			if err != nil {
				return
			}
		}
	}
	go relay(in, os.Stdin)
	relay(os.Stdout, out)
	return server.Wait()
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
	name  string
	cmd   *exec.Cmd
	last  atomic.Int64
	send  func(id int64, message []byte) ([]byte, error)
	close func()
	// figures holds each round's value of each measure.
	figures map[string][]float64
}

func (r *route) request(method, params string) ([]byte, error) {
	id := r.last.Add(1)
	return r.send(id, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params))
}

func (r *route) greet() error {
	_, err := r.request("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	if err == nil {
		_, err = r.send(0, []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"))
	}
	return err
}

// call checks the reply, since a refusal would look fast.
func (r *route) call(tool string) error {
	reply, err := r.request("tools/call", `{"name":"`+tool+`","arguments":{"key":"k`+strconv.FormatInt(r.last.Load(), 10)+`"}}`)
	if err == nil && (!bytes.Contains(reply, []byte(echoed)) || tool == "large" && len(reply) < mebibyte) {
		err = fmt.Errorf("%s: unexpected reply %.300s", r.name, reply)
	}
	return err
}

func stdioRoute(name string, cmd *exec.Cmd) (*route, error) {
	in, out, err := startPiped(cmd)
	if err != nil {
		return nil, err
	}
	var waiting sync.Map
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for lines := bufio.NewReaderSize(out, 64<<10); ; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				return
			}
			id, _ := strconv.ParseInt(string(field(line, "id")), 10, 64)
			if reply, ok := waiting.LoadAndDelete(id); ok {
				reply.(chan []byte) <- line
			}
		}
	}()
	r := &route{name: name, cmd: cmd, close: func() { in.Close(); _ = cmd.Wait() }}
	r.send = func(id int64, message []byte) ([]byte, error) {
		reply := make(chan []byte, 1)
		waiting.Store(id, reply)
		if _, err := in.Write(message); err != nil || id == 0 {
			return nil, err
		}
		select {
		case line := <-reply:
			return line, nil
		case <-ended:
			return nil, errors.New(name + " has ended")
		}
	}
	return r, nil
}

// serveEcho is the echo server behind Streamable HTTP, with one copy for each caller.
func serveEcho() http.Handler {
	type pipe struct {
		in  io.Writer
		out *bufio.Reader
	}
	servers := make(chan pipe, callers)
	for range callers {
		inRead, inWrite := io.Pipe()
		outRead, outWrite := io.Pipe()
		go echoServer(inRead, outWrite) //nolint:errcheck // it ends with the benchmark
		servers <- pipe{inWrite, bufio.NewReaderSize(outRead, 2*mebibyte)}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || r.Method != http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		} else if len(field(body, "id")) == 0 {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		server := <-servers
		defer func() { servers <- server }()
		_, _ = server.in.Write(append(bytes.TrimSpace(body), '\n'))
		reply, _ := server.out.ReadSlice('\n')
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(reply) // the caller checks what arrives
	})
}
