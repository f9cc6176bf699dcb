package setup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/session"
)

// ProveSandbox plays the client, and has program, called as prefix, read two
// dummy files under the project's policy. One more rule denies the second, so
// only the first may come back.
func ProveSandbox(program, prefix string, places config.Places, project string) error {
	dir, err := os.MkdirTemp("", "verge-doctor-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	open, denied, policy := filepath.Join(dir, "open"), filepath.Join(dir, "denied"), filepath.Join(dir, "policy.yaml")
	places.Policies = append(slices.Clip(places.Policies), policy)
	self, err := session.Find(os.Getpid())
	if err := errors.Join(err,
		os.WriteFile(open, []byte("seen"), 0o600), os.WriteFile(denied, []byte("leaked"), 0o600),
		os.WriteFile(policy, fmt.Appendf(nil, "version: 1\ndeny: [%q]\n", "Read(/"+glob.Escape(denied)+")"), 0o600),
		session.Save(self, session.Record{ID: "verge-doctor", Project: project, Places: places}),
	); err != nil {
		return err
	}
	defer session.Forget(places.State, self) //nolint:errcheck // a sweep removes it otherwise

	ctx, cancel := context.WithTimeout(context.Background(), canaryWait)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, `read a <"$OPEN"; read b <"$DENIED"; echo "$a$b"`)
	cmd.Args[0], cmd.Dir, cmd.Env = prefix, project, append(os.Environ(), "OPEN="+open, "DENIED="+denied, "a=", "b=")
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	stdout, err := cmd.Output()
	switch {
	case bytes.Contains(stdout, []byte("leaked")):
		return errors.New("a command read a dummy file that a rule denies")
	case err != nil:
		return fmt.Errorf("a test command failed: %w: %.300q", err, bytes.TrimSpace(stderr.Bytes()))
	case string(stdout) != "seen\n":
		return fmt.Errorf("a test command did not read a file that no rule denies: %.300q", bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}
