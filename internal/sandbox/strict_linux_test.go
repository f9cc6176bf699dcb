package sandbox_test

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"github.com/verge/verge/internal/testenv"
)

func strictLimitsWrites(w *world) {
	w.history("")
	w.write("../notes/todo", "", "../out/old", "")
	w.policy("sandbox: {writable: [~/out], env: [KEPT_TOKEN]}")
	w.env = append(w.env, "API_TOKEN="+secret, "DATABASE_URL=postgres://app:"+secret+"@db.test/app", "KEPT_TOKEN=kept", "COLOUR=blue")
	w.works("strict", `env; touch new "$(mktemp)" ~/.cache/x ~/out/new; git add -A; git commit -qm new`, "KEPT_TOKEN=kept", "COLOUR=blue")
	w.fails("strict", "touch ~/new", "sandbox.writable")
	w.eachFails("strict", "echo x > ~/notes/todo", "cat ~/.aws/credentials", "touch .git/hooks/pre-commit", "git config a.b c", "mv .git old")
	// A .git file must not open up the folder that it names.
	w.must(`mkdir ~/download; cd ~/download; echo "gitdir: $HOME/notes" > .git; ! verge run --level strict -- touch ~/notes/new`, "Read-only")
}

func strictCommitsInWorktrees(w *world) {
	w.history("")
	w.must("git switch -q --detach; git worktree add -q ../tree main")
	w.project = w.home + "/tree"
	w.works("strict", gitWork)
	w.eachFails("strict", "touch ../app/.git/hooks/pre-commit", "git config a.b c", "echo > .git", "echo > ../app/.git/worktrees/tree/commondir", "touch ../app/new")
}

func strictAsksAboutHosts(w *world) {
	testenv.Tool(w, "curl")
	var visits atomic.Int32
	handler := http.HandlerFunc(func(to http.ResponseWriter, _ *http.Request) { fmt.Fprintln(to, "visit", visits.Add(1)) })
	server := httptest.NewServer(handler)
	defer server.Close()
	fetch, direct := "curl -fsS --noproxy '' "+server.URL, "curl -fsS --noproxy '*' "+server.URL
	for _, policy := range []string{
		"", "sandbox: {hosts: ['*']}", "sandbox: {hosts: ['127.0.0.1:1']}",
		"{sandbox: {hosts: [127.0.0.1]}, deny: [Connect(127.0.0.1)]}", "{sandbox: {hosts: [127.0.0.1]}, deny: ['WebFetch(domain:127.0.0.1)']}",
	} {
		w.policy(policy)
		w.fails("strict", fetch, "verge: the connection to 127.0.0.1")
	}
	w.policy("")
	w.write(".verge/policy.yaml", "sandbox: {level: strict, hosts: [127.0.0.1]}")
	w.must("! verge run -- "+fetch, "sandbox.hosts")
	w.must("verge trust --yes; verge run -- "+fetch+"; rm -r .verge", "visit 1")
	w.policy("allow: [Connect(127.0.0.1)]")
	w.fails("strict", direct)
	w.works("strict", fetch, "visit 2")
	if log := w.must("verge log --json"); strings.Count(log, `"verdict":"allow","tool":"Connect"`) != 2 || strings.Count(log, `"verdict":"deny","tool":"Connect"`) != 6 {
		w.Errorf("the ledger lacks connections:\n%s", log)
	}

	socket, err := net.Listen("unix", w.home+"/service.sock")
	w.check(err)
	local := &httptest.Server{Listener: socket, Config: &http.Server{Handler: handler}}
	local.Start()
	defer local.Close()
	const call = "curl -fsS --noproxy '*' --unix-socket ~/service.sock http://localhost/"
	w.policy("")
	w.fails("strict", call)
	w.policy(fmt.Sprintf("sandbox: {ports: [%d], sockets: [~/service.sock]}", server.Listener.Addr().(*net.TCPAddr).Port))
	w.works("strict", direct+"; "+call, "visit 3\nvisit 4")
}

func credentialsAreInjected(w *world) {
	testenv.Tool(w, "curl")
	server := httptest.NewTLSServer(http.HandlerFunc(func(to http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(to, "signed in:", r.Header.Get("Authorization") == "Bearer "+secret)
	}))
	defer server.Close()
	w.write("../roots.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	w.env = append(w.env, "API_TOKEN="+secret, "SSL_CERT_FILE="+w.home+"/roots.pem")
	w.policy("sandbox: {credentials: {API_TOKEN: {host: 127.0.0.1}}}")
	w.works("strict", `env
		curl -fsS -H "Authorization: Bearer $API_TOKEN" `+server.URL, "signed in: true")
	if log := w.must("verge log --json", "API_TOKEN"); strings.Contains(log, secret) {
		w.Errorf("the token is in the ledger:\n%s", log)
	}
}
