//go:build unix

package team_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/verge/verge/internal/server/signin/oidctest"
	"github.com/verge/verge/internal/testenv"
)

func startProvider(t *testing.T) *oidctest.Provider {
	return oidctest.Start(t, map[string]oidctest.Claims{
		// The requester has every group that an approver needs.
		"dev":        {"groups": []string{"finance"}},
		"controller": {"groups": []string{"finance", "audit"}},
		"lead":       {"groups": []string{"finance", "audit", "platform"}},
	})
}

func TestBrowserApprovesAPayment(t *testing.T) {
	testenv.Tool(t, "chromium")
	bin := t.TempDir()
	testenv.Build(t, bin, "verge")
	secret := filepath.Join(bin, "secret")
	(&fleet{T: t}).write(secret, "\ufeff"+oidctest.Secret+"\r\n")
	f := newFleet(t, bin, "--oidc-issuer", startProvider(t).Issuer, "--oidc-client", oidctest.Client, "--oidc-secret-file", secret,
		"--approvers", "finance", "--auditors", "audit")
	f.enrol(f.url)
	g, b := f.gateway(), f.browser()

	// The request appears in an inbox that is already open.
	b.open("/")
	b.signIn("dev")
	testenv.Find(f, b.text("main"), "Nothing is waiting")
	testenv.Find(f, b.eval("document.cookie"), "^$")
	const payment = `{"name":"pay","arguments":{"amount":700,"to":"<img src=x>\u202eACME"}}`
	g.send("tools/call", payment)
	testenv.Eventually(f, "the inbox showed the request", func() bool { return strings.Contains(b.text("#requests"), "Your request") })
	b.load(200, click("#requests a"))
	page := b.eval("location.pathname")

	// The requester is told why there is no button, and is refused without one too.
	testenv.Find(f, b.text("#answer"), "nobody may approve their own")
	testenv.Find(f, b.text("#approve"), "^$")
	b.eval(`document.querySelector("#answer form").action = location.pathname + "/approve"`)
	b.load(403, click("#reject"))
	testenv.Find(f, b.text("[role=alert]"), "may approve their own request")
	g.hasPaid(0)
	b.signOut()

	// The approver follows a link, with script turned off, and answers by keyboard.
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	f.must(err)
	b.open(page)
	b.signIn("controller")
	testenv.Find(f, b.text(".arguments"), `amount 700 to <img src=x>\\u202eACME`)
	g.hasPaid(0)
	b.load(200, typing("#comment", "Matches the invoice."), chromedp.KeyEvent(kb.Tab+kb.Enter))
	testenv.Find(f, b.text("#votes"), "controller@example.com Approved .* Matches the invoice")
	g.expect(bankDid)
	g.hasPaid(1)

	// The approval is spent: the same call again waits for a new one.
	g.send("tools/call", payment)
	testenv.Eventually(f, "the gateway asked again", func() bool { b.open("/approvals"); return b.text("#requests a") != "" })
	b.load(200, click("#requests a"))
	b.load(200, typing("#comment", "Paid already."), click("#reject"))
	g.expect("Paid already")
	g.hasPaid(1)

	testenv.Eventually(f, "the receipt arrived", func() bool { return strings.Contains(f.received(), `"kind":"receipt"`) })
	b.open(page)
	b.load(200, click("#story"))
	testenv.Find(f, strings.ToLower(b.text(".stages li")), `^decision ask by the rule mcp__bank__pay\napproval approved controller@example.com\nreceipt succeeded .*\noutcome succeeded`)
	testenv.Find(f, b.eval(`[...document.querySelectorAll("#steps > li")].map(e => e.dataset.kind)`), "^decision,.*approval,.*intent,receipt$")
	b.look("story-gateway")
}
