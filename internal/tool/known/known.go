// Package known describes popular MCP servers, one to a file. The tables hold only
// constants, so they cost nothing at start-up.
//
// A description is used in two ways. Whatever it says a call touches is held
// against deny and ask rules as soon as the tool's name fits. That those effects
// are all the call does is believed only once [Recognize] has told the server.
package known

import (
	"iter"
	"strings"
	"sync"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
)

// Server is one MCP server.
type Server struct {
	Name string
	// Package is its name at npm or PyPI, Program the command that this installs, and
	// Info the name that it gives in serverInfo.
	Package, Program, Info string
	// Host is where every call goes. With HostFromLaunch, that is the URL it is started with.
	Host           string
	HostFromLaunch bool
	Paths          Paths
	// Args holds for each of Tools.
	Args  string
	Tools []Tool
}

// Paths says where a server's relative paths start.
type Paths uint8

const (
	// NoPaths is for a server whose ordinary work opens no file that a call names.
	NoPaths Paths = iota
	// FromWorkspace is the client's root, or else the folder that the server starts in.
	FromWorkspace
	// FromAllowed is the first folder of the launch arguments that the path stays
	// within. The client's roots replace those folders.
	FromAllowed
)

// Tool describes the tools of a server that act alike.
type Tool struct {
	// Names are separated by spaces.
	Names  string
	Effect action.Verb
	// ReadsIf is "argument=value", for the calls that only read after all.
	ReadsIf string
	// Target is the server's own resource, with {argument} filled in. It is empty
	// when files and hosts are all that the tool acts on.
	Target string
	// Change is the kind of an external effect, as External(...) rules name it.
	// With Maybe, the call could as well change nothing.
	Change string
	Maybe  bool
	// Args lists "argument=role". An argument may be a string or a list of them, and
	// may stand inside other arguments.
	Args string
	// Runs is the command that the call amounts to. A word is left out when its
	// {argument} is, and repeated for a list.
	Runs string
}

// Role is what a tool does with an argument.
type Role string

// The roles.
const (
	Read  Role = "read"
	List  Role = "list" // learns the names in a folder
	Stat  Role = "stat" // learns size and times
	Write Role = "write"
	// Move takes a file or folder away, to the argument whose role is Moved.
	Move  Role = "move"
	Moved Role = "moved"
	// Folder is where the command of [Tool.Runs] runs.
	Folder Role = "folder"

	URL Role = "url"
	// Script is code for a web page. Program is code for this machine, or anything
	// that chooses which program runs.
	Script  Role = "script"
	Program Role = "program"
	SQL     Role = "sql"

	// Segment and Subpath go into a URL's path unescaped, as one name or as several.
	Segment Role = "segment"
	Subpath Role = "subpath"
	// Mirror is a path in a remote copy of a repository, which may be this project.
	Mirror Role = "mirror"
)

// Servers returns every description.
func Servers() []*Server {
	return []*Server{&filesystem, &git, &fetch, &postgres, &github, &slack, &memory, &playwright, &puppeteer}
}

// Tool returns the description of one of the server's tools, or nil.
func (s *Server) Tool(name string) *Tool {
	for i := range s.Tools {
		if glob.Among(s.Tools[i].Names, name) {
			return &s.Tools[i]
		}
	}
	return nil
}

// ByTool returns the server that has a tool of this name, or nil. No two share one.
func ByTool(name string) *Server { return owners()[name] }

var owners = sync.OnceValue(func() map[string]*Server {
	owners := make(map[string]*Server, 128)
	for _, s := range Servers() {
		for i := range s.Tools {
			for name := range strings.FieldsSeq(s.Tools[i].Names) {
				owners[name] = s
			}
		}
	}
	return owners
})

// Roles yields each argument of a tool that has a role, once for each role.
func (s *Server) Roles(t *Tool) iter.Seq2[string, Role] {
	return func(yield func(string, Role) bool) {
		for entry := range strings.FieldsSeq(s.Args + " " + t.Args) {
			if argument, role, _ := strings.Cut(entry, "="); !yield(argument, Role(role)) {
				return
			}
		}
	}
}
