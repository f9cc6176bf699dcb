package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/server"
	"github.com/verge/verge/internal/server/daemon"
	"github.com/verge/verge/internal/server/records"
)

func (a *app) tokenCommand() *cobra.Command {
	var options records.Options
	// atDatabase makes a command of work on the server's database.
	atDatabase := func(work func(ctx context.Context, db *records.DB, args []string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			o, err := a.database(options)
			if err != nil {
				return err
			}
			db, err := records.Open(cmd.Context(), o)
			if err != nil {
				return err
			}
			return errors.Join(work(cmd.Context(), db, args), db.Close())
		}
	}
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Create, list and revoke the team server's tokens",
		Long:  "These commands work on the server's database, whether or not the server runs.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	databaseFlags(cmd.PersistentFlags(), &options)

	var request server.TokenRequest
	var expires string
	create := &cobra.Command{
		Use:   "create",
		Short: "Issue a token, and print its secret once",
		Example: "  verge token create --role agent --agent billing --user dana@example.com\n" +
			"  verge token create --role auditor --user prometheus --scope metrics --expires 365d",
		Args: cobra.NoArgs,
		RunE: atDatabase(func(ctx context.Context, db *records.DB, _ []string) error {
			return a.createToken(ctx, db, request, expires)
		}),
	}
	flags := create.Flags()
	flags.StringVar((*string)(&request.Role), "role", string(server.Agent), "give it the `ROLE` agent, machine, approver, auditor or administrator")
	flags.StringVar(&request.User, "user", "", "it acts for the person or service `NAME`")
	flags.StringVar(&request.Agent, "agent", "", "the agent `NAME` holds it")
	flags.StringVar(&request.Grant, "grant", "", "hold an agent's calls to the grant `ID`")
	flags.StringArrayVar(&request.Groups, "group", nil, "an approver is in the group `NAME` (repeatable)")
	flags.StringSliceVar(&request.Scopes, "scope", nil, "narrow it to `SCOPE`: evaluate, actions, grants, evidence, metrics or policy (repeatable)")
	flags.StringVar(&request.Name, "name", "", "label it with `TEXT`")
	flags.StringVar(&expires, "expires", "90d", "end it at `WHEN`: 12h, 30d or 2027-01-31T18:00")

	var all bool
	list := &cobra.Command{
		Use:   "list",
		Short: "List the valid tokens",
		Args:  cobra.NoArgs,
		RunE:  atDatabase(func(ctx context.Context, db *records.DB, _ []string) error { return a.listTokens(ctx, db, all) }),
	}
	list.Flags().BoolVar(&all, "all", false, "list revoked and expired ones too")

	cmd.AddCommand(create, list, &cobra.Command{
		Use:   "revoke ID",
		Short: "End a token on every replica",
		Args:  cobra.ExactArgs(1),
		RunE:  atDatabase(func(ctx context.Context, db *records.DB, args []string) error { return a.revokeToken(ctx, db, args[0]) }),
	}, &cobra.Command{
		Use:   "sign-out USER",
		Short: "End a person's sessions on the server's pages",
		Long:  "Groups are read at sign-in, so use this after you take a person's rights away at your identity provider.",
		Args:  cobra.ExactArgs(1),
		RunE:  atDatabase(func(ctx context.Context, db *records.DB, args []string) error { return a.signOut(ctx, db, args[0]) }),
	})
	return cmd
}

func operatorName() string { return cmp.Or(accountName(), daemon.Operator) }

func (a *app) createToken(ctx context.Context, db *records.DB, request server.TokenRequest, expires string) error {
	var ok bool
	if request.Expires, ok = parseWhen(expires, time.Now(), 1); !ok {
		return fmt.Errorf("--expires: %q is no time; use a span such as 12h or 30d, or a time such as 2027-01-31T18:00", expires)
	}
	token, secret, err := server.IssueToken(ctx, db, time.Now(), operatorName(), request)
	switch {
	case err != nil:
		return fmt.Errorf("%w\nRun 'verge token create --help' for usage", err)
	case a.json:
		a.out.object(server.Issued{Token: token, Secret: secret})
	default:
		a.out.line("%s", secret)
		a.msg.line("Token %s lasts until %s. Its secret cannot be shown again.", token.ID, localTime(token.Expires))
	}
	return nil
}

func (a *app) listTokens(ctx context.Context, db *records.DB, all bool) error {
	tokens, err := db.Tokens(ctx)
	shown := 0
	for _, t := range tokens {
		if !all && !t.Valid(time.Now()) {
			continue
		}
		if shown++; a.json {
			a.out.object(t)
			continue
		}
		state := dim.of("until " + localTime(t.Expires))
		switch {
		case !t.Revoked.IsZero():
			state = red.of("revoked by " + t.RevokedBy)
		case t.Expires.IsZero():
			state = dim.of("until revoked")
		case !t.Valid(time.Now()):
			state = yellow.of("expired")
		}
		about := strings.TrimPrefix(t.Agent+" for "+t.User, " for ")
		if t.Name != "" {
			about += " (" + t.Name + ")"
		}
		if len(t.Scopes) > 0 {
			about += ", only " + strings.Join(t.Scopes, ", ")
		}
		a.out.line("%s  %-13s  %s  %s", bold.of(t.ID), t.Kind, about, state)
	}
	if shown == 0 && err == nil && !a.json {
		a.out.line("There is no token to list. 'verge token create' issues one.")
	}
	return err
}

func (a *app) revokeToken(ctx context.Context, db *records.DB, id string) error {
	// Whoever finds a leaked token has its secret, and not its id.
	if leaked, err := db.Authenticate(ctx, time.Now(), id); err == nil {
		id = leaked.ID
	}
	token, err := server.RevokeToken(ctx, db, time.Now(), operatorName(), id)
	switch {
	case errors.Is(err, authority.ErrNotFound):
		return errors.New("there is no such token; 'verge token list' shows their ids")
	case err != nil:
		return err
	case a.json:
		a.out.object(token)
	default:
		a.out.line("%s %s, the %s token of %s.", green.of("Revoked"), token.ID, token.Kind, token.User)
	}
	return nil
}

func (a *app) signOut(ctx context.Context, db *records.DB, user string) error {
	ended, err := server.SignOut(ctx, db, time.Now(), operatorName(), user)
	switch {
	case err != nil:
		return err
	case a.json:
		a.out.object(struct {
			User  string `json:"user"`
			Ended int    `json:"ended"`
		}{user, ended})
	case ended == 0:
		a.out.line("Nobody is signed in as %s.", user)
	default:
		a.out.line("%s %s everywhere. Their tokens still work; 'verge token list' shows them.", green.of("Signed out"), user)
	}
	return nil
}
