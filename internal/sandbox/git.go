package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/sandbox/jail"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// A mask makes a tracked file look modified and unreadable, and a read-only folder
// leaves a switch half done. So a shim named git hands these subcommands to the
// supervisor, which runs each in a jail of its own under a [gitLift].
const (
	gitComparing = "add stage commit status diff diff-index diff-files describe"
	gitUpdating  = "stash switch checkout restore reset merge pull rebase cherry-pick revert"
)

// gitSupervisor runs git for the commands of one launch.
type gitSupervisor struct {
	*launch
	git, binary, socket string
	// env is the launch's own, from before the shim was added. Git runs with it, as
	// a caller's PATH or LD_PRELOAD could bring other code.
	env []string
	// callers maps each git that is running to its caller's variables, for its hooks.
	callers sync.Map
}

// serveGit puts the shim on the PATH, if any limit could be in git's way.
func (l *launch) serveGit(p *plan) error {
	view := tree.New(l.set.Places.Home)
	checkout := view.Real(l.set.Checkout)
	git := findProgram("git", lookup(l.Env, "PATH"), checkout)
	var liftable []string
	for _, limit := range p.limits {
		if !limit.fixed && tree.Within(limit.Path, checkout) {
			liftable = append(liftable, limit.Path)
		}
	}
	// Landlock alone could not keep the shim from being rewritten.
	if git == "" || len(liftable) == 0 || l.Level == Landlock || view.Repository(checkout) == nil {
		return nil
	}
	binary, err := os.Executable()
	if err != nil {
		return fmt.Errorf("cannot find Verge's own program: %w", err)
	}
	listener, err := l.listen("supervisor")
	if err != nil {
		return err
	}
	g := &gitSupervisor{launch: l, git: git, binary: binary, socket: listener.Addr().String(), env: l.Env}
	choices := `*" ` + strings.Join(strings.Fields(gitComparing+" "+gitUpdating), ` "*|*" `) + ` "*`
	err = l.shim("git", `case " $* " in `+choices+") "+g.execHelper("git", git)+";; esac\nexec "+word.Quote(git)+` "$@"`)
	go supervise(listener, g.answer)
	return errors.Join(err, os.WriteFile(filepath.Join(l.folder, maskList), []byte(strings.Join(liftable, "\x00")), 0o600))
}

// shim puts a script in the place of a program on the PATH. The launch's folder must exist.
func (l *launch) shim(program, body string) error {
	script := filepath.Join(l.folder, program)
	// Bash also gets a function, which outlasts a start-up file that sets PATH anew.
	l.Env = override(l.Env, "PATH="+l.folder+":"+strings.TrimPrefix(lookup(l.Env, "PATH"), l.folder+":"),
		fmt.Sprintf(`BASH_FUNC_%s%%%%=() { if [ -x %s ]; then %[2]s "$@"; else command %[1]s "$@"; fi; }`, program, word.Quote(script)))
	return writeScript(script, body)
}

// findProgram searches a PATH, apart from the folders that the project controls.
func findProgram(name, search, project string) string {
	for _, dir := range filepath.SplitList(search) {
		if file := filepath.Join(dir, name); filepath.IsAbs(dir) && !tree.Within(dir, project) && isProgram(file) {
			return file
		}
	}
	return ""
}

func isProgram(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func writeScript(name, body string) error {
	return os.WriteFile(name, []byte("#!/bin/sh\n"+body+"\n"), 0o700)
}

func (g *gitSupervisor) execHelper(form string, args ...string) string {
	return "exec " + word.Join(append([]string{g.binary, helperFlag, form, g.socket}, args...)) + ` "$@"`
}

func (g *gitSupervisor) answer(r request) int {
	run := g.runGit
	if r.Call != "" {
		run = g.runHook
	}
	if !path.IsAbs(r.Dir) || len(r.Args) == 0 {
		return inPlace
	}
	status, err := run(r)
	if err != nil {
		fmt.Fprintln(r.files[2], "verge: git:", err)
		return 128
	}
	return status
}

// runHook runs a hook under the whole of the rules, with its caller's variables.
func (g *gitSupervisor) runHook(r request) (int, error) {
	caller, ok := g.callers.Load(r.Call)
	if !ok {
		return inPlace, nil
	}
	p, err := g.plan(lifts{})
	if err != nil {
		return 0, err
	}
	fromGit := slices.DeleteFunc(r.Env, func(s string) bool {
		return !strings.HasPrefix(s, "GIT_") || strings.HasPrefix(s, "GIT_CONFIG_PARAMETERS=")
	})
	// The shell runs a hook that has no "#!" line, as git would.
	return g.confined(p, append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, r.Args...), override(caller.([]string), fromGit...), r.Dir, r.files)
}

func (g *gitSupervisor) confined(p *plan, command, env []string, dir string, files []*os.File) (int, error) {
	spec := g.spec(p, command, env, dir)
	spec.Files = files
	return jail.Run(spec)
}

