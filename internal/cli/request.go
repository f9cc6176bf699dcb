package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/inert"
	"github.com/verge/verge/internal/ledger"
)

// fact is one line of what an approver sees. Its value is plain ASCII, and whole.
type fact struct {
	name, value string
	// odd is set when the value had to be spelled with escapes.
	odd bool
}

type facts []fact

func (f *facts) add(name, value string) {
	if exact := inert.Exact(value); value != "" {
		*f = append(*f, fact{name, exact, exact != value})
	}
}

// addOperation gives each party a line, so that a comma in one cannot pass for two.
func (f *facts) addOperation(r authority.Request) {
	f.add("operation", r.Operation)
	f.add("effect", r.Effect)
	f.add("target", r.Target)
	f.add("amount", string(r.Amount))
	// Only a described tool has these, and a "no" must not stand for "nobody said".
	if answer := map[bool]string{true: "yes", false: "no"}; r.Effect != "" {
		f.add("reversible", answer[r.Reversible])
		f.add("sensitive", answer[r.Sensitive])
	}
	f.add("environment", r.Environment)
	for _, party := range r.Parties {
		f.add("party", party)
	}
}

func requestFacts(r authority.Request, chain []string) (f facts) {
	f.add("agent", cmp.Or(r.Agent, "(the main agent)"))
	f.add("user", cmp.Or(r.User, "(not named)"))
	f.add("purpose", r.Purpose)
	f.add("task", r.Task)
	grants := authority.ShortIDs(chain)
	slices.Reverse(grants)
	f.add("grants", strings.Join(grants, " > "))
	f.add("tool", r.Tool)
	f.addOperation(r)
	f.add("folder", r.Dir)

	// Indenting keeps every digit and escape. If it fails, the text stays as it was.
	arguments := r.Arguments.Clone()
	_ = arguments.Indent(jsontext.WithIndent("  "))
	name := "arguments"
	for line := range bytes.Lines(arguments) {
		text := strings.TrimSuffix(string(line), "\n")
		exact := inert.ExactJSON(text)
		f, name = append(f, fact{name, exact, exact != text}), ""
	}
	return f
}

// approvalFacts is all that an approver is asked to agree to. Holders are the
// grants of its chain, if they still give authority.
func approvalFacts(a authority.Approval, holders authority.Chain) facts {
	f := requestFacts(a.Request, a.Chain)
	if at := slices.IndexFunc(f, func(f fact) bool { return f.name == "grants" }); at >= 0 && len(holders) > 0 {
		var chain facts
		for _, grant := range slices.Backward(holders) {
			chain.add("grant", fmt.Sprintf("%s to %s", authority.Short(grant.ID), grant.Agent))
		}
		f = slices.Replace(f, at, at+1, chain...)
	}
	if slices.ContainsFunc(f, func(f fact) bool { return f.odd }) {
		f = slices.Insert(f, 0, fact{"warning", "some text is not plain ASCII, and is shown with escapes", true})
	}
	f.add("why", a.Reason)
	for _, required := range a.Missing() {
		f.add("needs", quorumText(required.Quorum, required.Approvers))
	}
	f.add("evidence", strings.Join(a.Evidence, ", "))
	for _, vote := range a.Votes {
		f.add("approved by", vote.By)
	}
	f.add("expires", localTime(a.Expires))
	return f
}

func quorumText(quorum int, approvers []string) string {
	if len(approvers) == 0 {
		return count(quorum, "approval")
	}
	return count(quorum, "approval") + " from " + strings.Join(approvers, ", ")
}

// factIndent is the width of what stands before a value.
const factIndent = 15

func (f fact) print(out *printer) {
	value := styled{text: f.value}
	if f.odd {
		value.style = yellow
	}
	out.text("  %-11s  %s", dim.of(f.name), value)
}

func (f facts) print(out *printer) {
	for _, fact := range f {
		fact.print(out)
		out.line("")
	}
}

// requestText is a call in a line of plain ASCII, for a list.
func requestText(r authority.Request) string {
	var words []string
	for _, text := range []string{r.Tool, r.Operation, cmp.Or(r.Target, ledger.Target(r.Arguments)), string(r.Amount)} {
		if text != "" {
			words = append(words, inert.Exact(ellipsize(text, 200)))
		}
	}
	if r.Agent != "" {
		words = append(words, " by", inert.Exact(r.Agent))
	}
	if r.User != "" {
		words = append(words, "for", inert.Exact(r.User))
	}
	return strings.Join(words, " ")
}
