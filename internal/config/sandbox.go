package config

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/verge/verge/internal/action"
)

const (
	sandboxKeys    = "level hosts ports sockets writable env expose credentials"
	credentialKeys = "host"
)

// SandboxLevel says how far commands are confined.
type SandboxLevel string

// The levels that a policy can ask for.
const (
	SandboxOff    SandboxLevel = "off"
	SandboxRules  SandboxLevel = "rules"
	SandboxStrict SandboxLevel = "strict"
)

// rank is higher for a stricter level, and -1 for what is no level.
func (l SandboxLevel) rank() int {
	return slices.Index([]SandboxLevel{SandboxOff, SandboxRules, SandboxStrict}, l)
}

// Sandbox is what the sandbox keys of all files put in force.
type Sandbox struct {
	// Level is the strictest that a file names, and LevelSource its place. It is
	// empty when none does.
	Level       SandboxLevel
	LevelSource action.Source
	// Hosts, Ports, Sockets and Writable are what the strict level lets through,
	// and Env the variables that it keeps. Paths are absolute.
	Hosts, Sockets, Writable, Env []Name
	Ports                         []int
	Expose                        []Exposure
	Credentials                   []Credential
}

// Exposure lets one command read files that a rule denies.
type Exposure struct {
	// Command is what would stand inside Bash(...) in an allow rule.
	Command Name
	// Paths are absolute.
	Paths []Name
	// Base is the folder that relative paths in Command start from.
	Base  string
	Scope Scope
}

// Credential is a variable whose value only the proxy sees, and sends to one host.
type Credential struct {
	Variable Name
	Host     string
}

func (l *layer) readSandbox(object *node) {
	box := &l.sandbox
	lists := map[string]*[]Name{"hosts": &box.Hosts, "sockets": &box.Sockets, "writable": &box.Writable, "env": &box.Env}
	l.eachKey(object, "sandbox", sandboxKeys, func(key string, value *node) {
		switch key {
		case "level":
			if SandboxLevel(value.str()).rank() < 0 {
				l.problem(value.at, "there is no sandbox level "+quote(value.text), "Write off, rules or strict.")
				return
			}
			box.Level, box.LevelSource = SandboxLevel(value.text), value.at.in(l.Path)
		case "ports":
			l.readPorts(value)
		case "expose":
			l.eachName(value, "sandbox.expose", l.readExposure)
		case "credentials":
			l.eachName(value, "sandbox.credentials", l.readCredential)
		default:
			*lists[key] = l.readNames(value, "sandbox."+key)
		}
	})
	for _, host := range box.Hosts {
		if strings.ContainsAny(host.Text, "/ ") {
			l.problems = append(l.problems, Problem{host.Source, quote(host.Text) + " is not a host", "Write a name such as github.com or *.example.com."})
		}
	}
}

func (l *layer) readNames(list *node, what string) (names []Name) {
	l.expect(list, what, kindList)
	for _, item := range list.items() {
		if strings.TrimSpace(item.str()) == "" {
			l.problem(item.at, "an entry of "+what+" must be text", "Correct or remove it.")
			continue
		}
		names = append(names, l.name(&item))
	}
	return names
}

func (l *layer) readPorts(list *node) {
	l.expect(list, "sandbox.ports", kindList)
	for _, item := range list.items() {
		port, err := strconv.ParseUint(item.text, 10, 16)
		if err != nil || port == 0 {
			l.problem(item.at, quote(item.text)+" is not a port", "Write a number from 1 to 65535.")
			continue
		}
		l.sandbox.Ports = append(l.sandbox.Ports, int(port))
	}
}

func (l *layer) readExposure(entry *node) {
	command := entry.key
	if inner, ok := strings.CutPrefix(command, "Bash("); ok {
		command = strings.TrimSuffix(inner, ")")
	}
	paths := l.readNames(entry, "the files to expose")
	for _, name := range paths {
		if strings.ContainsAny(name.Text, "*?") {
			l.problems = append(l.problems, Problem{name.Source, "sandbox.expose takes no patterns", "Name each file or folder."})
		}
	}
	l.sandbox.Expose = append(l.sandbox.Expose, Exposure{Name{command, entry.keyAt.in(l.Path)}, paths, l.base, l.Scope})
}

func (l *layer) readCredential(entry *node) {
	credential := Credential{Variable: Name{entry.key, entry.keyAt.in(l.Path)}}
	l.eachKey(entry, "a credential", credentialKeys, func(_ string, value *node) { credential.Host = value.str() })
	if credential.Host == "" || strings.ContainsAny(credential.Host, "*/ ") {
		l.problem(entry.keyAt, "a credential needs the name of one host", "Write "+entry.key+": {host: api.example.com}.")
		return
	}
	l.sandbox.Credentials = append(l.sandbox.Credentials, credential)
}

// sandboxGrants lists, in words, what a file's sandbox key loosens. Trust is
// bound to these words.
func (l *layer) sandboxGrants() (grants []Name) {
	box := &l.sandbox
	add := func(what string, names ...Name) {
		for _, name := range names {
			grants = append(grants, Name{"sandbox " + what + " " + name.Text, name.Source})
		}
	}
	if box.Level == SandboxOff {
		add("level", Name{"off", box.LevelSource})
	}
	add("host", box.Hosts...)
	add("socket", box.Sockets...)
	add("writable", box.Writable...)
	add("variable", box.Env...)
	for _, port := range box.Ports {
		add("port", Name{strconv.Itoa(port), action.Source{File: l.Path}})
	}
	for _, exposure := range box.Expose {
		add("lets "+strconv.Quote(exposure.Command.Text)+" read", exposure.Paths...)
	}
	for _, credential := range box.Credentials {
		add("sends "+credential.Host+" the credential", credential.Variable)
	}
	return grants
}

// poolSandbox adds a layer's sandbox key. Any file may raise the level.
func (s *Set) poolSandbox(l *layer, mayLoosen bool) {
	from, to := &l.sandbox, &s.Sandbox
	if from.Level.rank() > to.Level.rank() && (mayLoosen || from.Level != SandboxOff) {
		to.Level, to.LevelSource = from.Level, from.LevelSource
	}
	if !mayLoosen {
		return
	}
	resolve := func(names []Name) (paths []Name) {
		for _, name := range names {
			if name.Text == "~" || strings.HasPrefix(name.Text, "~/") {
				name.Text = filepath.Join(s.Places.Home, name.Text[1:])
			}
			paths = append(paths, Name{absolute(l.base, name.Text), name.Source})
		}
		return paths
	}
	to.Hosts, to.Env, to.Ports = append(to.Hosts, from.Hosts...), append(to.Env, from.Env...), append(to.Ports, from.Ports...)
	to.Sockets, to.Writable = append(to.Sockets, resolve(from.Sockets)...), append(to.Writable, resolve(from.Writable)...)
	to.Credentials = append(to.Credentials, from.Credentials...)
	for _, exposure := range from.Expose {
		exposure.Paths = resolve(exposure.Paths)
		to.Expose = append(to.Expose, exposure)
	}
}
