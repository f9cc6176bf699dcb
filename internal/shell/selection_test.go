package shell_test

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/verge/verge/internal/glob"
)

// TestSelectionsAgreeWithRealPrograms runs searches and archivers on a small
// tree in which every file is guarded, and compares the files that they name with
// those that the analysis says they take in. After "~", it may take in more.
func TestSelectionsAgreeWithRealPrograms(t *testing.T) {
	names := strings.Fields(`.env .hidden/h.go .lint.json a.txt B.TXT top.go secrets/key.txt secrets/deep/tls.pem src/main.go
		src/util.js src/gen/out.go src/.local.js src/app/[id]/page.js docs/guide.md docs/draft.md build/x.js`)
	files := []txtar.File{
		{Name: ".gitignore", Data: []byte(".env\nsecrets/\n/build\ngen\n")},
		{Name: "docs/.ignore", Data: []byte("draft.md\n")},
		{Name: "TRACKED", Data: []byte("a.txt top.go src/main.go src/util.js src/app docs/guide.md .hidden")},
	}
	for _, name := range names {
		files = append(files, txtar.File{Name: name, Data: []byte("KEY\n")})
	}
	p := layOut(t, files)
	p.guarded = nil
	for _, name := range names {
		p.guarded = append(p.guarded, glob.Compile(p.dir, glob.Escape(name), true))
	}
	for line := range strings.Lines(selectionCases) {
		command, generous := strings.CutPrefix(strings.TrimSpace(line), "~")
		if command == "" {
			continue
		}
		t.Run(command, func(t *testing.T) {
			name, _, _ := strings.Cut(command, " ")
			if version, _ := exec.Command(name, "--version").Output(); len(version) == 0 || strings.Contains(strings.ToLower(string(version)), "bsd") {
				t.Skipf("needs %s, in GNU's version if there is one", name)
			}
			cmd := exec.Command("sh", "-c", command)
			cmd.Dir, cmd.Env = p.dir, []string{"HOME=" + p.home, "PATH=/usr/bin:/bin:/usr/local/bin", "GIT_CONFIG_NOSYSTEM=1"}
			out, _ := cmd.Output() // a search that finds nothing fails
			var printed []string
			for _, w := range strings.Fields(string(out)) {
				printed = append(printed, path.Clean(strings.TrimPrefix(strings.Trim(w, "'"), p.dir+"/")))
			}
			found := p.findings(command)
			if !slices.ContainsFunc(names, func(name string) bool { return slices.Contains(printed, name) }) {
				t.Errorf("the program named no file: %q", out)
			}
			for _, name := range names {
				taken, predicted := slices.Contains(printed, name), slices.Contains(found, "read "+name)
				if taken && !predicted || predicted && !taken && !generous {
					t.Errorf("%s: taken %v, predicted %v", name, taken, predicted)
				}
			}
		})
	}
}

const selectionCases = `
grep -rl KEY
grep -rl KEY src docs/ a.txt
grep -rl KEY . --include='*.go' --include='*.md'
grep -rl KEY . --include='*.go' --exclude='m*'
grep -rl KEY . --exclude='m*' --include='*.go'
grep -rl KEY . --exclude='*.txt' --exclude-dir='s*'
grep -rl KEY . --exclude-dir=src/gen --exclude=src/main.go
grep -rl KEY --exclude-dir='.*'
grep -rl KEY src docs --exclude-dir=src
grep -l KEY .env a.txt src/main.go --exclude=.env
rg -l KEY
rg -l KEY src secrets build
rg -l KEY --hidden
rg -l KEY -u
rg -l KEY -uu
rg -l KEY --no-ignore-vcs
rg -l KEY --no-ignore-dot
rg -l KEY --no-ignore --ignore
rg -l KEY -g '*.go'
rg -l KEY -g '*.{js,txt}' -g '!util*'
rg -l KEY -g '!app' -g '*.js'
rg -l KEY -g 'src/**'
rg -l KEY -g '**/secrets/**' -g '*.md'
rg -l KEY -g '/top.go' -g 'src/*.js' .
rg -l KEY -uu -g '!secrets/**' -g '!.*'
rg -l KEY -uu -g '!/gen' -g '!deep/' ./src secrets
rg -l KEY -uu -g '!src/gen' "$PWD"
rg -l KEY --iglob '*.txt'
rg -l KEY -t json -t js
rg -l KEY -uu -t go --max-depth 2
~rg -l KEY -T go
fdfind -t f -x grep -l KEY
fdfind -t f -H -x grep -l KEY
fdfind -t f -I -e txt -X grep -l KEY
fdfind -t f -u -E secrets -E '*.js' -d 2 -x grep -l KEY
fdfind -t f -u '^ma|\.pem$' -x grep -l KEY
fdfind -t f -g '*.{go,md}' src docs -x grep -l KEY
find . -type f -exec grep -l KEY {} +
find src/ docs -path 'src/*' -type f -exec grep -l KEY {} +
find . -iname '*.txt' -o -name '*.go' -exec grep -l KEY {} \;
find . \( -path ./src -o -name '.?*' \) -prune -o -type f -print | xargs grep -l KEY
find . -path ./src -prune -o -name '*.go' | xargs grep -l KEY
find . -mindepth 2 -maxdepth 2 ! \( -name '*.go' -or -type d \) | xargs grep -l KEY
find . -name '*.md' -print , -name '[a-b].*' -print | xargs grep -l KEY
find . -type f | grep -v 'src\|^\./\.' | xargs grep -l KEY
~find . -type f -size -1 -o -regex '.*go' | xargs grep -l KEY
tar cvf /dev/null .
tar cvf /dev/null --exclude='*.go' --exclude=deep --exclude=./docs .
tar cvf /dev/null --exclude=src/gen --exclude='s*/key.txt' src secrets
tar cvf /dev/null --exclude=./src --exclude=secrets/ src secrets
tar cvf /dev/null src --exclude='*.go' .hidden docs
zip -r ../1.zip . -x '*.go' 'secrets/*' main.go
zip -r ../2.zip src a.txt -i '*.js'
git grep -l KEY
git grep -l KEY -- '*.go' 'src/app/[id]/page.js'
git grep -l KEY -- 's*' ':!*.go'
git grep -l KEY -- ':(glob)**/*.go' ':(exclude).hidden'
git grep -l KEY -- ':(icase)SRC' ':^src/app'
git grep -l KEY -- ':(exclude,glob)*.go'
git -C src grep -l --full-name KEY :/ ':/!*main.go'
git grep -l --untracked KEY
git grep -l --no-index KEY
git diff --cached --no-prefix -- src ':!src/util.js'
git ls-files -o --exclude-standard | xargs grep -l KEY
`
