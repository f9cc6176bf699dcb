// Package daemon puts the team server together: its database, its routes, and a
// listener with TLS. "verge serve" and package servertest both start it here.
package daemon

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/server"
	"github.com/verge/verge/internal/server/pages"
	"github.com/verge/verge/internal/server/records"
	"github.com/verge/verge/internal/server/signin"
	"github.com/verge/verge/internal/server/webhook"
)

// DefaultListen is where a server listens unless it is told otherwise.
const DefaultListen = "127.0.0.1:8374"

// Options says how to run a server. The zero value of each field is its default.
type Options struct {
	// Database is a postgres:// URL. Without one, the embedded store in State is used.
	Database, State string
	// Spool is as in [records.Options]. The embedded store has one beside it.
	Spool string
	// Retention is how long evidence is kept, and zero for ever.
	Retention time.Duration
	// Policy, if not empty, is published as the organisation's policy.
	Policy string

	Listen string
	// URL is the address that callers use, if that is not the listener's.
	URL string
	// Certificate and Key name PEM files. Without them a certificate is generated
	// where one is needed, or if TLS is set.
	Certificate, Key string
	TLS              bool
	// BehindProxy serves plain HTTP on any address, to a proxy that ends TLS.
	BehindProxy bool

	// PolicyAge is how long an enrolled machine may go by a policy without the server.
	PolicyAge time.Duration

	// Webhook, if set, is told of each approval request.
	Webhook *webhook.Receiver

	SignIn signin.Options
	Limits server.Limits
	Log    *slog.Logger
	Now    func() time.Time
}

// Daemon is a running server.
type Daemon struct {
	*server.Server
	// Addr is where it listens, and Certificate is nil if it serves plain HTTP.
	Addr        net.Addr
	Certificate *tls.Certificate
	// Failed receives the error of a listener that has stopped by itself.
	Failed <-chan error

	http *http.Server
	// links is set when people sign in by link, for lack of an identity provider.
	links bool
}

// mount adds what is served besides the API.
func (d *Daemon) mount(_ context.Context, o Options) error {
	d.links = o.SignIn.Issuer == ""
	if err := pages.Mount(d.Server, o.SignIn); err != nil {
		return err
	}
	return nil
}

// Start returns once the server takes requests. The context bounds only the start.
func Start(ctx context.Context, o Options) (_ *Daemon, err error) {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	reach, err := o.reach()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", reach.listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	d := &Daemon{Addr: listener.Addr()}
	var db *records.DB
	defer func() {
		if err == nil {
			return
		}
		if listener.Close(); d.Server != nil {
			d.Close()
		}
		if db != nil {
			db.Close()
		}
	}()

	trouble := func(err error) {
		o.Log.Error("work in the background failed, and the server goes on", "cause", err.Error())
	}
	if o.Spool == "" && o.Database == "" {
		o.Spool = filepath.Join(o.State, "spool")
	}
	if db, err = records.Open(ctx, records.Options{Database: o.Database, State: o.State, Spool: o.Spool, Retention: o.Retention, Trouble: trouble}); err != nil {
		return nil, err
	}
	address := reach.url(listener.Addr())
	if reach.tls {
		if d.Certificate, err = o.certificate(ctx, db, address.Hostname()); err != nil {
			return nil, err
		}
	}
	d.Server, err = server.New(ctx, db, server.Options{
		URL: address.String(), Loopback: reach.loopback, BehindProxy: o.BehindProxy, Limits: o.Limits, PolicyAge: o.PolicyAge, Log: o.Log, Now: o.Now,
		// With a generated certificate, HSTS would keep a browser from accepting it.
		HSTS: (o.Certificate != "" || o.BehindProxy) && address.Scheme == "https" && !action.IsLoopback(address.Hostname()),
	})
	if err == nil && o.Policy != "" {
		_, err = d.Publish(ctx, o.Policy, Operator)
	}
	if err == nil {
		err = d.mount(ctx, o)
	}
	if err != nil {
		return nil, err
	}
	if o.Webhook != nil {
		webhook.Announce(d.Server, o.Webhook)
	}
	d.serve(listener, cmp.Or(o.Limits.Timeout, server.DefaultTimeout))
	return d, nil
}

// Operator is the name of whoever starts the server, in the evidence.
const Operator = "operator"

func (d *Daemon) serve(listener net.Listener, timeout time.Duration) {
	d.http = &http.Server{
		Handler: d.Server, ErrorLog: slog.NewLogLogger(d.Log.Handler(), slog.LevelWarn), MaxHeaderBytes: 64 << 10,
		// A request that has run out of time must still be able to say so.
		ReadHeaderTimeout: min(timeout, 10*time.Second), ReadTimeout: timeout, WriteTimeout: timeout + 5*time.Second, IdleTimeout: 2 * time.Minute,
	}
	if d.Certificate != nil {
		d.http.TLSConfig = &tls.Config{Certificates: []tls.Certificate{*d.Certificate}, MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"}}
		listener = tls.NewListener(listener, d.http.TLSConfig)
	}
	failed := make(chan error, 1)
	d.Failed = failed
	go func() {
		if err := d.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			failed <- err
		}
	}()
}

// Stop answers the long polls, lets other requests finish until ctx ends, and
// commits the evidence that waits.
func (d *Daemon) Stop(ctx context.Context) error {
	d.Drain()
	if d.http.Shutdown(ctx) != nil {
		d.Log.Warn("some requests were cut off")
		d.http.Close()
	}
	d.Close()
	return d.DB.Close()
}
