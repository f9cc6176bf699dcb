package shell_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

func TestListingsArePlainWhereTheRepositoryHasNoSay(t *testing.T) {
	const npm = "npm ls"
	for _, c := range []struct {
		command, file, text string
		plain               bool
	}{
		{command: npm, plain: true},
		{command: npm + " -g --depth=0 --json", plain: true},
		{command: "npm --no-update-notifier why a", plain: true},
		{command: npm, file: "~/.npmrc", plain: true},
		{command: "npm explain a; npm root; npm prefix", plain: true},
		{command: npm, file: ".npmrc"},
		{command: npm + " --registry=https://example.com"},
		{command: npm + " --update-notifier"},
		{command: npm + " --logs-dir=logs"},
		{command: npm + " --json=--logs-dir=logs"},
		{command: npm + " $X"},
		{command: "npm view a --no-update-notifier"},
		{command: "cd .. && " + npm},
		{command: "echo logs-dir=. > .npmrc; " + npm},
		{command: "npm_config_cache=. " + npm},
		{command: "./" + npm},
		{command: "cd src && " + npm, file: ".npmrc"},
		{command: npm, file: "bin/npm"},
		{command: npm, file: "~/shims/npm"},
		{command: "pnpm ls --depth 0", plain: true},
		{command: "pnpm why a", plain: true},
		{command: "pnpm outdated"},
		{command: "pnpm list", file: ".pnpmfile.cjs"},
		{command: "pnpm list", file: "pnpm-workspace.yaml"},
		{command: "pnpm list", file: "package.json", text: `{"packageManager": "pnpm@9.0.0"}`},
		{command: "pnpm list", file: "package.json", text: `{"\u0070ackageManager": "pnpm@9.0.0"}`},
		{command: "cargo install --list", plain: true},
		{command: "cargo install --list", file: "rust-toolchain.toml"},
		{command: "cargo install"},
		{command: "cargo tree"},
		{command: "uv tool list", plain: true},
		{command: "uv tool list --outdated"},
		{command: "uv pip list"},
	} {
		files := []txtar.File{{Name: "package.json", Data: []byte("{}")}, {Name: "src/a.js"}}
		for name := range strings.FieldsSeq("npm pnpm cargo uv") {
			files = append(files, txtar.File{Name: "~/bin/" + name})
		}
		if c.file != "" {
			files = append(files, txtar.File{Name: c.file, Data: []byte(c.text)})
		}
		t.Run(c.command+" with "+c.file, func(t *testing.T) {
			p := layOut(t, files)
			t.Setenv("PATH", p.dir+"/bin:"+p.home+"/shims:"+p.home+"/bin")
			if found := p.findings(c.command); slices.Contains(found, "plain") != c.plain {
				t.Errorf("found %q", found)
			}
		})
	}
}

func TestAListingReadsTheManifestsOfAWorkspace(t *testing.T) {
	p := layOut(t, txtar.Parse([]byte("-- ~/bin/npm --\n-- .env --\n-- package.json --\n{\"workspaces\": [\"w\"]}\n-- w/package.json --\n-> ../.env\n")).Files)
	t.Setenv("PATH", p.home+"/bin")
	if found := p.findings("npm ls"); !slices.Contains(found, "read .env") {
		t.Errorf("found %q", found)
	}
}
