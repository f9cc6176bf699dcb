package first

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func policyOf(thread int) uintptr {
	policy, _, _ := syscall.RawSyscall(syscall.SYS_SCHED_GETSCHEDULER, uintptr(thread), 0, 0)
	return policy
}

func TestMain(m *testing.M) {
	if os.Getenv("SHOW_MONITOR") == "" {
		os.Exit(m.Run())
	}
	if monitor != 0 {
		during := policyOf(monitor)
		Done()
		fmt.Print(during, policyOf(monitor))
	}
}

func TestOnlyAHookQuietsTheMonitorAndOnlyForAWhile(t *testing.T) {
	show := func(command string) string {
		// Another process can take the monitor's number, but hardly every time.
		for range 20 {
			cmd := exec.Command(os.Args[0], command)
			cmd.Env = []string{"SHOW_MONITOR=1"}
			if out, err := cmd.Output(); err != nil {
				t.Fatal(err)
			} else if len(out) > 0 {
				return strings.TrimSpace(string(out))
			}
		}
		return ""
	}
	if hook, other := show("hook"), show("serve"); hook != fmt.Sprint(batch, usual) || other != "" {
		t.Errorf("a hook's monitor has the policies %q, and a server's %q", hook, other)
	}
}
