//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/verge/verge/internal/testenv"
)

// bothPrograms builds the slim hook and the full program, and returns their folder.
func bothPrograms(t *testing.T) string {
	t.Helper()
	bin := t.TempDir()
	testenv.Build(t, bin, "verge", "verge-hook")
	return bin
}

// What packages allocate as they start is paid at every tool call, and unlike a time
// it is the same on every run. Before raising a cap, see whether the new work can wait
// for its first use.
func initStaysUnderItsCaps(t *testing.T, bin string) {
	home := t.TempDir()
	hook := []string{"hook", "claude", "--home", home}
	for _, c := range []struct {
		program string
		args    []string
		want    string
		cap     int
	}{
		{"verge-hook", hook, `"allow"`, 95_000},
		// It answers before the other packages' turn; see package early.
		{"verge", hook, `"allow"`, 165_000},
		{"verge", []string{"help"}, "Usage", 340_000},
	} {
		cmd := exec.Command(filepath.Join(bin, c.program), c.args...)
		cmd.Env = []string{"HOME=" + home, "GODEBUG=inittrace=1"}
		cmd.Stdin = strings.NewReader(`{"hook_event_name":"PreToolUse","session_id":"s","cwd":` + strconv.Quote(home) +
			`,"permission_mode":"default","tool_name":"Bash","tool_input":{"command":"echo hello"}}`)
		out, err := cmd.CombinedOutput()
		total := 0
		for _, match := range regexp.MustCompile(`(?m)^init .* (\d+) bytes,`).FindAllSubmatch(out, -1) {
			bytes, _ := strconv.Atoi(string(match[1]))
			total += bytes
		}
		t.Logf("%s %s: %d bytes", c.program, c.args[0], total)
		if err != nil || !strings.Contains(string(out), c.want) || total == 0 || total > c.cap {
			t.Errorf("%s %s: want %s after at most %d bytes, got %d (%v):\n%s", c.program, c.args[0], c.want, c.cap, total, err, out)
		}
	}
}

// The programs are linked once, since that takes seconds.
func TestPrograms(t *testing.T) {
	bin := bothPrograms(t)
	t.Run("init stays under its caps", func(t *testing.T) { initStaysUnderItsCaps(t, bin) })
	for _, program := range []string{"verge-hook", "verge"} {
		t.Run(program+" reaches the store", func(t *testing.T) { reachesTheStore(t, newClient(t, filepath.Join(bin, program))) })
	}
	t.Run("the full program is missing or broken", func(t *testing.T) {
		full, expect := filepath.Join(bin, "verge"), newClient(t, filepath.Join(bin, "verge-hook")).expect
		must(t, os.Remove(full))
		expect("PreToolUse", "Bash", `{"command":"make test"}`, 0, allow)
		expect("PreToolUse", "Bash", deploy, 2, "store is unavailable")
		must(t, os.WriteFile(full, []byte("#!/bin/sh\nexit 1\n"), 0o755))
		expect("PreToolUse", "Bash", deploy, 2, "failed")
	})
}
