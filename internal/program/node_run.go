package program

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

func nodeManager(r *Run) { toolStaysHome(r, "-C", "--cwd", "--prefix") }

// nodeBareYarn knows that yarn alone installs.
func nodeBareYarn(r *Run) {
	if len(r.Sub) == 0 && !r.Has("-v", "-h") {
		r.AlsoIs("install")
	}
}

func nodeAlsoInstalls(r *Run)  { r.AlsoIs("install") }
func nodeAlsoPublishes(r *Run) { r.AlsoIs("publish") }

func nodeYarn(r *Run) {
	if nodeManager(r); len(r.Sub) == 0 && !r.Has("-v", "-h") {
		nodeInstall(r)
	}
}

func nodeBun(r *Run) {
	nodeManager(r)
	toolConfig(r, "-r", "-c")
	if interpretInline(r) && len(r.Sub) > 0 {
		r.Inject(r.Value("-e", "-p"), r.Last("-e", "-p"))
	}
}

// nodeRun runs a package script, with the steps before and after it.
func nodeRun(r *Run) {
	if len(r.Operands) == 0 || r.Program == "bun" && r.Has("-e", "-p") {
		return
	}
	name, args := r.Operand(0), r.From(1)
	if r.Program != "npm" && len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	found := false
	for _, p := range nodeSelected(r) {
		for _, script := range p.matching(name) {
			found, p.possible = true, p.possible || !word.Known(name)
			p.runWithSteps(r, script, args)
		}
		if name == "restart" && !p.has(name) {
			p.runWithSteps(r, "stop", nil)
			p.runWithSteps(r, "start", nil)
		}
	}
	switch {
	case found:
	case r.Program == "npm" || r.Program == "pnpm" && !r.Defaulted:
	case r.Program == "pnpm" && (name == "test" || name == "start"):
	case r.Program == "bun" && strings.HasSuffix(name, ".sh"):
		r.RunFile(r.Operands, false)
	case r.Program == "bun" && (path.Ext(name) != "" || name == "-"):
		if name == "-" { // a name with an extension is no subcommand
			toolDoubtsDefault(r)
		}
		interpretFile(r, inlineJavaScript, r.Operands)
	default:
		// With no such script the name is a program's.
		r.Loose = r.Loose || nodeCouldExec(r, name)
		toolDelegates(r, append([]string{name}, args...))
	}
}

// nodeCouldExec reports whether a name that is no script could start a program.
// Otherwise the tool only complains, as "run" would.
func nodeCouldExec(r *Run, name string) bool {
	view := r.World.Tree()
	if view.Changed() || !word.Known(r.Dir) {
		return true
	}
	filters := r.Values("-F")
	if r.Program == "pnpm" && len(filters) == 1 && !strings.ContainsAny(filters[0], "*.!") && len(nodeSelected(r)) == 0 {
		return false // no package has that name
	}
	if !strings.Contains(name, ":") || strings.Contains(name, "/") || len(filters) > 0 {
		return true
	}
	// lint:fix is a script's name, unless a package has installed such a program.
	for dir := r.Dir; dir != "/"; dir = path.Dir(dir) {
		if view.Kind(dir+"/node_modules/.bin/"+name) != tree.Missing {
			return true
		}
	}
	return false
}

// nodeShadowed is for a built-in subcommand that is often meant as a script,
// which some versions of the tool would run.
func nodeShadowed(r *Run) {
	for _, p := range nodeSelected(r) {
		p.possible = true
		p.runWithSteps(r, r.Sub[0], nil)
	}
}

func nodeLifecycle(r *Run, scripts ...string) {
	if toolSwitch(r, "--ignore-scripts") {
		return
	}
	for _, p := range nodeSelected(r) {
		for _, script := range scripts {
			p.run(r, script, nil)
		}
	}
}

func nodeInstall(r *Run) {
	if toolFetches(r); len(r.Operands) == 0 && !r.Has("-g") {
		nodeLifecycle(r, "preinstall", "install", "postinstall", "preprepare", "prepare", "postprepare")
	}
}

func nodeInstallTest(r *Run) {
	nodeInstall(r)
	nodeLifecycle(r, "pretest", "test", "posttest")
}

func nodePack(r *Run) { nodeLifecycle(r, "prepack", "prepare", "postpack") }

func nodePublish(r *Run) {
	toolPublishes(r)
	nodeLifecycle(r, "prepublishOnly", "prepack", "prepare", "postpack", "publish", "postpublish")
}

func nodeVersion(r *Run) {
	if len(r.Operands) > 0 || r.Program == "yarn" {
		nodeLifecycle(r, "preversion", "version", "postversion")
	}
}

func nodeExec(r *Run) {
	if len(r.Sub) == 0 {
		nodeManager(r)
	}
	dirs := []string{r.Dir}
	if r.Has("-w", "-F", "-r", "--workspaces") {
		if selected := nodeSelected(r); len(selected) > 0 {
			dirs = nil
			for _, p := range selected {
				dirs = append(dirs, p.dir)
			}
		}
	}
	child := Child{Stdin: r.Stdin, How: Delegated}
	switch {
	case r.Has("-c"):
		child.Shell, child.Script = true, r.Value("-c")+" "+strings.Join(r.Operands, " ")
	case len(r.Operands) == 0:
		child.Words = []string{"sh"}
	case r.Program == "yarn" && len(r.Operands) == 1 && r.Sub[0] == "exec":
		child.Shell, child.Script = true, r.Operand(0)
	default:
		if child.Words = toolFromPackage(r, r.Operands); child.Words == nil {
			return
		}
	}
	for _, child.Dir = range dirs {
		r.Stdout = r.World.Start(child)
	}
}

