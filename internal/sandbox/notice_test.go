package sandbox

import (
	"testing"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/word"
)

func TestOnlyProjectCodeGetsTheDotenvNotice(t *testing.T) {
	places, project := config.DefaultPlaces(t.TempDir()), t.TempDir()
	set := config.Build(places, project, config.Inline{})
	g := gate.Options{Load: func(config.Places, string) *config.Set { return set }}.Open(places, project)
	for line, want := range map[string]string{
		"npx tsc --noEmit && npx prettier --check .":                                "",
		"npm run lint; npm run format:check; pnpm clean; yarn lint":                 "",
		"npm pkg get version; npm config get registry; npm root; npm version patch": "",
		"python -m pip freeze; python3 -m py_compile a.py":                          "",
		"uv run ruff check .; make lint clean":                                      "",
		"go build ./... && go tool cover -func=c.out; env | wc":                     "",

		"npm run build":                                         "npm run build",
		"npm run lint && npm test":                              "npm test",
		"make lint test":                                        "make lint test",
		"timeout 60 npx vitest run":                             "npx vitest run",
		"go build -o srv . && ./srv":                            "./srv",
		"source .venv/bin/activate && python -m pytest -q":      "python -m pytest -q",
		"source scripts/setup.sh":                               "source scripts/setup.sh",
		"python -c 'import app'":                                "inline",
		"python - <<EOF\nimport app\nEOF":                       "inline",
		"node -e 'require(\"child_process\").execSync(\"ls\")'": "inline",
	} {
		var got string
		if _, cmd := projectCode(g.Outline(gate.ShellCall(line, project))); cmd != nil && isInline(cmd) {
			got = "inline"
		} else if cmd != nil {
			got = word.Join(cmd.Words)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
