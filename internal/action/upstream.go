package action

// Upstream is what a door knows of the MCP server behind a call. It tells which
// built-in description fits, and where the server's relative paths start. Any
// field may be empty, and a value must not change once a call holds it.
type Upstream struct {
	// Command is the launch command as the user wrote it, without any sandbox
	// around it, and Dir the folder that it starts in. Both are empty for a
	// server that is reached by URL.
	Command []string
	Dir     string
	// Name is serverInfo.name, and Tools the names of all that the server lists.
	// They are the server's own word.
	Name  string
	Tools []string
	// Roots holds the URI of every root that the client has sent the server so
	// far. Earlier ones stay, since nothing tells when the server takes new ones in.
	Roots []string
}

// Annotations is what a server claims about one of its tools, under MCP's own
// keys. Nil means that it does not say. A claim can tighten a verdict, and never
// loosens one.
type Annotations struct {
	ReadOnly    *bool `json:"readOnlyHint,omitempty"`
	Destructive *bool `json:"destructiveHint,omitempty"`
	OpenWorld   *bool `json:"openWorldHint,omitempty"`
}

// AdmitsChange reports whether the server says that the tool does more than read.
func (a Annotations) AdmitsChange() bool {
	if a.ReadOnly != nil {
		return !*a.ReadOnly
	}
	return a.Destructive != nil && *a.Destructive
}

// AdmitsOutside reports whether the server says that the tool reaches other systems.
func (a Annotations) AdmitsOutside() bool { return a.OpenWorld != nil && *a.OpenWorld }