// nodeYarnWorkspace runs yarn again in each of the chosen workspaces.
func nodeYarnWorkspace(r *Run) {
	words, filters := r.Operands, r.Values("--include")
	switch r.Sub[len(r.Sub)-1] {
	case "workspace":
		words, filters = r.From(1), []string{r.Operand(0)}
	case "run":
		words = append([]string{"run"}, words...)
	}
	if len(words) == 0 {
		return
	}
	chosen := nodeFilter(r, nodeWorkspaces(r), filters)
	if len(chosen) == 0 {
		chosen = []nodePackage{{dir: r.Dir, possible: true}}
	}
	for _, p := range chosen {
		r.World.Start(Child{Words: append([]string{"yarn"}, words...), Dir: p.dir, Stdin: r.Stdin, How: Delegated, Possible: p.possible})
	}
}

func nodeCorepack(r *Run) {
	if words := toolFromPackage(r, r.Operands); len(words) > 0 && among("npm npx pnpm pnpx yarn yarnpkg", words[0]) {
		toolDelegates(r, words)
	}
}

// nodeMonorepo runs the named tasks wherever they may run. The task graph is in
// the tool's own configuration, which is not read.
func nodeMonorepo(r *Run) {
	if r.Has("--dry-run") && r.Program == "turbo" {
		return
	}
	tasks := slices.Concat(r.Operands, r.Values("-t"))
	if r.Separator >= 0 {
		tasks = tasks[:r.Separator]
	}
	found := false
	for _, p := range nodeFilter(r, nodeWorkspaces(r), slices.Concat(r.Values("-F"), r.Values("--scope"))) {
		p.possible = true
		for _, task := range strings.Split(strings.Join(tasks, ","), ",") {
			if r.Program == "nx" && !p.has(task) {
				task = strings.TrimPrefix(task, path.Base(p.Name)+":")
			}
			for _, script := range p.matching(strings.TrimPrefix(task, p.Name+"#")) {
				found = true
				p.runWithSteps(r, script, nil)
			}
		}
	}
	if !found {
		toolDoubtsDefault(r)
	}
}

func nodeNxRelease(r *Run) {
	if !slices.Contains([]string{"version", "changelog", "plan"}, r.Operand(0)) {
		toolPublishes(r)
	}
}

// nodeRunAll starts the scripts that patterns such as "lint:*" name.
func nodeRunAll(r *Run) {
	for _, operand := range r.Operands {
		nodeRunPattern(r, operand)
	}
}

func nodeRunPattern(r *Run, command string) {
	pattern, args, _ := strings.Cut(command, " ")
	for _, p := range nodeNearest(r) {
		for _, script := range p.names() {
			if glob.Match(word.Fill(pattern, "*"), script) {
				r.World.Start(Child{Shell: true, Script: "npm run " + word.Quote(script) + " -- " + args, Dir: p.dir, How: Delegated})
			}
		}
	}
}

func nodeConcurrently(r *Run) {
	for _, command := range r.Operands {
		if tool, script, ok := strings.Cut(command, ":"); ok && among("npm pnpm yarn bun", tool) {
			nodeRunPattern(r, script)
		} else {
			r.World.Start(Child{Shell: true, Script: command, Dir: r.Dir, How: Delegated})
		}
	}
}

func nodeShellWords(r *Run) {
	r.World.Start(Child{Shell: true, Script: strings.Join(r.Operands, " "), Dir: r.Dir, Stdin: r.Stdin, How: Delegated})
}

// nodeDotenv covers the programs that load .env and then run a command.
func nodeDotenv(r *Run) {
	files, words := r.Values("-e"), r.Operands
	if r.Operand(0) == "run" {
		words = r.From(1)
	}
	if end := slices.Index(words, "--"); end >= 0 && strings.HasPrefix(words[0], "-") {
		for i, w := range words[:end] {
			if w == "-f" || w == "--env-file" {
				files = append(files, words[i+1])
			}
		}
		words = words[end:]
	}
	if len(files) == 0 && word.Known(r.Dir) && r.World.Tree().Kind(r.Abs(".env")) != tree.Missing {
		files = []string{".env"}
	}
	r.Each(Read, files)
	toolDelegates(r, words)
}

func nodeLinter(r *Run) {
	if r.Program != "prettier" {
		toolConfig(r, "-c")
	}
	toolConfig(r, "--config", "--plugin", "--parser", "--rulesdir", "-f")
	toolRewrites(r, r.Has("--fix", "-w", "--write"))
}

func nodeTester(r *Run) {
	toolConfig(r, "-c", "--config", "-r", "--dir", "--file", "-R", "--reporter", "--reporters", "--rootDir", "--environment",
		"--setupFiles", "--setupFilesAfterEnv", "--globalSetup", "--globalTeardown", "--runner", "--testRunner")
	r.Each(Guess, r.Operands)
}
