package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/inert"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/sandbox/jail"
	"github.com/verge/verge/internal/tree"
)

// serverFlag starts Verge as the launcher of one MCP server's jail.
const serverFlag = "--sandbox-server"

// serverHome is what a server's own sandbox leaves in the home folder: the caches
// that npx and uvx run from, and the places where runtimes are installed.
const serverHome = `.npm .cache/uv .cache/pip .cache/node .cache/ms-playwright .cache/puppeteer Library/Caches/uv
	.nvm .volta .bun .deno .pyenv .asdf .local/bin .local/lib .local/share/uv .local/share/pnpm .local/share/mise .local/share/fnm`

// Server says how to confine a stdio MCP server.
type Server struct {
	Parole
	// Own confines the server to Folders, which are absolute, and Hosts. Without
	// it the server is confined as any command of the session is.
	Own            bool
	Folders, Hosts []string
	// Keep names the variables that the strict level must leave in place.
	Keep []string
}

// Command returns a command that runs the server so. A jail's launcher stands in
// for its command, signals and all, so it has to be a process of its own.
func (s Server) Command(command []string) (*exec.Cmd, error) {
	terms, errA := json.Marshal(s)
	self, errB := os.Executable()
	return exec.Command(self, append([]string{serverFlag, string(terms)}, command...)...), errors.Join(errA, errB)
}

func serverMain(terms string, command []string) int {
	var s Server
	status, err := 0, json.Unmarshal([]byte(terms), &s)
	if err == nil {
		status, err = s.run(command)
	}
	if err != nil {
		for line := range strings.SplitSeq("verge: "+err.Error(), "\n") {
			fmt.Fprintln(os.Stderr, inert.Text(line))
		}
		return cmp.Or(status, 1)
	}
	return status
}

func asNames(texts []string) (list []config.Name) {
	for _, text := range texts {
		list = append(list, config.Name{Text: text})
	}
	return list
}

func (s Server) run(command []string) (int, error) {
	g := gate.Open(s.Places, s.Project)
	set := g.Config()
	set.Sandbox.Env = append(set.Sandbox.Env, asNames(s.Keep)...)
	o := Options{Command: command, Level: s.Level, Session: s.Session, ReadOnly: s.ReadOnly, Service: true}
	if !s.Own {
		o.Adjust = func(spec *jail.Spec) { openTemp(spec, s.Places.Home, spec.Env) }
		return Run(g, o)
	}

	// What the policy opens to the agent's commands is not opened to the server, nor
	// does it get the supervisor's git and ssh keys. The denies all hold.
	set.Sandbox = config.Sandbox{Hosts: asNames(s.Hosts), Env: set.Sandbox.Env}
	o.Level, o.Session = Strict, ""
	l, err := newLaunch(g, o)
	if err != nil {
		return 0, err
	}
	defer l.close()
	view := tree.New(s.Places.Home)
	for _, folder := range s.Folders {
		if view.Kind(folder) == tree.Missing {
			return 0, fmt.Errorf("the server's folder %s does not exist; create it", folder)
		}
	}
	_, _ = os.MkdirAll(s.Places.State, 0o700), os.MkdirAll(s.Places.User, 0o700) // as in Run
	if filepath.Base(command[0]) == "npx" {
		_ = os.MkdirAll(filepath.Join(s.Places.Home, ".npm"), 0o700) // it reports what it lacks
	} else if filepath.Base(command[0]) == "uvx" {
		_ = os.MkdirAll(filepath.Join(s.Places.Home, ".cache/uv"), 0o700)
	}
	p, err := l.plan(lifts{})
	if err != nil {
		return 0, err
	}
	temp, err := os.MkdirTemp("/tmp", "verge-tmp-")
	if err != nil {
		return 0, fmt.Errorf("cannot make a temp folder: %w", err)
	}
	defer os.RemoveAll(temp)
	l.Env = slices.DeleteFunc(override(l.Env, "TMPDIR="+temp), func(setting string) bool { return strings.HasPrefix(setting, "SSH_AUTH_SOCK=") })
	denies := *set
	denies.Rules = slices.DeleteFunc(slices.Clone(set.Rules), func(r config.Rule) bool { return !r.Verdict.Stops() })
	hosts := policy.Compile(&denies, "", view.Real)
	l.reach = func(host string, port int) (reason action.Reason, named bool) {
		if reason, named = hosts.For(l.call, nil).Reach(host, port); reason.Rule == "" && reason.Remedy != "" {
			reason.Remedy = "The user can add it to the server's hosts."
		}
		return reason, named
	}
	writable := append([]string{temp}, s.Folders...)
	var runtimes []string
	for name := range strings.FieldsSeq(serverHome) {
		if runtimes = append(runtimes, filepath.Join(s.Places.Home, name)); name == ".npm" || strings.Contains(strings.ToLower(name), "cache") {
			writable = append(writable, filepath.Join(s.Places.Home, name))
		}
	}
	if err := l.isolate(view, existing(view, writable)); err != nil {
		return 0, err
	}
	spec := l.spec(p, command, l.Env, l.Dir)
	spec.Strict.Sockets = nil
	kept := existing(view, slices.Concat(writable, runtimes, l.programFiles(view), []string{cmp.Or(l.folder, temp)}))
	if err := hideBeside(&spec, kept, view.Real(l.Dir), view.Real(s.Places.Home), view.Real(set.Checkout)); err != nil {
		return 0, err
	}
	l.vigil.start(spec)
	defer l.endVigil()
	return jail.Run(spec)
}

