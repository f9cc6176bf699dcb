package config

import (
	"path/filepath"
	"slices"
)

// Sources returns the paths that the configuration depends on, whether or not
// they exist. While none of them changes, loading again gives the same result.
func (s *Set) Sources() []string {
	if len(s.sought) == 0 {
		return nil
	}
	paths := slices.Clone(s.sought)
	if s.Places.Managed != "" {
		paths = append(paths, filepath.Join(s.Places.Managed, "managed-settings.d"))
	}
	// Trust matters only to a repository's own files.
	if slices.ContainsFunc(s.layers, (*layer).inRepository) {
		paths = append(paths, s.Places.ClaudeState, trustPath(s.Places, realPath(s.Folder)))
	}
	return paths
}
