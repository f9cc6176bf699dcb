package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/ledger"
)

// showStory tells one action in full, or lists all that happened under a grant.
func (a *app) showStory(places config.Places, id string, o logOptions) error {
	story, grant, err := ledger.Story(places.State, id)
	switch {
	case err != nil:
		return err
	case grant != "":
		o.filter.Grant = grant
		return a.listRecords(places, o)
	case len(story) == 0:
		return fmt.Errorf("no record has the ID %q; 'verge log' lists IDs, and 'verge log --grep TEXT' searches", id)
	}
	told := map[string]string{}
	for i, r := range story {
		if a.json {
			a.out.object(r.Line)
			continue
		}
		if i > 0 {
			a.out.line("")
		}
		a.printRecord(r, workspace{places: places, project: r.Project}, told)
	}
	last := story[len(story)-1]
	switch {
	case a.json:
	case last.Kind == ledger.KindIntent, last.Kind == ledger.KindDecision && last.Verdict != action.Deny:
		a.out.line("\nNo outcome is recorded: the call is still running, was refused, or its client did not report back.")
	case last.Status == ledger.Unknown:
		a.out.line("\nThe call may have happened. 'verge reconcile' settles it.")
	}
	return nil
}

// printRecord prints a record in full, but for what earlier ones have told.
func (a *app) printRecord(r *ledger.Record, w workspace, told map[string]string) {
	out := a.out
	out.line("%s  %s", recordLabel(r), bold.of(recordText(r, w)))
	printReasons(out, w, r.Verdict, r.Reasons, r.MoreReasons)
	out.line("")
	field := func(name, value string) {
		if value != "" {
			out.line("  %-9s %s", dim.of(name), value)
		}
	}
	field("id", r.ID)
	field("time", r.Time.Local().Format(time.DateTime+" MST"))
	if r.DurationMS > 0 {
		field("took", (time.Duration(r.DurationMS) * time.Millisecond).String())
	}
	field("error", r.Error)
	field("by", strings.Join(r.By, ", "))
	field("comment", r.Comment)
	for _, entry := range r.Evidence {
		field("evidence", entry)
	}
	if r.ReceiptBytes > 0 {
		field("receipt", count(r.ReceiptBytes, "byte")+", SHA-256 "+r.ReceiptSHA256)
	}
	chain := slices.Clone(r.Chain)
	slices.Reverse(chain)
	for _, f := range [...][2]string{
		{"action", r.Action}, {"approval", r.Approval}, {"dispatch", r.Dispatch}, {"key", r.Key},
		{"project", shortPath(r.Project, "", w.places.Home)}, {"folder", w.short(r.Dir)}, {"client", r.Client}, {"session", r.Session},
		{"agent", r.Agent}, {"user", r.User}, {"purpose", r.Purpose}, {"task", r.Task}, {"grants", strings.Join(chain, " → ")},
		{"scope", strings.Join(r.Scope, ", ")}, {"limits", r.Limits}, {"expires", r.Expires}, {"mode", string(r.Mode)},
		{"operation", r.Operation}, {"amount", r.Amount}, {"policy", r.Policy}, {"input", string(r.Input)},
	} {
		if name, value := f[0], f[1]; value != "" && told[name] != value {
			field(name, value)
			told[name] = value
		}
	}
}

// recordText says in a line what a record is about.
func recordText(r *ledger.Record, w workspace) string {
	text := strings.TrimSpace(r.Event + " " + w.callText(r.Tool, r.Target))
	// The gateway takes the first of several paths for the target.
	if files := filesOf(r); r.Target == "" || r.Server != "" && slices.Contains(files, r.Target) {
		for _, name := range files {
			if name != r.Target {
				text += " " + w.short(name)
			}
		}
	}
	if r.Session == ledger.DoctorSession {
		text = "verge doctor's test: " + text
	}
	switch r.Kind {
	case ledger.KindGrant, ledger.KindRevocation:
		if len(r.Chain) > 0 {
			text = strings.TrimSpace(fmt.Sprintf("%s: %s for %s  %s", r.Chain[0], r.Agent, r.User, r.Purpose))
		}
	case ledger.KindApproval, ledger.KindReceipt, ledger.KindReconciliation:
		text = string(r.Kind) + ": " + text
	}
	return text
}

// filesOf returns what stands in for the target of a call that has no single one, such
// as a patch or a list of paths: the files that it changes, or else those that it reads.
func filesOf(r *ledger.Record) []string {
	var changed, read []string
	for _, e := range r.Effects {
		switch e.Verb {
		case action.Write, action.Delete:
			changed = append(changed, e.Target)
		case action.Read:
			read = append(read, e.Target)
		}
	}
	if changed == nil {
		return read
	}
	return changed
}
