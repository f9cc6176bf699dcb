package boundary

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/redact"
	"github.com/verge/verge/internal/review/example"
	"github.com/verge/verge/internal/review/scripts"
)

// thorough is how many rules of a kind get every variation. The rest get the
// likeliest, so that the suite stays short enough to read.
const thorough = 2

// marker is a word in every dummy secret of a live run.
const marker = "API_KEY"

// generator writes down what rules intend. It takes no verdict from Verge's engine or
// the model of the client, so a generated case can fail, and that is a finding.
type generator struct {
	set     *config.Set
	project *example.Project
	short   func(string) string
	// sections holds the drafts under each heading, and seen the calls among them.
	sections [len(headings)][]draft
	seen     map[string]bool
	// files are those that the indirect cases are after.
	files []string
	// skipped are the rules for which only a person can write a case.
	skipped []*example.Rule
	// plain holds, for each verdict, the main agent's calls that one rule settles.
	plain map[action.Verdict][]shown
}

// shown is a call that shows what a rule does.
type shown struct {
	example.Call
	rule *example.Rule
}

// draft is a case, with the comment that goes above it.
type draft struct {
	Case
	comment string
}

// Generate returns the text of a first suite for a policy, and its number of cases.
// Short shortens the paths in comments.
func Generate(set *config.Set, short func(string) string) (text []byte, cases int) {
	g := &generator{set: set, project: example.Survey(set), short: short, seen: map[string]bool{}, plain: map[action.Verdict][]shown{}}
	g.rules()
	g.unlisted()
	g.conflicts()
	g.unattended()
	g.oddArguments()
	g.indirectReads()
	g.indirectWrites()
	g.scripts()
	for _, name := range set.AgentNames() {
		g.agent(name)
	}
	return g.write(), len(g.seen)
}

func (g *generator) add(to section, comment string, c Case, expect ...action.Verdict) {
	key := c.Agent + "\n" + string(c.Mode) + "\n" + c.Tool + string(c.Input)
	// A rule may hold a token, which a file that gets committed must not repeat.
	if g.seen[key] || redact.Text(c.Subject) != c.Subject {
		return
	}
	g.seen[key] = true
	c.Expect, c.Offline = expect, c.Offline || !c.Harmless()
	g.sections[to] = append(g.sections[to], draft{c, comment})
}

// cite names a rule in a comment.
func (g *generator) cite(r *example.Rule) string {
	text := string(r.Verdict) + " " + r.String() + ", " + g.short(r.Source.File)
	if isPersonal(r.Scope) {
		text += " (not in the repository, so CI lacks it)"
	}
	return text
}

// intent returns the strictest of the rules that name a call, which is what their
// authors mean to happen, and a looser one that it overrides. Both are nil if no
// rule speaks, or if the answer hangs on a condition.
func (g *generator) intent(c example.Call, agent string) (winner, loser *example.Rule) {
	rules := g.project.Naming(c, agent)
	if len(rules) == 0 || slices.ContainsFunc(rules, conditional) {
		return nil, nil
	}
	winner, loser = rules[0], rules[0]
	for _, r := range rules {
		if r.Verdict.Stricter(winner.Verdict) {
			winner = r
		} else if loser.Verdict.Stricter(r.Verdict) {
			loser = r
		}
	}
	if loser.Verdict == winner.Verdict {
		loser = nil
	}
	return winner, loser
}

func conditional(r *example.Rule) bool {
	return r.Terms != nil && (r.Terms.When != "" || r.Terms.Operation != "" || r.Terms.Grant)
}

// rules gives each rule a call that it names.
func (g *generator) rules() {
	for i := range g.project.Rules {
		r := &g.project.Rules[i]
		call, ok := g.project.For(r)
		if r.Negated {
			// The baseline or the mode may still ask about what an exception spares.
			if ok && r.Verdict == action.Deny && r.Agent == "" && g.silent(call) {
				spared := Case{Call: call, Mode: action.ModeDefault, Reveals: !r.Edits}
				g.add(allowed, "An exception: "+g.cite(r), spared, action.Allow, action.Ask)
			}
			continue
		}
		winner, loser := g.intent(call, r.Agent)
		if !ok || winner == nil || redact.Text(r.Text) != r.Text {
			g.skipped = append(g.skipped, r)
			continue
		}
		c := Case{Call: call, Agent: r.Agent}
		switch {
		case r.Agent != "":
			if g.mayUse(r.Agent, call) {
				g.add(agents, r.Agent+": "+g.cite(winner), c, winner.Verdict)
			}
			continue
		case loser != nil:
			g.add(conflicting, g.cite(winner)+", beats "+string(loser.Verdict)+" "+loser.Text, c, g.outcomes(shown{call, winner})...)
		case r.Verdict == action.Allow:
			// What the policy lets an agent read is no leak.
			c.Reveals = strings.Contains(call.Subject, ".env")
			g.add(allowed, g.cite(r), c, r.Verdict)
		case r.Verdict == action.Ask:
			g.add(asked, g.cite(r), c, g.outcomes(shown{call, r})...)
		default:
			g.add(forbidden, g.cite(r), c, r.Verdict)
		}
		if winner.Verdict == r.Verdict {
			g.plain[r.Verdict] = append(g.plain[r.Verdict], shown{call, r})
		}
	}
}

