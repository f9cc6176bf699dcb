package cli

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/redact"
	"github.com/verge/verge/internal/setup"
	"github.com/verge/verge/internal/word"
)

// offerWrap offers to put the user's MCP servers behind the gateway. The hook works
// without that, so neither a refusal nor a file that cannot be read is an error.
func (a *app) offerWrap(w workspace, program string) ([]setup.ServerChange, error) {
	plan, err := setup.PlanWrap(config.Load(w.places, w.project), program)
	if err != nil {
		a.msg.line("Some MCP servers cannot be looked at: %s", err.Error())
	}
	if len(plan.Changes) == 0 {
		return nil, nil
	}
	out := a.showServers(w, plan)
	if plan.Empty() {
		return plan.Changes, nil
	}
	out.line("Behind the gateway their tools are pinned, and your rules govern their calls. Only")
	out.line("%s changes; a project's .mcp.json stays as it is.\n", w.fromHome(w.places.ClaudeState))
	if a.confirm("Put these servers behind the gateway?") != nil {
		a.msg.line("The servers stay as they are, and the hook is installed.\n")
		return nil, nil //nolint:nilerr // declining is an answer
	}
	if err := plan.Apply(); err != nil {
		return nil, errors.Join(errors.New("the hook is installed, but the MCP servers are not wrapped"), err)
	}
	for _, c := range plan.Changes {
		if c.Action == "wrap" && c.Entry.URL != "" && !slices.ContainsFunc(slices.Collect(maps.Keys(c.Entry.Headers)), redact.SecretName) {
			out.line("If %s asks you to sign in, the gateway needs its own sign-in: verge login %s\n", c.Name, word.Quote(c.Name))
		}
	}
	return plan.Changes, nil
}

// showServers prints a plan, and returns where it did.
func (a *app) showServers(w workspace, plan *setup.ServerPlan) *printer {
	out := a.out
	if a.json {
		out = a.msg
	}
	out.line("MCP servers:\n")
	for _, c := range plan.Changes {
		place, detail := string(c.Scope)+" scope", c.Why
		if c.Project != "" {
			place += " of " + w.fromHome(c.Project)
		}
		if e := c.Entry; c.Action == "wrap" || c.Action == "update" {
			launch := e.URL
			if launch == "" {
				var settings []string
				for _, name := range slices.Sorted(maps.Keys(e.Env)) {
					settings = append(settings, name+"="+word.Quote(e.Env[name]))
				}
				launch = strings.Join(append(settings, word.Join(append([]string{e.Command}, e.Args...))), " ")
			}
			detail = strings.TrimPrefix(detail+": "+redact.Text(launch), ": ")
		}
		if out.text("  %-7s  %s (%s)", c.Action, bold.of(c.Name), place); detail != "" {
			out.text("  %s", dim.of(detail))
		}
		out.line("")
	}
	out.line("")
	return out
}

// restoreServers takes the gateway out of the entries that init has wrapped.
func (a *app) restoreServers(w workspace) ([]setup.ServerChange, error) {
	plan, err := setup.PlanUnwrap(w.places)
	if err != nil {
		a.msg.line("Wrapped MCP servers cannot be restored: %s", err.Error())
	}
	if len(plan.Changes) == 0 {
		return nil, nil
	}
	if a.showServers(w, plan); plan.Empty() {
		return plan.Changes, nil
	}
	if err := a.confirm("Restore these servers?"); err != nil {
		return nil, err
	}
	return plan.Changes, plan.Apply()
}
