package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
)

const serverKeys = "command url credentials read_only sandbox folders hosts"

// Server says how the gateway starts or reaches one MCP server.
type Server struct {
	Name string
	// Command or URL is the only launch that gets the credentials. A name alone
	// would not do, since any project can give its own server that name.
	Command []string
	URL     string
	// ReadOnly replaces Credentials in the degraded state.
	Credentials, ReadOnly []Secret
	// Sandbox confines the server to Folders and Hosts.
	Sandbox        bool
	Folders, Hosts []string
	// Base is the folder that relative paths start from.
	Base   string
	Scope  Scope
	Source action.Source
}

// String returns all that the entry says.
func (s Server) String() string {
	text := fmt.Sprintf("server %q", s.Name)
	add := func(key string, values ...string) {
		if len(values) > 0 && (len(values) > 1 || values[0] != "") {
			text += fmt.Sprintf(", %s %q", key, values)
		}
	}
	add("command", s.Command...)
	add("url", s.URL)
	for _, secret := range s.Credentials {
		add("credential", secret.String())
	}
	for _, secret := range s.ReadOnly {
		add("read-only credential", secret.String())
	}
	if s.Sandbox {
		text += ", in the sandbox"
	}
	add("folders", s.Folders...)
	add("hosts", s.Hosts...)
	return text
}

// Origin is the kind of place that a credential comes from.
type Origin string

// The origins. FromText is for a value that is no secret.
const (
	FromEnv     Origin = "env"
	FromFile    Origin = "file"
	FromCommand Origin = "command"
	FromText    Origin = "text"
)

// Secret says where the value of a variable or header comes from. It does not hold it.
type Secret struct {
	Name string
	// Scheme goes before the value, as "Bearer " does.
	Scheme string
	From   Origin
	Where  string
}

func (s Secret) String() string { return s.Name + "=" + s.Scheme + string(s.From) + ":" + s.Where }

// ParseSecret reads a source such as "env:TOKEN" or "Bearer file:~/.token". Its
// errors quote nothing, since the likely mistake is to give the secret itself.
func ParseSecret(name, source string) (Secret, error) {
	head, where, _ := strings.Cut(source, ":")
	split := strings.LastIndexByte(head, ' ') + 1
	s := Secret{name, head[:split], Origin(head[split:]), where}
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`=:"(),/;<>?@[\]{}`, r) }) {
		return s, errors.New("a credential needs the name of a variable or a header")
	}
	if s.From != FromText {
		s.Where = strings.TrimSpace(where)
	}
	if !slices.Contains([]Origin{FromEnv, FromFile, FromCommand, FromText}, s.From) || s.Where == "" && s.From != FromText {
		return s, errors.New("a credential must come from env:NAME, file:PATH or command:LINE")
	}
	return s, nil
}

// Path returns the absolute form of a path that starts from base, or from ~.
func (p Places) Path(base, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(p.Home, path[1:])
	}
	return absolute(base, path)
}

func (l *layer) readServer(entry *node) {
	s := Server{Name: entry.key, Base: l.base, Scope: l.Scope, Source: entry.keyAt.in(l.Path)}
	l.eachKey(entry, "a server", serverKeys, func(key string, value *node) {
		switch key {
		case "command":
			if l.expect(value, key, kindList) {
				for _, item := range value.kids { // a port number is a word too
					s.Command = append(s.Command, item.text)
				}
			}
		case "url":
			s.URL = l.word(value)
		case "credentials":
			s.Credentials = l.readSecrets(value)
		case "read_only":
			s.ReadOnly = l.readSecrets(value)
		case "sandbox":
			s.Sandbox = l.expect(value, key, kindBool) && value.isTrue()
		case "folders":
			s.Folders = l.words(value)
		case "hosts":
			s.Hosts = l.words(value)
		}
	})
	s.Sandbox = s.Sandbox || len(s.Folders)+len(s.Hosts) > 0
	if len(s.Credentials)+len(s.ReadOnly) > 0 && (s.URL == "") == (len(s.Command) == 0) {
		l.problem(entry.keyAt, "a server with credentials needs either a command or a url", "Name the one launch that may have them.")
	}
	l.servers = append(l.servers, s)
}

func (l *layer) readSecrets(object *node) (secrets []Secret) {
	l.eachName(object, object.key, func(entry *node) {
		secret, err := ParseSecret(entry.key, entry.str())
		if err != nil {
			l.problem(entry.at, err.Error(), `Write it as TOKEN: "file:~/.token".`)
			return
		}
		secrets = append(secrets, secret)
	})
	return secrets
}

// BrokenServer returns the first fault of a file that speaks of the server. Such a
// file is not in force, although it may be the one that confines the server.
func (s *Set) BrokenServer(name string) (Problem, bool) {
	for _, l := range s.layers {
		if l.broken() && slices.ContainsFunc(l.servers, func(server Server) bool { return server.Name == name }) {
			return l.problems[0], true
		}
	}
	return Problem{}, false
}
