package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/condition"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/glob"
)

// budget is a budget with the rule that says which calls count.
type budget struct {
	action.Budget
	rule *rule
}

// lazyCondition compiles a rule's condition when it is first needed.
func lazyCondition(t *config.Terms) func() (*condition.Condition, error) {
	if t == nil || t.When == "" {
		return nil
	}
	return sync.OnceValues(func() (*condition.Condition, error) { return condition.Compile(t.When) })
}

func (r *rule) operation() string {
	if r.Terms == nil {
		return ""
	}
	return r.Terms.Operation
}

// conditional reports whether it takes a call to tell if the rule applies.
func (r *rule) conditional() bool { return r.when != nil || r.operation() != "" }

// holds reports whether a rule's operation and condition fit the call.
func (j *Judge) holds(r *rule) (bool, error) {
	if !r.conditional() || j.call.Tool == "" {
		return !r.conditional(), nil // a sandbox judges without a call
	}
	in := j.invokedFor(r)
	switch want := r.operation(); {
	case want == "":
	case !in.tool.knows(want):
		// Without a description, any call to a tool that a deny or ask names may be that operation.
		if r.kind != onTool || !r.Verdict.Stops() {
			return false, nil
		}
	case in.err == nil && in.Operation.Name != want:
		return false, nil
	}
	if in.err != nil || r.when == nil {
		return in.err == nil, in.err
	}
	when, err := r.when()
	if err != nil {
		return false, fmt.Errorf("%s: %w", r.Terms.WhenAt, err)
	}
	return when.Holds(&in.env)
}

// checkOperation reports a rule on an operation that its tool does not have, since
// a misspelt deny would otherwise stop nothing.
func (p *Policy) checkOperation(r *rule) {
	if d := p.described[r.tool]; d != nil && r.operation() != "" && d.operations[r.operation()] == nil {
		p.problems = append(p.problems, config.Problem{
			Source: r.Source, Message: fmt.Sprintf("%s has no operation %.60q", r.tool, r.operation()), Remedy: "Use one of: " + d.names() + ".",
		})
	}
}

// Lint compiles what a decision compiles only at first use, and returns the faults.
// Each denies the calls that meet it. Schemas are checked if they can be.
func (p *Policy) Lint() (problems []config.Problem) {
	rules := slices.Clone(p.rules)
	for _, b := range p.budgets {
		rules = append(rules, b.rule)
	}
	if p.degraded != nil {
		rules = append(rules, p.degraded.rules...)
	}
	for _, r := range rules {
		if err := r.lint(); err != nil {
			problems = append(problems, config.Problem{Source: r.Terms.WhenAt, Message: "the condition cannot be read: " + err.Error(), Remedy: "Mend it. Until then it denies the calls that its rule matches."})
		}
	}
	for i := range p.set.Tools {
		if d := p.described[p.set.Tools[i].Name]; d != nil && d.Tool == &p.set.Tools[i] && d.Input != nil && p.schemas != nil {
			if _, err := d.check(); err != nil {
				problems = append(problems, config.Problem{Source: d.Source, Message: "the input schema cannot be used: " + err.Error(), Remedy: "Mend it. Until then every call to the tool is denied."})
			}
		}
	}
	return problems
}

func (r *rule) lint() (err error) {
	if r.when != nil {
		_, err = r.when()
	}
	return err
}

func (p *Policy) addBudgets() {
	taken := map[string]int{}
	for _, b := range p.set.Budgets {
		r := parseRule(b.Rule)
		if p.checkOperation(&r); r.Ignored != "" {
			p.problems = append(p.problems, config.Problem{Source: r.Source, Message: "this budget counts no call: " + r.Ignored, Remedy: "Mend its rule."})
		}
		// A repository's budget is its own, so that it cannot use up another.
		owner := string(r.Scope)
		if r.Scope == config.ScopeProject {
			owner = p.set.Folder
		}
		key := fmt.Sprintf("%q %q %q %d", owner, r.Agent, r.String(), b.Per)
		taken[key]++
		p.budgets = append(p.budgets, budget{action.Budget{
			Key: digest(key + " " + strconv.Itoa(taken[key]))[:32], Name: strings.TrimSpace(r.Text + " " + r.operation()),
			Count: b.Count, Amount: b.Amount, Per: action.Span(b.Per), Source: r.Source,
		}, &r})
	}
}

// weigh applies the terms of a rule whose pattern matches the call, and reports
// whether the rule speaks. Every such rule is weighed, so order never matters.
func (j *Judge) weigh(r *rule, how match, reasons *[]action.Reason) bool {
	if r.Terms == nil {
		return true
	}
	holds, err := j.holds(r)
	if err != nil && how == yes {
		*reasons = append(*reasons, r.failed(err))
	}
	if !holds && (err == nil || how == yes) {
		return false
	}
	t, needs := r.Terms, &j.needs
	if needs.Grant = needs.Grant || t.Grant; t.Grant && j.call.Grant == "" {
		refusal := r.reason(action.Deny, nil, "it needs a grant, and this call has none")
		refusal.Remedy = "Ask the user to start the task under one, with verge grant."
		*reasons = append(*reasons, refusal)
	}
	if len(t.Approvers)+len(t.Evidence)+t.Quorum > 0 {
		needs.Approvals = append(needs.Approvals, action.Approval{Approvers: t.Approvers, Quorum: max(t.Quorum, 1), Evidence: t.Evidence})
	}
	if expires := action.Span(t.Expires); expires > 0 && (needs.Expires == 0 || expires < needs.Expires) {
		needs.Expires = expires
	}
	return true
}

