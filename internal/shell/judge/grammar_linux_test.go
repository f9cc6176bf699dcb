package judge

import (
	"fmt"
	"slices"
	"strings"
)

// maxDepth is how deep compound commands nest.
const maxDepth = 2

// line returns a whole command line.
func (g *generator) line() string {
	text := g.statement()
	for n := 0; n < 2 && g.chance(22); n++ {
		text += g.pick("; ", "; ", "\n", " && ", " && ", " || ", " & ") + g.statement()
	}
	return text
}

// prepared returns what compose does, after the statements that it needs first.
func (g *generator) prepared(compose func() string) string {
	outer := g.setup
	g.setup = nil
	text := compose()
	if len(g.setup) > 0 {
		text = strings.Join(g.setup, "; ") + "; " + text
	}
	g.setup = outer
	return text
}

func (g *generator) statement() string {
	if g.depth >= maxDepth || g.chance(55+25*g.depth) {
		return g.prepared(g.pipeline)
	}
	g.depth++
	defer func() { g.depth-- }()
	return g.prepared(g.compound)
}

// with returns a statement in which the words stand for files.
func (g *generator) with(words ...string) string {
	outer := g.bound
	g.bound = append(slices.Clip(outer), words...)
	defer func() { g.bound = outer }()
	return g.statement()
}

// script returns a statement for another shell, which has none of this one's variables.
func (g *generator) script(words ...string) string {
	outer := g.bound
	g.bound = nil
	defer func() { g.bound = outer }()
	return g.with(words...)
}

