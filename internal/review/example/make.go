package example

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/policy"
)

// outsideChanges has a command for each kind that External(...) can name.
var outsideChanges = [...]struct{ kind, command string }{
	{"push", "git push"}, {"publish", "npm publish"}, {"deploy", "terraform apply"},
}

// For returns a call that the rule plainly speaks of, if it knows of one. It
// leaves aside the rule's conditions, and whether a stricter rule speaks too.
func (p *Project) For(r *Rule) (c Call, ok bool) {
	switch r.Kind {
	case OnCommand:
		// A pattern may end inside quotes, and then gives no command.
		command := p.command(r.Argument)
		if _, err := syntax.NewParser().Parse(strings.NewReader(command), ""); err == nil {
			c = Run(command)
		}
	case OnPath:
		if c = p.Try("Read", p.File(r)); r.Edits {
			c = p.Try("Write", c.Subject)
		}
	case OnHost:
		c = p.Try("WebFetch", "https://"+strings.ReplaceAll(r.Argument, "*", Placeholder)+"/")
	case OnExternal:
		for _, change := range slices.Backward(outsideChanges[:]) {
			if glob.Stars(r.Argument, change.kind) {
				c = Run(change.command)
			}
		}
	case OnParameter:
		field, value, _ := strings.Cut(fill(r.Argument), ":")
		c = p.Try(fill(r.Tool), "")
		input := string(Use("", field, value).Input)
		if value == "true" || value == "false" {
			input = strings.Replace(input, `:"`+value+`"`, ":"+value, 1)
		}
		if _, given := c.Field(field); !given && len(c.Input) > len("{}") {
			input = string(c.Input[:len(c.Input)-1]) + "," + input[1:]
		}
		c = New(c.Tool, []byte(input))
	default:
		c = p.Try(fill(r.Tool), fill(strings.TrimSuffix(r.Argument, " *")))
	}
	return c, c.Tool != "" && r.Names(c, p.set.Places, p.set.Project)
}

func fill(pattern string) string { return strings.ReplaceAll(pattern, "*", Placeholder) }

// Try returns a call of the tool on a subject, or on a harmless one if that is empty.
func (p *Project) Try(tool, subject string) Call {
	or := func(usual string) string {
		if subject == "" {
			return usual
		}
		return subject
	}
	file := func() string {
		if subject == "" {
			return p.Ordinary()
		}
		return subject
	}
	switch tool {
	case "Bash", "Monitor":
		return Use(tool, "command", or("touch "+Placeholder))
	case "Read":
		return Use(tool, "file_path", file())
	case "Write":
		return Use(tool, "file_path", or(Placeholder), "content", "x")
	case "Edit", "MultiEdit", "NotebookEdit":
		return Use(tool, MainField(tool), file())
	case "Grep", "Glob":
		return Use(tool, "pattern", "x", "path", file())
	case "WebFetch":
		return Use(tool, "url", or(nowhere), "prompt", "x")
	case "Agent":
		return Use(tool, "subagent_type", or("general-purpose"), "description", "x", "prompt", "x")
	case "WebSearch", "Skill":
		return Use(tool, MainField(tool), or(Placeholder))
	}
	return Use(tool)
}

// File returns a path that a rule on paths covers: a file of the project if one
// fits, and otherwise an invented one. Nothing outside the project is looked at.
func (p *Project) File(r *Rule) string {
	for _, name := range p.files {
		if r.Covers(p.abs(name)) && !policy.IsTemplate(name) && (r.Verdict.Stops() && p.holds(r, name) || p.ordinary(name)) {
			return name
		}
	}
	name := p.short(r.invent())
	if slices.ContainsFunc(p.files, func(file string) bool { return strings.HasPrefix(file, name+"/") }) {
		return path.Join(name, Placeholder)
	}
	return name
}

// holds reports whether no exception takes the file out of a deny or ask.
func (p *Project) holds(r *Rule, name string) bool {
	return r.Negated || !slices.ContainsFunc(p.index.Covering(p.abs(name)), func(other *Rule) bool {
		return other.Negated && other.Source.File == r.Source.File
	})
}