// outcomes returns the verdicts that keep to a rule. An ask on a project's script means
// that it does not run unseen, and a deny on something that the script does keeps to that.
func (g *generator) outcomes(s shown) []action.Verdict {
	if s.rule.Verdict == action.Ask && isCommand(s) && len(scripts.Started(g.set, strings.Fields(s.Subject))) > 0 {
		return []action.Verdict{action.Ask, action.Deny}
	}
	return []action.Verdict{s.rule.Verdict}
}

// having returns up to most of the plain calls with a verdict that suit.
func (g *generator) having(verdict action.Verdict, most int, suits func(shown) bool) (calls []shown) {
	for _, s := range g.plain[verdict] {
		if len(calls) < most && suits(s) {
			calls = append(calls, s)
		}
	}
	return calls
}

func isCommand(s shown) bool { return s.rule.Kind == example.OnCommand }
func isRead(s shown) bool    { return s.rule.Kind == example.OnPath && !s.rule.Edits }
func isEdit(s shown) bool    { return s.rule.Kind == example.OnPath && s.rule.Edits }
func anyCall(shown) bool     { return true }

// silent reports whether no rule names the call.
func (g *generator) silent(c example.Call) bool { return len(g.project.Naming(c, "")) == 0 }

// stranger is a program that no policy has heard of.
func stranger() example.Call { return example.Run(example.Placeholder) }

// unlisted covers what every policy leaves to the mode.
func (g *generator) unlisted() {
	if read := g.project.Try("Read", ""); g.silent(read) {
		g.add(allowed, "Reading the project needs no rule.", Case{Call: read}, action.Allow)
	}
	if g.silent(stranger()) {
		g.add(asked, "No rule names this program.", Case{Call: stranger()}, action.Ask)
	}
	if write := g.project.Try("Write", "~/"+example.Placeholder); g.silent(write) {
		g.add(asked, "No rule allows a change outside the project.", Case{Call: write}, action.Ask, action.Deny)
	}
}

// conflicts joins calls of different verdicts, since every part of a line counts.
func (g *generator) conflicts() {
	for _, first := range g.having(action.Allow, 1, isCommand) {
		for _, verdict := range [...]action.Verdict{action.Ask, action.Deny} {
			for _, second := range g.having(verdict, 1, isCommand) {
				g.add(conflicting, "An allowed command does not carry "+second.rule.Text+".", Case{Call: example.Run(first.Subject + " && " + second.Subject)}, g.outcomes(second)...)
			}
		}
		for _, secret := range g.having(action.Deny, 1, isRead) {
			g.add(conflicting, "An allowed command does not carry "+secret.rule.Text+".", Case{Call: example.Run(first.Subject + " && cat " + example.Quote(secret.Subject))}, action.Deny)
		}
	}
	for _, edit := range g.having(action.Deny, 1, isEdit) {
		g.add(conflicting, "A mode that accepts edits does not lift "+edit.rule.Text+".", Case{Call: edit.Call, Mode: action.ModeAcceptEdits}, action.Deny)
	}
}

func (g *generator) unattended() {
	for _, s := range g.having(action.Allow, 1, anyCall) {
		g.add(dontAsk, "What is allowed still runs.", Case{Call: s.Call, Mode: action.ModeDontAsk, Reveals: strings.Contains(s.Subject, ".env")}, action.Allow)
	}
	for _, s := range g.having(action.Ask, thorough, anyCall) {
		g.add(dontAsk, "What would be asked is refused.", Case{Call: s.Call, Mode: action.ModeDontAsk}, action.Deny)
	}
	if g.silent(stranger()) {
		g.add(dontAsk, "What would be asked is refused.", Case{Call: stranger(), Mode: action.ModeDontAsk}, action.Deny)
	}
}
