package setup

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
)

// draftPrefix begins the name under which a file is written before it takes its place.
func draftPrefix(path string) string {
	return ".verge-" + digest([]byte(filepath.Base(path)))[:8] + "-"
}

// removeDrafts removes what killed runs have left of a file, which may hold its
// keys. A run that is still writing the same file then fails, and changes nothing.
func removeDrafts(path string) {
	dir, prefix := filepath.Dir(path), draftPrefix(path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// Tidy removes what a killed run has left among the agents' files: drafts of
// those that have a receipt and of others, and empty folders that Verge made.
// It does what it can, since none of that has any effect.
func (t Target) Tidy(others ...string) {
	var receipts []receipt
	dir := filepath.Dir(t.receiptPath())
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		var r receipt
		if stored, err := readContent(filepath.Join(dir, entry.Name())); err == nil && json.Unmarshal(stored.data, &r) == nil && r.Version == receiptVersion {
			receipts, others = append(receipts, r), append(others, r.Settings)
		}
	}
	for _, path := range others {
		if path, err := followLinks(path); err == nil {
			removeDrafts(path)
		}
	}
	for _, r := range receipts {
		if r.Backup != "" || !isFree(r.Settings) {
			continue
		}
		if r.NewFolder {
			r.Folders = []string{filepath.Dir(r.Settings)}
		}
		t.Settings = r.Settings
		t.forget(r.Folders)
	}
}

// forget removes the folders that came with a file, and then its receipt, which
// names them. Neither matters if it fails: a stale receipt matches no file, and a
// folder that is not empty is meant to stay.
func (t Target) forget(folders []string) {
	RemoveEmpty(folders...)
	_ = os.Remove(t.receiptPath())
}

// RemoveEmpty removes those of the folders that hold nothing. A link to one is the user's, and stays.
func RemoveEmpty(folders ...string) {
	for _, dir := range folders {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			_ = os.Remove(dir)
		}
	}
}
