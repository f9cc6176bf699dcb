package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/hook"
	"github.com/verge/verge/internal/setup"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Prove that the hook works in this project",
		Long: `Prove that the hook works in this project.

It runs the installed hook on a test call, which must be refused and recorded,
and names any setting that switches the hook off. The status is 1 if a check fails.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.doctor() },
	}
}

func (a *app) doctor() error {
	w, err := a.workspace()
	if err != nil {
		return err
	}
	wiring := hook.Survey(w.places, w.project)
	findings := append(setup.Inspect(wiring), setup.Prove(wiring)...)
	for _, status := range []setup.Status{setup.OK, setup.Warn, setup.Fail} {
		for _, finding := range findings {
			switch {
			case finding.Status != status:
			case a.json:
				a.out.object(finding)
			default:
				a.printFinding(w, finding)
			}
		}
	}
	if anyFailed(findings) {
		return errFailed
	}
	return nil
}

func anyFailed(findings []setup.Finding) bool {
	return slices.ContainsFunc(findings, func(f setup.Finding) bool { return f.Status == setup.Fail })
}

func (a *app) printFinding(w workspace, f setup.Finding) {
	look := map[setup.Status]style{setup.OK: green, setup.Warn: yellow, setup.Fail: red}[f.Status]
	place := ""
	if f.File != "" {
		f.File = w.short(f.File)
		place = f.String() + ": "
	}
	a.out.line("%-4s  %s%s", look.of(string(f.Status)), place, f.Message)
	if f.Remedy != "" {
		a.out.line("      %s", dim.of(f.Remedy))
	}
}
