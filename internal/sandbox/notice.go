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
//
// A mask that passed for an unreadable regular file would make loaders complain by
// themselves. But then python-dotenv stops every test that imports it, tar and rsync
// fail, and root in a container, who may read any file, gets it as an empty one.

const (
	// These programs and subcommands run none of the project's own code, or none that wants its variables.
	toolPrograms = "git gh curl wget ssh scp rsync pip ruff mypy black flake8 pyright eslint prettier tsc golangci-lint verge"
	toolSubs     = "ls list install ci add remove uninstall update outdated audit view why explain sync lock tree show mod get vet fmt doc clippy"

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
		if at := slices.IndexFunc(files, func(f limit) bool { return f.Path == view.Real(e.Target) }); at >= 0 {
			l.Report("verge: " + l.explain(files[at]))
			return
		}
	}
	at := slices.IndexFunc(effects, runsProjectCode)
	if files = slices.DeleteFunc(files, func(f limit) bool { return !isDotenv(f.Path) }); at < 0 || len(files) == 0 {
		return
	}
	cmd := effects[at].Command
	dir := view.Real(cmd.Dir)
	// A loader looks in the working folder first, and for the plainest name.
	away := func(f limit) int {
		return slices.Index([]bool{path.Dir(f.Path) == dir, tree.Within(dir, path.Dir(f.Path)), true}, true)
	}
	file := slices.MinFunc(files, func(a, b limit) int { return cmp.Or(away(a)-away(b), len(a.Path)-len(b.Path)) })
	if l.firstTime(file.Path, cmd.Program, cmd.Sub, cmd.Operands[:min(len(cmd.Operands), 1)]) {
		l.Report("verge: " + l.explainDotenv(file, strings.TrimPrefix(file.Path, p.project+"/"), cmd))
	}
}

func runsProjectCode(e action.Effect) bool {
	cmd := e.Command
	return e.Verb == action.Execute && cmd != nil && !cmd.Plain && !glob.Among(toolPrograms, cmd.Program) &&
		(len(cmd.Sub) == 0 || !glob.Among(toolSubs, cmd.Sub[0]))
}

func isDotenv(name string) bool {
	base := strings.ToLower(path.Base(name))
	return (strings.HasPrefix(base, ".env") || strings.HasSuffix(base, ".env") || base == ".flaskenv" || base == ".dev.vars") &&
		!policy.IsTemplate(name) && !strings.Contains(name, "/node_modules/")
}

func (l *launch) explainDotenv(file limit, name string, cmd *action.Command) string {
	way := "list it under sandbox.expose"
	if text := word.Join(cmd.Words); len(text) <= maxQuoted && word.Known(strings.Join(cmd.Words, " ")) {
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
