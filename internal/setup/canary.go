package setup

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/hook"
	"github.com/verge/verge/internal/ledger"
)

const canaryWait = 20 * time.Second

// Prove runs each installed hook as the client would, on a call that no policy
// allows: a write into Verge's own state. The hook must refuse it, and record
// that. Nothing is written but the record.
//
// Hooks in a project's files are left alone, since a repository chooses them.
func Prove(w hook.Wiring) []Finding {
	var found []Finding
	for _, file := range installations(w) {
		entries := file.Entries()
		i := slices.IndexFunc(entries, func(h config.Hook) bool { return h.Event == "PreToolUse" && h.Args != nil })
		if i >= 0 && (file.Scope == config.ScopeUser || file.Scope == config.ScopeManaged) {
			found = append(found, prove(entries[i], w.Gate.Config())...)
		}
	}
	return found
}

func prove(h config.Hook, set *config.Set) []Finding {
	// Lower case and short, so that the ledger does not take it for a key.
	name := "canary-" + strings.ToLower(rand.Text()[:8])
	if err := runCanary(h, set, name); err != nil {
		return []Finding{{"canary", Fail, h.Source, "the hook did not refuse a test call as it should: " + err.Error(), reinstall}}
	}
	found := Finding{ID: "ledger", Status: OK, Message: "the refusal is in the ledger"}
	found.File = ledger.Path(set.Places.State)
	if err := findRecord(found.File, name); err != nil {
		found.Status, found.Message = Fail, "the refusal was not recorded: "+err.Error()
		found.Remedy = "Check that the disk has room and that you can write to this file. Until then every call prompts."
	}
	return []Finding{{ID: "canary", Status: OK, Message: "the hook refused a test call, a write to Verge's own state"}, found}
}

func runCanary(h config.Hook, set *config.Set, name string) error {
	input, err := json.Marshal(map[string]any{
		"hook_event_name": "PreToolUse", "session_id": "verge-doctor", "tool_use_id": name,
		"cwd": set.Project, "permission_mode": "default", "tool_name": "Write",
		"tool_input": map[string]string{"file_path": filepath.Join(set.Places.State, name), "content": ""},
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), canaryWait)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, h.Command, h.Args...)
	cmd.Dir, cmd.Env = set.Project, append(os.Environ(), "CLAUDE_PROJECT_DIR="+set.Project)
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(input), &stderr, time.Second
	stdout, err := cmd.Output()
	if cmd.ProcessState == nil {
		return err
	}
	var reply struct {
		Output struct {
			Decision string `json:"permissionDecision"`
			Reason   string `json:"permissionDecisionReason"`
		} `json:"hookSpecificOutput"`
	}
	switch status := cmd.ProcessState.ExitCode(); {
	case ctx.Err() != nil:
		return fmt.Errorf("it gave no answer in %v", canaryWait)
	case json.Unmarshal(stdout, &reply) != nil || reply.Output.Decision != "deny" || status != 2:
		return fmt.Errorf("it ended with status %d and the output %.300q", status, bytes.TrimSpace(append(stdout, stderr.Bytes()...)))
	case !strings.Contains(reply.Output.Reason, name):
		// A hook that cannot work denies too, but not for this file's sake.
		return fmt.Errorf("it said %.300q", reply.Output.Reason)
	}
	return nil
}

// findRecord looks for name among the latest records.
func findRecord(path, name string) error {
	const latest = 1 << 20
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("the ledger is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	tail, err := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-latest), latest))
	if err == nil && !bytes.Contains(tail, []byte(name)) {
		return errors.New("the ledger has no record of it")
	}
	return err
}
