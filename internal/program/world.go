package program

import (
	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/tree"
)

// World is where a program runs: it resolves the paths that the program names,
// and analyses the commands that it starts. Relative paths start from dir.
type World interface {
	// Tree returns the file system, and Project the project's folder.
	Tree() *tree.View
	Project() string
	// Variable returns the value of a variable in the command's environment.
	Variable(name string) string

	// Emit reports an effect that is not on a path.
	Emit(e action.Effect)
	// Touch reports an effect on a path as written.
	Touch(dir string, use Use)
	// Sweep reports an effect on each member of a selection.
	Sweep(s Sweep)
	// Text returns the content of a script or manifest. It reports false when
	// there is none, and when policy denies reading it.
	Text(dir, name string) (string, bool)
	// OptionalText is Text for a file that the program can do without.
	OptionalText(dir, name string) (string, bool)
	// Withheld reports whether policy denies reading the file at an absolute path.
	Withheld(name string) bool
	// Make records what the command leaves at a path.
	Make(dir, name string, node tree.Node)

	// Start analyses a command or script that the program runs, and returns its output.
	Start(c Child) string

	// Members returns a placeholder for the paths in a selection, one to a line.
	// Exact says that the program prints every one of them.
	Members(sel *tree.Selection, exact bool) string
	// Contents returns a placeholder for the content of a file.
	Contents(dir, name string) string
	// Narrow returns some of the lines of text: those that keep accepts, or any
	// of them if keep is nil.
	Narrow(text string, keep func(line string) bool) string
	// Unfold replaces each placeholder for a file's content with that content.
	Unfold(text string) string
	// Words splits text into arguments: at white space, or else into lines.
	// Each says that the command gets one at a time, and never none.
	Words(text string, atSpace, each bool) []string
}

// Use is an effect on one path.
type Use struct {
	Verb   action.Verb
	Access action.Access
	Path   string
	// Tree extends the effect to everything below a folder.
	Tree bool
	// Runs says that the file is read in order to run it.
	Runs bool
	// KeepLink says that a link is itself the target, as for rm.
	KeepLink bool
	// Guess says that the word may not be a path at all. It then counts only if
	// it names a guarded file that exists.
	Guess bool
	// Stored says that the content comes from git's history.
	Stored bool
	// Optional says that the program opens the file itself, and goes on if it cannot.
	Optional bool
	// Through is the option, variable or embedded program that names the path.
	// It is empty for an operand.
	Through string
}

// Sweep is an effect on the members of a selection.
type Sweep struct {
	Verb      action.Verb
	Selection *tree.Selection
	// Exclude spells the option that leaves a file or folder name out. It is nil
	// when the program has none.
	Exclude func(name string, folder bool) string
	// Through is the option that causes the effect, if one does.
	Through string
	// Whole says that the filter leaves no file out.
	Whole bool
	// Stored says that the content comes from git's history.
	Stored bool
}

// Child is a command or script that a program runs.
type Child struct {
	// Words is the command. With a Script, it holds $0 and the arguments, if any.
	Words  []string
	Script string
	// Shell is set when Script is to be run, even if it is empty.
	Shell bool
	// Zsh is set when zsh reads the script.
	Zsh bool
	Dir string
	// Env holds NAME=value settings.
	Env   []string
	Stdin string
	How   Relation
	// Label names the step in a chain: "package.json: release".
	Label string
	// Written is Script without the call's arguments, where those are added to it.
	Written string
	// File is the path that the script comes from, if it comes from one.
	File string
	// Possible says that the child may not run at all.
	Possible bool
	// Unless names a file whose presence should keep the child from running.
	Unless string
}

// Relation says how a child stands to the program that runs it.
type Relation uint8

const (
	// Wrapped is a child that needs its own allow rule: env, xargs, find -exec.
	Wrapped Relation = iota
	// Delegated is a child that the program's rule also covers: sh -c, npx.
	Delegated
	// Body is project code: a script, a task, a recipe. The program's rule covers
	// it, deny and ask rules still apply, and what it computes is the sandbox's business.
	Body
	// Embedded is like Body, but the call itself spells it, as with a command in
	// python -c, so what it computes counts.
	Embedded
)
