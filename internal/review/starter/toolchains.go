package starter

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// gitRoutine is what git does every day that loses no work and stays on the machine.
// The last use of an option counts, so the switch cannot be made to discard changes.
// With Verge that rule also covers "git checkout -b topic" and "git switch main".
const gitRoutine = "git add *,git commit *,git switch * --no-force --no-discard-changes," +
	"git stash,git stash push -m *,git stash pop *,git stash apply *"

// nodeQueries look at what is installed. Those that ask the registry, such as outdated, are left out.
var nodeQueries = []struct{ manager, routine string }{
	{"npm", "npm ls *,npm explain *,npm pkg get *,npm run"},
	{"pnpm", "pnpm list *,pnpm why *"},
	{"yarn", "yarn list *,yarn why *"},
	{"bun", "bun pm ls"},
}

// toolchain is the commands that come with a kind of project. Commas divide them.
type toolchain struct {
	// files are those of which one must be present. With mention, it must hold that text.
	files, mention string
	routine, held  string
}

const pythonFiles = "pyproject.toml setup.py setup.cfg tox.ini requirements.txt requirements-dev.txt"

var toolchains = []toolchain{
	{files: "go.mod go.work", routine: "go build *,go test *,go vet *,go fmt *,gofmt *," +
		"go doc *,go list ./...,go list -m all,go mod graph,go mod verify,go mod why *", held: "go get"},
	{files: ".golangci.yml .golangci.yaml .golangci.toml", routine: "golangci-lint run *"},
	{files: "Cargo.toml", routine: "cargo build *,cargo check *,cargo test *,cargo clippy *,cargo fmt *", held: "cargo add,cargo publish"},
	{files: "tsconfig.json", routine: "npx tsc --noEmit"},
	{files: "package.json", mention: "node --test", routine: "node --test *"},
	{files: "package.json", mention: `"eslint":`, routine: "npx eslint *"},
	{files: "package.json", mention: `"prettier":`, routine: "npx prettier *"},
	{files: "package.json", mention: `"vitest":`, routine: "npx vitest run *"},
	{files: "package.json", mention: `"jest":`, routine: "npx jest *"},
	{files: "uv.lock", routine: "uv pip list,uv pip show *,uv tree", held: "uv add,uv publish"},
	{files: "poetry.lock", routine: "poetry show,poetry check", held: "poetry add,poetry publish"},
	{files: pythonFiles, routine: "pip list,pip show *,pip freeze,pip check,python -m pip list,python3 -m pip list", held: "pip install,twine upload"},
	{files: "manage.py", routine: "python manage.py test *,python manage.py check *", held: "python manage.py migrate"},
	{files: "alembic.ini", held: "alembic upgrade,alembic downgrade"},
	{files: "pom.xml", routine: "mvn compile,mvn test,mvn verify", held: "mvn deploy"},
	{files: "gradlew", routine: "./gradlew build,./gradlew test,./gradlew check", held: "./gradlew publish"},
	{files: "Gemfile", mention: "rspec", routine: "bundle exec rspec *"},
	{files: "Gemfile", mention: "rubocop", routine: "bundle exec rubocop *"},
}

// pythonTools are used by a project that mentions them, or has one of their own files.
var pythonTools = []struct{ name, files, routine string }{
	{"pytest", "pytest.ini conftest.py tests/conftest.py", "pytest *,python -m pytest *,python3 -m pytest *"},
	{"ruff", "ruff.toml .ruff.toml", "ruff check *,ruff format *"},
	{"mypy", "mypy.ini .mypy.ini", "mypy *"},
	{"black", "", "black *"},
	{"flake8", ".flake8", "flake8 *"},
	{"pyright", "pyrightconfig.json", "pyright *"},
}

func (f *fitting) addToolchains() {
	// What only reads, such as git log, needs no rule. The rest is not tried: what
	// it would take in today says nothing of tomorrow.
	for _, command := range commands(gitRoutine) {
		f.allow = append(f.allow, "Bash("+command+")")
	}
	f.hold("git push")
	// The wildcards would let these through. The first resets a branch, and the
	// others take untracked files away, a new policy and secrets among them.
	for _, command := range commands("git switch -C,git stash push * -u,git stash push * -a") {
		f.hold(command)
	}
	for _, q := range nodeQueries {
		if f.has("package.json") && q.manager == f.nodeManager() {
			f.offerAll(q.routine)
		}
	}
	for _, t := range toolchains {
		if !f.has(t.files) || t.mention != "" && !f.mentions(t.files, t.mention) {
			continue
		}
		f.offerAll(t.routine)
		for _, command := range commands(t.held) {
			f.hold(command)
		}
	}
	// The survey leaves out what git ignores.
	_, noVenv := os.Stat(filepath.Join(f.read.Root, ".venv", "bin"))
	if f.has(pythonFiles) && noVenv == nil {
		f.offerAll("source .venv/bin/activate,. .venv/bin/activate")
	}
	if f.has(pythonFiles) && !f.has(pythonTools[0].files) && !f.mentions(pythonFiles, "pytest") {
		f.offerAll("python -m unittest *,python3 -m unittest *")
	}
	for _, tool := range pythonTools {
		if !f.has(tool.files) && !f.mentions(pythonFiles, tool.name) {
			continue
		}
		for _, command := range commands(tool.routine) {
			f.offer(command)
			if noVenv == nil && strings.HasPrefix(command, tool.name) {
				f.offer(".venv/bin/" + command)
			}
			for _, manager := range []string{"uv", "poetry"} {
				if f.has(manager+".lock") && strings.HasPrefix(command, tool.name) {
					f.offer(manager + " run " + command)
				}
			}
		}
	}
}

func (f *fitting) offerAll(list string) {
	for _, command := range commands(list) {
		f.offer(command)
	}
}

func commands(list string) []string {
	return slices.Collect(strings.FieldsFuncSeq(list, func(c rune) bool { return c == ',' }))
}
