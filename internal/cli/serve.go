package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/server"
	"github.com/verge/verge/internal/server/daemon"
	"github.com/verge/verge/internal/server/records"
	"github.com/verge/verge/internal/server/signin"
)

// databaseVariable holds the database's address where ps cannot show its password.
const databaseVariable = "VERGE_DATABASE"

// stopWait is how long requests may take to finish once the server is told to stop.
const stopWait = 20 * time.Second

const heapFloor = 32 << 20

func databaseFlags(flags *pflag.FlagSet, o *records.Options) {
	flags.StringVar(&o.Database, "database", "", "use PostgreSQL at `URL` (default: $"+databaseVariable+", or else the embedded store)")
	flags.StringVar(&o.State, "state", "", "keep the embedded store in `DIR` (default: ~/.local/state/verge/server)")
}

// database completes what [databaseFlags] left empty.
func (a *app) database(o records.Options) (records.Options, error) {
	var err error
	switch {
	case o.State != "" && o.Database != "":
		return o, errors.New("--state is for the embedded store, and --database for PostgreSQL; give one of them")
	case o.State != "":
		o.State, err = filepath.Abs(o.State)
		return o, err
	}
	if o.Database = cmp.Or(o.Database, os.Getenv(databaseVariable)); o.Database != "" {
		return o, nil
	}
	places, err := a.places()
	o.State = filepath.Join(places.State, "server")
	return o, err
}

func (a *app) serveCommand() *cobra.Command {
	var o daemon.Options
	var db records.Options
	var policy string
	var signIn func() (signin.Options, error)
	var retainDays uint16
	var hooks webhookFiles
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the team server: approvals, evidence and an HTTP API",
		Long: `With no flags the server keeps its data in an embedded store, listens on loopback
and prints a link that signs you in once. On any other address it uses TLS.`,
		Example: "  verge serve --policy policy.yaml\n" +
			"  " + databaseVariable + "=postgres://verge@db/verge verge serve --listen :8374 --url https://verge.example.com:8374",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if l := o.Limits; l.Body <= 0 || l.Timeout <= 0 || !(l.Rate >= 0 && l.Failures >= 0) {
				return errors.New("--max-body and --timeout must be above 0, and --rate and --failures at least 0")
			}
			if o.PolicyAge < time.Minute {
				return errors.New("--policy-age must be at least 1m")
			}
			o.Limits.Rate, o.Limits.Failures = cmp.Or(o.Limits.Rate, -1), cmp.Or(o.Limits.Failures, -1)
			if o.SignIn, err = signIn(); err != nil {
				return err
			}
			if db, err = a.database(db); err != nil {
				return err
			}
			if o.Database, o.State = db.Database, db.State; policy != "" {
				if o.Policy, err = readServerPolicy(policy); err != nil {
					return err
				}
			}
			o.Retention = time.Duration(retainDays) * 24 * time.Hour
			if o.Webhook, err = hooks.receiver(); err != nil {
				return err
			}
			return a.serve(cmd, o)
		},
	}
	flags := cmd.Flags()
	databaseFlags(flags, &db)
	signIn = signInFlags(flags)
	hooks.flags(flags)
	flags.StringVar(&policy, "policy", "", "publish `FILE` as the organisation's policy (default: keep the one last published)")
	flags.StringVar(&o.Spool, "spool", "", "answer reads before PostgreSQL has their records, which wait in `DIR`; it must outlast the replica")
	flags.Uint16Var(&retainDays, "retain-days", 0, "remove evidence after `N` days (default: keep all)")
	flags.StringVar(&o.Listen, "listen", daemon.DefaultListen, "listen on `ADDR`")
	flags.StringVar(&o.URL, "url", "", "the `URL` by which people and agents reach the server")
	flags.StringVar(&o.Certificate, "tls-cert", "", "use the certificate chain in `FILE` (default: generate one)")
	flags.StringVar(&o.Key, "tls-key", "", "the certificate's key is in `FILE`")
	flags.BoolVar(&o.TLS, "tls", false, "use TLS on loopback too")
	flags.BoolVar(&o.BehindProxy, "behind-proxy", false, "serve plain HTTP to a proxy that ends TLS and sets X-Forwarded-For")
	flags.DurationVar(&o.PolicyAge, "policy-age", server.DefaultPolicyAge, "let an enrolled machine go by a policy for `SPAN` after it last fetched it")
	flags.Int64Var(&o.Limits.Body, "max-body", server.DefaultBody, "refuse a request's body above `BYTES`")
	flags.Float64Var(&o.Limits.Rate, "rate", server.DefaultRate, "allow each credential `N` requests a second; 0 sets no limit")
	flags.Float64Var(&o.Limits.Failures, "failures", server.DefaultFailures, "allow each address `N` wrong credentials a minute; 0 sets no limit")
	flags.DurationVar(&o.Limits.Timeout, "timeout", server.DefaultTimeout, "give a request up after `SPAN`")
	return cmd
}

func readServerPolicy(name string) (string, error) {
	text, err := config.ReadText(name)
	if err != nil {
		return "", fmt.Errorf("--policy %s: %w", name, err)
	}
	if strings.TrimSpace(text) == "" {
		return "", fmt.Errorf("--policy %s: it is empty; begin it with \"version: 1\"", name)
	}
	return text, server.CheckPolicy(name, text)
}

func (a *app) serve(cmd *cobra.Command, o daemon.Options) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// With a small heap the collector would run every few hundred requests. This
	// counts as live, and takes no memory itself, since it is never touched.
	defer runtime.KeepAlive(make([]byte, heapFloor))
	if o.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)); a.json {
		o.Log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
	}
	d, err := daemon.Start(ctx, o)
	if err != nil {
		return err
	}
	if err = a.announce(ctx, d, o); err == nil {
		select {
		case <-ctx.Done():
		case err = <-d.Failed:
		}
	}
	stop() // a second signal ends the process at once
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopWait)
	defer cancel()
	return errors.Join(err, d.Stop(ctx))
}

func (a *app) announce(ctx context.Context, d *daemon.Daemon, o daemon.Options) error {
	link, err := d.SignInLink(ctx)
	if err != nil {
		return err
	}
	if a.json {
		a.out.object(struct {
			URL         string `json:"url"`
			Listen      string `json:"listen"`
			Fingerprint string `json:"fingerprint,omitzero"`
			Policy      int64  `json:"policy"`
			SignIn      string `json:"sign_in,omitzero"`
		}{d.URL(), d.Addr.String(), d.Fingerprint(), d.PolicyVersion(), link})
		return a.out.err
	}
	a.out.line("Verge is serving at %s", bold.of(d.URL()))
	a.out.line("  Store        %s", cmp.Or(o.State, "PostgreSQL"))
	if version := d.PolicyVersion(); version > 0 {
		a.out.line("  Policy       version %d", version)
	} else {
		a.out.line("  Policy       none yet, so every call needs approval; give one with --policy FILE")
	}
	if o.Webhook != nil {
		a.out.line("  Webhook      announces each approval request")
	}
	if d.Certificate != nil {
		a.out.line("  Certificate  SHA-256 %s", d.Fingerprint())
	}
	if link != "" {
		a.out.line("\nSign in, once and within %.0f minutes:\n  %s", daemon.LinkLife.Minutes(), link)
	}
	return a.out.err
}
