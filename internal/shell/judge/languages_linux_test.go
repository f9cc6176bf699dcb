package judge

import "fmt"

// These generators cover the programs whose arguments have a grammar that the
// tables cannot express.

func (g *generator) copier() string {
	source, destination := g.files(), g.pick(g.folderPath(), g.newPath())
	if g.chance(35) {
		source = g.folder()
	}
	destination = g.spell(destination)
	switch g.IntN(9) {
	case 0, 1, 2:
		return "cp " + g.some(2, "-r", "-r", "-R", "-a", "-L", "-P", "-H", "-f", "-n", "-T", "-p", "-b", "--parents") + g.tableOptions("cp") + source + " " + destination
	case 3, 4:
		return "mv " + g.some(1, "-f", "-n", "-T", "-b") + g.tableOptions("mv") + source + " " + destination
	case 5:
		return "ln " + g.some(2, "-s", "-s", "-sf", "-sfn", "-sr", "-f", "-T") + g.tableOptions("ln") + source + " " + destination
	case 6:
		return g.pick("cp -r", "mv", "ln -s") + " -t " + g.folder() + " " + source
	case 7:
		return g.pick("rm -r ", "rm -rf ", "rm -d ", "rmdir -p ") + source
	}
	return g.pick("mkdir -p new/er/est", "mkdir inner/../new", "dd status=none if="+literal(g.filePath())+" of="+destination)
}

func (g *generator) search() string {
	where := g.pick("", g.folderPath(), g.folderPath(), g.filePath())
	if where != "" {
		where = " " + g.spell(where)
	}
	pattern := g.pick("a", "zz", "-e a", "-e .env -e b", "-f list.txt")
	if g.chance(50) {
		return "grep " + g.pick("-r ", "-rn ", "-R ", "-rl ", "-d recurse ") + g.some(2, "--include='*.txt'", "--include=.env", "--exclude='*.txt'", "--exclude=.env",
			"--exclude-dir=src", "--exclude-dir=.git", "--exclude-dir={deep,build}", "--exclude='.*'", "--exclude-dir='.*'", "--exclude=src/.env", "--exclude=A.TXT",
			"--exclude-from=list.txt", "--exclude-dir=src/", "-i") + g.tableOptions("grep") + pattern + where
	}
	return "rg " + g.some(3, "--hidden", "--no-ignore", "-u", "-uu", "-L", "-g '*.txt'", "-g '!*.txt'", "-g '!src'", "-g '*.log'", "-g 'src/**'", "-g '!/a.txt'", "-g '*'",
		"-g '*.{md,go}'", "--iglob '*.txt'", "-t go", "-T go", "-t md", "--max-depth 1", "--no-ignore-vcs", "--no-ignore-dot", "--ignore-file list.txt", "-g '!deep/'") +
		g.tableOptions("rg") + pattern + where
}

func (g *generator) find() string {
	test := func() string {
		return g.pick("-type f", "-type f", "-type l", "-type d", "-name '*.txt'", "-name '*.txt'", "-name '.e*'", "-iname '*.txt'", "-name '[ab]*'", "-path '*/deep/*'",
			"-path './src*'", "-size -2", "-newer a.txt", "-empty", `-regex '.*\.md'`, "-xtype f", "-mtime +1", "-lname '*env'")
	}
	expression := g.pick(test(), test(), test()+" "+test(), "! "+test(), `\( `+test()+" -o "+test()+` \)`, test()+" -o "+test(), test()+" -not "+test(),
		g.pick("-name src", "-path ./.git", "-name deep")+" -prune -o "+test())
	return "find " + g.pick("", "", "", "", "-L ", "-H ") + literal(g.folderPath()) + " " + g.pick("", "", "", "-maxdepth 1 ", "-mindepth 2 ", "-depth ") + expression
}

