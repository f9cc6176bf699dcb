package cli

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
)

func (a *app) policyCommand() *cobra.Command {
	show := &cobra.Command{
		Use:   "show",
		Short: "List the rules that apply in this folder, with their sources",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			w, err := a.workspace()
			if err != nil {
				return err
			}
			g := withStore().Open(w.places, w.project)
			if a.json {
				a.listPolicy(g)
			} else {
				a.printPolicy(g, w)
			}
			if len(g.Problems()) > 0 {
				return errFailed
			}
			return nil
		},
	}
	a.policyFlag(show)
	cmd := &cobra.Command{
		Use:   "policy",
		Short: "Inspect the policy in force",
		// Cobra rejects a mistyped subcommand only if its parent can run.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(show)
	return cmd
}

// policyEntry is a line of policy show --json.
type policyEntry struct {
	// ID stays the same for as long as the entry and its place do.
	ID string `json:"id"`
	// Kind is rule, problem or note.
	Kind    string         `json:"kind"`
	Verdict action.Verdict `json:"verdict,omitempty"`
	Rule    string         `json:"rule,omitempty"`
	action.Source
	Scope   config.Scope `json:"scope,omitempty"`
	Agent   string       `json:"agent,omitempty"`
	Reason  string       `json:"reason,omitempty"`
	Ignored string       `json:"ignored,omitempty"`
	Message string       `json:"message,omitempty"`
	Remedy  string       `json:"remedy,omitempty"`
}

func (a *app) listPolicy(g *gate.Gate) {
	list := func(e policyEntry) {
		sum := sha256.Sum256(fmt.Appendln(nil, e.Kind, e.Verdict, e.Rule, e.Source, e.Agent, e.Message))
		e.ID = fmt.Sprintf("%x", sum[:6])
		a.out.object(e)
	}
	for _, r := range g.Rules() {
		list(policyEntry{
			Kind: "rule", Verdict: r.Verdict, Rule: r.String(), Source: r.Source,
			Scope: r.Scope, Agent: r.Agent, Reason: r.Reason, Ignored: r.Ignored,
		})
	}
	for _, p := range g.Problems() {
		list(policyEntry{Kind: "problem", Source: p.Source, Message: p.Message, Remedy: p.Remedy})
	}
	for _, p := range g.Notes() {
		list(policyEntry{Kind: "note", Source: p.Source, Message: p.Message, Remedy: p.Remedy})
	}
}

// printPolicy starts with what Verge brings, and ends with the user's own rules
// and their faults, which are then what stays on the screen.
func (a *app) printPolicy(g *gate.Gate, w workspace) {
	set := g.Config()
	a.out.line("%s %s, in %s mode", bold.of("Policy for"), bold.of(shortPath(w.project, "", w.places.Home)), set.DefaultMode)
	for _, dir := range set.Directories {
		a.out.line("  also works in %s", w.short(dir))
	}
	if at := set.BlockReadsOutside; at != nil {
		a.out.line("  reads outside the working folders are blocked  %s", dim.of(w.placeText(*at)))
	}
	if at := set.BlockWritesOutside; at != nil {
		a.out.line("  writes outside the working folders are blocked  %s", dim.of(w.placeText(*at)))
	}

	var builtIn, own, ignored []config.Rule
	for _, r := range g.Rules() {
		switch {
		case r.Source.File == "verge" || strings.HasPrefix(r.Source.File, "baseline:"):
			builtIn = append(builtIn, r)
		case r.Ignored != "":
			ignored = append(ignored, r)
		default:
			own = append(own, r)
		}
	}
	a.printBuiltIn(builtIn, w)
	a.out.line("\n%s", bold.of("Your rules (deny beats ask beats allow)"))
	if len(own) == 0 {
		a.out.line("  none in force; add them under \"permissions\" in .claude/settings.json")
	}
	a.printRules(own, w)
	if len(ignored) > 0 {
		a.out.line("\n%s", bold.of("Not in force"))
		a.printRules(ignored, w)
	}
	a.printFaults(bold.of("Notes"), g.Notes(), w)
	a.printFaults(red.of("Problems that stop calls until they are mended"), g.Problems(), w)
}

// printRules prints rules strictest first. An explanation that several rules in
// a row share is printed once, after the last.
func (a *app) printRules(rules []config.Rule, w workspace) {
	name := func(r config.Rule) string {
		if r.Agent != "" {
			return r.String() + " for " + r.Agent
		}
		return r.String()
	}
	width := 0
	var sorted []config.Rule
	for _, verdict := range []action.Verdict{action.Deny, action.Ask, action.Allow} {
		for _, r := range rules {
			if r.Verdict == verdict {
				sorted, width = append(sorted, r), max(width, min(len(name(r)), 48))
			}
		}
	}
	for i, r := range sorted {
		place := w.placeText(action.Source{File: r.Source.File, Line: r.Source.Line})
		a.out.line("  %-5s  %s  %s", verdictLabel(r.Verdict), fmt.Sprintf("%-*s", width, name(r)), dim.of(place))
		if r.Reason != "" {
			a.out.line("         %s", dim.of(r.Reason))
		}
		if r.Ignored != "" && (i+1 == len(sorted) || sorted[i+1].Ignored != r.Ignored) {
			a.out.line("         ↳ %s", w.shortText(r.Ignored))
		}
	}
}

// printBuiltIn prints a line for each group of Verge's own rules.
func (a *app) printBuiltIn(rules []config.Rule, w workspace) {
	a.out.line("\n%s", bold.of("Verge's own rules (--json lists each)"))
	seen := map[config.Rule]bool{}
	for _, r := range rules {
		group := config.Rule{Verdict: r.Verdict, Source: r.Source, Reason: r.Reason, Ignored: r.Ignored}
		if seen[group] {
			continue
		}
		seen[group] = true
		if r.Ignored != "" {
			a.out.line("  %-5s  %-28s  %s", dim.of("off"), w.placeText(r.Source), w.shortText(r.Ignored))
		} else {
			a.out.line("  %-5s  %-28s  %s", verdictLabel(r.Verdict), w.placeText(r.Source), dim.of(r.Reason))
		}
	}
}

func (a *app) printFaults(heading styled, faults []config.Problem, w workspace) {
	if len(faults) > 0 {
		a.out.line("\n%s", heading)
	}
	for _, p := range faults {
		a.out.line("  %s: %s", w.placeText(p.Source), w.shortText(p.Message))
		if p.Remedy != "" {
			a.out.line("    %s", w.shortText(p.Remedy))
		}
	}
}
