package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/setup"
)

func (a *app) uninstallCommand() *cobra.Command {
	var managed bool
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Take Verge's hook out of Claude Code's settings",
		Long: `Take Verge's hook out of Claude Code's settings, and leave the rest alone.

If nothing else has changed the file since 'verge init', it becomes exactly what
it was. The MCP servers that init wrapped are restored.
The program, the backups and the ledger stay.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.uninstall(managed) },
	}
	a.yesFlag(cmd)
	cmd.Flags().BoolVar(&managed, "managed", false, "remove the installation for every user (needs root)")
	return cmd
}

func (a *app) uninstall(managed bool) error {
	w, err := a.workspace()
	if err != nil {
		return err
	}
	plan, err := setup.PlanUninstall(setupTarget(w.places, managed))
	if err != nil {
		return err
	}
	if err := a.carryOut(w, plan, "Remove Verge's hook?"); err != nil {
		return err
	}
	result := resultOf(plan)
	if !managed {
		servers, err := a.restoreServers(w)
		if err != nil {
			return err
		}
		result.addServers(servers)
	}
	switch {
	case a.json:
		a.out.object(result)
	case !result.Changed:
		a.out.line("Verge's hook is not in %s. Nothing was changed.", w.fromHome(plan.Settings))
	default:
		a.out.line("%s Running sessions keep the hook, and need its program, until they end.", green.of("Removed."))
		a.out.line("After that you can delete:")
		a.out.line("  %s (the program and backups)", w.fromHome(plan.Dir))
		if target, err := os.Readlink(plan.Link); err == nil && target == plan.Program() {
			a.out.line("  %s (a link to the program)", w.fromHome(plan.Link))
		}
		a.out.line("  %s (the ledger and trust records)", w.fromHome(w.places.State))
	}
	return nil
}