func (g *gitSupervisor) runGit(r request) (int, error) {
	env, plainEnv := g.gitEnv(r.Env)
	cmd := g.vet(r)
	if !plainEnv || cmd == nil {
		return inPlace, nil
	}
	view := tree.New(g.set.Places.Home)
	repo := view.Repository(view.Real(cmd.Dir))
	if repo == nil || !tree.Within(repo.Root, view.Real(g.set.Checkout)) {
		return inPlace, nil
	}
	whole, err := g.plan(lifts{})
	if err != nil {
		return 0, err
	}
	lift, err := g.inspect(whole, repo, slices.Contains(strings.Fields(gitUpdating), cmd.Sub[0]))
	if err != nil || !lift.needed() && !g.hidesTemplates {
		return inPlace, nil // git will say what is wrong with the repository
	}
	if at := slices.IndexFunc(repo.OwnSettings(), func(s tree.Setting) bool {
		return program.GitSettingRuns(s, cmd.Sub[0]) && !strings.HasPrefix(s.Key, "include") || s.Key == "core.worktree" && !isSubmodule(view, repo)
	}); at >= 0 {
		g.refused.add(fmt.Sprintf("git ran under every limit, because the repository's setting %q could run other code", repo.OwnSettings()[at].Key))
		lift.withdraw()
	}
	lifted, err := g.plan(lifts{git: lift})
	if err != nil {
		return 0, err
	}
	call := rand.Text()
	g.callers.Store(call, r.Env)
	defer g.callers.Delete(call)
	folder := filepath.Join(g.folder, call)
	defer os.RemoveAll(folder)
	options, err := g.gitOptions(folder, repo, lift)
	if err != nil {
		return 0, err
	}
	if len(lift.changed) > 0 {
		if lift.updates || slices.Contains([]string{"add", "stage", "commit"}, cmd.Sub[0]) {
			fmt.Fprintf(r.files[2], "verge: git leaves out the changes to %q, which a rule keeps from being read\n", lift.changed)
		}
		if err := g.markSkipped(whole, lift, "--skip-worktree"); err != nil {
			return 0, err
		}
	}
	if lift.updates {
		defer g.vigil.excuse()()
	}
	status, err := g.confined(lifted, slices.Concat([]string{g.git}, options, r.Args), env, r.Dir, r.files)
	if len(lift.changed) > 0 {
		err = errors.Join(err, g.markSkipped(whole, lift, "--no-skip-worktree"))
	}
	return status, err
}

// gitEnv returns the variables for git, and whether the caller has left alone
// all others that steer it.
func (g *gitSupervisor) gitEnv(caller []string) (env []string, plain bool) {
	var taken []string
	for _, setting := range caller {
		name, value, _ := strings.Cut(setting, "=")
		switch {
		case strings.HasPrefix(name, "GIT_AUTHOR_") || strings.HasPrefix(name, "GIT_COMMITTER_"),
			slices.Contains(strings.Fields("GIT_OPTIONAL_LOCKS GIT_TERMINAL_PROMPT GIT_MERGE_AUTOEDIT GIT_LFS_SKIP_SMUDGE EMAIL TZ LANG LC_ALL TERM"), name),
			strings.HasPrefix(name, "GIT_") && strings.HasSuffix(name, "_EDITOR") && (value == "true" || value == ":"):
			taken = append(taken, setting)
		case strings.HasPrefix(name, "GIT_") && name != "GIT_PAGER" && !slices.Contains(g.env, setting):
			return nil, false
		}
	}
	return override(g.env, taken...), true
}

// vet asks the gate about a call of git, and returns its command if nothing but
// git itself would run, and no rule denies it or a change that it names.
func (g *gitSupervisor) vet(r request) (cmd *action.Command) {
	d := g.gate.Check(g.shellCall("git "+word.Join(r.Args), r.Dir))
	for _, reason := range d.Reasons {
		// What git may read is for the lift to say, and an ask was the hook's to put.
		if e := reason.Effect; reason.Verdict == action.Deny && (e == nil || e.Verb != action.Read) || e == nil && reason.Verdict == action.Ask && reason.Rule == "" {
			return nil
		}
	}
	for _, e := range d.Effects {
		switch {
		case e.Verb != action.Execute:
		case e.Command != nil && e.Command.Parent == nil && e.Origin != action.Injected:
			cmd = e.Command
		default:
			return nil
		}
	}
	if cmd == nil || cmd.Loose || len(cmd.Sub) == 0 || !slices.Contains(strings.Fields(gitComparing+" "+gitUpdating), cmd.Sub[0]) ||
		slices.ContainsFunc(cmd.Flags, func(f action.Flag) bool {
			return slices.Contains(strings.Fields("--git-dir --work-tree --bare --no-index --paginate --recurse-submodules"), f.Name) ||
				f.Leading && f.Name == "-c" && strings.HasPrefix(strings.ToLower(f.Value), "core.") && !f.Neutral
		}) {
		return nil
	}
	return cmd
}

// gitOptions returns the settings that keep other programs out of git's jail.
// Each hook becomes a script in folder that asks the supervisor to run it.
func (g *gitSupervisor) gitOptions(folder string, repo *tree.Repository, lift *gitLift) ([]string, error) {
	if err := os.Mkdir(folder, 0o700); err != nil {
		return nil, err
	}
	hooks, _ := os.ReadDir(repo.Hooks()) // without the folder there are none
	for _, entry := range hooks {
		if hook := filepath.Join(repo.Hooks(), entry.Name()); path.Ext(hook) == "" && isProgram(hook) {
			if err := writeScript(filepath.Join(folder, entry.Name()), g.execHelper("hook", path.Base(folder), hook)); err != nil {
				return nil, err
			}
		}
	}
	excludes := filepath.Join(folder, ".excludes")
	text := repo.Excludes()
	for _, name := range lift.untracked {
		text += "\n/" + glob.Escape(name)
	}
	options := []string{"--no-pager"}
	for _, setting := range []string{"core.hooksPath=" + folder, "core.excludesFile=" + excludes, "core.fsmonitor=false", "submodule.recurse=false", "gc.auto=0", "maintenance.auto=false"} {
		options = append(options, "-c", setting)
	}
	return options, os.WriteFile(excludes, []byte(text+"\n"), 0o600)
}
