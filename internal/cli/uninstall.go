package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/setup"
)

func (a *app) uninstallCommand() *cobra.Command {
	var managed bool
	var choice agentChoice
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Take Verge's hook out of your coding agents' settings",
		Long: `Take Verge's hook out of your coding agents' settings, and leave the rest alone.

If nothing else has changed a file since 'verge init', it becomes exactly what
it was. The MCP servers that init wrapped are restored.
Your policy, the ledger and the backups stay, and so does the program, which
running sessions need.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.uninstall(choice, managed) },
	}
	a.yesFlag(cmd)
	a.diffFlag(cmd)
	choice.flag(cmd, "restore")
	cmd.Flags().BoolVar(&managed, "managed", false, "remove the installation for every user (needs root)")
	return cmd
}

func (a *app) uninstall(choice agentChoice, managed bool) error {
	w, err := a.workspace()
	if err != nil {
		return err
	}
	target := setupTarget(w.places, managed)
	result := setupResult{Program: target.Program()}
	if choice.has("claude") {
		if result, err = a.uninstallClaude(w, managed); err != nil {
			return err
		}
	}
	failed := a.changeAgents(w, choice.others(w, managed), &result, "Take Verge out of %s?", setup.Agent.PlanUninstall)
	if failed == nil {
		target.Tidy(w.places.ClaudeState)
	}
	if failed == nil && len(choice) == 0 && !managed {
		// The sandbox makes these for its masks to stand on.
		setup.RemoveEmpty(w.places.User, w.places.State)
	}
	switch {
	case a.json:
		a.out.object(result)
	case failed != nil:
	case !result.Changed && !choice.has("claude"):
		a.out.line("Verge's hook is not installed for %s. Nothing was changed.", strings.Join(choice, ", "))
	case len(choice) > 0 && result.Changed:
		a.out.line("%s Running sessions keep the hook until they end.", green.of("Removed."))
	case !result.Changed:
		a.out.line("Verge's hook is not in %s. Nothing was changed.", w.fromHome(target.Settings))
	default:
		a.out.line("%s Running sessions keep the hook, and need its program, until they end.", green.of("Removed."))
		a.printKept(w, target)
	}
	return failed
}

// printKept says in a line what an uninstall has left.
func (a *app) printKept(w workspace, target setup.Target) {
	var kept []string
	keep := func(what, path string) {
		if _, err := os.Lstat(path); err == nil {
			kept = append(kept, what+" "+w.fromHome(path))
		}
	}
	keep("your policy in", w.places.User)
	keep("the ledger and trust records in", w.places.State)
	keep("the program and backups in", target.Dir)
	if linked, err := os.Readlink(target.Link); err == nil && linked == target.Program() {
		keep("the link", target.Link)
	}
	if len(kept) > 0 {
		a.out.line("Kept: %s.", strings.Join(kept, "; "))
	}
}

func (a *app) uninstallClaude(w workspace, managed bool) (setupResult, error) {
	plan, err := setup.PlanUninstall(setupTarget(w.places, managed))
	if err != nil {
		return setupResult{}, err
	}
	if err := a.carryOut(w, plan, "Remove Verge's hook?"); err != nil {
		return setupResult{}, err
	}
	result := resultOf(plan)
	if !managed {
		servers, err := a.restoreServers(w)
		if err != nil {
			return setupResult{}, err
		}
		result.addServers(servers)
	}
	return result, nil
}
