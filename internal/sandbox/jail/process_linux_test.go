package jail

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestJailPassesStatusAndDescriptors(t *testing.T) {
	atEachLevel(t, "rules strict weak", func(_ *testing.T, w *world) {
		w.equal(w.outside(`echo abc | $JAIL tr a-z A-Z | cat; $JAIL sh -c 'exit 7'; echo $?`), "ABC\n7")
		w.equal(w.outside(`$JAIL yes | head -1; echo ${PIPESTATUS[0]}`), "y\n141")
		w.equal(w.outside(`$JAIL cat <(echo a) /dev/fd/5 5<src/main`), "a\nplain")
		w.equal(w.outside(`$JAIL ls /proc/self/fd 8<src/main`), w.outside(`ls /proc/self/fd 8<src/main`))
		w.equal(w.outside(`$JAIL sh -c 'echo out > /dev/stdout' > ../log; cat ../log`), "out")
		w.equal(w.outside(`$JAIL missing; echo $?`), "\"missing\": command not found\n127")
		w.equal(w.outside(`$JAIL src/main 2>/dev/null; echo $?`), "126")
		w.equal(w.outside(`echo 'echo $1' > src/s; chmod +x src/s; PATH=src $JAIL s arg`), "arg")
		w.equal(w.outside(`trap '' HUP; $JAIL sh -c 'kill -HUP $$; echo alive'`), "alive")
	})
}

func TestJailNamesTheRuleThatHidesItsFolder(t *testing.T) {
	w := newWorld(t)
	w.Dir = w.dir + "/secrets"
	w.refused("true", "Rule(secrets)")
}

func TestJailDiesOfTheCommandsSignal(t *testing.T) {
	w := newWorld(t)
	for _, s := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1, syscall.SIGKILL} {
		cmd := w.confined("echo ready; exec sleep 60")
		_, lines := w.start(cmd)
		_ = cmd.Process.Signal(s)
		lines.Scan() // until the command has let go of its output
		_ = cmd.Wait()
		w.equal(cmd.ProcessState.String(), "signal: "+s.String())
	}
}

func TestJailDeliversASignalOnce(t *testing.T) {
	w := newWorld(t)
	w.need("python3")
	cmd := w.confined(`exec python3 -uc '
import signal, sys
signal.signal(signal.SIGINT, lambda *_: print("signal"))
print("ready"); sys.stdin.read(); print("end")'`)
	in, lines := w.start(cmd)
	for _, target := range []int{-cmd.Process.Pid, cmd.Process.Pid} {
		_ = syscall.Kill(target, syscall.SIGINT)
		w.next(lines, "signal")
		time.Sleep(3 * witnessMemory)
	}
	in.Close()
	w.next(lines, "end")
}

func TestJailLeavesAServerRunning(t *testing.T) {
	w := newWorld(t)
	w.need("python3", "curl")
	pid := w.inside(`python3 -um http.server -b 127.0.0.1 0 > ../log 2>&1 < /dev/null & echo $!`)
	t.Cleanup(func() {
		if n, _ := strconv.Atoi(pid); t.Failed() && n > 0 {
			_ = syscall.Kill(n, syscall.SIGKILL)
		}
	})
	var port int
	w.eventually("the server", func() bool {
		log, _ := os.ReadFile(w.home + "/log")
		_, err := fmt.Sscanf(string(log), "Serving HTTP on 127.0.0.1 port %d ", &port)
		return err == nil
	})
	initPID := w.outside("cut -d' ' -f4 /proc/" + pid + "/stat")
	url := fmt.Sprint("http://127.0.0.1:", port)
	w.equal(w.inside("curl -sf "+url+"/src/main"), "plain")
	w.refused("curl -sf "+url+"/.env", "")
	w.inside("grep -q http.server /proc/" + pid + "/cmdline && kill " + pid)
	w.eventually("the init to end", func() bool {
		name, _ := os.ReadFile("/proc/" + initPID + "/cmdline")
		return len(name) == 0
	})
}

func TestJailUnderATerminal(t *testing.T) {
	atEachLevel(t, "rules strict", func(t *testing.T, w *world) {
		w.need("tmux", "python3")
		tmux := func(args string) string { return w.outside("tmux -S ../tmux " + args) }
		tmux(`-f /dev/null new -d -x 100 -y 60 'PS1="outer> " bash --norc'`)
		t.Cleanup(func() { tmux("kill-server") })
		// step types keys, and waits for the screen to end with a text.
		step := func(keys, want string) {
			t.Helper()
			tmux("send-keys " + keys)
			var screen string
			defer func() {
				if t.Failed() {
					t.Log(screen)
				}
			}()
			w.eventually(want, func() bool {
				screen = tmux("capture-pane -p")
				return strings.HasSuffix(screen, want)
			})
		}
		step("Enter", "outer>")
		step(`'$JAIL python3 -q' Enter`, ">>>")
		step(`'import os; os.get_terminal_size().columns' Enter`, "100\n>>>")
		tmux("resize-window -x 90")
		w.eventually("the new size", func() bool { return w.outside(`stty -F "$(tmux -S ../tmux display -p '#{pane_tty}')" size`) == "60 90" })
		step(`'os.get_terminal_size().columns' Enter`, "90\n>>>")
		step("C-z", "outer>")
		step(`'echo $?' Enter`, "148\nouter>")
		step("fg Enter", "python3 -q")
		step("'6*7' Enter", "42\n>>>")
		step("C-d", "outer>")

		// Ctrl-C abandons the loop only if the launcher dies of it.
		step(`'for i in 1 2; do $JAIL sh -c "echo round $i; exec sleep 60"; done' Enter`, "round 1")
		step("C-c", "outer>")
		step(`'echo $?' Enter`, "130\nouter>")

		step(`'$JAIL env PS1="inner> " bash --norc' Enter`, "inner>")
		step(`'sh -c "echo nap; exec sleep 60"' Enter`, "\nnap")
		step("C-z", "inner>")
		step("fg Enter", `sleep 60"`)
		w.eventually("the job to take the terminal", func() bool { return tmux(`display -p '#{pane_current_command}'`) == "sleep" })
		step("C-c", "inner>")
		step("C-d", "outer>")
	})
}
