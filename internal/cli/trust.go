package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/config"
)

// trustReport is the JSON form of the trust command's result.
type trustReport struct {
	Folder string `json:"folder"`
	// Trusted is Verge's own trust, and ClientTrusted is Claude Code's.
	Trusted       bool `json:"trusted"`
	ClientTrusted bool `json:"client_trusted"`
	// Granted is what the command put in force.
	Granted []trustedItem `json:"granted"`
}

type trustedItem struct {
	Text string `json:"text"`
	File string `json:"file"`
	Line int    `json:"line"`
}

func (a *app) trustCommand() *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Let this project's files loosen policy",
		Long: `A project's denies and asks always apply. Its allow rules, working folders, default
mode and program descriptions wait for trust. This command shows them, and asks.

Trust in .verge/policy.yaml ends when what the file loosens changes.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			w, err := a.workspace()
			if err != nil {
				return err
			}
			set := config.Load(w.places, w.project)
			if revoke {
				return a.revokeTrust(set)
			}
			return a.grantTrust(w, set)
		},
	}
	a.yesFlag(cmd)
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take trust back")
	return cmd
}

func (a *app) grantTrust(w workspace, set *config.Set) error {
	if err := set.Trustable(); err != nil {
		return fmt.Errorf("nothing was trusted: %w", err)
	}
	// The list goes with the question when standard output is kept for JSON.
	list := a.out
	if a.json {
		list = a.msg
	}
	folder := shortPath(set.Folder, "", w.places.Home)
	report := trustReport{Folder: set.Folder, Trusted: true, ClientTrusted: set.ClientTrusts()}
	for _, item := range set.Untrusted() {
		report.Granted = append(report.Granted, trustedItem{item.Text, item.Source.File, item.Source.Line})
	}
	switch {
	case a.json && a.yes:
	case len(report.Granted) == 0:
		list.line("Nothing in %s is waiting for trust.", folder)
		list.line("Trusting it also covers allow rules that its Claude Code settings gain later.")
	default:
		list.line("Trusting %s puts these in force:\n", folder)
		for _, item := range report.Granted {
			list.line("  %s  %s", item.Text, dim.of(fmt.Sprintf("%s:%d", w.short(item.File), item.Line)))
		}
		list.line("")
	}
	if err := a.confirm("Trust this folder?"); err != nil {
		return err
	}
	if err := set.Trust(); err != nil {
		return err
	}
	if a.json {
		a.out.object(report)
	} else {
		a.out.line("Trusted %s. To undo: verge trust --revoke", folder)
	}
	return nil
}

func (a *app) revokeTrust(set *config.Set) error {
	if err := config.Untrust(set.Places, set.Project); err != nil {
		return err
	}
	report := trustReport{Folder: set.Folder, ClientTrusted: set.ClientTrusts()}
	if a.json {
		a.out.object(report)
		return nil
	}
	a.out.line("Verge keeps no trust record for %s now.", shortPath(set.Folder, "", set.Places.Home))
	if report.ClientTrusted {
		a.out.line("Claude Code trusts it (%s), so the allows in its .claude settings stay in force.",
			shortPath(set.Places.ClaudeState, "", set.Places.Home))
	}
	return nil
}
