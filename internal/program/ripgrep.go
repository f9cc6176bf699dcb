package program

import (
	"slices"
	"strconv"
	"strings"

	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// ripgrepTypes gives, for the usual values of --type, patterns that take in at
// least the files that rg does. Any other type may be any file.
const ripgrepTypes = `go=*.go rust=*.rs py|python=*.py,*.pyi js=*.js,*.jsx,*.vue,*.cjs,*.mjs ts|typescript=*.ts,*.tsx,*.cts,*.mts
	java=*.java,*.jsp,*.jspx,*.properties kotlin=*.kt,*.kts swift=*.swift c=*.[chH],*.[chH].in,*.cats
	cpp=*.[ChH],*.cc,*.[ch]pp,*.[ch]xx,*.hh,*.inl,*.in cs|csharp=*.cs php=*.php,*.php[0-9],*.pht,*.phtml
	ruby=*.rb,*.rbw,*.rake,*.gemspec,Gemfile,Rakefile,config.ru,.irbrc lua=*.lua css=*.css,*.scss html=*.htm,*.html,*.ejs
	md|markdown=*.md,*.markdown,*.mdown,*.mdwn,*.mkd,*.mkdn,*.mdx json=*.json,composer.lock,*.sarif yaml=*.yaml,*.yml
	toml=*.toml,Cargo.lock sql=*.sql,*.psql txt=*.txt svelte=*.svelte,*.svelte.ts vue=*.vue protobuf=*.proto
	sh=*.sh,*.bash,*.zsh,*.ksh,*.csh,*.tcsh,*.env,*shrc,*profile,*login,*logout,*zshenv`

func runRipgrep(r *Run) {
	if r.Has("-h", "-V", "--pcre2-version", "--type-list") {
		return
	}
	patterns, files := grepOperands(r)
	if r.Has("--files") {
		files = r.Operands
	}
	if len(files) == 0 && r.Stdin != "" && !r.Has("--files") && !slices.Contains(r.Values("-f"), "-") {
		syntax := searchExtended
		if r.Has("-F") {
			syntax = searchFixed
		}
		if r.Strange == "" && !r.Open && !r.Has("-E") {
			grepLines(r, r.Stdin, patterns, syntax)
		}
		return
	}
	if len(files) == 0 {
		files = []string{""}
	}
	sel := ripgrepSelection(r)
	// How many "./" rg takes off a path differs from one kind of pattern to the next.
	if slices.ContainsFunc(files, func(name string) bool { return strings.HasPrefix(name+"/", "././") || strings.HasPrefix(name, ".//") }) {
		sel = tree.Selection{Follow: sel.Follow}
	}
	var names string
	if r.Has("--files") {
		names = searchList(r, files, &sel, false)
	} else {
		names = searchFiles(r, files, sel, func(name string, _ bool) string { return "-g " + word.Quote("!"+glob.Escape(name)) })
	}
	if r.Has("--files", "-l", "--files-without-match") && !r.Has("--path-separator", "-c", "--json", "--stats") && r.Strange == "" {
		r.Stdout = names
	}
}

// searchList lists the roots of a selection, and returns the names in it.
func searchList(r *Run, roots []string, sel *tree.Selection, exact bool) string {
	for _, root := range roots {
		if root == "" {
			root = "."
		}
		r.Use(List, root)
	}
	sel.Dir, sel.Roots = r.Dir, roots
	return r.World.Members(sel, exact)
}

// ripgrepIgnoring returns a selection that skips what rg and fd skip. Own is the
// program's own ignore file, and level the number of -u options.
func ripgrepIgnoring(r *Run, own string, level int) tree.Selection {
	// An ignore file can also take hidden files back in.
	sel := tree.Selection{Follow: r.Has("-L"), SkipHidden: level < 2 && !r.Has("--hidden", "--ignore-file")}
	if level > 0 || r.Last("--no-ignore", "--ignore") == "--no-ignore" || r.Has("--no-ignore-parent") {
		return sel
	}
	sel.GitIgnore = !r.Has("--no-ignore-vcs", "--no-ignore-global", "--no-ignore-exclude")
	if !r.Has("--no-ignore-dot") {
		sel.IgnoreFiles = []string{".ignore", own}
	}
	return sel
}

func ripgrepSelection(r *Run) tree.Selection {
	sel := ripgrepIgnoring(r, ".rgignore", len(r.Values("-u")))
	globs := ripgrepGlobs{dir: r.Dir}
	// Every --iglob counts as coming after every --glob.
	for _, pattern := range r.Values("-g") {
		globs.add(pattern, r.Has("--glob-case-insensitive"))
	}
	for _, pattern := range r.Values("--iglob") {
		globs.add(pattern, true)
	}
	types, typed := ripgrepTyped(r)
	depth := searchDepth(r.Value("-d"))
	sel.Force = func(e tree.Entry) bool {
		taken, _ := globs.decide(e)
		// A file of a chosen type is searched although it is hidden.
		return taken || e.Kind == tree.File && e.Name[0] == '.' && searchAny(types, e.Name, false)
	}
	sel.Filter = func(e tree.Entry) tree.Choice {
		taken, refused := globs.decide(e)
		switch {
		case e.Depth > depth:
			return 0
		case e.Depth == 0 || taken:
		case refused, e.Kind == tree.File && (globs.chooses || typed && !searchAny(types, e.Name, false)):
			return 0
		}
		return searchRegular(e)
	}
	return sel
}

// searchDepth reads a limit on depth. Anything but a number sets none.
func searchDepth(text string) int {
	if n, err := strconv.Atoi(text); err == nil && n >= 0 {
		return n
	}
	return tree.MaxEntries
}

// ripgrepTyped returns the patterns of the chosen types, and whether only they are searched.
func ripgrepTyped(r *Run) (patterns []string, only bool) {
	only = r.Has("-t")
	for _, name := range r.Values("-t") {
		if r.Has("--type-add") || name == "all" || !word.Known(name) {
			return []string{"*"}, true
		}
		found := false
		for entry := range strings.FieldsSeq(ripgrepTypes) {
			names, list, _ := strings.Cut(entry, "=")
			if _, ok := answers(names, name); ok {
				patterns, found = append(patterns, strings.Split(list, ",")...), true
			}
		}
		only = only && found
	}
	return patterns, only
}

// ripgrepGlobs are patterns in the notation of .gitignore that override every
// other way of choosing files. The last one that matches decides.
type ripgrepGlobs struct {
	dir   string
	rules []tree.IgnoreRule
	// chooses is set once a pattern names files to take, which leaves out the rest.
	chooses bool
}

func (g *ripgrepGlobs) add(pattern string, fold bool) {
	patterns, ok := searchBraces(pattern)
	negated := strings.HasPrefix(pattern, "!")
	switch {
	case pattern == "" || pattern[0] == '#', negated && (!ok || strings.Contains(pattern, "./")):
		return // a comment, or an exclusion that cannot be relied on
	case !ok:
		patterns = []string{"*"}
	}
	g.chooses = g.chooses || !negated
	for _, p := range patterns {
		g.rules = append(g.rules, tree.ParseIgnoreRule("", strings.TrimRight(p, " "), fold))
	}
}

func (g *ripgrepGlobs) decide(e tree.Entry) (taken, refused bool) {
	if len(g.rules) == 0 {
		return false, false
	}
	name := strings.TrimPrefix(strings.TrimPrefix(e.Shown, "./"), g.dir+"/")
	for _, rule := range slices.Backward(g.rules) {
		if rule.Matches(name, e.Kind == tree.Folder) {
			return !rule.Negated, rule.Negated
		}
	}
	return false, false
}
