package action

// Verb is the kind of an effect.
type Verb string

// The verbs. External is a change outside the workspace: push, publish, deploy,
// send, pay.
const (
	Read     Verb = "read"
	Write    Verb = "write"
	Delete   Verb = "delete"
	Execute  Verb = "execute"
	Connect  Verb = "connect"
	External Verb = "external"
)

// OnPath reports whether the verb's target is a file or folder.
func (v Verb) OnPath() bool { return v == Read || v == Write || v == Delete }

// Certainty says how well an effect is known.
type Certainty string

const (
	// Certain means that the call names the target.
	Certain Certainty = "certain"
	// Possible means that the call's selection takes the target in, or that the
	// target is computed when the call runs.
	Possible Certainty = "possible"
	// Unknown means that Verge does not know what this part of the call does.
	Unknown Certainty = "unknown"
)

// Effect is one thing that a call would do.
type Effect struct {
	Verb Verb `json:"verb"`
	// Target is a clean absolute path, a host, a command, a tool's name or a
	// kind of external change. An ellipsis stands for text computed at run time.
	Target    string    `json:"target"`
	Certainty Certainty `json:"certainty"`
	// Real is the path after symbolic links, when it differs from Target.
	Real string `json:"real,omitempty"`
	// Via is the chain that leads to the effect, outermost first:
	// "npm run release", "package.json: release".
	Via []string `json:"via,omitempty"`

	// The rest is what a decision needs and a reader does not.

	Access Access `json:"-"`
	Origin Origin `json:"-"`
	// Through is the flag or variable that causes the effect, if one does.
	Through string `json:"-"`
	// Command is the command that has the effect; for Execute, the one that runs.
	// It is nil for a redirection on a compound command and for other tools.
	Command *Command `json:"-"`
	// Folder is set when Target is a folder, and Tree when the effect also
	// reaches what lies below it.
	Folder, Tree bool `json:"-"`
	// Computed is set when only the call's run can tell the target. Target
	// then holds what is known of it.
	Computed bool `json:"-"`
	// Checked is set when Claude Code checks this path itself.
	Checked bool `json:"-"`
	// Stored is set when the content comes from git's history, not the file.
	Stored bool `json:"-"`
	// Optional is set when the program opens the file itself, and goes on if it cannot.
	Optional bool `json:"-"`
	// Downloaded is set when the code that runs comes from the network.
	Downloaded bool `json:"-"`
	// Remedy is a spelling of the call that would leave Target out.
	Remedy string `json:"-"`
	// Operation names the described operation whose own resource Target is, such as
	// "customer/7". It is empty for every other effect.
	Operation string `json:"-"`
}

// BeforeOperands ends an effect's remedy that does nothing at the end of its command.
const BeforeOperands = " (before the file names)"

// OnFile reports whether the effect's target is a file or folder.
func (e *Effect) OnFile() bool { return e.Verb.OnPath() && e.Operation == "" }

// Access says how much of a path a Read learns.
type Access uint8

// The kinds of access.
const (
	Content  Access = iota // what a file holds
	Names                  // the names in a folder
	Metadata               // whether it exists, its size and times
)

// Origin says which part of a call causes an effect, and so what can cover it.
type Origin uint8

const (
	// Ordinary is what the command or tool normally does with its arguments.
	Ordinary Origin = iota
	// Option is a path that a flag or a program's text names, as in sort -o.
	Option
	// Redirection is the shell's doing, which no command rule covers.
	Redirection
	// Injected is other code that a flag or variable makes a command run.
	Injected
	// Inner happens inside a script or task. The rule that allows the script
	// covers it, while deny and ask rules still apply.
	Inner
)