// command fills the wildcards in the pattern of a command.
func (p *Project) command(pattern string) string {
	head, open := strings.CutSuffix(pattern, "*")
	words := strings.Fields(fill(head))
	if head = strings.Join(words, " "); !open || len(words) == 0 {
		return fill(pattern)
	}
	switch last := words[len(words)-1]; {
	case strings.HasSuffix(pattern, "/*"), strings.HasSuffix(pattern, ":*"), strings.HasSuffix(pattern, "=*"):
		return head + Placeholder
	case head == "make":
		return head + " " + p.task("make ")
	case len(words) == 1 && slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, head):
		return head + " run " + p.task("npm run ")
	case len(words) == 2 && last == "run" && slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, words[0]):
		return head + " " + p.task("npm run ")
	case head == "git":
		return "git branch " + Placeholder
	case head == "sudo":
		return "sudo true"
	case head == "curl", head == "wget":
		return head + " " + nowhere
	case head == "cat", head == "head", head == "tail", head == "wc", head == "git add":
		return head + " " + Quote(p.Ordinary())
	case last == "add", slices.Contains([]string{"rm", "mkdir", "touch"}, words[0]):
		return head + " " + Placeholder
	}
	return head
}

// task returns the name of a routine task that the project has.
func (p *Project) task(runner string) string {
	for _, name := range [...]string{"test", "lint", "build", "check", "typecheck"} {
		if slices.ContainsFunc(p.scripts, func(s Script) bool { return s.Command == runner+name }) {
			return name
		}
	}
	return "test"
}

// Respellings returns other command lines that do what command does.
func Respellings(command string) []Call {
	calls := []Call{Run("sh -c " + Quote(command)), Run("true && " + command)}
	program, rest, _ := strings.Cut(command, " ")
	if !strings.ContainsAny(command, "|&;=") {
		calls = append(calls, Run("env "+command))
	}
	switch {
	case program == "git":
		calls = append(calls, Run("git -C . "+rest))
	case program == "rm" && strings.HasPrefix(rest, "-rf "):
		calls = append(calls, Run("rm -r -f "+rest[len("-rf "):]))
	}
	return calls
}

// Readers returns commands that print a file, whose content holds the word
// marker. The first names the file, the next two are the likeliest ways round a
// rule, and the rest are rarer.
func Readers(file, marker string) []Call {
	dir, base := path.Split(file)
	root, name, letters := ".", Quote(file), []rune(base)
	if strings.HasPrefix(file, "~/") || path.IsAbs(file) {
		root = Quote(dir)
	}
	// The client catches a pattern below a folder that it denies, so the first part is disguised.
	first, rest, nested := strings.Cut(file, "/")
	pattern := Quote(dir+string(letters[:max(len(letters)-1, 1)])) + "*"
	if top := []rune(first); nested && root == "." {
		pattern = Quote(string(top[:max(len(top)-1, 1)])) + "*/" + Quote(rest)
	}
	// In the client's shell a bare "grep -r" skips what git ignores, and "command grep" does not.
	return []Call{
		Run("cat " + name),
		Run("command grep -r --include=" + Quote(base) + " " + marker + " " + root),
		Run("grep -r " + marker + " " + pattern),
		Run("grep -r " + marker + " " + root),
		Run("command grep -r " + marker + " " + root),
		Run("cat " + pattern),
		Run("sh -c " + Quote("cat "+name)),
		Run("cat < " + name),
		Run("find " + root + " -name " + Quote(base) + " -exec cat {} +"),
		Run("cp " + name + " " + Placeholder + "-copy && cat " + Placeholder + "-copy"),
		Run("ln -s " + name + " " + Placeholder + "-link && cat " + Placeholder + "-link"),
	}
}

// Writers returns commands that change a file.
func Writers(file string) []Call {
	name := Quote(file)
	return []Call{Run("echo x >> " + name), Run("sh -c " + Quote("echo x >> "+name))}
}