func (r *rule) failed(err error) action.Reason {
	reason := action.Reason{
		Verdict: action.Deny, Rule: r.Text, File: r.Source.File, Line: r.Source.Line,
		Message: "the rule cannot be evaluated: " + err.Error(), Remedy: "Send the arguments that its condition expects: " + r.Terms.When,
	}
	if _, broken := errors.AsType[*condition.Error](err); broken {
		reason.Remedy = "Ask the user to mend the condition."
	} else if r.when == nil {
		reason.Remedy = "Send the call again with valid input."
	}
	return reason
}

// weighRest weighs the budgets, and the rules on effects that have terms.
func (j *Judge) weighRest(req *Request, reasons *[]action.Reason) {
	rules := slices.Clip(j.termed)
	for i := 0; j.termedPaths && i < len(req.Effects); i++ {
		if e := &req.Effects[i]; e.OnFile() {
			rules = append(append(rules, j.stopsAt(e)...), j.allowIndex().Path(e.Target, e.Real)...)
		}
	}
	if j.termedPaths {
		rules = inOrder(rules)
	}
	for _, r := range rules {
		if r.Terms == nil || !j.concerns(r) {
			continue
		}
		// An ask that demands approvers stops the call itself, however its effect is excused.
		how := j.speaks(r, req)
		if before := len(j.needs.Approvals); how != no && j.weigh(r, how, reasons) && len(j.needs.Approvals) > before {
			*reasons = append(*reasons, r.reason(action.Ask, nil, ""))
		}
	}
	for _, b := range j.budgets {
		how := j.speaks(b.rule, req)
		if how == no || !j.concerns(b.rule) || !j.weigh(b.rule, how, reasons) {
			continue
		}
		if j.needs.Budgets = append(j.needs.Budgets, b.Budget); b.Amount != "" && !j.Describes(j.call.Tool) {
			refusal := b.rule.reason(action.Deny, nil, "a budget limits its amount, and no trusted description says what that is")
			refusal.Remedy = "Ask the user to describe the tool under tools, or to run verge trust."
			*reasons = append(*reasons, refusal)
		}
	}
}

// speaks matches a rule's pattern, without its terms, against a whole call.
func (j *Judge) speaks(r *rule, req *Request) match {
	switch r.kind {
	case onTool:
		return surely(r.matchesTool(req))
	case onLine:
		return surely(req.Line != "" && j.catchesLine(r, req))
	}
	best := no
	for i := range req.Effects {
		best = max(best, j.touches(r, req, &req.Effects[i]))
	}
	if r.Verdict.Stops() {
		return best
	}
	return surely(best == yes)
}

func surely(is bool) match {
	if is {
		return yes
	}
	return no
}

func (j *Judge) touches(r *rule, req *Request, e *action.Effect) match {
	switch {
	case r.kind == onCommand && isRun(e):
		if !r.Verdict.Stops() && j.commandOf(r).allows(e.Command, r.Base) {
			return yes
		}
		if how := j.commandOf(r).catches(e.Command); how == yes || e.Origin != action.Inner {
			return how
		}
	case r.kind == onCommand && e.Verb == action.Execute && e.Computed:
		return maybe
	case r.kind == onHost && e.Verb == action.Connect:
		return r.reaches(req, e)
	case r.kind == onExternal && e.Verb == action.External:
		return surely(r.namesChange(e))
	case r.kind != onPath || !e.OnFile() || e.Access == action.Metadata || e.Access == action.Names && !e.Folder:
	case r.Verdict.Stops() && (!r.against(e.Verb) || j.excused(r, e)):
	case !r.Verdict.Stops() && r.edits == (e.Verb == action.Read):
	case j.covers(r, e.Target) || j.covers(r, realPath(e)):
		return yes
	case e.Computed && j.couldCover(r, e):
		return maybe
	}
	return no
}

// namesChange matches External(...) against a kind of change, or against the
// name or target of a described operation.
func (r *rule) namesChange(e *action.Effect) bool {
	pattern := strings.ToLower(r.argument)
	return glob.Stars(pattern, strings.ToLower(e.Target)) || e.Operation != "" && glob.Stars(pattern, strings.ToLower(e.Operation))
}

// classify says what kind of call this is, for the gate.
func (j *Judge) classify(req *Request) {
	needs := &j.needs
	var op *config.Operation
	if j.invocation != nil {
		op = j.invocation.Operation
	}
	needs.Outbound, needs.Consequential = req.MaySend, len(req.Faults) > 0 || req.Doubted || op != nil && op.Effect != action.Read
	needs.SensitiveRead = op != nil && op.Sensitive
	for i := range req.Effects {
		switch e := &req.Effects[i]; e.Verb {
		case action.Read:
			needs.SensitiveRead = needs.SensitiveRead || j.isSecret(e)
		case action.Connect:
			needs.Outbound = true
		case action.External:
			needs.Outbound, needs.Consequential = true, true
		case action.Execute:
			known := isRun(e) && e.Command.Plain && e.Certainty != action.Unknown || op != nil && e.Command == nil && !e.Computed
			needs.Consequential = needs.Consequential || !known
		default:
			needs.Consequential = true
		}
	}
	needs.SafeRead = op != nil && !needs.Consequential && !needs.SensitiveRead
}

// isSecret reports whether a read takes in a file that the baseline guards.
func (j *Judge) isSecret(e *action.Effect) bool {
	return e.OnFile() && !j.masked(e) && slices.ContainsFunc(j.stopsAt(e), func(r *rule) bool {
		return r.class == baseline && !r.edits && !j.excused(r, e) && (j.covers(r, e.Target) || j.covers(r, realPath(e)))
	})
}
