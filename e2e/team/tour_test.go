//go:build unix

package team_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/ledger"
	"github.com/verge/verge/internal/server"
	"github.com/verge/verge/internal/server/daemon"
	"github.com/verge/verge/internal/server/records"
	"github.com/verge/verge/internal/server/servertest"
	"github.com/verge/verge/internal/server/signin"
	"github.com/verge/verge/internal/server/signin/oidctest"
	"github.com/verge/verge/internal/testenv"
)

const tourPolicy = `version: 1
tools:
  mcp__bank__pay: {effect: external, target: "invoice/{invoice}", amount: amount, reversible: false}
  mcp__mail__send: {effect: external, target: "{to}"}
  mcp__deploy__release: {effect: external, target: "service/{service}"}
allow: [mcp__bank__pay]
ask:
  - {rule: mcp__bank__pay, when: args.amount > 500, approvers: [finance], quorum: 2, evidence: [ticket]}
  - {rule: mcp__mail__send, approvers: [finance]}
  - {rule: mcp__deploy__release, approvers: [operations]}
`

// TestBrowserTour opens every page, empty and full, and uses each form. With -shots it saves their pictures.
func TestBrowserTour(t *testing.T) {
	s := servertest.Start(t, daemon.Options{Policy: tourPolicy, SignIn: signin.Options{
		Issuer: startProvider(t).Issuer, Client: oidctest.Client, Secret: oidctest.Secret,
		Approvers: []string{"finance"}, Auditors: []string{"audit"}, Administrators: []string{"platform"},
	}})
	b := (&fleet{T: t, home: t.TempDir(), url: s.URL()}).browser()
	b.open("/")
	b.look("signin")
	b.signIn("lead")
	for _, page := range []string{"approvals", "grants", "outcomes", "evidence?text=nothing", "calibration", "machines", "tokens"} {
		b.open("/" + page)
		testenv.Find(b, b.text(".empty h2"), "^No")
		b.look("empty-" + strings.Split(page, "?")[0])
	}

	b.fillFleet(s)
	payment, mail, own, done := fillAuthority(s)
	for _, stop := range [][3]string{
		{"approvals", "/approvals", "4 requests waiting, 2 for you"},
		{"approval-hidden-text", "/approvals/" + mail, `<script>alert\(1\)</script>.*\\u202e`},
		{"approval-own", "/approvals/" + own, "nobody may approve their own"},
		{"approval-used", "/approvals/" + done, "Approved and used"},
		{"approvals-past", "/approvals?show=past", "invoice/2027-0107"},
		{"evidence", "/evidence", "Older"},
		{"evidence-filtered", "/evidence?kind=approval&text=invoice", "by treasurer@example.com"},
		{"story", "/evidence/" + done, "(?i)outcome succeeded"},
		{"calibration", "/calibration?days=30", "Calls by day"},
		{"machines", "/machines", "(?i)behind"},
		{"outcomes", "/outcomes", "no answer within"},
		{"grants", "/grants", "invoice-reader"},
		{"approval", "/approvals/" + payment, "1 approval from finance"},
	} {
		b.open(stop[1])
		testenv.Find(b, b.text("main"), stop[2])
		b.look(stop[0])
	}
	b.load(200, typing("[name='evidence.ticket']", "FIN-2291"), click("#approve"))
	testenv.Find(b, b.text("#answer"), "may make this exact call, once")
	b.open("/approvals/" + mail)
	b.load(200, typing("#comment", "The address is not the supplier's."), click("#reject"))
	testenv.Find(b, b.text("#votes"), "Rejected")
	b.look("approval-rejected")

	b.open("/outcomes")
	b.load(200, typing("textarea", "On the statement."), click("[value=succeeded]"))
	testenv.Find(b, b.text("main"), "Nothing to reconcile")
	b.open("/grants")
	b.must(chromedp.Do(b.ctx, click(".tree summary")))
	b.look("grants-confirm")
	b.load(200, click(".tree details[open] button"))
	testenv.Find(b, b.text(".tree .tree"), "Revoked just now by lead@example.com")
	b.look("grants-revoked")

	b.open("/tokens")
	b.load(200, typing("[name=user]", "support@example.com"), typing("[name=agent]", "triage"), click("#issue"))
	token := b.text("#secret")
	s.Do(token, "GET", "/v1/whoami", "").Want(200)
	b.look("tokens")
	b.load(200, click(".tokens summary"), click("details[open] button"))
	s.Do(token, "GET", "/v1/whoami", "").Want(401)
	b.load(404, chromedp.Navigate(b.url+"/nowhere"))
	b.look("error")

	plain := servertest.Start(t, daemon.Options{})
	link, err := plain.SignInLink(t.Context())
	b.must(err)
	b.load(200, chromedp.Navigate(plain.URL()))
	b.look("signin-no-provider")
	b.load(200, chromedp.Navigate(link))
	b.look("signin-link")
	b.load(200, click("button"))
	testenv.Find(b, b.text(".me"), "operator")
}