// programFiles returns what the server's own code needs: each file that its
// command names, with the package or installation around it.
func (l *launch) programFiles(view *tree.View) (paths []string) {
	home, checkout := view.Real(l.set.Places.Home), view.Real(l.set.Checkout)
	files := slices.Clone(l.Command)
	for _, name := range []string{l.Command[0], "node", "python3"} { // a script finds its interpreter by name
		if found, err := exec.LookPath(name); err == nil {
			files = append(files, found)
		}
	}
	for _, name := range files {
		if name = tree.Abs(l.Dir, name); view.Kind(name) != tree.File {
			continue
		}
		for _, file := range []string{filepath.Join(view.Real(filepath.Dir(name)), filepath.Base(name)), view.Real(name)} {
			around := filepath.Dir(file)
			if above, _, inPackage := strings.Cut(file, "/node_modules/"); inPackage {
				around = above + "/node_modules"
			} else if parent := filepath.Dir(around); filepath.Base(around) == "bin" && parent != home+"/.local" && !tree.Within(home, parent) && !tree.Within(checkout, parent) {
				around = parent
			}
			if tree.Within(home, around) || tree.Within(checkout, around) {
				around = file
			}
			paths = append(paths, around)
		}
	}
	// There npx looks first, and node for a script's packages.
	return append(paths, filepath.Join(l.Dir, "node_modules"), filepath.Join(l.Dir, "package.json"))
}

// hideBeside hides all that the roots hold, apart from what is kept and the way to dir.
func hideBeside(spec *jail.Spec, kept []string, dir string, roots ...string) error {
	var hidden []jail.Limit
	within := func(path string) func(string) bool {
		return func(folder string) bool { return tree.Within(path, folder) }
	}
	ways, done := slices.Concat(kept, roots, []string{dir}), map[string]bool{}
	for folders := slices.Clone(roots); len(folders) > 0; folders = folders[1:] {
		if done[folders[0]] || slices.ContainsFunc(kept, within(folders[0])) {
			continue
		}
		done[folders[0]] = true
		entries, err := os.ReadDir(folders[0])
		if err != nil {
			return fmt.Errorf("cannot confine the server to its folders: %w", err)
		}
		for _, entry := range entries {
			switch path := filepath.Join(folders[0], entry.Name()); {
			case !entry.IsDir() && !entry.Type().IsRegular(), slices.Contains(kept, path):
			case slices.ContainsFunc(ways, func(way string) bool { return tree.Within(way, path) }):
				folders = append(folders, path)
			default:
				hidden = append(hidden, jail.Limit{Path: path, Folder: entry.IsDir(), Rule: "the server's own folders"})
			}
		}
	}
	// The policy's limits below these have nothing left to stand on.
	masked := map[string]bool{}
	for _, limit := range hidden {
		masked[limit.Path] = true
	}
	covered := func(path string) bool {
		for !masked[path] && path != filepath.Dir(path) {
			path = filepath.Dir(path)
		}
		return masked[path]
	}
	for _, limits := range []*[]jail.Limit{&spec.Hidden, &spec.ReadOnly, &spec.Absent} {
		*limits = slices.DeleteFunc(*limits, func(l jail.Limit) bool { return covered(l.Path) })
	}
	for _, paths := range []*[]string{&spec.Visible, &spec.StandIns, &spec.Closed} {
		*paths = slices.DeleteFunc(slices.Clone(*paths), covered)
	}
	spec.Hidden = append(spec.Hidden, hidden...)
	return nil
}
