package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/inert"
	"github.com/verge/verge/internal/mcp/pins"
	"github.com/verge/verge/internal/tool/draft"
	"github.com/verge/verge/internal/word"
)

// pinReport is the JSON form of one server's pins.
type pinReport struct {
	ID      string        `json:"id"`
	Name    string        `json:"name"`
	Project string        `json:"project"`
	Launch  string        `json:"launch"`
	Tools   int           `json:"tools"`
	Changes []pins.Change `json:"changes"`
}

func reportPins(r pins.Record) pinReport {
	return pinReport{r.Name, r.Name, r.Project, cmp.Or(r.Pinned.Launch, new(pins.Launch)).Text, len(r.Pinned.Tools), r.Changes()}
}

func (a *app) pinsCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "pins",
		Short: "List the MCP servers that the gateway has pinned, and what has changed",
		Long: `The gateway records a server's launch command, instructions and tools at first
use. What changes later is withheld from the agent until you accept it.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.listPins(all) },
	}
	cmd.Flags().BoolVar(&all, "all", false, "list those of other projects too")
	accept := &cobra.Command{
		Use:   "accept NAME",
		Short: "Show how a server has changed, and pin it as it is now",
		Args:  cobra.ExactArgs(1),
		RunE:  func(_ *cobra.Command, args []string) error { return a.acceptPins(args[0]) },
	}
	a.yesFlag(accept)
	cmd.AddCommand(accept, &cobra.Command{
		Use:   "draft NAME",
		Short: "Print a starting tools section for a pinned server",
		Args:  cobra.ExactArgs(1),
		RunE:  func(_ *cobra.Command, args []string) error { return a.draftPins(args[0]) },
	})
	return cmd
}

func (a *app) listPins(all bool) error {
	w, err := a.workspace()
	if err != nil {
		return err
	}
	records, err := pins.Store{State: w.places.State}.List()
	folder := config.Load(w.places, w.project).ClientFolder()
	known := len(records)
	records = slices.DeleteFunc(records, func(r pins.Record) bool { return !all && r.Project != "" && r.Project != folder })
	for _, r := range records {
		report := reportPins(r)
		if a.json {
			a.out.object(report)
			continue
		}
		state, place := green.of("pinned"), "all projects"
		if len(report.Changes) > 0 {
			state = yellow.of("changed")
		}
		if r.Project != "" {
			place = w.fromHome(r.Project)
		}
		a.out.line("%-7s  %s  %s  %s  %s", state, bold.of(r.Name), count(report.Tools, "tool"), place, dim.of(report.Launch))
		for _, change := range report.Changes {
			a.out.line("         withheld: %s", changeTitle(change))
		}
		if len(report.Changes) > 0 {
			a.out.line("         %s", dim.of("To review: verge pins accept "+word.Quote(r.Name)))
		}
	}
	if !a.json && known > len(records) {
		a.out.line("%s of other projects: verge pins --all", count(known-len(records), "server"))
	} else if !a.json && known == 0 && err == nil {
		a.out.line("No server is pinned. 'verge gateway' pins one at first use.")
	}
	return err
}

func changeTitle(c pins.Change) string {
	switch {
	case c.Part == pins.LaunchPart:
		return "changed launch command, and with it every tool"
	case c.Part == pins.InstructionsPart:
		return "changed instructions"
	case c.Before == "":
		return "new tool " + inert.Exact(c.Tool)
	}
	return "changed tool " + inert.Exact(c.Tool)
}

// pinned returns the record that a gateway of that name would use here, or else
// the only one of that name.
func (w workspace) pinned(name string) (pins.Record, error) {
	store := pins.Store{State: w.places.State}
	if r, err := store.Read(pinKey(config.Load(w.places, w.project), name)); err != nil || r.Name != "" {
		return r, err
	}
	records, err := store.List()
	switch records = slices.DeleteFunc(records, func(r pins.Record) bool { return r.Name != name }); len(records) {
	case 0:
		return pins.Record{}, errors.Join(fmt.Errorf("no server named %q is pinned; use it once through the gateway, or see 'verge pins --all'", name), err)
	case 1:
		return records[0], nil
	}
	return pins.Record{}, fmt.Errorf("several projects have a server named %q; run this in the one that you mean", name)
}

func (a *app) acceptPins(name string) error {
	w, err := a.workspace()
	if err != nil {
		return err
	}
	r, err := w.pinned(name)
	if err != nil {
		return err
	}
	out, report := a.out, reportPins(r)
	if a.json {
		out = a.msg
		defer func() {
			if err == nil {
				a.out.object(report)
			}
		}()
	}
	if len(report.Changes) == 0 {
		out.line("%s has not changed since it was pinned.", name)
		return nil
	}
	out.line("%s (%s) has changed since it was pinned. The lines below are the server's own words.\n", bold.of(name), cmp.Or(w.fromHome(r.Project), "all projects"))
	var titles []string
	for _, change := range report.Changes {
		titles = append(titles, changeTitle(change))
		out.line("%s", bold.of(changeTitle(change)))
		out.diff(change.Diff())
	}
	if err = a.confirm("Let agents see and use all of this?"); err != nil {
		return err
	}
	what := "accepted for the MCP server " + name + ": " + strings.Join(titles, "; ")
	if err = gate.Note(w.places, w.project, action.Call{Client: "cli", Dir: w.dir}, what, action.Decision{Verdict: action.Allow}); err != nil {
		return fmt.Errorf("nothing was accepted, because it cannot be recorded: %w", err)
	}
	if err = (pins.Store{State: w.places.State}).Accept(r); err != nil {
		return err
	}
	out.line("%s A running client sees the tools when it next lists them.", green.of("Accepted."))
	return nil
}

func (a *app) draftPins(name string) error {
	w, err := a.workspace()
	if err != nil {
		return err
	}
	r, err := w.pinned(name)
	if err != nil {
		return err
	}
	text, err := draft.Policy(name, r.Definitions())
	if err != nil {
		return err
	}
	if len(r.Changes()) > 0 {
		a.msg.line("This is the server as it was pinned. To review what has changed since: verge pins accept %s", word.Quote(name))
	}
	if a.json {
		a.out.object(map[string]string{"id": name, "policy": string(text)})
		return nil
	}
	for line := range strings.Lines(string(text)) {
		a.out.line("%s", strings.TrimSuffix(line, "\n"))
	}
	return nil
}

// diff prints the hunks of a unified diff, and an empty line.
func (p *printer) diff(hunks string) {
	for line := range strings.Lines(hunks) {
		look := dim
		switch line[0] {
		case '+':
			look = green
		case '-':
			look = red
		}
		p.line("%s", look.of(strings.TrimSuffix(line, "\n")))
	}
	p.line("")
}
