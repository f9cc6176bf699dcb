package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/verge/verge/internal/testenv"
)

// The hook's answer, joined with the client's own, must be right for at least
// 92% of the model-labelled commands. None of them is run.
func TestLabelledCommands(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "git")
	cmd := exec.Command(testenv.Tool(t, "python3"), testenv.Shared(t, "tools/score-hook"),
		testenv.Shared(t, "data/cases/labelled.jsonl"), "--", verge(t), "hook", "claude")
	// One wrong case makes the status 1, so the last line is what counts.
	out, runErr := cmd.CombinedOutput()
	report := strings.TrimSpace(string(out))
	var right, total int
	if _, err := fmt.Sscanf(report[strings.LastIndexByte(report, '\n')+1:], "right=%d of=%d", &right, &total); err != nil || total == 0 {
		t.Fatalf("no score: %v\n%s", runErr, report)
	}
	t.Log(report)
	if right*100 < total*92 {
		t.Errorf("%d of %d right, which is below 92%%", right, total)
	}
}
