package program

import (
	"path"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// What the language toolchains and task runners have in common.

// toolStaysHome reports a folder option that leads out of the project. A rule
// for "npm test" means this project's tests.
func toolStaysHome(r *Run, options ...string) {
	if option := r.Last(options...); option != "" {
		toolLoads(r, r.Dir, option)
	}
}

// toolLoads reports code at a path, unless it is the project's own.
func toolLoads(r *Run, name, through string) {
	if name = r.Abs(name); !word.Known(name) || !tree.Within(r.World.Tree().Real(name), r.World.Tree().Real(r.World.Project())) {
		r.Inject(name, through)
	}
}

// toolConfig handles options that name a configuration or plugin, which can run
// code. A bare name is a package that the project has installed.
func toolConfig(r *Run, options ...string) {
	for _, option := range options {
		for _, name := range r.Values(option) {
			r.UseThrough(Guess, name, option)
			if strings.HasPrefix(name, "data:") || strings.HasPrefix(name, "file:") || strings.Contains(name, "://") {
				r.Inject(name, option)
			} else {
				toolLoads(r, name, option)
			}
		}
	}
}

// toolRewrites is for formatters. Only the files that the call names count:
// what they pick from a folder depends on the project's configuration.
func toolRewrites(r *Run, rewrites bool) {
	for _, name := range r.Operands {
		if rewrites && r.Kind(name) == tree.File {
			r.Use(Edit, name)
		} else {
			r.Use(Guess, name)
		}
	}
}

// toolDelegates runs words as the program's ordinary job.
func toolDelegates(r *Run, words []string) {
	if len(words) > 0 && words[0] == "--" {
		words = words[1:]
	}
	if len(words) > 0 {
		r.Stdout = r.World.Start(Child{Words: words, Dir: r.Dir, Stdin: r.Stdin, How: Delegated})
	}
}

func toolRunsOperands(r *Run) { toolDelegates(r, r.Operands) }

// toolRunsPackage runs the program that the first operand's package provides.
func toolRunsPackage(r *Run) { toolDelegates(r, toolFromPackage(r, r.Operands)) }

// toolFromPackage turns "@scope/tool@1.2" or "tool==1.2" into "tool".
func toolFromPackage(r *Run, words []string) []string {
	if len(words) == 0 || words[0] == "" {
		return nil
	}
	name := strings.TrimPrefix(words[0], "npm:")
	if strings.Contains(name, "://") {
		r.Connect(name)
	}
	if strings.HasPrefix(name, "@") {
		name = path.Base(name)
	}
	if end := strings.IndexAny(name, "@=<>["); end > 0 {
		name = name[:end]
	}
	return append([]string{name}, words[1:]...)
}

// toolFetches is for installers, whose operands may be addresses or files.
func toolFetches(r *Run) {
	for _, operand := range r.Operands {
		if scheme, _, ok := strings.Cut(operand, "://"); ok {
			r.Connect(operand[strings.LastIndexAny(scheme, "+@ ")+1:])
		} else if strings.ContainsAny(operand, "./") {
			r.Use(Guess, operand)
		}
	}
}

// toolSwitch reports whether an option is certainly on. Many tools accept
// --dry-run=false, and npm even --dry-run false.
func toolSwitch(r *Run, option string) bool {
	for _, operand := range r.Operands {
		if operand == "false" {
			return false
		}
	}
	return r.Has(option) && !r.Open && (r.Value(option) == "" || r.Value(option) == "true")
}

// toolPublishes reports a release, unless it is only rehearsed.
func toolPublishes(r *Run) {
	r.Each(Guess, r.Operands)
	if !toolSwitch(r, "--dry-run") {
		r.External("publish")
	}
}

// toolNames reports whether a word that may be computed could be name.
func toolNames(w, name string) bool {
	return w == name || !word.Known(w) && glob.Match(word.Fill(glob.Escape(w), "*"), name)
}

// toolDoubtsDefault is for an implied "run" whose operand is no known task. The
// word may be a subcommand that the table lacks, which a rule for run must not cover.
func toolDoubtsDefault(r *Run) { r.Loose = r.Loose || r.Defaulted }

// toolLabel names a step by its file, as the project sees it, and its name.
func toolLabel(r *Run, file, name string) string {
	return strings.TrimPrefix(file, r.World.Project()+"/") + ": " + name
}

// toolGivesUp reports project code that is past a limit, or cannot be read.
func toolGivesUp(r *Run, what string) {
	r.Unclear(what)
	r.World.Emit(action.Effect{Verb: action.Execute, Target: what, Certainty: action.Unknown, Computed: true})
}

// toolText drops what editors add to a text file.
func toolText(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
}
