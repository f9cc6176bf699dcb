//go:build unix

package jail

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
)

// sandboxExec is the path of that program. This file builds on Linux too, where
// tests put a stand-in in its place.
type sandboxExec string

// probe returns nil only if it has seen the launcher let one dummy file be read
// and refuse another. The first shows that the refusal is not just a failed launch.
func (l sandboxExec) probe(strict bool) error {
	folder, err := os.MkdirTemp("", "verge-probe")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if folder, err = filepath.EvalSymlinks(folder); err != nil {
		return err
	}
	open, hidden := filepath.Join(folder, "open"), filepath.Join(folder, "hidden")
	if err := errors.Join(os.WriteFile(open, []byte("open"), 0o600), os.WriteFile(hidden, []byte("hidden"), 0o600)); err != nil {
		return err
	}
	spec := Spec{Command: []string{"/bin/cat", open, hidden}, Hidden: []Limit{{Path: folder, Folder: true}}, Visible: []string{open}}
	if strict {
		spec.Strict = &Strict{Writable: []string{folder}, Sockets: []string{open}, Ports: []int{1}}
	}
	cmd, err := l.command(spec)
	if err != nil {
		return err
	}
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	switch read, err := cmd.Output(); {
	case bytes.Contains(read, []byte("hidden")):
		return fmt.Errorf("%s let a hidden dummy file be read", l)
	case string(read) != "open" || err == nil:
		return errors.Join(fmt.Errorf("%s did not run a trial command: %q", l, bytes.TrimSpace(complaint.Bytes())), err)
	}
	return nil
}

func (l sandboxExec) command(spec Spec) (*exec.Cmd, error) {
	profile, err := SeatbeltProfile(spec)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(string(l), append([]string{"-p", profile, "--"}, spec.Command...)...)
	cmd.Dir, cmd.Env = spec.Dir, append([]string{}, spec.Env...) // A nil Env would pass on this process's.
	return cmd, nil
}

func (l sandboxExec) run(spec Spec) (int, error) {
	if len(spec.Command) == 0 {
		return 0, errors.New("no command to run")
	}
	cmd, err := l.command(spec)
	if err != nil {
		return 0, err
	}
	if err := l.probe(spec.Strict != nil); err != nil {
		return 0, fmt.Errorf("the sandbox does not work here, so the command was not run (see `verge doctor`): %w", err)
	}
	files := spec.Files
	if files == nil {
		files = []*os.File{os.Stdin, os.Stdout, os.Stderr}
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2)
	defer close(signals)
	defer signal.Stop(signals)
	process, err := os.StartProcess(cmd.Path, cmd.Args, &os.ProcAttr{Dir: cmd.Dir, Env: cmd.Env, Files: files})
	if err != nil {
		return 0, err
	}
	go func() {
		for s := range signals {
			// The terminal sends its two signals to the command as well.
			if s != syscall.SIGINT && s != syscall.SIGQUIT {
				_ = process.Signal(s)
			}
		}
	}()
	state, err := process.Wait()
	if err != nil {
		return 0, err
	}
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return state.ExitCode(), nil
}
