package config

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// serverList is any object of the client's that lists MCP servers.
type serverList struct {
	Servers map[string]struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	} `json:"mcpServers"`
}

// Launch returns the command with which Claude Code starts the MCP server whose name
// is accepted by named. It returns nil for a remote server, and for one that comes
// from a plugin or a flag, or from a file that cannot be read.
func (s *Set) Launch(named func(server string) bool) []string {
	if s.fileless {
		return nil
	}
	var state struct {
		serverList
		Projects map[string]serverList `json:"projects"`
	}
	var project serverList
	lenient := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if file, size, err := openRegular(s.Places.ClaudeState); err == nil {
		defer file.Close()
		if json.UnmarshalRead(io.NewSectionReader(file, 0, min(size, maxStateSize)), &state, lenient) != nil {
			return nil // it may hold the entry that counts
		}
	}
	if text, err := readText(filepath.Join(s.Project, ".mcp.json")); err == nil && json.Unmarshal([]byte(text), &project, lenient) != nil {
		return nil
	}
	for _, list := range []serverList{state.Projects[s.Project], state.Projects[s.Folder], project, state.serverList} {
		for name, server := range list.Servers {
			if !named(name) {
				continue
			} else if server.Command == "" {
				return nil
			}
			command := append([]string{server.Command}, server.Args...)
			for i, word := range command {
				command[i] = os.Expand(word, func(variable string) string {
					name, fallback, _ := strings.Cut(variable, ":-")
					return cmp.Or(os.Getenv(name), fallback)
				})
			}
			return command
		}
	}
	return nil
}