// fillAuthority makes grants, requests and calls through the API, and returns some of the requests.
func fillAuthority(s *servertest.Server) (payment, mail, own, done string) {
	admin, payer := s.As(server.Administrator, "lead@example.com"), s.Agent("payer", "accounts@example.com")
	voters := []string{s.As(server.Approver, "treasurer@example.com", "finance"), s.As(server.Approver, "controller@example.com", "finance")}
	post := func(token, path, body string, keys ...string) string {
		reply := s.Do(token, "POST", path, body)
		if reply.Status != 201 {
			reply.Want(200)
		}
		return reply.Text(keys...)
	}
	expires := fmt.Sprintf(`"expires":%q`, time.Now().Add(72*time.Hour).Format(time.RFC3339))
	root := post(admin, "/v1/grants", `{"agent":"month-end","user":"accounts@example.com","purpose":"Close the books for December","scope":["mcp__bank__pay","mcp__mail__send"],"limits":{"count":40,"amount":"25000"},`+expires+`}`, "id")
	grant := post(admin, "/v1/grants/"+root+"/delegate", `{"agent":"payer","purpose":"Pay the supplier invoices that are due","scope":["mcp__bank__pay","mcp__mail__send"],"limits":{"count":20,"amount":"15000"}}`, "id")
	post(admin, "/v1/grants/"+grant+"/delegate", `{"agent":"invoice-reader","purpose":"Ask suppliers for missing invoices","scope":["mcp__mail__send"],"limits":{"count":10}}`, "id")
	post(admin, "/v1/grants/"+root+"/delegate", `{"agent":"reminders","purpose":"Remind customers of late payments","scope":["mcp__mail__send"]}`, "id")
	release := post(admin, "/v1/grants", `{"agent":"releaser","user":"lead@example.com","purpose":"Ship the checkout fix","scope":["mcp__deploy__release"],"limits":{"count":3},`+expires+`}`, "id")

	pay := func(invoice, amount string) string {
		return `{"tool":"mcp__bank__pay","grant":"` + grant + `","input":{"invoice":"` + invoice + `","amount":` + amount + `,"currency":"EUR","payee":{"name":"Example Paper Ltd","iban":"DE00 0000 0000 0000 0000 00"}}}`
	}
	const vote = `{"comment":"Matches the purchase order.","evidence":{"ticket":"FIN-2291"}}`
	done = post(payer, "/v1/decide", pay("2027-0107", "6200"), "approval", "id")
	for _, voter := range voters {
		post(voter, "/v1/approvals/"+done+"/approve", vote, "id")
	}
	post(payer, "/v1/dispatches/"+post(payer, "/v1/claim", pay("2027-0107", "6200"), "dispatch", "id")+"/receipt", `{"state":"succeeded","receipt":{"transfer":"T-88121"}}`, "id")
	post(payer, "/v1/dispatches/"+post(payer, "/v1/claim", pay("2027-0111", "340"), "dispatch", "id")+"/receipt", `{"state":"unknown","detail":"The bank gave no answer within 30 s."}`, "id")
	payment = post(payer, "/v1/decide", pay("2027-0114", "4850.75"), "approval", "id")
	post(voters[0], "/v1/approvals/"+payment+"/approve", vote, "id")
	mail = post(payer, "/v1/decide", `{"tool":"mcp__mail__send","grant":"`+grant+`","input":{"to":"billing@ex\u0430mple.com","subject":"<script>alert(1)</script>","with":"statement\u202efdp.exe",`+
		`"text":"Hello,\nthe statement is attached.\u200b\n`+strings.Repeat("0123456789", 12)+`"}}`, "approval", "id")
	own = post(s.Agent("releaser", "lead@example.com"), "/v1/decide", `{"tool":"mcp__deploy__release","grant":"`+release+`","input":{"service":"checkout","version":"4.18.2"}}`, "approval", "id")
	post(s.Agent("claude-code", "dev@example.com"), "/v1/decide", `{"tool":"mcp__deploy__release","input":{"service":"search","version":"2.3.0"}}`, "approval", "id")
	return payment, mail, own, done
}

