package policy

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// Request is a call with all that is known of what it does.
type Request struct {
	Call   action.Call
	Fields Fields
	// Subject is what Skill(name) and Agent(name) match, and Line a shell tool's command.
	Subject, Line string
	Effects       []action.Effect
	// Faults say why Effects may be incomplete.
	Faults []string
	// MaySend is set for a tool that may carry data out in a way that Effects does not show.
	MaySend bool
	// Doubted is set when the call may do more than its description says.
	Doubted bool
}

// Judge applies a policy to one call. It is also the call's reach.Guard.
type Judge struct {
	*Policy
	// Tracked reports whether git tracks a file. Without it, any file may be.
	Tracked func(name string) bool

	call  action.Call
	agent *config.Agent
	// moved holds the patterns of relative rules, anchored at the call's folder too.
	moved map[*rule][]*glob.Pattern
	// wholeTool is the rule that allows the call's tool outright, if one does.
	wholeTool *rule
	vouched   map[*action.Command]*rule
	// spelledOut remembers the answer of lineAllowed, which every effect may need.
	spelledOut *bool
	// frontmatter holds the agent's tools (allow) and disallowedTools (deny) as rules.
	frontmatter map[action.Verdict][]*rule
	// invocation is the call by its trusted description, and ownInvocation by another.
	invocation, ownInvocation *Invocation
	needs                     action.Needs
}

// For returns the judge of a call. Agent is the definition of the calling
// subagent, or nil.
func (p *Policy) For(call action.Call, agent *config.Agent) *Judge {
	return &Judge{Policy: p, call: call, agent: agent}
}

// applies reports whether a rule is in force for this call. A deny or ask whose
// condition fails is, so that its effects are found; [Judge.weigh] then denies.
func (j *Judge) applies(r *rule) bool {
	if !j.concerns(r) {
		return false
	}
	holds, err := j.holds(r)
	return holds || err != nil && r.Verdict.Stops()
}

// concerns reports whether a rule is in force for this agent and mode.
func (j *Judge) concerns(r *rule) bool {
	return (r.Agent == "" || r.Agent == j.call.Agent) && (r.class != baseline || r.inBypass || j.call.Mode != action.ModeBypass)
}

// Patterns returns patterns that cover every path guarded against the verb.
func (j *Judge) Patterns(verb action.Verb) []*glob.Pattern {
	var patterns []*glob.Pattern
	for _, r := range j.paths {
		if r.against(verb) && j.applies(r) {
			patterns = append(append(patterns, j.patternsOf(r)...), j.pathOf(r).beyond...)
		}
	}
	if verb != action.Read {
		for _, name := range protectedNames {
			patterns = append(patterns, glob.Compile(j.set.Project, "**/"+name, true))
		}
	}
	if j.agent != nil {
		for _, r := range j.agentRules(j.agent.Disallowed, action.Deny) {
			if r.kind == onPath && r.against(verb) {
				patterns = append(append(patterns, j.patternsOf(r)...), j.pathOf(r).beyond...)
			}
		}
	}
	return patterns
}

// Roots returns the guarded places outside the project that rules name outright.
func (j *Judge) Roots() []string {
	var roots []string
	for _, r := range j.paths {
		if r.against(action.Read) && j.applies(r) {
			for _, root := range j.pathOf(r).roots {
				if !tree.Within(root, j.set.Project) && !tree.Within(j.set.Project, root) && !slices.Contains(roots, root) {
					roots = append(roots, root)
				}
			}
		}
	}
	return roots
}

// Rule identifies the strictest rule against an effect on a path, or returns 0.
func (j *Judge) Rule(e *action.Effect) (int, action.Verdict) {
	if r := j.disallowed(nil, e); r != nil {
		return -2, action.Deny
	}
	if r := j.pathRule(e); r != nil {
		// A selection yields one file for each id. Files differ too by the terms
		// that hold for them, or a plain ask could hide one that names approvers.
		id := r.id
		if j.termedPaths {
			for _, other := range j.stopsAt(e) {
				if other.Terms != nil && j.applies(other) && j.touches(other, nil, e) != no {
					id = id*(len(j.rules)+1) + other.id
				}
			}
		}
		return id, r.Verdict
	}
	if e.Verb != action.Read && j.isProtected(realPath(e)) {
		return -1, action.Pass
	}
	return 0, action.Pass
}

// Decide returns the verdict on a request.
func (j *Judge) Decide(req *Request) action.Decision {
	j.needs = action.Needs{}
	reasons := j.aboutTheCall(req)
	for i := range req.Effects {
		reasons = append(reasons, j.aboutEffect(req, &req.Effects[i]))
	}
	if len(reasons) == 0 {
		reasons = append(reasons, action.Reason{Verdict: action.Pass, Message: "no rule speaks"})
	}
	j.weighRest(req, &reasons)
	var decided *action.Action
	// Without a prompt, an ask becomes an approval, which is for one exact action.
	held := j.call.Promptless && slices.ContainsFunc(reasons, func(r action.Reason) bool { return r.Verdict == action.Ask })
	if held || j.call.Dispatched || j.call.Grant != "" || j.needs.Authority() || j.Describes(j.call.Tool) {
		var err error
		if decided, err = j.Action(); err != nil {
			reasons = append(reasons, action.Reason{Verdict: action.Deny, Message: "the input of " + j.call.Tool + " cannot be read: " + err.Error(), Remedy: "Send the call again with valid input."})
		}
	}
	j.classify(req)
	d := Conclude(j.call, req.Effects, reasons)
	d.Action, d.Needs = decided, j.needs
	return d
}

