package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/gate"
)

func (a *app) approvalsCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "Answer the calls that wait for approval",
		Long: "On a terminal, open a live inbox of the calls that wait for approval.\n" +
			"Elsewhere, or with --json or --all, list them.",
		Args: cobra.NoArgs,
		RunE: a.atDesk(func(ctx context.Context, d desk, _ []string) error {
			enrolled := d.Config().Team != nil // the inbox is then the server's page
			if !enrolled && !a.json && !all && a.keyboard != nil && isTerminal(a.keyboard) && isTerminal(a.out.w) {
				return a.openInbox(ctx, d)
			}
			var list gate.History
			var err error
			if all {
				list, err = d.History(ctx)
			} else {
				list.Approvals, err = d.Approvals(ctx, false)
			}
			for _, approval := range list.Approvals {
				if approval = listedApproval(approval); a.json {
					a.out.object(approval)
				} else {
					a.out.line("%s  %s  %-8s  %s", dim.of(localTime(approval.Created)), bold.of(authority.Short(approval.ID)), approval.State, requestText(approval.Request))
					if enrolled && approval.State == authority.ApprovalPending {
						a.out.line("  %s", dim.of(d.WhereToApprove(approval.ID)))
					}
				}
			}
			switch {
			case list.Capped && enrolled:
				a.msg.line("These are from the team's latest %d requests. The server's evidence has any older ones.", authority.MaxHistory)
			case list.Capped:
				a.msg.line("These are the latest %d requests. 'verge log -n 0' has any older ones.", authority.MaxHistory)
			case len(list.Approvals) == 0 && err == nil && !a.json:
				a.msg.line("No call waits for approval.")
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "list answered, used and expired requests too")
	return cmd
}

func (a *app) approveCommand() *cobra.Command {
	var evidence []string
	var comment string
	cmd := &cobra.Command{
		Use:   "approve ID",
		Short: "Show a waiting call in full, and approve it",
		Long: "Show a waiting call in full, and approve that exact call for one use.\n" +
			"You answer as your account on this machine, with its groups.",
		Example: "  verge approve a7kq --evidence ticket=OPS-12",
		Args:    cobra.ExactArgs(1),
		RunE: a.atDesk(func(ctx context.Context, d desk, args []string) error {
			vote := d.me
			vote.Comment, vote.Evidence = comment, map[string]string{}
			for _, entry := range evidence {
				field, value, ok := strings.Cut(entry, "=")
				if _, twice := vote.Evidence[field]; !ok || field == "" || twice {
					return fmt.Errorf("--evidence: %q must be FIELD=VALUE, once for each field", entry)
				}
				vote.Evidence[field] = value
			}
			id, err := d.Resolve(ctx, authority.KindApproval, args[0])
			if err != nil {
				return err
			}
			if d.Config().Team != nil {
				return a.answered(d.Approve(ctx, id, vote)) // which says where approvers answer
			}
			approval, err := d.Approval(ctx, id)
			if err != nil {
				return err
			}
			if !a.json || !a.yes {
				d.facts(ctx, approval).print(a.msg)
			}
			if err := wouldRefuse(approval, vote); err != nil {
				return err
			}
			if err := a.confirm("Approve this call as " + vote.By + "?"); err != nil {
				return err
			}
			return a.answered(d.Approve(ctx, id, vote))
		}),
	}
	cmd.Flags().StringArrayVar(&evidence, "evidence", nil, "fill in a `FIELD=VALUE` that the rule requires (repeatable)")
	cmd.Flags().StringVar(&comment, "comment", "", "a `TEXT` for the ledger")
	a.yesFlag(cmd)
	return cmd
}

// wouldRefuse tries a vote on a copy, so that nobody is asked a question in vain.
func wouldRefuse(approval authority.Approval, vote authority.Vote) error {
	approval.Votes = slices.Clone(approval.Votes)
	return approval.Approve(time.Now(), vote, nil)
}

func (d desk) facts(ctx context.Context, approval authority.Approval) facts {
	var holders authority.Chain
	if approval.Grant != "" {
		holders, _ = d.Chain(ctx, approval.Grant) // without them, the ids are shown alone
	}
	return approvalFacts(approval, holders)
}

func (a *app) rejectCommand() *cobra.Command {
	var comment string
	cmd := &cobra.Command{
		Use:   "reject ID",
		Short: "Refuse a waiting call",
		Args:  cobra.ExactArgs(1),
		RunE: a.atDesk(func(ctx context.Context, d desk, args []string) error {
			id, err := d.Resolve(ctx, authority.KindApproval, args[0])
			if err != nil {
				return err
			}
			d.me.Comment = comment
			return a.answered(d.Reject(ctx, id, d.me))
		}),
	}
	cmd.Flags().StringVar(&comment, "comment", "", "tell the agent why, in this `TEXT`")
	return cmd
}

func (a *app) answered(approval authority.Approval, err error) error {
	switch {
	case err != nil:
	case a.json:
		a.out.object(listedApproval(approval))
	default:
		a.out.line("%s", answerText(approval))
	}
	return err
}

// answerText says where a request stands after an answer.
func answerText(a authority.Approval) string {
	switch id := authority.Short(a.ID); a.State {
	case authority.ApprovalApproved:
		return fmt.Sprintf("Approved %s for one use, until %s.", id, localTime(a.Expires))
	case authority.ApprovalPending:
		var needs []string
		for _, required := range a.Missing() {
			needs = append(needs, quorumText(required.Quorum, required.Approvers))
		}
		return fmt.Sprintf("Counted. %s still needs %s.", id, strings.Join(needs, " and "))
	default:
		return fmt.Sprintf("Rejected %s.", id)
	}
}
