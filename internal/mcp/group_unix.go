//go:build unix

package mcp

import (
	"io"
	"os/exec"
	"sync"
	"syscall"
)

// group is a child with all that it starts. Its leader is a shell that waits on a
// pipe from the gateway, and then kills the group. The kernel closes that pipe
// however the gateway ends, and while the shell lives the group's number cannot
// come round again.
type group struct {
	mu       sync.Mutex
	leader   *exec.Cmd
	lifeline io.WriteCloser
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	leader := exec.Command("/bin/sh", "-c", `trap '' HUP INT TERM; echo; read _; kill -s KILL 0`)
	leader.Env, leader.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := leader.StdinPipe()
	if err != nil {
		return nil, err
	}
	ready, err := leader.StdoutPipe()
	if err == nil {
		err = leader.Start()
	}
	if err != nil {
		return nil, err
	}
	g := &group{leader: leader, lifeline: lifeline}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pgid = true, leader.Process.Pid
	if _, err = ready.Read(make([]byte, 1)); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		g.release()
		return nil, err
	}
	return g, nil
}

// terminate asks the group to end.
func (g *group) terminate() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.leader != nil {
		_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGTERM)
	}
}

// release kills whatever is left of the group.
func (g *group) release() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.leader != nil {
		_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGKILL)
		g.lifeline.Close()
		_ = g.leader.Wait() // it reports the kill
		g.leader = nil
	}
}
