package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/ledger"
)

// followPause is how often --follow looks for new records.
const followPause = 200 * time.Millisecond

type logOptions struct {
	filter         ledger.Filter
	verdicts       []string
	since, project string
	limit          int
	follow, all    bool
}

func (a *app) logCommand() *cobra.Command {
	var o logOptions
	cmd := &cobra.Command{
		Use:   "log [ID]",
		Short: "Show recorded decisions and outcomes",
		Long: "Show the latest records of all projects, oldest first.\n" +
			"Routine records are left out: intents, successes, and MCP's own exchanges, such as roots/list.\n" +
			"With the ID of a record, action, approval or dispatch, tell that action's whole story.\n" +
			"With the ID of a grant, list what happened under it.",
		Example: "  verge log --verdict ask,deny --since 2h\n  verge log --project . --follow\n  verge log --grep .env",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			places, err := a.places()
			if err != nil {
				return err
			}
			if err := o.complete(places.Home, time.Now()); err != nil {
				return err
			}
			if len(args) == 1 {
				return a.showStory(places, args[0], o)
			}
			return a.listRecords(places, o)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.verdicts, "verdict", nil, "only these `VERDICTS`: allow, pass, degrade, ask, deny")
	flags.StringVar((*string)(&o.filter.Kind), "kind", "", "only this `KIND` of record, such as decision, approval or outcome")
	flags.StringVar(&o.filter.Tool, "tool", "", "only calls of this `TOOL`, such as Bash")
	flags.StringVar(&o.filter.Session, "session", "", "only the session whose `ID` starts this way")
	flags.StringVar(&o.filter.Agent, "agent", "", "only subagents of this `TYPE`")
	flags.StringVar(&o.project, "project", "", "only the project that `DIR` lies in")
	flags.StringVar(&o.since, "since", "", "only since `WHEN`: 90m, 7d, 2027-01-31 or 2027-01-31T09:00")
	flags.StringVar(&o.filter.Text, "grep", "", "only records that contain `TEXT`")
	flags.BoolVar(&o.all, "all", false, "also show routine records, as --kind, --tool, --grep and --json do")
	flags.IntVarP(&o.limit, "limit", "n", 50, "show the latest `N` records; 0 shows all")
	flags.BoolVarP(&o.follow, "follow", "f", false, "keep showing records as they are added")
	cmd.AddCommand(a.verifyCommand(), a.checkpointCommand(), a.exportCommand(), a.pruneCommand())
	return cmd
}

// isRoutine reports whether a record only says that a call went as decided, or is of
// one of MCP's own exchanges that went through.
func isRoutine(r *ledger.Record) bool {
	smooth := r.Error == "" && (r.Verdict == "" || !r.Verdict.Stops()) && (r.Status == "" || r.Status == ledger.Succeeded || r.Status == ledger.Ran)
	switch r.Kind {
	case ledger.KindIntent, ledger.KindReceipt, ledger.KindOutcome:
		return smooth
	case ledger.KindDecision:
		return smooth && action.IsExchange(r.Tool)
	}
	return false
}

// complete checks the flags, and fills in the rest of the filter.
func (o *logOptions) complete(home string, now time.Time) error {
	if o.limit < 0 {
		return errors.New("-n must be 0 or more")
	}
	for _, name := range o.verdicts {
		v := action.Verdict(strings.ToLower(name))
		if !slices.Contains([]action.Verdict{action.Allow, action.Pass, action.Degrade, action.Ask, action.Deny}, v) {
			return fmt.Errorf("--verdict: %q is no verdict; use allow, pass, degrade, ask or deny", name)
		}
		o.filter.Verdicts = append(o.filter.Verdicts, v)
	}
	if kind := o.filter.Kind; kind != "" && !slices.Contains(ledger.Kinds(), kind) {
		return fmt.Errorf("--kind: %q is no kind of record; use one of %v", kind, ledger.Kinds())
	}
	if o.project != "" {
		dir, err := filepath.Abs(o.project)
		if err != nil {
			return fmt.Errorf("--project: %w", err)
		}
		o.filter.Projects = []string{dir, config.FindProject(dir, home)}
	}
	if o.since != "" {
		var ok bool
		if o.filter.Since, ok = parseWhen(o.since, now, -1); !ok {
			return fmt.Errorf("--since: cannot read %q; use a span such as 90m or 7d, or a date such as 2027-01-31 or 2027-01-31T09:00", o.since)
		}
	}
	return nil
}

