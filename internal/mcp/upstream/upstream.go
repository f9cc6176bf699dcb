// Package upstream starts or reaches the server behind a gateway. It holds the
// server's credentials, so that the client and the agent need not, and masks them
// in all that the server sends back.
package upstream

import (
	"context"
	"errors"
	"iter"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/mcp"
	"github.com/verge/verge/internal/redact"
)

// Server is one upstream. It must not be copied once it is used.
type Server struct {
	config.Server
	Places config.Places
	// Confine returns a command that runs a stdio server in a sandbox, with the
	// variables named in keep left in place. It is nil for one that runs unconfined.
	Confine func(command, keep []string) (*exec.Cmd, error)
	// Withheld names variables of the gateway's that the server must not inherit.
	Withheld []string
	// CommandEnv is the environment of a command that prints a credential.
	CommandEnv []string
	// Log takes what the server writes on its standard error, a line at a time.
	Log func(line string)

	secrets scrubber
}

// Target is an [mcp.Upstream]. It reads the credentials anew, and when degraded
// never reads those that can write.
func (s *Server) Target(ctx context.Context, degraded bool) (mcp.Target, error) {
	wanted, login := s.Credentials, s.login(degraded)
	if degraded {
		if len(s.ReadOnly) == 0 && !login.exists() {
			return mcp.Target{}, errors.New("the server has no read-only credential, so it is stopped")
		}
		wanted = append(slices.DeleteFunc(slices.Clone(wanted), func(c config.Secret) bool { return c.From != config.FromText }), s.ReadOnly...)
	}
	values, err := s.resolve(ctx, wanted)
	if err != nil {
		return mcp.Target{}, err
	}
	if s.URL == "" {
		return s.command(values, degraded)
	}
	address, err := s.address(degraded)
	if err != nil {
		return mcp.Target{}, err
	}
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.MaxIdleConnsPerHost = 64 // with the default of two, most parallel calls would connect afresh
	t := &transport{server: s, base: base, wanted: wanted, values: values, login: login}
	return mcp.Target{URL: address, Transport: t, Scrub: s.secrets.message, Release: base.CloseIdleConnections}, nil
}

func (s *Server) command(values map[string]string, degraded bool) (mcp.Target, error) {
	withheld := slices.Clone(s.Withheld)
	for _, c := range slices.Concat(s.Credentials, s.ReadOnly) {
		if withheld = append(withheld, c.Name); c.From == config.FromEnv {
			withheld = append(withheld, c.Where)
		}
	}
	// The client's entry may hand the server a credential that Verge was not told of.
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, value, _ := strings.Cut(setting, "=")
		secrets := Secrets(name, value)
		s.secrets.add(minGuessed, secrets...)
		return slices.Contains(withheld, name) || degraded && len(secrets) > 0
	})
	for name, value := range Arguments(s.Command) {
		secrets := Secrets(name, value)
		if s.secrets.add(minGuessed, secrets...); degraded && len(secrets) > 0 {
			return mcp.Target{}, errors.New("the server's command holds a credential that cannot be taken out, so it is stopped")
		}
	}

	cmd := exec.Command(s.Command[0], s.Command[1:]...)
	if s.Confine != nil {
		var err error
		if cmd, err = s.Confine(s.Command, slices.Collect(maps.Keys(values))); err != nil {
			return mcp.Target{}, err
		}
	}
	for name, value := range values {
		env = append(env, name+"="+value)
	}
	errorLog := &lineLog{scrub: s.secrets.text, log: s.Log}
	cmd.Env, cmd.Stderr = env, errorLog
	return mcp.Target{Command: cmd, Scrub: s.secrets.message, Release: errorLog.flush}, nil
}

// address returns the server's URL, and learns the secrets in it.
func (s *Server) address(degraded bool) (string, error) {
	secrets := Secrets("", s.URL)
	if s.secrets.add(minGuessed, secrets...); degraded && len(secrets) > 0 {
		return "", errors.New("the server's URL holds a credential that cannot be taken out, so it is stopped")
	}
	return s.URL, nil
}

// Secrets returns what looks secret in the value of a variable, a header or a flag.
func Secrets(name, value string) (found []string) {
	// A path says where a secret is, and the server's results may well hold it.
	if value != "" && redact.SecretName(name) && !filepath.IsAbs(value) {
		return []string{value}
	}
	rest := value
	parts := strings.Split(redact.Text(value), redact.Mark)
	for i, part := range parts[1:] {
		rest = strings.TrimPrefix(rest, parts[i])
		end := strings.Index(rest, part)
		if part == "" || end < 0 {
			end = len(rest)
		}
		if end > 0 {
			found = append(found, rest[:end])
			// A URL's password is a secret without the user's name too.
			if _, password, _ := strings.Cut(rest[:end], ":"); password != "" && strings.HasPrefix(part, "@") {
				found = append(found, password)
			}
			rest = rest[end:]
		}
	}
	return found
}

// Arguments yields each argument of a command, after the flag whose value it may be.
func Arguments(command []string) iter.Seq2[string, string] {
	return func(yield func(flag, value string) bool) {
		for i, arg := range command {
			flag, value, joined := strings.Cut(arg, "=")
			if !joined || !strings.HasPrefix(flag, "-") {
				flag, value = "", arg
			}
			if before := command[max(i-1, 0)]; !strings.HasPrefix(arg, "-") && strings.HasPrefix(before, "-") && !strings.Contains(before, "=") {
				flag = before
			}
			if !yield(flag, value) {
				return
			}
		}
	}
}