// Conclude returns the decision that reasons add up to: the strictest decides,
// and an ask that nobody can answer denies.
func Conclude(call action.Call, effects []action.Effect, reasons []action.Reason) action.Decision {
	slices.SortStableFunc(reasons, func(a, b action.Reason) int {
		if a.Verdict.Stricter(b.Verdict) {
			return -1
		} else if b.Verdict.Stricter(a.Verdict) {
			return 1
		}
		// What a rule allows says more than what needed none.
		if a.Verdict == action.Allow {
			return min(len(b.Rule), 1) - min(len(a.Rule), 1)
		}
		return 0
	})
	if reasons[0].Verdict == action.Ask && (call.Unattended || call.Mode == action.ModeDontAsk) {
		for i := 0; i < len(reasons) && reasons[i].Verdict == action.Ask; i++ {
			r := &reasons[i]
			r.Verdict, r.Message = action.Deny, strings.TrimLeft(strings.TrimSuffix(r.Message, ".")+". It needs approval, and nobody can be asked here.", ". ")
		}
	}
	for i := range effects {
		e := &effects[i]
		e.Target, e.Real = word.Show(e.Target), word.Show(e.Real)
	}
	// A loop or a second reading repeats effects, which a reader needs once.
	verdict, kept := reasons[0].Verdict, distinct(effects, func(e *action.Effect) (identity, bool) { return identity{verb: e.Verb, target: e.Target}, true })
	if kept == nil {
		kept = []action.Effect{}
	}
	return action.Decision{Verdict: verdict, Effects: kept, Reasons: distinct(reasons, func(r *action.Reason) (identity, bool) {
		if r.Effect == nil {
			return identity{}, false
		}
		return identity{r.Effect.Verb, r.Effect.Target, r.Rule, r.Verdict}, true
	})}
}

// identity is what makes two effects, or two reasons, the same to a reader.
type identity struct {
	verb         action.Verb
	target, rule string
	verdict      action.Verdict
}

// distinct returns the first item of each identity, and all that have none. It leaves
// the list as it is, since reasons point at effects, and copies it only if need be.
func distinct[T any](list []T, identify func(*T) (identity, bool)) []T {
	// Most calls have a few effects, for which hashing costs more than comparing.
	const few = 8
	var recent [few]identity
	var seen map[identity]bool
	if len(list) > few {
		seen = make(map[identity]bool, len(list))
	}
	kept := list[:0:0]
	for i := range list {
		id, identified := identify(&list[i])
		var repeated bool
		if seen == nil {
			repeated, recent[i] = slices.Contains(recent[:i], id), id
		} else {
			repeated, seen[id] = seen[id], true
		}
		switch {
		case identified && repeated:
		case len(kept) == i:
			kept = list[: i+1 : i+1]
		default:
			kept = append(kept, list[i])
		}
	}
	return kept
}

// aboutTheCall returns the reasons that concern no single effect.
func (j *Judge) aboutTheCall(req *Request) []action.Reason {
	reasons := make([]action.Reason, 0, len(req.Effects)+1)
	problems := j.problems
	if j.agent != nil {
		problems = slices.Concat(problems, j.agent.Problems)
		reasons = append(reasons, j.agentLimits(req)...)
	}
	for _, problem := range problems {
		reasons = append(reasons, action.Reason{
			Verdict: action.Ask, File: problem.Source.File, Line: problem.Source.Line, Remedy: problem.Remedy,
			Message: "the policy cannot be read in full: " + problem.Source.String() + ": " + problem.Message,
		})
	}
	for _, fault := range req.Faults {
		reasons = append(reasons, action.Reason{Verdict: action.Ask, Message: word.Show(fault), Remedy: "Mend the call, or split it into simpler ones."})
	}
	for _, r := range j.toolRules(make([]*rule, 0, 8), req.Call.Tool) {
		switch {
		case !j.concerns(r) || !r.matchesTool(req) || !j.weigh(r, yes, &reasons):
		case r.Verdict.Stops():
			reasons = append(reasons, r.reason(r.Verdict, nil, ""))
		case j.wholeTool == nil || r.operation() != "":
			j.wholeTool = r
		}
	}
	for _, r := range j.lines {
		if req.Line != "" && r.Verdict.Stops() && j.applies(r) && j.catchesLine(r, req) {
			reasons = append(reasons, r.reason(r.Verdict, nil, ""))
		}
	}
	if req.Fields.Text("dangerouslyDisableSandbox") == "true" {
		reasons = append(reasons, action.Reason{Verdict: action.Pass, Message: "it asks to leave the client's sandbox"})
	}
	return reasons
}

func (j *Judge) aboutEffect(req *Request, e *action.Effect) action.Reason {
	if reason := j.stop(req, e); reason.Verdict.Stops() {
		return reason
	}
	return j.cover(req, e)
}
