package sandbox

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// A dotenv loader skips a file that it cannot use, and nothing outside the command can
// see that happen. So Verge says beforehand what a command will go without.

const (
	// These programs and subcommands run none of the project's own code, or none that wants its variables.
	toolPrograms = "git gh curl wget ssh scp rsync pip ruff mypy black flake8 pyright eslint prettier tsc golangci-lint verge env printenv"
	toolSubs     = "ls list install ci add remove uninstall update outdated audit view why explain sync lock tree show mod get vet fmt doc clippy pkg config pack root prefix version"
	// Tasks and Python modules of these names are taken for such tools too.
	toolTasks   = "lint format fmt typecheck type-check clean"
	toolModules = "py_compile compileall json.tool venv"
	// A test runner wants the same variables whichever tests it is given.
	testRunners = "pytest vitest jest mocha rspec"

	// The notices already given are this header, and a digest on each line.
	toldHeader = "verge-told 1\n"
	maxTold    = 16 << 10
	// maxQuoted is the length up to which a notice spells out a command.
	maxQuoted = 80
)

// giveNotice tells of the hidden files that the command could miss without a word.
func (l *launch) giveNotice(p *plan) {
	if l.Service || IsClaude(l.Command) || AgentOf(l.Command) != nil {
		return
	}
	if l.forfeited.Paths != nil {
		l.Report("verge: " + l.explainForfeit())
		return
	}
	files := slices.DeleteFunc(slices.Clone(p.limits), func(f limit) bool {
		return !f.hidden || f.absent || f.Folder || f.fixed || !tree.Within(f.Path, p.project)
	})
	if len(files) == 0 || l.exposed {
		return
	}
	effects, view := l.gate.Outline(l.call), tree.New(l.set.Places.Home)
	for _, e := range effects {
		if e.Verb != action.Read || e.Access == action.Content || e.Computed {
			continue
		}
		// An outline leaves patterns as they are written.
		name := view.Real(e.Target)
		named := func(f limit) bool {
			matches, _ := path.Match(name, f.Path)
			return f.Path == name || matches && (path.Base(name)[0] == '.' || path.Base(f.Path)[0] != '.')
		}
		listed := func(f limit) bool { return path.Dir(f.Path) == name && showsDetails(e.Command, f.Path) }
		if at := slices.IndexFunc(files, named); at >= 0 {
			l.Report("verge: " + l.explain(files[at]))
			return
		} else if at = slices.IndexFunc(files, listed); at >= 0 && l.firstTime(files[at].Path, "ls") {
			l.Report("verge: " + l.shorten(files[at].Path+" is hidden by "+files[at].Rule+", so the listing shows a stand-in. The real file is unchanged."))
		}
	}
	code, cmd := projectCode(effects)
	if files = slices.DeleteFunc(files, func(f limit) bool { return !isDotenv(f.Path) }); code == nil || len(files) == 0 {
		return
	}
	dir := view.Real(cmd.Dir)
	// A loader looks in the working folder first, and for the plainest name.
	away := func(f limit) int {
		return slices.Index([]bool{path.Dir(f.Path) == dir, tree.Within(dir, path.Dir(f.Path)), true}, true)
	}
	file := slices.MinFunc(files, func(a, b limit) int { return cmp.Or(away(a)-away(b), len(a.Path)-len(b.Path)) })
	subject := code.Operands[:min(len(code.Operands), 1)]
	if glob.Among(testRunners, code.Program) || slices.Contains(code.Sub, "test") || isInline(code) {
		subject = nil
	}
	if l.firstTime(file.Path, code.Program, code.Sub, subject) {
		l.Report("verge: " + l.explainDotenv(file, strings.TrimPrefix(file.Path, p.project+"/"), cmd))
	}
}

// showsDetails reports whether a command that lists a file's folder prints its kind and size.
func showsDetails(cmd *action.Command, file string) bool {
	has := func(names string) bool {
		return slices.ContainsFunc(cmd.Flags, func(f action.Flag) bool { return glob.Among(names, f.Name) })
	}
	return cmd != nil && cmd.Program == "ls" && has("-l") && (path.Base(file)[0] != '.' || has("-a -A"))
}

