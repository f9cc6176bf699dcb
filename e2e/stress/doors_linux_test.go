package stress

import (
	"bufio"
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

// start runs verge beside the test, under the caps, and returns its input and output.
func (w world) start(args ...string) (io.Writer, *bufio.Reader) {
	cmd := exec.Command("/bin/sh", append([]string{"-c", caps + `exec "$@"`, "sh", w.program}, args...)...)
	cmd.Dir, cmd.Env = w.project, w.env()
	in, err := cmd.StdinPipe()
	w.must(err)
	out, err := cmd.StdoutPipe()
	w.must(err)
	w.must(cmd.Start())
	stop := func() { _ = cmd.Process.Signal(syscall.SIGTERM) }
	timer := time.AfterFunc(patience, stop)
	w.Cleanup(func() {
		timer.Stop()
		stop()
		_ = cmd.Wait()
	})
	return in, bufio.NewReader(out)
}

// listen starts a server on loopback, and returns its address.
func (w world) listen(args ...string) string {
	_, out := w.start(append([]string{"serve", "--json", "--listen", "127.0.0.1:0"}, args...)...)
	line, err := out.ReadBytes('\n')
	w.must(err)
	var server struct {
		URL string `json:"url"`
	}
	w.must(json.Unmarshal(line, &server))
	return server.URL
}

// serve starts a server. The function that it returns sends a GET, or a POST if there is a body.
func (w world) serve(args ...string) func(token, path, body string) result {
	url := w.listen(args...)
	return func(token, path, body string) result {
		w.Helper()
		method := http.MethodGet
		if body != "" {
			method = http.MethodPost
		}
		return w.request(token, method, url+path, strings.NewReader(body))
	}
}

func (w world) request(token, method, url string, body io.Reader) result {
	w.Helper()
	request, err := http.NewRequestWithContext(w.Context(), method, url, body)
	w.must(err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	w.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	w.must(err)
	return result{w: w, what: url, status: response.StatusCode, out: string(text), text: string(text)}
}

func (w world) token(args ...string) string {
	w.Helper()
	return strings.TrimSpace(w.verge(append([]string{"token", "create"}, args...)...).want(0).out)
}

func TestServerLimits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("org.yaml", "allow: [mcp__x__y]\nask: [{rule: mcp__x__pay, approvers: [finance]}]\n")
	call := w.serve("--policy", "org.yaml")
	agent := w.token("--agent", "billing", "--user", "dev")

	const body = `{"tool":"mcp__x__y","input":{"text":"…"}}`
	call(agent, "/v1/decide", padded(body, 4*mib)).want(200, "allow")
	call(agent, "/v1/decide", padded(body, 4*mib+1)).want(413)

	keyed := func(n int) string {
		return `{"tool":"mcp__x__y","input":{},"idempotency_key":"` + padded("…", n) + `"}`
	}
	call(agent, "/v1/claim", keyed(256)).want(200)
	call(agent, "/v1/claim", keyed(257)).want(400, "256")

	batch := func(n int) string {
		return `{"subject":{"type":"agent","id":"billing"},"action":{"name":"tools/call"},"evaluations":[` +
			numbered(`{"resource":{"type":"tool","id":"mcp__x__y%d"}}`, ",", n) + `]}`
	}
	call(agent, "/access/v1/evaluations", batch(1000)).want(200)
	call(agent, "/access/v1/evaluations", batch(1001)).want(413)

	lease := func(n string) string { return `{"tool":"mcp__x__y","input":{"n":` + n + `},"lease_seconds":` + n + `}` }
	call(agent, "/v1/claim", lease("86400")).want(200)
	call(agent, "/v1/claim", lease("86401")).want(400, "86400")

	auditor := w.token("--role", "auditor", "--user", "reviewer")
	call(auditor, "/v1/evidence?limit=1000&text="+numbered("w%d", "+", 32), "").want(200)
	call(auditor, "/v1/evidence?text="+numbered("w%d", "+", 33), "").want(400, "32")
	call(auditor, "/v1/evidence?limit=1001", "").want(400, "1000")

	for i := range 100 {
		call(agent, "/v1/decide", `{"tool":"mcp__x__pay","input":{"n":`+strconv.Itoa(i)+`}}`).says("waiting")
	}
	call(agent, "/v1/decide", `{"tool":"mcp__x__pay","input":{}}`).says("has 100")
}

// echoServer is an MCP server with one tool, whose answer has as many letters as the file "size" says.
const echoServer = `stdbuf -oL cut -b -400 | while read -r line; do
	id=$(echo "$line" | grep -o '"id":[^,}]*') || continue
	printf '{"jsonrpc":"2.0",%s,"result":' "$id"
	case $line in
	*initialize*) echo '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"x","version":"1"}}}';;
	*tools/list*) echo '{"tools":[{"name":"y","inputSchema":{"type":"object"}}]}}';;
	*) printf '{"content":[{"type":"text","text":"done'; head -c "$(cat size)" /dev/zero | tr '\0' x; echo '"}]}}';;
	esac
done`

func TestGatewayLimits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write(policy, "allow: [mcp__x__y]\n")
	w.write("server.sh", echoServer)
	w.write("size", "0")
	in, out := w.start("gateway", "--name", "x", "--", "sh", "server.sh")
	send := func(message string) result {
		_, err := io.WriteString(in, message+"\n")
		w.must(err)
		line, err := out.ReadString('\n')
		w.must(err)
		return result{w: w, what: message[:min(len(message), 120)], text: line}
	}
	call := func(arguments string) string {
		return `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"y","arguments":` + arguments + `}}`
	}
	send(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}`).says("serverInfo")
	send(padded(call(`{"a":"…"}`), 16*mib-1024)).says("done")
	send(padded(call(`{"a":"…"}`), 16*mib+1)).says("-32600", "16 MiB")
	send(call(nested(`{"a":`, "1", "}", 200))).says("done")
	send(call(nested(`{"a":`, "1", "}", 202))).says("-32602", "200")
	w.write("size", strconv.Itoa(64*mib-1024))
	send(call(`{"n":1}`)).says("done")
	w.write("size", strconv.Itoa(64*mib))
	send(call(`{"n":2}`)).says("64 MiB")
	w.verge("log", "verify").want(0)
}

func TestCredentialSize(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("server.sh", echoServer)
	for size, says := range map[int]string{64 << 10: "serverInfo", 64<<10 + 1: "64 KiB"} {
		w.write("secret", padded("…", size))
		w.exec(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{}}}`+"\n",
			w.program, "gateway", "--name", "x", "--credential", "K=file:"+w.path("secret"), "--", "sh", "server.sh").says(says)
	}
}
