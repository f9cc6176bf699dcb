package cli

import (
	"context"
	"errors"
	"os/exec"
	"regexp"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
)

func scriptKeep(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

func scriptAwait(ts *testscript.TestScript, _ bool, args []string) {
	want := regexp.MustCompile("(?m)" + args[0])
	for start := time.Now(); ts.Exec(args[1], args[2:]...) != nil || !want.MatchString(ts.ReadFile("stdout")); time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			ts.Fatalf("no match for %s", want)
		}
	}
}

// tmux returns the command line for the script's own server.
func tmux(ts *testscript.TestScript, args ...string) []string {
	return append([]string{"tmux", "-u", "-f", "/dev/null", "-S", ts.Getenv("WORK") + "/tmux"}, args...)
}

func scriptTerminal(ts *testscript.TestScript, _ bool, args []string) {
	if args[0] == "new" {
		end := exec.Command("tmux", tmux(ts, "kill-server")[1:]...)
		ts.Defer(func() { _ = end.Run() })
	}
	ts.Check(ts.Exec("tmux", tmux(ts, args...)[1:]...))
}

func scriptScreen(ts *testscript.TestScript, _ bool, args []string) {
	scriptAwait(ts, false, append(args, tmux(ts, "capture-pane", "-p")...))
}

func scriptAbandon(ts *testscript.TestScript, _ bool, args []string) {
	g := withStore().Open(config.DefaultPlaces(ts.Getenv("HOME")), ts.MkAbs("."))
	defer g.Close()
	ctx, call := context.Background(), action.Call{Client: "library", Tool: args[0], Input: []byte(args[1]), Dir: ts.MkAbs(".")}
	ticket, err := g.Decide(ctx, call)
	if errors.Is(err, gate.ErrPending) {
		_, err = g.Approve(ctx, ticket.Approval.ID, authority.Vote{By: ts.Getenv("ME"), Evidence: map[string]string{"ticket": "none"}})
	}
	ts.Check(err)
	_, err = g.Claim(ctx, call, time.Nanosecond)
	ts.Check(err)
}
