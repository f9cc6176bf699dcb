package sandbox

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/sandbox/proxy"
)

const (
	// helperFlag starts Verge as a helper inside a jail.
	helperFlag = "--sandbox-helper"
	// maskList is the file that names the masks which git may disturb.
	maskList = "masks"
	// inPlace answers a request with: run it yourself, where you are.
	inPlace = -1
	// maxRequest is above the kernel's limit on a command's arguments and variables.
	maxRequest = 8 << 20
)

// request asks the supervisor to run a command. It comes from inside the jail,
// so nothing in it is trusted.
type request struct {
	// Call is empty for git, and for a hook names the run of git that it belongs to.
	Call      string
	Args, Env []string
	Dir       string
	// files are the caller's standard input, output and error.
	files []*os.File
}

func (l *launch) makeFolder() error {
	if l.folder != "" {
		return nil
	}
	// TMPDIR can be too long for the name of a socket, or be the project's to set.
	dir, err := os.MkdirTemp("/tmp", "verge-")
	if err == nil {
		l.undo = append(l.undo, func() { _ = os.RemoveAll(dir) }) // nothing in it is secret
		l.folder, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return fmt.Errorf("cannot make the sandbox's folder: %w", err)
	}
	return nil
}

func (l *launch) listen(name string) (*net.UnixListener, error) {
	if err := l.makeFolder(); err != nil {
		return nil, err
	}
	name = filepath.Join(l.folder, name)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: name})
	if err != nil {
		return nil, fmt.Errorf("cannot make the sandbox's socket: %w", err)
	}
	l.sockets, l.undo = append(l.sockets, name), append(l.undo, func() { _ = listener.Close() })
	return listener, nil
}

// supervise answers each request with an exit status, until the listener is closed.
func supervise(listener *net.UnixListener, run func(request) int) {
	for {
		conn, err := listener.AcceptUnix()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			var r request
			r.files = receiveFiles(conn)
			for _, file := range r.files {
				defer file.Close()
			}
			if len(r.files) == 3 && json.UnmarshalRead(io.LimitReader(conn, maxRequest), &r, jsontext.AllowInvalidUTF8(true)) == nil {
				fmt.Fprintln(conn, run(r))
			}
		}()
	}
}

// ask sends a request, and returns the command's status or inPlace.
func ask(socket string, r request) (status int, err error) {
	// JSON would change bytes that are not UTF-8, and with them a file's name.
	if !utf8.ValidString(strings.Join(r.Args, "") + r.Dir) {
		return inPlace, nil
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return inPlace, nil // the launch has ended, and this is a process that it left behind
	}
	defer conn.Close()
	if err := errors.Join(sendFiles(conn), json.MarshalWrite(conn, r, jsontext.AllowInvalidUTF8(true)), conn.CloseWrite()); err != nil {
		return 0, err
	}
	_, err = fmt.Fscanln(conn, &status)
	return status, err
}

// awaitMasks returns once this jail has masked the files that git has replaced.
// The kernel drops a mask along with its file, and the next command must not
// start before the jail's init has put it back.
func awaitMasks(folder string) error {
	if !isWritableMount(folder) { // otherwise the limits are not mounts, as on macOS
		list, err := os.ReadFile(filepath.Join(folder, maskList))
		if err != nil {
			return err
		}
		deadline := time.Now().Add(10 * time.Second)
		for name := range strings.SplitSeq(string(list), "\x00") {
			for ; isWritableMount(name); time.Sleep(time.Millisecond) {
				if time.Now().After(deadline) {
					return fmt.Errorf("%q is no longer protected; start verge run again", name)
				}
			}
		}
	}
	return nil
}

// helper is Verge inside a jail. Its forms are
//
//	git SOCKET GIT ARGS...        the shim for git
//	hook SOCKET CALL HOOK ARGS... a hook of a git that the supervisor runs
//	pipe PROXYPORT HOST PORT      ssh's way through the proxy
func helper(form string, args []string) int {
	status, err := 0, errors.New("this flag is for the sandbox's own use")
	dir, _ := os.Getwd() // without it, the supervisor declines
	switch {
	case form == "git" && len(args) > 1:
		if status, err = ask(args[0], request{Args: args[2:], Env: os.Environ(), Dir: dir}); status == inPlace {
			err = become(args[1:])
		} else if err == nil {
			err = awaitMasks(filepath.Dir(args[0]))
		}
	case form == "hook" && len(args) > 2:
		if status, err = ask(args[0], request{Call: args[1], Args: args[2:], Env: os.Environ(), Dir: dir}); status == inPlace {
			err = errors.New("the hook cannot be confined, so it was not run")
		}
	case form == "pipe" && len(args) == 3:
		port, _ := strconv.Atoi(args[0]) // port 0 is refused
		err = proxy.Pipe(port, args[1], args[2], os.Stdin, os.Stdout)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "verge: %s: %v\n", form, err)
		return 1
	}
	return status
}