// parseWhen reads a date, or a span that lies before now if sign is -1 and after it if 1.
func parseWhen(text string, now time.Time, sign int) (time.Time, bool) {
	if span, err := time.ParseDuration(text); err == nil && span >= 0 {
		return now.Add(time.Duration(sign) * span), true
	}
	if number, ok := strings.CutSuffix(text, "d"); ok {
		days, err := strconv.ParseUint(number, 10, 16)
		return now.AddDate(0, 0, sign*int(days)), err == nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func (a *app) listRecords(places config.Places, o logOptions) error {
	buffer := bufio.NewWriter(a.out.w)
	out := &printer{w: buffer, colour: a.out.colour}
	shown := 0
	show := func(r *ledger.Record) error {
		if shown++; a.json {
			out.object(r.Line)
		} else {
			printRow(out, r, places.Home)
		}
		return out.err
	}

	hidden := false
	if !o.all && !a.json && o.filter.Kind == "" && o.filter.Tool == "" && o.filter.Text == "" {
		o.filter.Except = func(r *ledger.Record) bool {
			routine := isRoutine(r)
			hidden = hidden || routine
			return routine
		}
	}
	reader := ledger.NewReader(places.State, o.filter)
	more := false
	if o.limit > 0 {
		records, err := reader.Latest(max(o.limit, o.limit+1))
		if err != nil {
			return err
		}
		if more = len(records) > o.limit; more {
			records = records[1:]
		}
		for _, r := range records {
			if err := show(r); err != nil {
				return err
			}
		}
	}
	for {
		var err error
		if o.limit == 0 || o.follow {
			err = reader.Rest(show)
		}
		if err = cmp.Or(err, buffer.Flush()); err != nil {
			return err
		}
		a.reportDamage(reader)
		if !o.follow {
			break
		}
		time.Sleep(followPause)
	}
	switch {
	case more:
		a.msg.line("%s", dim.of("There are earlier records; -n 0 shows all."))
	case shown == 0 && hidden:
		a.msg.line("Only routine records found; --all shows them.")
	case shown == 0 && !a.json:
		a.msg.line("No records found in %s.", shortPath(ledger.Path(places.State), "", places.Home))
	}
	return nil
}

// reportDamage says whether the reader has left records out since it was last asked.
func (a *app) reportDamage(reader *ledger.Reader) bool {
	damaged := reader.Damaged
	if reader.Damaged = 0; damaged > 0 {
		a.msg.line("Left out %s; run 'verge log verify'.", count(damaged, "damaged record"))
	}
	return damaged > 0
}

// printRow prints a record on one line.
func printRow(out *printer, r *ledger.Record, home string) {
	w := workspace{places: config.Places{Home: home}, project: r.Project}
	project := "-"
	if r.Project != "" {
		project = filepath.Base(r.Project)
	}
	what := recordText(r, w)
	why := cmp.Or(r.Error, strings.Join(r.By, ", "))
	if r.Verdict.Stops() && len(r.Reasons) > 0 {
		why = cmp.Or(r.Reasons[0].Rule, w.shortText(r.Reasons[0].Message))
	}
	out.text("%s  %s  %-10s  %s  %s", dim.of(localTime(r.Time)), dim.of(r.ID), recordLabel(r), dim.of(project), ellipsize(what, 120))
	if why != "" {
		out.text("  %s", dim.of("← "+ellipsize(why, 80)))
	}
	out.line("")
}

func recordLabel(r *ledger.Record) styled {
	if r.Verdict != "" {
		return verdictLabel(r.Verdict)
	}
	return dim.of(cmp.Or(string(r.Status), string(r.Kind)))
}
