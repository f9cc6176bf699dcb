package program

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// A package manager that lists what is installed only reads, unless the repository
// has a say in how it starts. Each function here makes a listing plain where it has none.

// npmLists accepts npm's weekly check for a newer npm, which goes to the user's own
// registry. A .npmrc could name another, or move the logs that npm writes and prunes.
func npmLists(r *Run) {
	if among("ls explain root prefix", r.Sub[0]) &&
		listsOnly(r, "--no-update-notifier -a --depth --omit --json -l -p -g -s -q -w --workspaces", ".npmrc") {
		nodeListed(r)
	}
}

// pnpmLists knows that pnpm loads hooks, and fetches the plugins and the version of
// itself that a project asks for.
func pnpmLists(r *Run) {
	if !among("list why root", r.Sub[0]) ||
		!listsOnly(r, "--depth --json -g -r -s -P -D", ".npmrc .pnpmfile.cjs .pnpmfile.mjs pnpm-workspace.yaml package.yaml package.json5") {
		return
	}
	for _, name := range listsAbove(r, "package.json pnpm-lock.yaml") {
		text, ok := r.World.OptionalText(r.Dir, name)
		// An escape could spell any key.
		if !ok || !word.Known(text) || slices.ContainsFunc([]string{"packageManager", "devEngines", "configDependencies", `"pnpm"`, `\u`, `\x`},
			func(key string) bool { return strings.Contains(text, key) }) {
			return
		}
	}
	nodeListed(r)
}

func nodeListed(r *Run) {
	if r.Plain = true; r.Has("-g") {
		return
	}
	for _, name := range listsAbove(r, "package.json package-lock.json pnpm-lock.yaml") {
		if tree.Within(name, r.World.Tree().Real(r.World.Project())) {
			r.Use(Read, name)
		}
	}
	// npm quotes a manifest that it cannot parse, and a member's may be a link to any file.
	nodeWorkspaces(r)
}

// cargoLists is for "cargo install --list". A toolchain file can name the cargo that runs.
func cargoLists(r *Run) {
	if r.Sub[0] == "install" && r.Has("--list") && len(r.Operands) == 0 && listsOnly(r, "--list -q", ".cargo rust-toolchain rust-toolchain.toml") {
		r.Plain = true
	}
}

// uvLists is for "uv tool list". Its other listings start the project's interpreter.
func uvLists(r *Run) {
	if r.Sub[1] == "list" && len(r.Operands) == 0 && listsOnly(r, "-q --show-paths", "uv.toml") {
		r.Plain = true
	}
}

// listsOnly reports whether the machine's own program runs in the project, with no
// options but those given, and with none of the named settings in its way.
func listsOnly(r *Run, options, settings string) bool {
	view := r.World.Tree()
	project := view.Real(r.World.Project())
	// To npm, "--json=--logs-dir=x" is two options.
	foreign := func(f action.Flag) bool { return !among(options, f.Name) || strings.HasPrefix(f.Value, "-") }
	if view.IsBlind() || r.Words[0] != r.Program || r.Loose || r.Open || len(r.Env) > 0 || slices.ContainsFunc(r.Flags, foreign) || !word.Known(r.Dir) ||
		!tree.Within(view.Real(r.Dir), project) || tree.Within(view.Real(view.Home), project) || len(listsAbove(r, settings)) > 0 {
		return false
	}
	// A hook shares its PATH with the agent's shell. A version manager's shim lets the repository choose the program.
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if name := r.Abs(path.Join(dir, r.Program)); r.Kind(name) != tree.Missing {
			file := view.Real(name)
			return !tree.Within(file, project) && !slices.ContainsFunc(strings.Split(name+file, "/"), func(part string) bool {
				return part != "" && among("shims corepack .volta volta-shim .proto", part)
			})
		}
	}
	return false
}

// listsAbove returns the files of these names in and above the working folder, apart
// from the user's own in the home folder.
func listsAbove(r *Run, names string) (found []string) {
	view := r.World.Tree()
	for dir := view.Real(r.Dir); ; dir = path.Dir(dir) {
		for name := range strings.FieldsSeq(names) {
			own := name[0] == '.' && dir == view.Real(view.Home)
			if name = path.Join(dir, name); !own && r.Kind(name) != tree.Missing {
				found = append(found, name)
			}
		}
		if dir == path.Dir(dir) {
			return found
		}
	}
}
