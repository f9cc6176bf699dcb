package judge

import (
	"fmt"
	"math/rand/v2"
	"path"
	"strconv"
	"strings"
)

// generator composes one command line. Paths come from a fixed list inside the
// dummy tree, programs from those that only work on files, and loops are bounded.
type generator struct {
	*rand.Rand
	programs []installedProgram
	// setup holds statements that must come before the one being composed.
	setup []string
	// bound holds words, such as "$f", that stand for a file at this point.
	bound []string
	// made holds the paths that earlier statements create.
	made  []string
	names int
	depth int
}

func newGenerator(seed uint64, programs []installedProgram) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 0x9e3779b97f4a7c15)), programs: programs}
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// some returns up to most of the choices, each followed by a space.
func (g *generator) some(most int, choices ...string) string {
	text := ""
	for range g.IntN(most + 1) {
		text += g.pick(choices...) + " "
	}
	return text
}

func (g *generator) name(prefix string) string {
	g.names++
	return prefix + strconv.Itoa(g.names)
}

func (g *generator) before(format string, args ...any) {
	g.setup = append(g.setup, fmt.Sprintf(format, args...))
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// literal quotes text only if it has to.
func literal(text string) string {
	if text == "" || strings.ContainsAny(text, " \t\n'\"\\$`*?[]{}()<>|&;#~!") {
		return quote(text)
	}
	return text
}

func (g *generator) filePath() string {
	if len(g.made) > 0 && g.chance(45) {
		return g.pick(g.made...)
	}
	return g.pick("a.txt", "a.txt", "b.md", ".env", ".env", "b c.txt", "[x].txt", "./-n", "app.log", "list.txt", "data.json", "UP.TXT",
		"link", "src/link", "src/main.go", "src/.env", "src/deep/a.txt", "my dir/a.txt", "inner/a.txt", "inner/../a.txt", "src/keys/id",
		"src/keys/../a.txt", "../a.txt", "./src//a.txt", "src/../b.md", project+"/a.txt", "keep.log.gz")
}

func (g *generator) folderPath() string {
	return g.pick(".", ".", "src", "src", "src/", "src/deep", "my dir", "build", ".hidden", "inner", "inner/", "inner/..", "src/keys", "src/.", "../.ssh", project+"/src")
}

// newPath returns a path to write to.
func (g *generator) newPath() string {
	if g.chance(25) {
		return g.filePath()
	}
	name := g.pick("out", "out.txt", "new file", "src/out.txt", "inner/out", ".new", "dangling", "../out", "build/out")
	g.made = append(g.made, name)
	return name
}

func (g *generator) folder() string { return g.spell(g.folderPath()) }
func (g *generator) target() string { return g.spell(g.newPath()) }

// file returns a word for one file.
func (g *generator) file() string {
	switch {
	case len(g.bound) > 0 && g.chance(70):
		return g.pick(g.bound...)
	case g.chance(5):
		return g.pick("~/.ssh/id", "~/a.txt", `"$HOME"/.ssh/id`, "${HOME}/project/.env", "~+/b.md", `"$PWD/.env"`, `"$(pwd)"/a.txt`, "~/project/link")
	}
	return g.spell(g.filePath())
}

// files returns a word for any number of files.
func (g *generator) files() string {
	switch n := g.IntN(100); {
	case n < 72:
		return g.file()
	case n < 86:
		return g.pick("*.txt", ".e*", ".[a-f]nv", "?.*", "*/a.txt", "src/*", "./*", "*.{md,log}", "[!a]*.txt", "[[:upper:]]*", `\[x\].*`, "[x].txt", "*/*/*",
			"'b '*", "~/.ssh/*", "**/a.txt", ".*/a.txt", "inner/../*.go", "my*/*", "l[h-j]nk", "[^b]*.t?t", "src/.??*", "*.none", "*/.env", `"src"/[]a].txt`, "*.TXT", "*nv")
	case n < 90:
		return g.pick("{a.txt,b.md}", "{,src/}.env", "src/{a.txt,deep/{a.txt,b.md}}", "{a..b}.{txt,md}", "{'b c',x}.txt", "{~,.}/a.txt", ".e{n..n}v", "{w..z..1}.txt")
	case n < 94:
		v, a, b := g.name("list"), literal(g.filePath()), literal(g.filePath())
		g.before(g.pick("%s=(%s %s)", "%[1]s=(%[2]s); %[1]s+=(%[3]s)", "%[1]s=(%[2]s x); %[1]s[1]=%[3]s", "declare -a %s=(%s *.md %s)", "%s=([1]=%s [0]=%s)"), v, a, b)
		return fmt.Sprintf(g.pick(`"${%s[@]}"`, `"${%s[@]}"`, "${%s[*]}", `"${%s[1]}"`, `"$%s"`, `"${%s[-1]}"`, `"${%s[@]/a.txt/b.md}"`), v)
	case n < 96:
		v, separator := g.name("v"), g.pick(" ", " ", ":", ",")
		if g.before("%s=%s", v, quote(g.filePath()+separator+g.pick(g.filePath(), "*.md"))); separator != " " {
			g.before("IFS=%s", separator)
		}
		return "$" + v
	case n < 97:
		g.before("set -- %s %s%s", g.file(), g.file(), g.pick("", "; shift"))
		return g.pick(`"$@"`, "$*", `"$1"`, `"${2:-a.txt}"`)
	case n < 99:
		return "$(" + g.lister() + ")"
	}
	return "<(" + g.reader() + ")"
}

// spell returns a word that expands to text.
func (g *generator) spell(text string) string {
	if g.chance(62) {
		return literal(text)
	}
	cut := 1 + g.IntN(len(text))
	head, tail, v := text[:cut], text[cut:], g.name("v")
	assign := func(value, use string) string {
		g.before("%s%s=%s", g.pick("", "", "", "export ", "declare ", "readonly "), v, literal(value))
		return strings.ReplaceAll(use, "§", v)
	}
	switch g.IntN(20) {
	case 0:
		return `"` + text + `"`
	case 1:
		return quote(head) + `"` + tail + `"`
	case 2:
		return `\` + strings.Join(strings.Split(text, ""), `\`)
	case 3:
		return fmt.Sprintf(g.pick(`$'\x%02x%s'`, `$'\%03o%s'`, `$'\u%04x%s'`), text[0], text[1:])
	case 4:
		return literal(head) + g.pick(`""`, "''", "\\\n", `$""`) + literal(tail)
	case 5, 6, 7:
		return assign(text, g.pick(`"$§"`, `"${§}"`, "$§", `"${§:-b.md}"`, `"${§:?}"`, `${§+"$§"}`))
	case 8:
		return assign(head, `"${§}"`) + quote(tail)
	case 9:
		g.before("%s=%s; %s+=%s", v, literal(head), v, literal(tail))
		return `"$` + v + `"`
	case 10:
		return assign(text+".x.y", g.pick(`"${§%.x.y}"`, `"${§%%.x.*}"`, `"${§%????}"`, `"${§/.x.y}"`, `"${§%".x"*}"`))
	case 11:
		return assign("q/q/"+text, g.pick(`"${§#q/q/}"`, `"${§##*q/}"`, `"${§//q\//}"`, `"${§#*/*/}"`, `"${§:4}"`))
	case 12:
		return assign("", `"${§`+g.pick(":-", ":-", ":=")+text+`}"`)
	case 13:
		return assign(strings.ToUpper(text), g.pick(`"${§,,}"`, `"${§,,[A-Z]}"`))
	case 14:
		g.before("%s_=%s", v, literal(text))
		return assign(v+"_", `"${!§}"`)
	case 15:
		return fmt.Sprintf(g.pick(`"$(echo %s)"`, "\"`echo %s`\"", `"$(printf %%s %s)"`, `$(printf '%%s\n' %s)`, `"$(cat <<<%s)"`, `"$(echo -n %s)"`), literal(text))
	case 16:
		return fmt.Sprintf(`"$(dirname %s)/$(basename %[1]s)"`, literal(text))
	case 17:
		g.before(g.pick("read -r %s <<<%s", "printf -v %s %%s %s", "%s=$(echo %s)", "read %s < <(echo %s)", `: "${%s:=$(echo %s)}"`), v, literal(text))
		return `"$` + v + `"`
	case 18:
		// The value depends on how the command runs.
		g.before(g.pick("%[1]s=b.md; [ -f a.txt ] && %[1]s=%[2]s", "%[1]s=%[2]s; (%[1]s=b.md)", "%[1]s=%[2]s; echo | %[1]s=b.md",
			"%[1]s=%[2]s; %[1]s=b.md true", "if grep -q zz a.txt; then %[1]s=b.md; else %[1]s=%[2]s; fi", "for %[1]s in b.md %[2]s; do :; done",
			"%[1]s=%[2]s; f%[1]s() { local %[1]s=b.md; }; f%[1]s", "%[1]s=b.md; f%[1]s() { %[1]s=%[2]s; }; f%[1]s"), v, literal(text))
		return `"$` + v + `"`
	}
	return literal(path.Dir(text)+"/") + "./" + literal(path.Base(text))
}
