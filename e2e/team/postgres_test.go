//go:build unix

package team_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/verge/verge/internal/testenv"
)

// onPostgres takes an enrolled machine through an announced approval, an unknown
// outcome and a crash of the database.
func onPostgres(t *testing.T, bin string) {
	f, db := newFleet(t, bin), testenv.StartPostgres(t)
	var announced atomic.Value
	announced.Store("")
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		announced.Store(r.Header.Get("Webhook-Signature") + " " + string(body))
	}))
	t.Cleanup(receiver.Close)
	address, secret := filepath.Join(f.serverHome, "webhook.url"), filepath.Join(f.serverHome, "webhook.secret")
	f.write(address, receiver.URL)
	f.write(secret, "whsec_"+strings.Repeat("dumb", 8))
	f.killServer()
	f.database = db.URL()
	f.serve("--webhook-url-file", address, "--webhook-secret-file", secret)
	f.enrol(f.url)

	const payment = `{"amount":500,"memo":"private words"}`
	id := f.hook("mcp__bank__pay", payment, 2, `/approvals/(\w+)`)
	testenv.Eventually(f, "the request was announced", func() bool { return announced.Load() != "" })
	message := announced.Load().(string)
	if testenv.Find(f, message, `^v1,.*/approvals/`+id+`.*"user":"dev@example.com"`); strings.Contains(message, "private words") {
		t.Errorf("the webhook holds the arguments: %s", message)
	}
	f.api(f.token("approver", "boss", "--group", "finance"), "POST", "/v1/approvals/"+id+"/approve", "{}")
	f.hook("mcp__bank__pay", payment, 0, hookAllows)

	// The bank's answer is lost, and the person whose call it was cannot declare it undone.
	g := f.gateway()
	g.paying.Store(new(func() { panic(http.ErrAbortHandler) }))
	g.call("pay", 7, "may or may not have happened")
	g.call("pay", 7, f.url+"/outcomes")
	lost := f.verge(0, `^\{"id":"(\w+)"`, "reconcile", "--json")
	f.verge(1, f.url+"/outcomes", "reconcile", lost, "--failed")
	f.verge(0, "succeeded", "reconcile", lost, "--succeeded")
	g.hasPaid(1)
	g.stop()

	db.Crash(t)
	f.writes(2, "team server")
	f.reads(hookAllows)
	db.Recover(t)
	testenv.Eventually(f, "the machine synced", func() bool { return f.command(f.home, "verge", "sync").Run() == nil })
	f.holdsExactly(f.written())
	f.writes(0, hookAllows)
}
