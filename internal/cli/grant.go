package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/inert"
)

// grantLife is how long a grant lasts unless told otherwise: a working day.
const grantLife = 8 * time.Hour

func (a *app) grantCommand() *cobra.Command {
	var grant authority.Grant
	var expires, from string
	var all bool
	cmd := &cobra.Command{
		Use:   "grant",
		Short: "Let an agent act within a scope for a while, or list grants",
		Long: "Let an agent act for a user within a scope, until a time. A call under the grant needs both\n" +
			"your policy and the scope to allow it. With no arguments, list the grants as a tree.",
		Example: "  verge grant --purpose 'Fix the login' --scope Read --scope 'Edit(apps/api/**)' --expires 2h\n" +
			"  verge grant --from g4kq --agent refunds --count 5 --amount 200",
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	cmd.RunE = a.atDesk(func(ctx context.Context, d desk, _ []string) (err error) {
		issuing := false
		flags.Visit(func(f *pflag.Flag) { issuing = issuing || f.Name != "json" && f.Name != "all" })
		if !issuing {
			return a.listGrants(ctx, d, all)
		}
		// The store reads zero and "" as no limit, which is the opposite of what these would say.
		if flags.Changed("count") && grant.Limits.Count < 1 || flags.Changed("amount") && grant.Limits.Amount == "" {
			return errors.New("--count must be 1 or more, and --amount a decimal; leave one out for no limit")
		}
		if flags.Changed("expires") {
			var ok bool
			if grant.Expires, ok = parseWhen(expires, time.Now(), 1); !ok || !grant.Expires.After(time.Now()) {
				return fmt.Errorf("--expires: %q is no time in the future; use a span such as 90m or 7d, or a time such as 2027-01-31T18:00", expires)
			}
		}
		if !flags.Changed("from") {
			grant.Agent, grant.User = cmp.Or(grant.Agent, "claude"), cmp.Or(grant.User, d.me.By)
			grant.Expires = cmp.Or(grant.Expires, time.Now().Add(grantLife))
			grant, err = d.Grant(ctx, d.me.By, grant)
		} else {
			grant, err = d.delegate(ctx, from, grant)
		}
		if err != nil {
			return err
		}
		if a.json {
			a.out.object(grant)
			return nil
		}
		// Standard output has only the id, for a script to keep.
		a.out.line("%s", grant.ID)
		printGrant(a.msg, d.workspace, grant, "", "")
		return nil
	})
	flags.StringVar(&grant.Agent, "agent", "", "the `NAME` of the agent that holds it (default: claude, or the parent's)")
	flags.StringVar(&grant.User, "user", "", "the `NAME` of the person it acts for (default: you, or the parent's)")
	flags.StringVar(&grant.Purpose, "purpose", "", "what it is for, a `TEXT` that approvers see")
	flags.StringVar(&grant.Task, "task", "", "the `NAME` of the task that it is for")
	flags.StringArrayVar(&grant.Scope, "scope", nil, "a `RULE` that says what it covers (repeatable)")
	flags.Int64Var(&grant.Limits.Count, "count", 0, "allow at most `N` calls")
	flags.StringVar((*string)(&grant.Limits.Amount), "amount", "", "allow amounts that add up to at most this `SUM`")
	flags.StringVar(&expires, "expires", "", "end it at `WHEN`: 90m, 7d or 2027-01-31T18:00 (default: 8h, or the parent's)")
	flags.StringVar(&from, "from", "", "delegate from the grant with this `ID`")
	flags.BoolVar(&all, "all", false, "also list revoked and expired grants")
	return cmd
}

func (d desk) delegate(ctx context.Context, from string, grant authority.Grant) (authority.Grant, error) {
	chain, err := grantChain(ctx, d.Gate, from)
	if err != nil {
		return grant, fmt.Errorf("--from: %w", err)
	}
	grant.Agent = cmp.Or(grant.Agent, chain[0].Agent)
	return d.Delegate(ctx, d.me.By, chain[0].ID, grant)
}

func (a *app) listGrants(ctx context.Context, d desk, all bool) error {
	grants, err := d.Grants(ctx, all)
	if err != nil {
		return err
	}
	if len(grants) == 0 && !a.json {
		a.msg.line("No grant is active. 'verge grant --help' shows how to give one.")
	}
	youngest := map[string]string{}
	for _, grant := range grants {
		youngest[grant.Parent] = grant.ID
	}
	// below holds the lines that run down the left of a grant's descendants.
	below := map[string]string{}
	for _, grant := range grants {
		branch := ""
		if lead, ok := below[grant.Parent]; ok && youngest[grant.Parent] == grant.ID {
			branch, below[grant.ID] = lead+"└─ ", lead+"   "
		} else if ok {
			branch, below[grant.ID] = lead+"├─ ", lead+"│  "
		} else {
			below[grant.ID] = ""
		}
		switch {
		case a.json:
			a.out.object(grant)
		case youngest[grant.ID] != "":
			printGrant(a.out, d.workspace, grant, branch, below[grant.ID]+"│")
		default:
			printGrant(a.out, d.workspace, grant, branch, below[grant.ID]+" ")
		}
	}
	return nil
}

// printGrant prints a heading after branch, and the terms after lead.
func printGrant(out *printer, w workspace, g authority.Grant, branch, lead string) {
	state := dim.of("until " + localTime(g.Expires))
	if g.State != authority.GrantActive {
		state = red.of(string(g.State))
	}
	out.line("%s%s  %s for %s  %s", branch, bold.of(authority.Short(g.ID)), inert.Exact(g.Agent), inert.Exact(g.User), state)
	used := count(int(g.Used.Count), "call")
	if g.Limits.Count > 0 {
		used = fmt.Sprintf("%d of %s", g.Used.Count, count(int(g.Limits.Count), "call"))
	}
	if g.Limits.Amount != "" {
		used += fmt.Sprintf(", amount %s of %s", cmp.Or(g.Used.Amount, "0"), g.Limits.Amount)
	}
	for _, f := range [...][2]string{
		{"purpose", g.Purpose}, {"task", g.Task}, {"scope", strings.Join(g.Scope, ", ")}, {"in", shortPath(g.Dir, "", w.places.Home)}, {"used", used},
	} {
		if f[1] != "" {
			out.line("%-1s  %-7s %s", lead, dim.of(f[0]), f[1])
		}
	}
}

func (a *app) revokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke ID",
		Short: "End a grant and all that were delegated from it",
		Args:  cobra.ExactArgs(1),
		RunE: a.atDesk(func(ctx context.Context, d desk, args []string) error {
			id, err := d.Resolve(ctx, authority.KindGrant, args[0])
			if err != nil {
				return err
			}
			ended, err := d.Revoke(ctx, id, d.me.By)
			for _, grant := range ended.Grants {
				if a.json {
					a.out.object(grant)
				} else {
					a.out.line("Revoked %s: %s for %s.", authority.Short(grant.ID), grant.Agent, grant.User)
				}
			}
			for _, approval := range ended.Approvals {
				a.msg.line("Approval %s is void.", authority.Short(approval.ID))
			}
			if len(ended.Grants) == 0 && err == nil {
				a.msg.line("%s was revoked before.", authority.Short(id))
			}
			return err
		}),
	}
}
