//go:build unix

package config

import (
	"os"
	"syscall"
	"testing"
)

func TestSpecialFiles(t *testing.T) {
	w := newWorld(t, files{"home/app/.claude/agents/a.md": ""})
	w.must(syscall.Mkfifo(w.path(projectSettings), 0o644))
	w.must(syscall.Mkfifo(w.path("home/app/.claude/agents/pipe.md"), 0o644))
	w.must(os.Symlink(os.DevNull, w.path(localSettings)))
	s := w.load()
	if len(s.Problems) != 1 || s.Problems[0].Source.File != w.path(projectSettings) {
		t.Errorf("want a problem for the FIFO alone, got %v", s.Problems)
	}
	if agent, ok := s.LoadAgent("pipe"); !ok || len(agent.Problems) != 1 {
		t.Errorf("an unreadable definition gave %+v, %v", agent, ok)
	}
}

func TestTrustRecordIsPrivate(t *testing.T) {
	w := newWorld(t, nil)
	w.must(Trust(w.places, w.path("home/app")))
	for path, want := range map[string]os.FileMode{w.places.State: 0o700, trustPath(w.places, w.path("home/app")): 0o600} {
		info, err := os.Stat(path)
		w.must(err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}
