package config

import "os"

// Launch returns the command with which Claude Code starts the MCP server whose name
// is accepted by named. It returns nil for a remote server, for one that comes from a
// plugin or a flag, and when a file that may hold the entry cannot be read.
func (s *Set) Launch(named func(server string) bool) (command []string) {
	if s.fileless {
		return nil
	}
	entries, err := s.Entries()
	for _, e := range entries {
		if err == nil && named(e.Name) && e.Command != "" && !e.Invalid {
			for _, word := range append([]string{e.Command}, e.Args...) {
				command = append(command, Expand(word, os.LookupEnv))
			}
			break
		}
	}
	return command
}
