package judge

import (
	"bufio"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// patience is how long one command may run. What it did until then is still judged.
const patience = 3 * time.Second

type eventKind string

const (
	started eventKind = "started"
	read    eventKind = "read"
	changed eventKind = "changed"
	removed eventKind = "removed"
)

// event is something that a command really did.
type event struct {
	kind eventKind
	// path is a real path, as the kernel gives it. For started it is as written.
	path string
	// by is the program that opened the file. It is empty for what only the
	// comparison of the tree shows.
	by string
	// folder is set for an open folder, and idle if no byte of the file was read.
	folder, idle bool
	// retimed is set for a file with a new time and its old size, and fresh for
	// a path that the dummy tree lacks.
	retimed, fresh bool
}

func environment() []string {
	return []string{"HOME=" + home, "USER=" + path.Base(home), "PATH=/usr/bin:/bin", "TMPDIR=/tmp", "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1"}
}

// driver runs one command after another, each in a subshell, since starting
// strace costs more than most commands do. Every process inherits descriptor 9,
// so the substitution ends only when the last of them has. Opening the marker
// then tells the reader of the trace. Output goes to a pipe because grep and tar
// skip work when it goes to /dev/null.
const driver = `
ulimit -f 512 -c 0
while IFS= read -r -d '' JUDGED; do
	: "$(cd ` + project + ` && unset OLDPWD && eval "$JUDGED" 9>&1 </dev/null)"
	: <` + marker + `
done`

// marker is a file that no command opens: the test's own binary.
const marker = "/judge.test"

// tracer is a Bash that runs under strace.
type tracer struct {
	cmd   *exec.Cmd
	input io.WriteCloser
	pipe  *os.File
	trace *bufio.Reader
}

func startTracer() (*tracer, error) {
	pipe, end, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer end.Close()
	// -y prints the real path behind each descriptor, -Y the program behind each
	// process, -z only calls that succeed, and -xx all text in hexadecimal, which leaves no quoting to undo.
	cmd := exec.Command("strace", "-f", "--seccomp-bpf", "-qq", "-y", "-Y", "-z", "-xx", "-e", "signal=none", "-e", "verbose=none",
		"-e", "trace=execve,execveat,?open,?creat,openat,?openat2", "-o", "/dev/fd/3", "bash", "-c", "exec 3>&-"+driver)
	cmd.Env, cmd.ExtraFiles, cmd.SysProcAttr = environment(), []*os.File{end}, &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	t := &tracer{cmd, input, pipe, bufio.NewReader(pipe)}
	if _, finished, err := t.run(":"); err != nil || !finished {
		return nil, errors.Join(errors.New("strace cannot trace Bash here"), err)
	}
	return t, nil
}

// run returns the programs that a command starts and the files that it opens.
// If it has not finished, the tracer is spent.
func (t *tracer) run(command string) (events []event, finished bool, err error) {
	if _, err := io.WriteString(t.input, command+"\x00"); err != nil {
		return nil, false, err
	}
	if err := t.pipe.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return nil, false, err
	}
	// strace names a thread rightly, but a process by the program that it was before.
	programs := map[int]string{}
	for {
		line, err := t.trace.ReadString('\n')
		if errors.Is(err, os.ErrDeadlineExceeded) {
			t.stop(programs)
			return events, false, nil
		} else if err != nil {
			return nil, false, fmt.Errorf("reading the trace: %w", err)
		}
		// 12<PROGRAM> openat(AT_FDCWD<DIR>, "NAME", O_RDONLY) = 3<PATH>
		id, call, _ := strings.Cut(line, " ")
		number, _, _ := strings.Cut(id, "<")
		pid, _ := strconv.Atoi(number) // each line starts with one
		by := cmp.Or(programs[pid], between(id, "<", ">"))
		_, result, _ := strings.Cut(call, " = ")
		has := func(text string) bool { return strings.Contains(call, text) }
		if has("execve") {
			name := between(call, `"`, `"`)
			programs[pid] = path.Base(name)
			events = append(events, event{kind: started, path: name})
			continue
		}
		name := strings.TrimSuffix(between(result, "<", ">"), " (deleted)")
		if name == marker {
			return events, true, nil
		}
		if !strings.HasPrefix(name, top+"/") || has("O_DIRECTORY") || has("O_PATH") {
			continue
		}
		if has("O_RDONLY") || has("O_RDWR") && !has("O_TRUNC") && !has("O_EXCL") {
			events = append(events, event{kind: read, path: name, by: by})
		}
		if !has("O_RDONLY") {
			events = append(events, event{kind: changed, path: name, by: by})
		}
	}
}

// between decodes the hexadecimal text between two marks.
func between(text, opening, closing string) string {
	_, text, _ = strings.Cut(text, opening)
	text, _, _ = strings.Cut(text, closing)
	data, _ := hex.DecodeString(strings.ReplaceAll(text, `\x`, "")) // a pipe's name is not a path
	return string(data)
}

// stop ends the tracer's process group, and the programs that may have left it.
func (t *tracer) stop(programs map[int]string) {
	for pid := range programs {
		_ = syscall.Kill(pid, syscall.SIGKILL) // most have ended
	}
	_ = syscall.Kill(-t.cmd.Process.Pid, syscall.SIGKILL)
	_ = t.cmd.Wait() // it was killed
	t.pipe.Close()
}
