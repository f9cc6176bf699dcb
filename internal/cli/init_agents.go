package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/agents"
	"github.com/verge/verge/internal/redact"
	"github.com/verge/verge/internal/setup"
	"github.com/verge/verge/internal/word"
)

// agentChoice holds the names given with --agent. With none, every agent counts.
type agentChoice []string

func agentNames() []string {
	names := []string{"claude"}
	for _, agent := range agents.All() {
		names = append(names, agent.Name)
	}
	return names
}

func (c *agentChoice) flag(cmd *cobra.Command, verb string) {
	cmd.Flags().StringSliceVar((*[]string)(c), "agent", nil, verb+" only the agent with this `NAME`: "+strings.Join(agentNames(), ", ")+" (repeatable)")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("agent") && len(*c) == 0 {
			*c = agentChoice{""}
		}
		for _, name := range *c {
			if !slices.Contains(agentNames(), name) {
				return fmt.Errorf("--agent: %q is not one of %s", name, strings.Join(agentNames(), ", "))
			}
		}
		return nil
	}
}

func (c agentChoice) has(name string) bool { return len(c) == 0 || slices.Contains(c, name) }

// others returns the agents beside Claude Code that were named, or else those that are found.
func (c agentChoice) others(w workspace, managed bool) []setup.Agent {
	return slices.DeleteFunc(setup.Agents(w.places, setupTarget(w.places, managed)), func(agent setup.Agent) bool {
		return !c.has(agent.Name) || len(c) == 0 && !agent.Present()
	})
}

// agentResult is what init and uninstall print about one agent with --json.
type agentResult struct {
	Agent   string               `json:"agent"`
	Files   []string             `json:"files"`
	Servers []setup.ServerChange `json:"servers,omitempty"`
	State   *setup.AgentRow      `json:"state,omitempty"`
}

// note adds a plan that was carried out.
func (r *setupResult) note(plan *setup.AgentPlan) {
	entry := r.agent(plan.Agent.Name)
	for _, file := range plan.Files {
		if r.Changed = true; !slices.Contains(entry.Files, file.Settings) {
			entry.Files = append(entry.Files, file.Settings)
		}
	}
	entry.Servers = append(entry.Servers, plan.Servers...)
}

func (r *setupResult) agent(name string) *agentResult {
	at := slices.IndexFunc(r.Agents, func(entry agentResult) bool { return entry.Agent == name })
	if at < 0 {
		at, r.Agents = len(r.Agents), append(r.Agents, agentResult{Agent: name})
	}
	return &r.Agents[at]
}

// changeAgents plans a change for each agent, shows them all, and applies them if the
// user agrees. An agent whose files cannot be changed does not hold up the others.
func (a *app) changeAgents(w workspace, list []setup.Agent, result *setupResult, question string, plan func(setup.Agent) (*setup.AgentPlan, error)) (failed error) {
	var plans []*setup.AgentPlan
	var titles, shown []string
	for _, agent := range list {
		p, err := plan(agent)
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s was left as it is: %w", agent.Title, err))
			continue
		}
		a.showAgentPlan(w, p, &shown)
		if len(p.Files) > 0 {
			plans, titles = append(plans, p), append(titles, agent.Title)
		} else if len(p.Servers) > 0 {
			result.note(p)
		}
	}
	if len(plans) == 0 {
		return failed
	}
	if !a.agrees(fmt.Sprintf(question, strings.Join(titles, ", "))) {
		return errors.Join(failed, errDeclined)
	}
	for _, p := range plans {
		if err := p.Apply(); errors.Is(err, fs.ErrPermission) && p.Files[0].Managed {
			failed = errors.Join(failed, fmt.Errorf("%w\nManaged settings belong to the administrator: run this again with sudo", err))
		} else if err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s: %w", p.Agent.Title, err))
		} else {
			result.note(p)
		}
	}
	return failed
}

var errDeclined = errors.New("you did not agree, so the other agents were left as they are; --agent chooses among them, and --yes does not ask")

