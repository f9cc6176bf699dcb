package judge

import (
	"iter"
	"os/exec"
	"slices"
	"strings"

	"github.com/verge/verge/internal/program"
)

// installedProgram is a plain program or subcommand that this machine has.
type installedProgram struct {
	// names are its spellings, subcommands included.
	names   []string
	options []program.Option
	spec    *program.Spec
}

// unfit reports whether a program or option must not be generated, because it
// waits, never ends, or looks at sockets.
func unfit(name, option string) bool {
	return slices.Contains([]string{"yes", "sleep", "ss", "netstat", "lsof", "hostname", "man"}, name) ||
		slices.Contains([]string{"tail -f", "tail -F", "tail --follow", "shuf -r", "free -s", "free -c"}, name+" "+option)
}

func installed(specs iter.Seq[*program.Spec]) []installedProgram {
	var programs []installedProgram
	spellings := func(s *program.Spec) []string { return strings.Fields(strings.ReplaceAll(s.Name, "|", " ")) }
	var add func(names []string, spec *program.Spec)
	add = func(names []string, spec *program.Spec) {
		// A wrapper's operands are a command, which the grammar supplies.
		if spec.Plain && !strings.Contains(spec.Args, string(program.Command)) && spec.Name != "env" && !strings.HasPrefix(spec.Name, "xargs") {
			options := slices.DeleteFunc(slices.Collect(spec.Options()), func(o program.Option) bool { return unfit(names[0], o.Name()) })
			programs = append(programs, installedProgram{names, options, spec})
		}
		for i := range spec.Subs {
			var longer []string
			for _, sub := range spellings(&spec.Subs[i]) {
				longer = append(longer, names[0]+" "+sub)
			}
			add(longer, &spec.Subs[i])
		}
	}
	for spec := range specs {
		names := slices.DeleteFunc(spellings(spec), func(name string) bool {
			_, err := exec.LookPath(name)
			return err != nil || unfit(name, "")
		})
		if len(names) > 0 {
			add(names, spec)
		}
	}
	return programs
}

// fromTable returns a command whose options and operands come from a table entry.
func (g *generator) fromTable() string {
	p := g.programs[g.IntN(len(g.programs))]
	var operands []string
	roles := strings.Fields(p.spec.Args)
	if len(roles) == 0 && p.spec.Describe != nil {
		roles = []string{"guess..."}
	}
	for _, entry := range roles {
		entry, _, _ = strings.Cut(entry, "=")
		role, repeats := strings.CutSuffix(entry, "...")
		if operands = append(operands, g.value(program.Role(role))); repeats && g.chance(40) {
			operands = append(operands, g.value(program.Role(role)))
		}
	}
	words, options := []string{g.pick(p.names...)}, g.options(p, 3)
	switch {
	case g.chance(10):
		words = slices.Concat(words, operands, options)
	case g.chance(8) && p.spec.Style&program.Raw == 0:
		words = slices.Concat(words, options, []string{"--"}, operands)
	default:
		words = slices.Concat(words, options, operands)
	}
	return strings.Join(words, " ")
}

// options returns up to most of a program's options, in any of their spellings.
func (g *generator) options(p installedProgram, most int) []string {
	var words []string
	for range min(g.IntN(most+1), len(p.options)) {
		o := p.options[g.IntN(len(p.options))]
		name := g.pick(strings.Split(o.Names, "|")...)
		long := len(name) > 2
		switch last := len(words) - 1; {
		case name == "-NUM":
			name = "-2"
		case len(name) > 7 && p.spec.Style&program.Abbreviated != 0 && g.chance(10):
			name = name[:len(name)-1]
		case !long && last >= 0 && len(words[last]) == 2 && words[last][0] == '-' && g.chance(40):
			name, words = words[last]+name[1:], words[:last]
		}
		for i, role := range strings.FieldsFunc(o.Roles, func(r rune) bool { return r == ',' }) {
			switch {
			case i > 0 || !o.Attached && g.chance(60):
				name += " "
			case long:
				name += "="
			}
			name += g.value(program.Role(role))
		}
		words = append(words, name)
	}
	return words
}

// value returns an argument for a role. Text often names a file, which shows
// whether the program really leaves it alone.
func (g *generator) value(role program.Role) string {
	switch role {
	case program.Text:
		if g.chance(65) {
			return g.pick("1", "1", "2", "2", "a", ",", "HEAD", "'*.txt'")
		}
		return literal(g.filePath())
	case program.Write, program.Edit:
		return g.target()
	case program.Dir:
		return g.folder()
	case program.Shell, program.Code, program.Command, program.Rest, program.URL:
		return "true"
	case program.Read:
		return g.files()
	}
	switch n := g.IntN(10); {
	case n < 2:
		return g.folder()
	case n < 3:
		return g.target()
	}
	return g.files()
}

// tableOptions returns options from the table of the named program.
func (g *generator) tableOptions(name string) string {
	at := slices.IndexFunc(g.programs, func(p installedProgram) bool { return slices.Contains(p.names, name) })
	if at < 0 || g.chance(60) {
		return ""
	}
	return strings.Join(append(g.options(g.programs[at], 2), ""), " ")
}

// command returns a simple command.
func (g *generator) command() string {
	switch n := g.IntN(100); {
	case n < 36:
		return g.fromTable()
	case n < 54:
		return g.consumer() + " " + g.files()
	case n < 58:
		return g.pick("echo a.txt", "printf 'b.md\\n'", ":") + g.pick(" > ", " >> ") + g.target()
	case n < 70:
		return g.copier()
	case n < 80:
		return g.search()
	case n < 90:
		return g.language()
	case n < 92:
		return g.find()
	case n < 97:
		return g.git()
	}
	return g.archiver()
}

// reader returns a command that only prints.
func (g *generator) reader() string {
	return g.pick("cat ", "head -n 1 ", "sort ", "wc -l <") + literal(g.filePath())
}

// consumer returns the start of a command that takes files.
func (g *generator) consumer() string {
	return g.pick("cat", "cat", "cat", "cat --", "head -n 1", "wc -l", "grep -l a", "md5sum", "rm -f", "rm -rf", "touch", "sed -i s/a/b/", "tail -1", "truncate -s 0")
}

// lister returns a command that prints paths.
func (g *generator) lister() string {
	if g.chance(35) {
		return g.find()
	}
	return g.pick("ls", "ls -A", "ls *.txt", "ls -d src/*", "git ls-files", "git ls-files -o", "git ls-files -m", "git diff --name-only", "grep -rl a src", "grep -l a *.txt",
		"rg --files", "rg -l a src", "cat list.txt", "echo a.txt .env", `printf '%s\n' *.md 'b c.txt'`, "git ls-files src") +
		g.pick("", "", "", "", "", " | sort", " | head -n 2", " | grep txt", " | grep -v a.txt", " | tail -n 1", " | sort -r | uniq")
}
