package hook

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestABlockedChangeStaysText(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a file's name cannot hold a control character")
	}
	w := newWorld(t)
	const name = "a\x1b[2J.json"
	w.write(name, "{,}")
	event := w.event("", fields{"hook_event_name": configChange, "source": "flag_settings", "file_path": filepath.Join(w.places.Home, name)})
	if verdict, reason := w.answer(strings.NewReader(event)); verdict != "block" || !strings.Contains(reason, `a\x1b[2J.json`) {
		t.Errorf("got %s: %q", verdict, reason)
	}
}