// projectCode returns the first command that may run the project's code, and that
// command as the line writes it, with any launcher such as npx or "python -m".
func projectCode(effects []action.Effect) (code, written *action.Command) {
	launchers := map[*action.Command]bool{}
	for _, e := range effects {
		if e.Verb == action.Execute && e.Command != nil && e.Command.Parent != nil && !isInline(e.Command.Parent) {
			launchers[e.Command.Parent] = true
		}
	}
	for _, e := range effects {
		if e.Verb != action.Execute || e.Command == nil || e.Command.Plain || launchers[e.Command] || isTool(e.Command) {
			continue
		}
		// With no script in sight, "pnpm lint" seems to start a program of that name.
		if parent := e.Command.Parent; parent != nil && glob.Among("pnpm yarn bun", parent.Program) && isTool(parent) {
			continue
		}
		for cmd := e.Command; cmd != nil; cmd = cmd.Parent {
			if !cmd.Plain {
				written = cmd
			}
		}
		return e.Command, written
	}
	return nil, nil
}

func isTool(cmd *action.Command) bool {
	if glob.Among(toolPrograms, cmd.Program) || len(cmd.Sub) > 0 && glob.Among(toolSubs, cmd.Sub[0]) {
		return true
	}
	otherTask := func(name string) bool {
		kind, _, _ := strings.Cut(name, ":")
		return !glob.Among(toolTasks, kind)
	}
	switch words := cmd.Words; cmd.Program {
	case "go":
		return len(cmd.Sub) == 0 || !glob.Among("run test generate", cmd.Sub[0])
	case "source", ".":
		return len(words) > 1 && path.Base(words[1]) == "activate"
	case "python":
		return len(words) > 2 && words[1] == "-m" && glob.Among(toolModules, words[2])
	case "make", "just", "task":
		return len(cmd.Operands) > 0 && !slices.ContainsFunc(cmd.Operands, otherTask)
	case "npm", "pnpm", "yarn", "bun":
		return len(cmd.Operands) > 0 && !otherTask(cmd.Operands[0])
	}
	return false
}

// isInline reports whether an interpreter gets its code from the command line or its input.
func isInline(cmd *action.Command) bool {
	return glob.Among("python node ruby perl bun", cmd.Program) && (len(cmd.Words) == 1 || glob.Among("- -c -e -p --eval --print", cmd.Words[1]))
}

func isDotenv(name string) bool {
	base := strings.ToLower(path.Base(name))
	return (strings.HasPrefix(base, ".env") || strings.HasSuffix(base, ".env") || base == ".flaskenv" || base == ".dev.vars") &&
		!policy.IsTemplate(name) && !strings.Contains(name, "/node_modules/")
}

func (l *launch) explainDotenv(file limit, name string, cmd *action.Command) string {
	way := "list it under sandbox.expose"
	if isInline(cmd) {
		// An entry for "python -" would hand the file to any code at all.
		way = "list a script with this code under sandbox.expose"
	} else if text := word.Join(cmd.Words); len(text) <= maxQuoted && word.Known(strings.Join(cmd.Words, " ")) {
		way = fmt.Sprintf("add expose: {%q: [%q]} under sandbox", text, name)
	}
	if file.managed {
		way = "an administrator can " + way + " in the managed policy."
	} else {
		way = "the user can " + way + " in .verge/policy.yaml, and run 'verge trust'."
	}
	return l.shorten(name + " is hidden by " + file.Rule + ", so this command runs without its variables. If it needs them, " + way)
}

// explainForfeit says why a command does not get what sandbox.expose gives it.
func (l *launch) explainForfeit() string {
	return l.shorten(fmt.Sprintf("%q runs without %s here, because another command on this line could read that too. Run it in a call of its own, and sandbox.expose applies.",
		l.forfeited.Command.Text, strings.Join(config.Texts(l.forfeited.Paths), ", ")))
}

// firstTime reports whether a notice is new to this session and day, and remembers it.
// Whatever goes wrong with the file, a notice is only given again.
func (l *launch) firstTime(file, program string, words ...[]string) bool {
	key := sha256.Sum256(fmt.Appendf(nil, "%q %s %q %q %q", l.Session, time.Now().UTC().Format(time.DateOnly), file, program, words))
	line, name := fmt.Appendf(nil, "%.8x\n", key), filepath.Join(l.set.Places.State, "told")
	told, _ := os.ReadFile(name)
	if bytes.Contains(told, line) {
		return false
	}
	if !bytes.HasPrefix(told, []byte(toldHeader)) || len(told) > maxTold {
		told = []byte(toldHeader)
	}
	_ = os.WriteFile(name, append(told, line...), 0o600)
	return true
}
