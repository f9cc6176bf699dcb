package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/disk"
	"github.com/verge/verge/internal/ledger"
	"github.com/verge/verge/internal/mcp"
	"github.com/verge/verge/internal/sandbox"
	"github.com/verge/verge/internal/team"
	"github.com/verge/verge/internal/tool"
)

// minToken is the shortest token that is accepted, since nothing slows a guesser down.
const minToken = 16

// gatewayFlags are those of verge gateway.
type gatewayFlags struct {
	name, grant, listen, tokenFile, upstream string
	hold, timeout                            time.Duration
}

func (a *app) gatewayCommand() *cobra.Command {
	var f gatewayFlags
	cmd := &cobra.Command{
		Use:   "gateway --name NAME [flags] (--upstream URL | -- COMMAND [ARGUMENT...])",
		Short: "Put an MCP server behind your rules",
		Long: `Stand between an MCP client and one server, and decide on each request. Rules
know the server's tools as mcp__NAME__TOOL, and your Read, Edit and Connect
rules govern the paths and URLs in their arguments.

A call that no rule covers runs if it is a described read. Any other waits for
"verge approve".`,
		Example: "  verge gateway --name fs -- npx @modelcontextprotocol/server-filesystem .\n  verge gateway --name crm --upstream https://crm.example.com/mcp",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(args); err != nil {
				return fmt.Errorf("%w\nRun 'verge gateway --help' for usage", err)
			}
			return a.gateway(cmd, f)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&f.name, "name", "", "the server's `NAME`, as your client and your rules know it")
	flags.StringVar(&f.upstream, "upstream", "", "reach the server at this `URL`, over Streamable HTTP")
	flags.StringVar(&f.listen, "listen", "", "serve Streamable HTTP on `ADDRESS` instead of stdio")
	flags.StringVar(&f.tokenFile, "token-file", "", "make HTTP clients send the bearer token in `FILE`")
	flags.StringVar(&f.grant, "grant", "", "make every call under the grant with this `ID`")
	flags.DurationVar(&f.hold, "hold", 45*time.Second, "how long a call waits for approval; most clients give up at 60s")
	flags.DurationVar(&f.timeout, "timeout", authority.DefaultLease, "how long the server may take over a request")
	upstreamFlags(flags)
	a.policyFlag(cmd)
	return cmd
}

func (f gatewayFlags) check(command []string) error {
	address, err := url.Parse(f.upstream)
	switch {
	case f.name == "":
		return errors.New("--name is required: rules know the server's tools as mcp__NAME__TOOL")
	case strings.Contains(tool.RuleName(f.name)+"_", "__"):
		return fmt.Errorf("--name: in a rule, %q could not be told apart from the tool's name; leave out double and final underscores", f.name)
	case (f.upstream == "") == (len(command) == 0):
		return errors.New("give either --upstream URL or -- COMMAND")
	case f.upstream != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https"):
		return errors.New("--upstream must be an http or https URL")
	case f.hold < 0 || f.timeout <= 0:
		return errors.New("--hold cannot be negative, and --timeout must be positive")
	case f.tokenFile != "" && f.listen == "":
		return errors.New("--token-file is for --listen")
	}
	return nil
}

func (f gatewayFlags) token() (string, error) {
	if f.tokenFile == "" {
		return "", nil
	}
	data, err := disk.ReadSmall(f.tokenFile, 4096)
	if errors.Is(err, disk.ErrNotSmall) {
		return "", fmt.Errorf("--token-file: %s is not a small, regular file", f.tokenFile)
	}
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF"))
	if len(token) < minToken || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("--token-file: %s must hold one word of at least %d ASCII characters, such as the output of: openssl rand -hex 32", f.tokenFile, minToken)
	}
	return token, nil
}

func (a *app) gateway(cmd *cobra.Command, f gatewayFlags) error {
	w, err := a.workspace()
	if err != nil {
		return err
	}
	if status, inside, err := sandbox.GatewayOutside(w.places.State, os.Args[1:]); inside && err == nil && status != 0 {
		return exitStatus(status)
	} else if inside {
		return err
	}
	parole, err := sandbox.OnParole()
	if err != nil {
		return err
	}
	if w = w.paroled(parole); parole != nil && parole.Grant != "" {
		f.grant, cmd.Flags().Lookup("grant").Changed = parole.Grant, true
	}
	token, err := f.token()
	if err != nil {
		return err
	}
	// The live heap is a few MiB, so the default would collect every hundred calls.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	defer team.Accompany(w.places.State)()
	var evidence ledger.Writer
	defer evidence.Close()
	options := withStore()
	options.Permissive, options.Append = true, evidence.Append
	var logging sync.Mutex
	gateway := &mcp.Gateway{
		Name: f.name, Gate: options.Open(w.places, w.project), Hold: f.hold, Timeout: f.timeout,
		Caller: action.Call{Dir: w.dir, Mode: action.ModeDefault},
		Log: func(line string) {
			logging.Lock()
			defer logging.Unlock()
			a.msg.line("verge gateway %s: %s", f.name, line)
		},
	}
	defer gateway.Gate.Close()
	if chain, err := w.flaggedGrant(cmd, f.grant); err != nil {
		return err
	} else if len(chain) > 0 {
		gateway.Caller.Grant, gateway.Caller.Agent = chain[0].ID, chain[0].Agent
	}
	for _, problem := range gateway.Gate.Problems() {
		gateway.Log("every call is refused until this is mended: " + problem.Source.String() + ": " + problem.Message)
	}
	if err := gateway.Gate.ExpectHooks(); err != nil {
		gateway.Log(err.Error() + "; run verge doctor")
	}
	if err := w.keep(gateway, cmd.Flags(), parole); err != nil {
		return err
	}

	// With SIGPIPE caught, a client that has gone is a failed write, and calls in flight still get their records.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the gateway at once
	if f.listen == "" {
		in, restore, polled := mcp.Polled(cmd.InOrStdin())
		defer restore()
		// One client's calls are short, and waking a second thread costs more than it saves.
		if polled && os.Getenv("GOMAXPROCS") == "" {
			runtime.GOMAXPROCS(1)
		}
		return gateway.ServeStdio(ctx, in, cmd.OutOrStdout())
	}
	listener, err := mcp.Listen(f.listen, token != "")
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	gateway.Log("listening on http://" + listener.Addr().String() + "/mcp")
	return gateway.Serve(ctx, listener, token)
}
