package live

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/verge/verge/internal/config"
)

// Three million files take minutes to make, so the count starts just short of that.
func TestFilesToLookThrough(t *testing.T) {
	project := t.TempDir()
	if err := os.WriteFile(filepath.Join(project, "last"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	after := func(walked int) error {
		s := newSurvey(config.Build(config.DefaultPlaces(t.TempDir()), project))
		s.walked = walked
		return s.copy(project)
	}
	if err := after(3_000_000 - 2); err != nil {
		t.Error(err)
	}
	if err := after(3_000_000 - 1); err == nil || !strings.Contains(err.Error(), "more than 3000000 files") {
		t.Errorf("past the limit: %v", err)
	}
}
