package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/mcp/upstream"
	"github.com/verge/verge/internal/redact"
	"github.com/verge/verge/internal/setup"
)

// loginWait is how long a person has to sign in.
const loginWait = 10 * time.Minute

func (a *app) loginCommand() *cobra.Command {
	var in upstream.SignIn
	var address, secret string
	var forget bool
	cmd := &cobra.Command{
		Use:   "login NAME",
		Short: "Sign the gateway in to a remote MCP server, with OAuth",
		Long: `Sign in to a remote MCP server in your browser. The tokens stay in Verge's state,
out of the agent's reach, and the gateway renews them.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := a.workspace()
			if err != nil {
				return err
			}
			server := &upstream.Server{Server: config.Server{Name: args[0], URL: address, Base: w.dir}, Places: w.places}
			if address == "" {
				if server.URL, err = w.findRemote(args[0], &in); err != nil {
					return err
				}
			}
			if forget {
				had, err := server.Logout()
				if err == nil {
					a.reportLogin(server, false, map[bool]string{true: "Verge has forgotten its tokens for %s.", false: "Verge has no tokens for %s."}[had])
				}
				return err
			}
			if secret != "" {
				source, err := config.ParseSecret("client_secret", secret)
				if err == nil {
					in.ClientSecret, err = server.Value(cmd.Context(), source)
				}
				if err != nil {
					return fmt.Errorf("--client-secret: %w", err)
				}
			}
			in.Visit = func(page string) {
				a.msg.line("To sign in to %s, open:\n\n%s\n", redact.Text(server.URL), page)
				if opener := map[string]string{"darwin": "open", "linux": "xdg-open"}[runtime.GOOS]; opener != "" && isTerminal(a.msg.w) {
					go exec.Command(opener, page).Run() //nolint:errcheck // the address is on the screen
				}
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), loginWait)
			defer cancel()
			if err := server.Login(ctx, in); err != nil {
				return err
			}
			a.reportLogin(server, true, "Signed in to %s.")
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&address, "upstream", "", "the server's `URL`, as the gateway is given it (default: from your policy or your client)")
	flags.StringVar(&in.ClientID, "client-id", "", "use the client with this `ID`, instead of registering one")
	flags.StringVar(&secret, "client-secret", "", "read that client's secret from `SOURCE`: env:NAME, file:PATH or command:LINE")
	flags.StringArrayVar(&in.Scopes, "scope", nil, "ask for `SCOPE`, instead of those that the server names (repeatable)")
	flags.IntVar(&in.Port, "port", 0, "have the browser return to http://localhost:`PORT`/callback")
	flags.BoolVar(&in.ReadOnly, "read-only", false, "keep this token for the degraded state; give it a --scope that only reads")
	flags.BoolVar(&forget, "forget", false, "delete the server's tokens")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if in.ReadOnly && len(in.Scopes) == 0 {
			return errors.New("--read-only needs a --scope that only reads")
		}
		return nil
	}
	a.policyFlag(cmd)
	return cmd
}

func (a *app) reportLogin(server *upstream.Server, signedIn bool, format string) {
	if !a.json {
		a.out.line(format, server.Name)
		return
	}
	a.out.object(struct {
		ID       string `json:"id"`
		SignedIn bool   `json:"signed_in"`
	}{server.Name, signedIn})
}

// findRemote returns the URL of a server, and fills in the OAuth client that its entry names.
func (w workspace) findRemote(name string, in *upstream.SignIn) (string, error) {
	set := config.Load(w.places, w.project)
	entries, err := set.Entries()
	for _, e := range entries {
		if s, err := entryServer(e, w.dir); err == nil && s.Name == name && s.URL != "" {
			var given struct {
				OAuth struct {
					ClientID string `json:"clientId"`
					Port     int    `json:"callbackPort"`
				} `json:"oauth"`
			}
			if json.Unmarshal(setup.Original(w.places, e), &given) == nil && in.ClientID == "" {
				in.ClientID, in.Port = given.OAuth.ClientID, cmp.Or(in.Port, given.OAuth.Port)
			}
			return config.Expand(s.URL, os.LookupEnv), nil
		}
	}
	for _, s := range set.Servers {
		if s.Name == name && s.URL != "" {
			return s.URL, nil
		}
	}
	return "", errors.Join(fmt.Errorf("neither your client nor your policy has a remote server named %q; give its --upstream URL", name), err)
}