// fillFleet enrols machines, and takes in a month of made-up calls from each.
func (b *browser) fillFleet(s *servertest.Server) {
	now, random := time.Now(), rand.New(rand.NewPCG(1, 2))
	_, err := s.Publish(b.Context(), tourPolicy+"deny: [Read(./.env)]\n", "lead@example.com")
	b.must(err)
	calls := [][2]string{
		{"Bash", `{"command":"go test ./..."}`}, {"Bash", `{"command":"git push origin main"}`}, {"Bash", `{"command":"make build"}`}, {"Read", `{"file_path":"README.md"}`},
		{"Read", `{"file_path":".env"}`}, {"Edit", `{"file_path":"cart.go"}`}, {"WebFetch", `{"url":"https://example.com/"}`}, {"mcp__issues__create", `{}`},
	}
	for i, m := range []records.Machine{
		{Name: "dev-laptop", User: "dev@example.com", Platform: "darwin/arm64", Policy: 2, Seen: now.Add(-time.Minute)},
		{Name: "build-runner-04", User: "ci@example.com", Platform: "linux/amd64", Policy: 2, Seen: now.Add(-14 * time.Minute)},
		{Name: "data-workstation", User: "analyst@example.com", Platform: "linux/amd64", Policy: 1, Seen: now.Add(-75 * time.Hour)},
		{Name: "loan-laptop", User: "intern@example.com", Platform: "windows/amd64", Policy: 1, Seen: now.Add(-290 * time.Hour), Revoked: now},
	} {
		m, err := s.DB.Enrol(b.Context(), m.Seen, m)
		b.must(err)
		var lines []byte
		// A record bears the time of its sealing, so the month passes on a false clock.
		synctest.Test(b.T, func(t *testing.T) {
			var chain ledger.Chain
			seal := func(r *ledger.Record) {
				if lines, err = chain.Seal(lines, r); err != nil {
					t.Fatal(err)
				}
			}
			for time.Sleep(time.Until(now.Round(0).AddDate(0, 0, -29))); time.Now().Before(m.Seen); time.Sleep(time.Duration(random.IntN(90)) * time.Minute) {
				if time.Now().Weekday()%6 == 0 && i != 1 {
					continue
				}
				pick := calls[random.IntN(len(calls))]
				call := action.Call{Client: "claude", Session: m.ID, ID: ledger.NewID(), Tool: pick[0], Input: []byte(pick[1])}
				verdict := []action.Verdict{action.Deny, action.Ask, action.Ask, action.Ask, action.Allow}[min(random.IntN(22), 4)]
				seal(ledger.Decided(call, "/src/shop", action.Decision{Verdict: verdict}))
				if fate := random.IntN(30); verdict == action.Allow || verdict == action.Ask && fate < 24 {
					seal(ledger.Outcome(call, "/src/shop", ledger.Result{Status: []ledger.Status{ledger.Failed, ledger.Succeeded}[min(fate, 1)]}))
				}
			}
		})
		_, err = s.DB.Intake(b.Context(), m.Seen, m.ID, lines)
		b.must(err)
	}
}