// agrees asks a question that follows other changes, so a refusal does not mean that nothing was changed.
func (a *app) agrees(question string) bool {
	if a.yes {
		return true
	}
	a.msg.text("%s [y/N] ", question)
	answer, err := a.in.ReadString('\n')
	if err != nil {
		a.msg.line("")
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

func (a *app) showAgentPlan(w workspace, plan *setup.AgentPlan, shown *[]string) {
	out := a.out
	if a.json {
		out = a.msg
	}
	if len(plan.Servers) > 0 {
		out.text("%s's ", plan.Agent.Title)
		a.showServers(w, &setup.ServerPlan{Changes: plan.Servers})
	}
	for _, file := range plan.Files {
		switch name := bold.of(w.fromHome(file.Settings)); {
		case slices.Contains(*shown, file.Settings):
		case file.RemovesSettings():
			out.line("Delete %s", name)
		case file.Own:
			out.line("Write the script %s", name)
		case len(plan.Servers) > 0:
			// The lines around a server hold its keys, under any name.
			out.line("Change %s", name)
		default:
			a.showChange(out, w, file)
		}
		*shown = append(*shown, file.Settings)
	}
	if len(plan.Files) == 0 {
		return
	}
	if plan.Note != "" {
		out.line("%s", plan.Note)
	}
	out.line("")
}

// installAgents sets up the other agents, and offers to wrap their servers. The
// program must be in its place.
func (a *app) installAgents(w workspace, list []setup.Agent, in setup.Install, wrap bool, result *setupResult) error {
	failed := a.changeAgents(w, list, result, "Set up %s?", func(agent setup.Agent) (*setup.AgentPlan, error) { return agent.PlanInstall(in) })
	var ready []setup.Agent
	for _, agent := range list {
		row := agent.Inspect(w.project, "")
		if result.agent(agent.Name).State = &row; row.Installed {
			ready = append(ready, agent)
		}
	}
	if !wrap || errors.Is(failed, errDeclined) {
		return failed
	}
	// The hooks work without the gateway, so neither a refusal nor a bad file is an error.
	if err := a.changeAgents(w, ready, result, "Put these servers of %s behind the gateway?", setup.Agent.PlanWrap); errors.Is(err, errDeclined) {
		a.msg.line("The servers stay as they are.\n")
	} else if err != nil {
		a.msg.line("Some MCP servers are not wrapped: %s\n", err.Error())
	}
	for _, agent := range result.Agents {
		for _, c := range agent.Servers {
			if e := c.Entry; c.Action == "wrap" && e.URL != "" && len(e.Headers) == 0 {
				a.msg.line("If %s asks you to sign in, the gateway needs its own sign-in: verge login %s\n", c.Name, word.Join([]string{c.Name, "--upstream", redact.Text(e.URL)}))
			}
		}
	}
	return failed
}

// ownPrograms returns the programs to install, and says so first if that takes long.
func (a *app) ownPrograms() (setup.Install, error) {
	if setup.WillBuild() {
		a.msg.line("Building Verge for installation. The first time, this can take a minute.")
	}
	return setup.OwnPrograms()
}

// installOthers is init without Claude Code.
func (a *app) installOthers(choice agentChoice, managed, wrap bool) error {
	w, err := a.workspace()
	if err != nil {
		return err
	}
	in, err := a.ownPrograms()
	if err != nil {
		return err
	}
	plan := setup.PlanProgram(setupTarget(w.places, managed), in)
	if err := a.carryOut(w, plan, "Install Verge?"); err != nil {
		return err
	}
	result := setupResult{Changed: !plan.Empty(), Program: plan.Program()}
	failed := a.installAgents(w, choice.others(w, managed), in, wrap, &result)
	switch {
	case a.json:
		a.out.object(result)
		return failed
	case failed != nil:
	case result.Changed:
		a.out.line("%s", green.of("Installed."))
	default:
		a.out.line("%s Nothing was changed.", green.of("Verge is already installed."))
	}
	a.printAgents(w, result.Agents)
	return failed
}

func (a *app) printAgents(w workspace, results []agentResult) {
	if len(results) > 0 {
		a.out.line("")
	}
	for _, result := range results {
		a.printFinding(w, headline(w, *result.State))
	}
}
