package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/mcp/upstream"
	"github.com/verge/verge/internal/redact"
	"github.com/verge/verge/internal/setup"
)

// examineServers lists the MCP servers that bypass the gateway, and the credentials
// with which an agent could go around any server. It names those, and reads none.
func examineServers(w workspace, g *gate.Gate) (found []setup.Finding) {
	set := g.Config()
	entries, err := set.Entries()
	if err != nil {
		found = append(found, setup.Finding{ID: "bypass", Status: setup.Warn, Message: "some MCP servers cannot be looked at: " + err.Error(), Remedy: "Mend that file."})
	}
	choices, _ := set.Choices() // the settings' faults are listed already
	var wrapped []string
	for _, e := range entries {
		at := action.Source{File: e.File}
		server, err := entryServer(e, w.dir)
		switch {
		case e.Scope == config.ScopeProject && choices.Rejects(e.Name):
			continue
		case err != nil:
			found = append(found, setup.Finding{ID: "bypass", Status: setup.Warn, Source: at,
				Message: fmt.Sprintf("the gateway of the MCP server %s cannot start: %s", e.Name, redact.Text(err.Error())), Remedy: "See 'verge gateway --help'."})
		case e.IsGateway():
			wrapped, server = append(wrapped, e.Name), withPolicy(server, set, func(string) {})
		default:
			remedy := "Run 'verge init' to wrap it."
			if e.Scope == config.ScopeManaged {
				remedy = "Have an administrator start it with 'verge gateway'."
			} else if e.Scope == config.ScopeProject && !choices.Approves(e.Name) {
				remedy = "If you approve it in Claude Code, run 'verge init' to wrap it."
			}
			found = append(found, setup.Finding{ID: "bypass", Status: setup.Warn, Source: at, Message: "the MCP server " + e.Name + " bypasses the gateway", Remedy: remedy})
		}
		for _, leak := range reachableCredentials(w, g, e, server) {
			found = append(found, setup.Finding{ID: "credential", Status: setup.Warn, Source: at,
				Message: fmt.Sprintf("the agent can reach a credential of the MCP server %s: %s", e.Name, leak),
				Remedy:  "Keep it in a file that a Read rule denies, and give that to the gateway with --credential NAME=file:PATH."})
		}
	}
	if len(wrapped) > 0 {
		found = append(found, setup.Finding{ID: "bypass", Status: setup.OK, Message: "MCP servers behind the gateway: " + strings.Join(wrapped, ", ")})
	}
	for _, finding := range setup.InspectShared(set) {
		found = append(found, finding.Finding)
	}
	return found
}

// reachableCredentials says, for each credential that no rule keeps from the agent, where it lies.
func reachableCredentials(w workspace, g *gate.Gate, e config.Entry, server config.Server) (leaks []string) {
	box := g.Config().Sandbox
	// Only a deny counts: the sandbox does not enforce an ask on what a script reads.
	open := func(tool, key, value string) bool {
		input, _ := json.Marshal(map[string]string{key: value}) // text that is not UTF-8 is refused below
		return g.Check(action.Call{Tool: tool, Input: input, Dir: w.dir, Mode: action.ModeDefault}).Verdict != action.Deny
	}
	inherited := func(name string) {
		kept := slices.ContainsFunc(box.Env, func(kept config.Name) bool { return glob.MatchFold(kept.Text, name) })
		if box.Level != config.SandboxStrict || kept || !redact.SecretName(name) {
			leaks = append(leaks, "its commands inherit the variable "+name)
		}
	}
	readable := open("Read", "file_path", e.File)
	look := func(what, name, value string, named bool) {
		references := setup.References(value)
		for _, variable := range references {
			if named || redact.SecretName(name) || redact.SecretName(variable) {
				inherited(variable)
			}
		}
		if len(references) == 0 && readable && (named || len(upstream.Secrets(name, value)) > 0) {
			leaks = append(leaks, what+" is written in this file")
		}
	}
	var sources []string
	for _, c := range slices.Concat(server.Credentials, server.ReadOnly) {
		_, inEntry := e.Env[c.Where]
		switch {
		case c.From == config.FromEnv && inEntry:
			sources = append(sources, c.Where)
			look(c.Name, c.Where, e.Env[c.Where], true)
		case c.From == config.FromEnv:
			inherited(c.Where)
		case c.From == config.FromFile && open("Read", "file_path", c.Where):
			leaks = append(leaks, "no rule denies reading "+w.fromHome(c.Where))
		case c.From == config.FromCommand && open("Bash", "command", c.Where):
			leaks = append(leaks, "no rule denies the command that prints "+c.Name)
		}
	}
	for _, values := range []map[string]string{e.Env, e.Headers} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if !slices.Contains(sources, name) {
				look(name, name, values[name], false)
			}
		}
	}
	look("a key in its URL", "", server.URL, false)
	command := e.Args
	if e.IsGateway() {
		command = server.Command
	}
	for name, value := range upstream.Arguments(command) {
		look("a secret among its arguments", name, value, false)
	}
	slices.Sort(leaks)
	return slices.Compact(leaks)
}
