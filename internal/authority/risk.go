package authority

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Subject is whoever may have read something sensitive. Each field that is set
// is remembered on its own, so a new session of the same task is still at risk.
type Subject struct {
	Session, Task string
	// Grants holds grant ids. Marking a whole chain reaches those that the reader
	// reports to, and all that they delegate to.
	Grants []string
}

// Risk remembers who has read something sensitive, as one empty file for each.
// It needs no database, and learning that a session has not costs one stat.
type Risk struct {
	// State is Verge's state folder.
	State string
}

func (r Risk) folder() string { return filepath.Join(r.State, "risk-v1") }

func (r Risk) markers(s Subject) []string {
	var paths []string
	add := func(kind, name string) {
		if name != "" {
			paths = append(paths, filepath.Join(r.folder(), digest(kind, name)))
		}
	}
	add("session", s.Session)
	add("task", s.Task)
	for _, id := range s.Grants {
		add("grant", id)
	}
	return paths
}

// Mark remembers a sensitive read. Call it before the read, and stop that if it fails.
func (r Risk) Mark(now time.Time, s Subject) error {
	for _, path := range r.markers(s) {
		if err := touch(path, now); err != nil {
			return fmt.Errorf("%w: cannot remember a sensitive read: %w", ErrUnavailable, err)
		}
	}
	return nil
}

func touch(path string, now time.Time) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = errors.Join(file.Sync(), file.Close())
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Chtimes(path, now, now)
}

// Marked reports whether any part of the subject has read something sensitive.
// Beside an error it says true, as that is the safe guess.
func (r Risk) Marked(s Subject) (bool, error) {
	for _, path := range r.markers(s) {
		if _, err := os.Lstat(path); err == nil {
			return true, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return true, fmt.Errorf("%w: cannot look for a sensitive read: %w", ErrUnavailable, err)
		}
	}
	return false, nil
}

// Prune forgets those whose last sensitive read was before a time.
func (r Risk) Prune(before time.Time) error {
	entries, err := os.ReadDir(r.folder())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil && info.ModTime().Before(before) {
			err = errors.Join(err, os.Remove(filepath.Join(r.folder(), entry.Name())))
		}
	}
	return err
}
