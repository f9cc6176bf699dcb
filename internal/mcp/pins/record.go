// Package pins remembers what an MCP server said of itself at first use: its
// launch command, its instructions and each tool's whole definition. All of that
// steers the model, so what has changed since is withheld until a person has seen
// the difference and accepted it.
package pins

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/private"
	"github.com/verge/verge/internal/redact"
	"github.com/verge/verge/internal/word"
)

const version = 1

// Key names a server. Project is empty for one that serves all of a user's projects.
type Key struct {
	Name    string `json:"name"`
	Project string `json:"project"`
}

// Record is all that is known of one server.
type Record struct {
	Key
	// Pinned is what is accepted, and Seen what the server said last.
	Pinned Claims `json:"pinned"`
	Seen   Claims `json:"seen"`
}

// Claims is what a server says of itself. A part is nil until it has been seen.
type Claims struct {
	Launch       *Launch `json:"launch,omitzero"`
	Instructions *string `json:"instructions,omitzero"`
	// Tools holds each definition in canonical form, by the tool's name.
	Tools map[string]string `json:"tools,omitzero"`
}

// Launch is a command or a URL. It may hold a password, so only its digest is exact.
type Launch struct {
	Text   string `json:"text"`
	Digest string `json:"digest"`
}

func newLaunch(words []string) *Launch {
	return &Launch{redact.Text(word.Join(words)), private.Digest(words...)}
}

// canonical spells a definition in one way, whatever its spacing, escapes and
// order of keys. Numbers keep their digits.
func canonical(definition jsontext.Value) (string, error) {
	definition = definition.Clone()
	err := definition.Format(jsontext.ReorderRawObjects(true), jsontext.PreserveRawStrings(false))
	return string(definition), err
}

// Store is the pins in one state folder.
type Store struct{ State string }

func (s Store) file(key Key) private.File[Record] {
	return private.File[Record]{Path: filepath.Join(s.State, "pins", private.Digest(key.Name, key.Project)+".json"), Version: version}
}

// List returns the records that can be read, by name, and an error for the others.
func (s Store) List() ([]Record, error) {
	dir := filepath.Join(s.State, "pins")
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	var records []Record
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		r, failure := private.File[Record]{Path: filepath.Join(dir, entry.Name()), Version: version}.Read()
		if err = errors.Join(err, failure); failure == nil {
			records = append(records, r)
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Project, b.Project)) })
	return records, err
}

// Read returns a server's record. Its Name is empty if there is none.
func (s Store) Read(key Key) (Record, error) { return s.file(key).Read() }

// Accept pins what shown had seen. Whatever the server has said since the person
// was shown that record stays withheld. A tool that is no longer listed keeps its
// pin, since a list can depend on the credential.
func (s Store) Accept(shown Record) error {
	_, err := s.file(shown.Key).Update(func(r *Record) (bool, error) {
		r.Key = shown.Key
		r.Pinned.Launch = cmp.Or(shown.Seen.Launch, r.Pinned.Launch)
		r.Pinned.Instructions = cmp.Or(shown.Seen.Instructions, r.Pinned.Instructions)
		if r.Pinned.Tools == nil {
			r.Pinned.Tools = shown.Seen.Tools
		}
		maps.Copy(r.Pinned.Tools, shown.Seen.Tools)
		return true, nil
	})
	return err
}

// Definitions returns the pinned tools, by name.
func (r Record) Definitions() (definitions []jsontext.Value) {
	for _, name := range slices.Sorted(maps.Keys(r.Pinned.Tools)) {
		definitions = append(definitions, jsontext.Value(r.Pinned.Tools[name]))
	}
	return definitions
}
