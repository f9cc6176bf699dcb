// Package session ties together the processes of one agent session: the hook,
// the shell prefix, and the supervisor of "verge run".
//
// A project sets the environment of all that the client starts, and the agent
// chooses the working folder. So neither says here whose session this is. The
// hook and the prefix are both children of the client, which only the kernel
// decides, and the hook leaves a [Record] under the client's name in Verge's state.
package session

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/verge/verge/internal/config"
)

// Record is what the hook knows of a session, and the prefix needs.
type Record struct {
	// ID is the client's identifier for the session.
	ID, Project string
	Places      config.Places
}

const (
	// A record is this header and its fields, each ended by a NUL, which no path holds.
	header = "verge-session 1"
	// keep is how long a record outlives its last change. A process that cannot be
	// seen may still be running, in a container that shares the home folder.
	keep = 24 * time.Hour
)

func folder(state string) string { return filepath.Join(state, "sessions") }

func (p Process) file(state string) string {
	return filepath.Join(folder(state), strconv.Itoa(p.ID)+"-"+p.start)
}

// Save makes r the client's record. Mostly it already is, and nothing is written.
func Save(client Process, r Record) error {
	p := r.Places
	fields := []string{header, strings.ReplaceAll(r.ID, "\x00", ""), r.Project, p.Home, p.Claude, p.ClaudeState}
	text := strings.Join(append(fields, p.Policies...), "\x00") + "\x00"
	path := client.file(p.State)
	if old, err := readSmall(path); err == nil && old == text {
		return nil
	}
	if err := os.MkdirAll(folder(p.State), 0o700); err != nil {
		return err
	}
	// Hooks run side by side, and a prefix may be reading.
	draft := path + "." + strconv.Itoa(os.Getpid())
	if err := os.WriteFile(draft, []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// Load returns the client's record. Without one the error is [fs.ErrNotExist].
func Load(state string, client Process) (Record, error) {
	text, err := readSmall(client.file(state))
	if err != nil {
		return Record{}, err
	}
	f := strings.Split(text, "\x00")
	if len(f) < 7 || f[0] != header || f[len(f)-1] != "" || slices.ContainsFunc(f[2:len(f)-1], isRelative) {
		return Record{}, fmt.Errorf("%s is damaged, or from another version of Verge", client.file(state))
	}
	r := Record{ID: f[1], Project: f[2], Places: config.DefaultPlaces(f[3])}
	r.Places.Claude, r.Places.ClaudeState, r.Places.State = f[4], f[5], state
	r.Places.Policies = append(r.Places.Policies, f[6:len(f)-1]...)
	return r, nil
}

func isRelative(path string) bool { return !filepath.IsAbs(path) }

// Forget removes the client's record.
func Forget(state string, client Process) error { return os.Remove(client.file(state)) }

// Sweep removes the old records of clients that have ended.
func Sweep(state string) {
	entries, _ := os.ReadDir(folder(state)) // what cannot be listed waits for the next sweep
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < keep {
			continue
		}
		number, start, _ := strings.Cut(entry.Name(), "-")
		id, _ := strconv.Atoi(number)
		if p, err := Find(id); err != nil || p.start != start {
			_ = os.Remove(filepath.Join(folder(state), entry.Name()))
		}
	}
}

// SupervisorVariable names the socket of "verge run" to what runs inside it.
const SupervisorVariable = "VERGE_SUPERVISOR"

// Supervisor returns that socket, or "" outside "verge run". A project can set
// the variable too, so it counts only where the kernel refuses Verge's state.
func Supervisor(state string) string {
	socket := os.Getenv(SupervisorVariable)
	if socket == "" {
		return ""
	}
	err := os.MkdirAll(state, 0o700)
	if err == nil {
		var file *os.File
		if file, err = os.CreateTemp(state, "probe-"); err == nil {
			_, _ = file.Close(), os.Remove(file.Name())
		}
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, errReadOnly) {
		return socket
	}
	return ""
}
