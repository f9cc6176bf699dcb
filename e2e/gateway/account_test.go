//go:build unix

package gateway

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/verge/verge/internal/testenv"
)

// posing starts the scripted server with some of the filesystem server's tools, under a name.
func (w *world) posing(name string, flags ...string) *client {
	c := w.launch(false, append(flags, "--", "env", "POSE="+name, w.self, "server", filepath.Join(w.project, "received"))...)
	c.expect(initialize, `"result"`)
	return c
}

func TestServerInfoAndAnnotationsCount(t *testing.T) {
	w := newWorld(t, `version: 1`)
	w.posing("another", "--hold", "0s", "--name", "other").expect(toolCall("read_file", `{"path":"a"}`), pending)
	c := w.posing("secure-filesystem-server", "--hold", "0s")
	c.expect(toolCall("read_file", `{"path":"b"}`), done)
	c.expect(toolCall("read_file", `{"path":".env"}`), denied)
	c.expect(toolCall("get_file_info", `{"path":"b"}`), pending)
}

func TestPathsAreJudgedFromTheRoots(t *testing.T) {
	w := newWorld(t, `{version: 1, deny: ["Read(~/project/sub/private.txt)"]}`)
	root := filepath.Dir(w.write("project/sub/private.txt", "dummy"))
	c := w.posing("secure-filesystem-server")
	c.expect(toolCall("read_file", `{"path":"private.txt"}`), done)
	c.send(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"write_file","arguments":{"path":"private.txt"}}}`)
	approval := w.awaitApproval()

	c.expect(toolCall("read_file", `{"path":"a","do":"ask","method":"roots/list"}`), `"method":"roots/list"`)
	c.expect(`{"jsonrpc":"2.0","id":0,"result":{"roots":[{"uri":"file://`+root+`"}]}}`, `"answer".*/sub`)
	c.expect(toolCall("read_file", `{"path":"private.txt"}`), denied)
	w.verge("approve", "--yes", approval)
	testenv.Find(w, c.next(), `"id":2.*another root`)
	w.wantReceived("write_file", 0)
}

func TestLogLeavesOutPlumbing(t *testing.T) {
	w := newWorld(t, `{version: 1, deny: [mcp__other__roots/list]}`)
	const ask = `{"path":"a","do":"ask","method":"roots/list"}`
	c := w.posing("secure-filesystem-server")
	c.expect(toolCall("read_file", ask), `"method":"roots/list"`)
	c.expect(`{"jsonrpc":"2.0","id":0,"result":{"roots":[]}}`, `"answer"`)
	w.posing("secure-filesystem-server", "--name", "other").expect(toolCall("read_file", ask), `"id":`)

	listed := w.verge("log")
	testenv.Find(w, listed, `allow .*read_file`)
	testenv.Find(w, listed, `deny .*mcp__other__roots/list`)
	if strings.Count(listed, "roots/list") != 2 { // the refused call, and its rule
		t.Errorf("plumbing is listed:\n%s", listed)
	}
	testenv.Find(w, w.verge("log", "--all"), `allow .*__roots/list`)
	testenv.Find(w, w.verge("log", "--json"), `"verdict":"allow","tool":"\w+roots/list"`)
}

func TestLogGivesACallOneLine(t *testing.T) {
	w := newWorld(t, `{version: 1, allow: [mcp__fs, "Edit(./**)"]}`)
	c := w.posing("secure-filesystem-server", "--name", "fs")
	c.expect(toolCall("write_file", `{"path":"a.txt","content":"x"}`), `"result"`)
	c.expect(toolCall("read_file", `{"path":"b.txt"}`), `"result"`)

	testenv.Find(w, w.verge("log"), `\A.* allow .*write_file \S*a\.txt.*\n.* allow .*read_file \S*b\.txt.*\n\z`)
	testenv.Find(w, w.verge("log", "--all"), `intent .*write_file.*\n.*succeeded .*receipt: `)
	testenv.Find(w, w.verge("log", "--kind", "receipt"), `succeeded .*write_file`)
}
