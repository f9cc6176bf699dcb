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
	follow         bool
}

func (a *app) logCommand() *cobra.Command {
	var o logOptions
	cmd := &cobra.Command{
		Use:   "log [ID]",
		Short: "Show recorded decisions and outcomes",
		Long: "Show the latest records of all projects, oldest first.\n" +
			"With an ID, show that call's decision and outcome in full.",
		Example: "  verge log --verdict ask,deny --since 2h\n  verge log --project . --follow\n  verge log --grep .env",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			places, err := a.places()
			if err != nil {
				return err
			}
			if len(args) == 1 {
				return a.showCall(places, args[0])
			}
			if err := o.complete(places.Home, time.Now()); err != nil {
				return err
			}
			return a.listRecords(places, o)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.verdicts, "verdict", nil, "only these `VERDICTS`: allow, pass, ask, deny")
	flags.StringVar((*string)(&o.filter.Kind), "kind", "", "only this `KIND` of record: decision, outcome or event")
	flags.StringVar(&o.filter.Tool, "tool", "", "only calls of this `TOOL`, such as Bash")
	flags.StringVar(&o.filter.Session, "session", "", "only the session whose `ID` starts this way")
	flags.StringVar(&o.filter.Agent, "agent", "", "only subagents of this `TYPE`")
	flags.StringVar(&o.project, "project", "", "only the project that `DIR` lies in")
	flags.StringVar(&o.since, "since", "", "only since `WHEN`: 90m, 7d, 2027-01-31 or 2027-01-31T09:00")
	flags.StringVar(&o.filter.Text, "grep", "", "only records that contain `TEXT`")
	flags.IntVarP(&o.limit, "limit", "n", 50, "show the latest `N` records; 0 shows all")
	flags.BoolVarP(&o.follow, "follow", "f", false, "keep showing records as they are added")
	cmd.AddCommand(a.verifyCommand())
	return cmd
}

// complete checks the flags, and fills in the rest of the filter.
func (o *logOptions) complete(home string, now time.Time) error {
	if o.limit < 0 {
		return errors.New("-n must be 0 or more")
	}
	for _, name := range o.verdicts {
		v := action.Verdict(strings.ToLower(name))
		if !slices.Contains([]action.Verdict{action.Allow, action.Pass, action.Ask, action.Deny}, v) {
			return fmt.Errorf("--verdict: %q is no verdict; use allow, pass, ask or deny", name)
		}
		o.filter.Verdicts = append(o.filter.Verdicts, v)
	}
	if kind := o.filter.Kind; !slices.Contains([]ledger.Kind{"", ledger.KindDecision, ledger.KindOutcome, ledger.KindEvent}, kind) {
		return fmt.Errorf("--kind: %q is no kind of record; use decision, outcome or event", kind)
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
		if o.filter.Since, ok = parseSince(o.since, now); !ok {
			return fmt.Errorf("--since: cannot read %q; use a span such as 90m or 7d, or a date such as 2027-01-31 or 2027-01-31T09:00", o.since)
		}
	}
	return nil
}

func parseSince(text string, now time.Time) (time.Time, bool) {
	if span, err := time.ParseDuration(text); err == nil && span >= 0 {
		return now.Add(-span), true
	}
	if number, ok := strings.CutSuffix(text, "d"); ok {
		days, err := strconv.ParseUint(number, 10, 16)
		return now.AddDate(0, 0, -int(days)), err == nil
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
		if reader.Damaged > 0 {
			a.msg.line("Left out %s; run 'verge log verify'.", count(reader.Damaged, "damaged record"))
			reader.Damaged = 0
		}
		if !o.follow {
			break
		}
		time.Sleep(followPause)
	}
	if more {
		a.msg.line("%s", dim.of("There are earlier records; -n 0 shows all."))
	} else if shown == 0 && !a.json {
		a.msg.line("No records found in %s.", shortPath(ledger.Path(places.State), "", places.Home))
	}
	return nil
}