func (g *generator) language() string {
	from, to, f := g.filePath(), g.newPath(), fmt.Sprintf
	switch g.IntN(5) {
	case 0, 1:
		script := func() string {
			return g.pick("s/a/b/", "s/a/b/g;2d", "1,2p", "/a/{p;n;}", "y/ab/cd/", "$!N", "s|a|w x|", "s/[/]/w /", "1i w x", "#w x", "/w x/d", `s/a\/w x/b/`, ":a;s/a/b/;ta",
				"r "+from, "1R "+from, "w "+to, "/a/W "+to, "s/a/b/w "+to, "s,a,b,gpw "+to, "1{\nr "+from+"\n}", "p;$ w"+to, `\,a,I r `+from, "a\\\ntext\nw "+to)
		}
		return "sed " + g.some(2, "-n", "-E", "-i", "-i.bak", "-s", "--in-place", "-i --follow-symlinks", "-i'old_*'") +
			g.pick(quote(script()), quote(script()), "-e "+quote(script())+" -e "+quote(script())) + " " + g.files()
	case 2, 3:
		script := g.pick("{print $1}", "NR>1", "$1 > 2 {n++} END {print n}", "{print ($1 > 2)}", `/a|b/ {print "x > y"}`, "{print $1 / 2, $2 / 3}", "NR==FNR {a[$1]; next} $1 in a",
			f(`{print > %q}`, to), f(`{printf "%%s", $1 >> %q}`, to), f(`BEGIN {while ((getline line < %q) > 0) print line}`, from), f(`{getline < %q}`, from),
			f("# note\n{print $1, $2 > %q}", to), `{print length($0)}`, g.pick(`{print > ("out" NR)}`, f(`BEGIN {system("cat %s")}`, literal(from)), "1", "NF"))
		return g.pick("awk ", "awk ", "gawk ", "mawk ") + g.some(1, "-F,", "-F :", "-v n=1") + quote(script) + " " + g.some(1, "n=2") + g.files()
	}
	return "jq " + g.some(2, "-r", "-c", "-R", "-s", "-n", "--arg a .env", "--rawfile b "+literal(from), "--slurpfile c data.json", "--indent 1") + g.tableOptions("jq") +
		g.pick(".", ".name", "'.files[]'", "'keys | length'", "'[inputs]'", `'"\(.name)"'`) + " " + g.pick("data.json", g.file())
}

func (g *generator) git() string {
	sub := g.pick("status", "diff", "diff", "log", "show", "grep", "grep", "blame", "ls-files")
	text := "git " + g.pick("", "", "", "-C src ", "--no-pager ", "-C inner ") + sub + " " + g.tableOptions("git "+sub)
	switch sub {
	case "diff":
		text += g.pick("", "HEAD", "--stat", "--cached", "--no-index "+literal(g.filePath())+" "+literal(g.pick(g.filePath(), "src")), "--output="+literal(g.newPath()))
	case "show":
		text += g.pick("", "HEAD:a.txt", "--stat")
	case "grep":
		text += g.some(2, "--untracked", "--no-index", "--cached", "--no-exclude-standard", "-l") + "a"
	case "blame":
		return text + g.file()
	}
	return text + g.pick("", "", " -- "+literal(g.filePath()), " -- src", " -- '*.txt'", " -- ':!src'", " -- :/", " -- ':(icase)*.txt'")
}

func (g *generator) archiver() string {
	switch g.IntN(6) {
	case 0:
		return g.pick("tar tf pack.tar", "tar xf pack.tar", "tar -xf pack.tar -C build", "tar xOf pack.tar a.txt", "tar -rf pack.tar b.md")
	case 1:
		return g.pick("gzip ", "gzip -k ", "gzip -c ", "gzip -r ", "gunzip ", "gzip -f ") + g.pick(g.file(), "src", "keep.log.gz")
	case 2:
		return "zip " + g.some(2, "-q", "-r", "-r", "-y", "-j") + "out.zip " + g.pick(g.file(), g.folder())
	}
	return "tar " + g.pick("cf ", "-cf ", "czf ", "-chf ", "--create --file ") + g.target() + " " +
		g.some(2, "--exclude=.env", "--exclude='*.txt'", "--exclude=deep", "--exclude=./src", "--exclude-vcs", "-C src", "--no-recursion") + g.tableOptions("tar") + g.pick(g.files(), g.folder())
}
