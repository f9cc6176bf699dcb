package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/verge/verge/internal/action"
)

const (
	projectSettings = "home/app/.claude/settings.json"
	localSettings   = "home/app/.claude/settings.local.json"
	projectPolicy   = "home/app/.verge/policy.yaml"
	userSettings    = "home/.claude/settings.json"
	userPolicy      = "home/.config/verge/policy.yaml"
	managedSettings = "managed/managed-settings.json"
)

type files map[string]string

// world is a machine in a temporary folder, with a repository at home/app.
type world struct {
	testing.TB
	root   string
	places Places
}

func newWorld(t testing.TB, content files) *world {
	w := &world{TB: t, root: realPath(t.TempDir())}
	w.places = DefaultPlaces(w.path("home"))
	w.places.Managed, w.places.System = w.path("managed"), w.path("system")
	w.write(files{"home/app/.git/HEAD": ""})
	w.write(content)
	return w
}

func (w *world) path(name string) string { return filepath.Join(w.root, name) }

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) write(content files) {
	for name, text := range content {
		w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
		w.must(os.WriteFile(w.path(name), []byte(text), 0o644))
	}
}

func (w *world) load() *Set { return Load(w.places, w.path("home/app")) }

func (w *world) clientTrusts(folder string) {
	key := strconv.Quote(filepath.ToSlash(w.path(folder)))
	w.write(files{"home/.claude.json": `{"projects": {` + key + `: {"allowedTools": [], "hasTrustDialogAccepted": true}}}`})
}

// inForce lists the rules in force as "verdict text".
func inForce(rules []Rule) []string {
	var list []string
	for _, rule := range rules {
		if rule.Ignored == "" {
			list = append(list, string(rule.Verdict)+" "+rule.Text)
		}
	}
	return list
}

func texts(names []Name) []string {
	var list []string
	for _, name := range names {
		list = append(list, name.Text)
	}
	return list
}

func place(source action.Source) string { return fmt.Sprintf("%d:%d", source.Line, source.Column) }

func wantList(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func permissions(members string) string { return `{"permissions": {` + members + `}}` }