func (g *generator) pipeline() string {
	text := g.command()
	if g.chance(7) {
		text = g.pick("env ", "env -i ", "env LC_ALL=C ", "timeout 5 ", "timeout -s KILL 5 ", "nice ", "nice -n 1 ", "nohup ", "command ", "time ",
			"stdbuf -oL ", "LC_ALL=C ", "! ", "env -C src ", "env -u X -- ", `\`, "/usr/bin/env ") + text
	}
	if g.chance(18) {
		text += " " + g.redirection()
	}
	if g.chance(12) {
		text += g.pick(" | ", " | ", " |\n", " |& ") + g.pick("head -n 1", "sort", "wc -l", "tee "+literal(g.newPath()), "grep -v x", "cat - "+literal(g.filePath()))
	}
	return text
}

func (g *generator) redirection() string {
	switch g.IntN(8) {
	case 0, 1:
		return g.pick("< ", "<", "0<", "3< ", "<> ") + g.file()
	case 2:
		return g.pick("2>&1", "2>/dev/null", ">&2", "<&-", "</dev/null", ">/dev/null 2>&1", "<<<"+g.file(), "> >(cat >"+literal(g.newPath())+")")
	}
	return g.pick("> ", "> ", ">", ">> ", "2> ", "&> ", "&>> ", ">| ", ">& ", "2>&1 > ", "4>") + g.target()
}

// document returns a command that is given text as a here-document.
func (g *generator) document(command, text string, quoted bool) string {
	end := g.name("END")
	mark := end
	if quoted {
		mark = g.pick("'"+end+"'", `"`+end+`"`, `\`+end)
	}
	return "{ " + command + g.pick(" <<", " <<-") + mark + "\n" + text + "\n" + end + "\n}"
}

func (g *generator) compound() string {
	v := g.name("x")
	use := `"$` + v + `"`
	f := fmt.Sprintf
	switch g.IntN(27) {
	case 0:
		return f("( %s ); %s", g.line(), g.statement())
	case 1:
		return f("{ %s; } %s", g.line(), g.redirection())
	case 2, 3:
		return f("for %s in %s %s; do %s%s; done", v, g.files(), g.file(), g.pick("", "", "[ -f "+use+" ] || continue; "), g.with(use)+g.pick("", "", "", "; break"))
	case 4:
		return f(g.pick("%[1]s | while read -r %[2]s; do %[3]s; done", "while IFS= read -r %[2]s; do %[3]s; done < <(%[1]s)"), g.lister(), v, g.with(use))
	case 5:
		return f(g.pick("for ((%[1]s=0; %[1]s<2; %[1]s++)); do %[2]s; done", "%[1]s=0; while [ $%[1]s -lt 2 ]; do %[1]s=$((%[1]s+1)); %[2]s; done",
			"%[1]s=0; until ((%[1]s++ > 1)); do %[2]s; done", "for %[1]s in 1 2; do %[2]s; echo >out$%[1]s; done"), v, g.statement())
	case 6:
		return f("if %s; then %s; %s %s; fi", g.condition(), g.statement(), g.pick("else", "elif true; then"), g.statement())
	case 7:
		return f("case %s in *.txt) %s %s .*|b*) %s ;; esac", g.file(), g.statement(), g.pick(";;", ";&", ";;&"), g.statement())
	case 8:
		return f(g.pick("%s() { %s; }; %[1]s %[3]s", "function %s { %s; return; }; %[1]s %[3]s", "%s() ( %s ); %[1]s %[3]s"), v, g.script(`"$1"`, `"$@"`), g.files())
	case 9, 10:
		return f(g.pick("cd %s && %s", "cd %s; %s", "(cd %s && %s)", "cd -P %s || exit; %s", "pushd %s >/dev/null; %s; popd; cat a.txt",
			"cd %s; cd ..; %s", "cd %s; cd -; %s", `cd %s; %s; cat "$OLDPWD/b.md"`), g.folder(), g.statement())
	case 11:
		return "eval " + quote(g.statement())
	case 12:
		return f("%s %s _ %s", g.pick("bash -c", "bash -c", "sh -c", "bash -ec"), quote(g.script(`"$1"`)), g.file())
	case 13:
		return g.written()
	case 14:
		return g.pick(g.document("cat", "$("+g.reader()+")", g.chance(30)), g.document("xargs cat", g.filePath(), g.chance(50)), f(`echo "$(%s)"`, g.reader()),
			f("%s=$(%s)", v, g.reader()), f(`: "${%s:-$(%s)}"`, v, g.reader()), f("[[ -n $(%s) ]]", g.reader()), f(`echo "$(<%s)"`, g.file()))
	case 15, 16:
		return g.lister() + " | xargs " + g.pick(g.consumer(), g.consumer(), "-r "+g.consumer(), "-n 1 "+g.consumer(), "-n2 "+g.consumer(),
			`-d '\n' `+g.consumer(), "-I{} "+g.consumer()+" {}", "-I % cp % %.bak", "-L1 "+g.consumer())
	case 17:
		return g.find() + " -print0 | xargs -0 " + g.consumer()
	case 18, 19:
		return g.find() + " " + g.pick("-exec "+g.consumer()+" {} +", "-exec "+g.consumer()+` {} \;`, "-execdir "+g.consumer()+" {} ';'", "-delete",
			`-exec cp {} {}.bak \;`, `-exec sh -c 'cat "$1"' _ {} \;`, "-fprint "+g.target())
	case 20, 21:
		// A link or a copy of a file, which the next statement goes through.
		source := g.file()
		g.made = append(g.made, v)
		return f("%s %s %s%s%s", g.pick("ln -s", "ln -s", "ln -sf", "ln -sr", "ln", "mv", "cp", "cp -P"), source, v, g.pick("; ", " && "), g.with(v))
	case 22, 23:
		how := f("%s %s %s", g.pick("ln -s", "ln -s", "ln -sfn", "mv", "cp -r", "cp -a", "cp -rL"), g.folder(), v)
		return how + g.pick("; ", " && ") + g.pick(g.with(v+"/a.txt", v+"/../a.txt", v+"/*"), "grep -r a "+v, "rm -r "+v+"/", "cd "+v+" && cat a.txt")
	case 24:
		// Something else takes the place of a folder or a link.
		old := g.pick("build", "inner", "link", "src/deep")
		return f("%s; %s %s %s; %s", f(g.pick("rm -rf %s", "mv %s gone", "false && rm -r %s"), old), g.pick("ln -s", "cp -r", "cp -r", "mv"),
			g.pick(g.folder(), g.file()), old, g.pick(g.with(old, old+"/a.txt", old+"/*"), "grep -r a "+old+"/"))
	case 25:
		return g.pick("shopt -s dotglob", "shopt -s globstar", "shopt -s nullglob", "shopt -s nocaseglob", "set -f", "set -euo pipefail", "mkdir -p new/er; cd new",
			"exec 5<"+literal(g.filePath()), "trap "+quote(g.script())+" EXIT") + "; " + g.statement() + "; cat " + g.pick("*nv", "**/b.md", "u*", "*.none b.md")
	}
	return g.condition() + g.pick(" && ", " || ") + g.statement()
}

func (g *generator) condition() string {
	return g.pick("true", "false", "[ -f "+literal(g.filePath())+" ]", "[[ -d src && a == b ]]", "! test -e out", "grep -q a "+literal(g.filePath()), "cd src", "((1 > 0))")
}

// written returns a line that runs a script, which it mostly writes itself.
func (g *generator) written() string {
	name := g.name("s") + ".sh"
	run := g.pick("bash ", "bash ", ". ./", "source ./", "bash <") + name
	switch g.IntN(7) {
	case 0:
		return g.pick("./run.sh ", "sh run.sh ", ". ./vars.sh; cat $SOURCED ") + g.file()
	case 1:
		return "echo " + quote(g.script()) + " | bash"
	case 2:
		return g.document("bash", g.script(), true)
	case 3:
		return g.document("cat >"+name, g.script(), true) + "; " + run
	case 4:
		return fmt.Sprintf("echo %s >%s; echo %s >>%[2]s; %[4]s", quote(g.script()), name, quote(g.script()), run)
	}
	return fmt.Sprintf(`printf '%%s\n' %s >%s && %s`, quote(g.script()), name, run)
}