// printRow prints a record on one line.
func printRow(out *printer, r *ledger.Record, home string) {
	w := workspace{places: config.Places{Home: home}, project: r.Project}
	project := "-"
	if r.Project != "" {
		project = filepath.Base(r.Project)
	}
	what := strings.TrimSpace(r.Event + " " + w.callText(r.Tool, r.Target))
	why := r.Error
	if r.Verdict.Stops() && len(r.Reasons) > 0 {
		why = cmp.Or(r.Reasons[0].Rule, w.shortText(r.Reasons[0].Message))
	}
	out.text("%s  %s  %-9s  %s  %s", dim.of(r.Time.Local().Format(time.DateTime)), dim.of(r.ID), recordLabel(r), dim.of(project), ellipsize(what, 120))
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

func (a *app) showCall(places config.Places, id string) error {
	story, err := ledger.Story(places.State, id)
	if err != nil {
		return err
	}
	if len(story) == 0 {
		return fmt.Errorf("no record has the ID %q; 'verge log' lists IDs, and 'verge log --grep TEXT' searches", id)
	}
	for i, r := range story {
		if a.json {
			a.out.object(r.Line)
			continue
		}
		if i > 0 {
			a.out.line("")
		}
		a.printRecord(r, workspace{places: places, project: r.Project}, i == 0)
	}
	if last := story[len(story)-1]; !a.json && last.Kind == ledger.KindDecision && last.Verdict != action.Deny {
		a.out.line("\nNo outcome is recorded: the call is still running, was refused, or its client did not report back.")
	}
	return nil
}

// printRecord prints a record in full. Only the first of a call says who made it.
func (a *app) printRecord(r *ledger.Record, w workspace, first bool) {
	out := a.out
	out.line("%s  %s", recordLabel(r), bold.of(strings.TrimSpace(r.Event+" "+w.callText(r.Tool, r.Target))))
	printReasons(out, w, r.Verdict, r.Reasons, r.MoreReasons)
	out.line("")
	field := func(name, value string) {
		if value != "" {
			out.line("  %-8s %s", dim.of(name), value)
		}
	}
	field("id", r.ID)
	field("time", r.Time.Local().Format(time.DateTime+" MST"))
	if r.DurationMS > 0 {
		field("took", (time.Duration(r.DurationMS) * time.Millisecond).String())
	}
	field("error", r.Error)
	if first {
		field("project", shortPath(r.Project, "", w.places.Home))
		field("folder", w.short(r.Dir))
		field("client", r.Client)
		field("session", r.Session)
		field("agent", r.Agent)
		field("mode", string(r.Mode))
	}
	field("input", string(r.Input))
}

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify",
		Short: "Check that no record was changed, dropped or reordered",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			places, err := a.places()
			if err != nil {
				return err
			}
			report, err := ledger.Verify(places.State)
			if err != nil {
				return err
			}
			path, intact := ledger.Path(places.State), len(report.Faults) == 0
			if a.json {
				a.out.object(struct {
					OK   bool   `json:"ok"`
					File string `json:"file"`
					ledger.Report
				}{intact, path, report})
			} else {
				a.printReport(report, shortPath(path, "", places.Home))
			}
			if !intact {
				return errFailed
			}
			return nil
		},
	}
}

func (a *app) printReport(report ledger.Report, path string) {
	if faults := len(report.Faults) + report.MoreFaults; faults > 0 {
		a.out.line("%s  %s: %s, %s intact", red.of("broken"), path, count(faults, "fault"), count(report.Records, "record"))
	} else {
		a.out.line("%s  %s: %s, none changed, dropped or reordered", green.of("ok"), path, count(report.Records, "record"))
	}
	for _, fault := range report.Faults {
		a.out.line("  line %d: %s", fault.Line, fault.Message)
	}
	if report.MoreFaults > 0 {
		a.out.line("  and %s", count(report.MoreFaults, "more fault"))
	}
	for _, line := range report.Torn {
		a.out.line("  line %d: a torn write, as a full disk or a crash leaves; it holds no record", line)
	}
	if len(report.Faults) > 0 {
		a.out.line("Verge goes on recording. To start a new chain, move ledger.jsonl and ledger.head elsewhere.")
	} else if report.Hash != "" {
		a.out.line("  last hash %s", dim.of(report.Hash))
	}
}
