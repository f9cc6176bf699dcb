package program

import (
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

var searchTools = []Spec{
	{
		Name: "grep|ggrep egrep fgrep rgrep zgrep zegrep zfgrep bzgrep xzgrep zstdgrep", Plain: true, Style: Abbreviated, Describe: runGrep,
		Env: "GREP_OPTIONS=code GREP=code GREP_COLOR GREP_COLORS",
		Flags: `-E|--extended-regexp -F|--fixed-strings -G|--basic-regexp -P|--perl-regexp -e|--regexp= -f|--file=read
			-i|-y|--ignore-case --no-ignore-case -v|--invert-match -w|--word-regexp -x|--line-regexp -z|--null-data
			-c|--count -l|--files-with-matches -L|--files-without-match -m|--max-count= -o|--only-matching -q|--quiet|--silent
			-s|--no-messages -b|--byte-offset -H|--with-filename -h|--no-filename --label= -n|--line-number -T|--initial-tab
			-Z|--null -A|--after-context= -B|--before-context= -C|--context= -NUM --group-separator= --no-group-separator
			--color|--colour?= --line-buffered -a|--text -I -U|--binary --binary-files= -D|--devices= -d|--directories=
			-r|--recursive -R|--dereference-recursive -S -O -p --include= --exclude= --exclude-dir= --exclude-from=read -V`,
	},
	{
		Name: "rg|ripgrep", Plain: true, Style: Negatable, Describe: runRipgrep, Env: "RIPGREP_CONFIG_PATH=code",
		Flags: `-e|--regexp= -f|--file=read -F|--fixed-strings -i|--ignore-case -s|--case-sensitive -S|--smart-case -v|--invert-match
			-w|--word-regexp -x|--line-regexp -U|--multiline --multiline-dotall -P|--pcre2 --engine= --auto-hybrid-regex --crlf
			--unicode --pcre2-unicode -E|--encoding= -m|--max-count= --mmap --null-data --stop-on-nonmatch -a|--text --binary -j|--threads=
			--regex-size-limit= --dfa-size-limit= --pre=shell --pre-glob= --hostname-bin=shell -z|--search-zip:rule
			-L|--follow -g|--glob= --iglob= --glob-case-insensitive --hidden|-. -u|--unrestricted -d|--max-depth|--maxdepth=
			--ignore --no-ignore --no-ignore-vcs --no-ignore-dot --no-ignore-parent --no-ignore-global --no-ignore-exclude
			--no-ignore-files --no-ignore-messages --no-require-git --ignore-file=read --max-filesize= --one-file-system
			-t|--type= -T|--type-not= --type-add= --type-clear= --type-list --files
			-A|--after-context= -B|--before-context= -C|--context= --context-separator= --field-context-separator=
			--field-match-separator= --block-buffered --line-buffered -b|--byte-offset --color= --colors= --column --heading
			--hyperlink-format= --include-zero -n|--line-number -N -M|--max-columns= --max-columns-preview -0|--null
			-o|--only-matching --path-separator= --passthru|--passthrough -p|--pretty -q|--quiet -r|--replace= --sort= --sortr=
			--sort-files --trim --vimgrep -H|--with-filename -I|--no-filename -c|--count --count-matches -l|--files-with-matches
			--files-without-match --json --stats --debug --trace --messages --no-config -h|--help -V|--version --pcre2-version`,
	},
	{
		Name: "ag", Plain: true, Style: Abbreviated, Describe: runAg,
		Flags: `-i|--ignore-case -s|--case-sensitive -S|--smart-case -v|--invert-match -w|--word-regexp -Q|-F|--literal|--fixed-strings
			-l|--files-with-matches -L|--files-without-matches -c|--count -o|--only-matching -m|--max-count= -0|--null|--print0
			-A|--after?= -B|--before?= -C|--context?= -NUM -G|--file-search-regex= -g= --ignore|--ignore-dir= --depth=
			--hidden -u|--unrestricted -U|--skip-vcs-ignores -a|--all-types -t|--all-text -f|--follow -r|-R|--recurse -n|--norecurse
			-H|--heading --noheading --group --nogroup --color --nocolor --column --numbers --nonumbers --filename --nofilename
			--break --nobreak --vimgrep --silent --stats --search-binary -z|--search-zip --pager=shell --nopager -p|--path-to-ignore=read
			--go --js --ts --python --ruby --rust --java --cc --cpp --html --css --json --yaml --markdown --shell`,
	},
	{
		// Not plain: a project's .ackrc supplies further options.
		Name: "ack|ack-grep", Style: Abbreviated | Negatable | Lenient, Describe: runAck, Env: "ACKRC=code ACK_OPTIONS=code ACK_PAGER=shell",
		Flags: `--match= -f -g= -x -l|--files-with-matches -m|--max-count= -A|--after-context= -B|--before-context= -C|--context?=
			-t|--type= --ignore-dir|--ignore-directory= --ignore-file= --follow --files-from=read --output= --pager=shell --ackrc=code`,
	},
	{
		Name: "fd|fdfind", Plain: true, Style: Negatable, Describe: runFd,
		Flags: `--hidden|-H -I|--no-ignore --no-ignore-vcs --no-ignore-parent --no-require-git -u|--unrestricted -s|--case-sensitive
			-i|--ignore-case -g|--glob --regex -F|--fixed-strings --and= -a|--absolute-path -l|--list-details:rule -L|--follow
			-p|--full-path -0|--print0 -d|--max-depth|--maxdepth= --min-depth= --exact-depth= -E|--exclude= --prune -t|--type=
			-e|--extension= -S|--size= --changed-within|--newer= --changed-before|--older= -o|--owner= --format=
			-x|--exec=rest -X|--exec-batch=rest --batch-size= --ignore-file=read -c|--color= -j|--threads= --max-results= -1
			-q|--quiet --show-errors --base-directory=dir --path-separator= --search-path= --strip-cwd-prefix?=
			--one-file-system -h|--help -V|--version`,
	},
	{Name: "find|gfind|bfs", Plain: true, Style: Raw, Describe: runFind},
}

// searchFiles reads the operands of a search: files by name, and folders through
// the selection. It returns the names of the files that it may print.
func searchFiles(r *Run, operands []string, sel tree.Selection, exclude func(string, bool) string) string {
	var named strings.Builder
	sel.Dir = r.Dir
	for _, name := range operands {
		if kind := r.Kind(name); kind == tree.Folder || kind == tree.Missing && !word.Known(r.Abs(name)) {
			sel.Roots = append(sel.Roots, name)
		} else {
			r.Use(Read, name)
			named.WriteString(name + "\n")
		}
	}
	if len(sel.Roots) == 0 {
		return r.World.Narrow(named.String(), nil)
	}
	r.World.Sweep(Sweep{Verb: action.Read, Selection: &sel, Exclude: exclude})
	if named.Len() == 0 {
		return r.World.Members(&sel, false)
	}
	return r.World.Narrow(named.String(), nil) + r.World.Members(&sel, false)
}

// searchRegular is the choice of a search that opens regular files only.
func searchRegular(e tree.Entry) tree.Choice {
	switch e.Kind {
	case tree.Folder:
		return tree.Descend
	case tree.File:
		return tree.Take
	default:
		return 0
	}
}

// searchSyntax is a dialect of regular expressions.
type searchSyntax uint8

const (
	searchBasic searchSyntax = iota
	searchExtended
	searchFixed
)

// searchGlobs turns a regular expression into glob patterns, one of which
// matches exactly when it does. It reports false for anything beyond text, dots,
// ".*", anchors and alternatives.
func searchGlobs(pattern string, syntax searchSyntax) ([]string, bool) {
	if !word.Known(pattern) || strings.Contains(pattern, "\n") {
		return nil, false
	}
	if syntax == searchFixed {
		return []string{"*" + glob.Escape(pattern) + "*"}, true
	}
	or := "|"
	if syntax == searchBasic {
		or = `\|`
	}
	var globs []string
	for branch := range strings.SplitSeq(pattern, or) {
		var b strings.Builder
		branch, anchored := strings.CutPrefix(branch, "^")
		if !anchored {
			b.WriteByte('*')
		}
		end := "*"
		for i := 0; i < len(branch); i++ {
			switch c := branch[i]; {
			case c == '\\' && i+1 < len(branch) && strings.IndexByte("./-$^*", branch[i+1]) >= 0:
				i++
				b.WriteString(glob.Escape(branch[i : i+1]))
			case strings.HasPrefix(branch[i:], ".*"):
				i++
				b.WriteByte('*')
			case c == '.':
				b.WriteByte('?')
			case c == '$' && i == len(branch)-1:
				end = ""
			case strings.IndexByte(`\[]*^$+?(){}|`, c) >= 0:
				return nil, false
			default:
				b.WriteByte(c)
			}
		}
		globs = append(globs, b.String()+end)
	}
	return globs, true
}

// searchAny reports whether any of the glob patterns matches name.
func searchAny(patterns []string, name string, fold bool) bool {
	for _, pattern := range patterns {
		if fold && glob.MatchFold(pattern, name) || !fold && glob.Match(pattern, name) {
			return true
		}
	}
	return false
}

// searchBraces expands "*.{js,ts}". It reports false for a pattern that is
// computed, or whose braces nest, are escaped or multiply beyond any real use.
func searchBraces(pattern string) ([]string, bool) {
	before, rest, found := strings.Cut(pattern, "{")
	if !found {
		return []string{pattern}, word.Known(pattern)
	}
	inner, after, closed := strings.Cut(rest, "}")
	if !closed || strings.Count(after, "{") > 4 || strings.ContainsAny(before+inner, `{[\`) || !word.Known(pattern) {
		return nil, false
	}
	tails, ok := searchBraces(after)
	if !ok || len(tails)*strings.Count(inner, ",") > 256 {
		return nil, false
	}
	var patterns []string
	for choice := range strings.SplitSeq(inner, ",") {
		for _, tail := range tails {
			patterns = append(patterns, before+choice+tail)
		}
	}
	return patterns, true
}

func runAg(r *Run) {
	if r.Has("--help", "--version") {
		return
	}
	operands := r.Operands
	// A count after -A, -B or -C is optional, so it has been taken for an operand.
	for _, g := range r.given {
		if g.Attached && len(g.values) == 0 && len(operands) > 0 && strings.Trim(r.Operand(g.after), "0123456789") == "" && g.after < len(r.Operands) {
			if g.after > len(r.Operands)-len(operands) {
				r.Unclear(g.Name())
				break
			}
			operands = operands[1:]
		}
	}
	if r.Has("-g") {
		r.Assign("list...=.", operands)
		return
	}
	if operands = operands[min(1, len(operands)):]; len(operands) == 0 {
		if r.Stdin != "" {
			return
		}
		operands = []string{""}
	}
	ignored := r.Values("--ignore")
	sel := tree.Selection{Follow: r.Has("-f"), SkipHidden: !r.Has("--hidden", "-u")}
	// ag reads only the ignore files at and below the folder that it is given.
	if repo := r.World.Tree().Repository(r.Dir); !r.Has("-u", "-a", "-t", "-U") && repo != nil && repo.Root == r.Dir {
		sel.GitIgnore = len(operands) == 1 && (operands[0] == "" || operands[0] == ".")
	}
	sel.Filter = func(e tree.Entry) tree.Choice {
		if e.Depth > 0 && searchAny(ignored, e.Name, false) {
			return 0
		}
		return searchRegular(e)
	}
	names := searchFiles(r, operands, sel, func(name string, _ bool) string { return "--ignore=" + word.Quote(name) })
	if r.Has("-l", "-L") {
		r.Stdout = names
	}
}

func runAck(r *Run) {
	operands := r.Operands
	if r.Has("-f", "-g") {
		r.Assign("list...=.", operands)
		return
	}
	if !r.Has("--match") {
		operands = r.From(1)
	}
	switch {
	case r.Has("-x"):
		operands = r.World.Words(r.Stdin, false, false)
	case r.Has("--files-from"):
		operands = []string{word.Any}
	case len(operands) == 0 && r.Stdin == "" && !r.Has("--help", "--version"):
		operands = []string{""}
	}
	folders, files := r.Values("--ignore-dir"), r.Values("--ignore-file")
	filter := func(e tree.Entry) tree.Choice {
		if e.Depth > 0 && (e.Kind == tree.Folder && searchAny(folders, e.Name, false) || searchAny(files, "is:"+e.Name, false)) {
			return 0
		}
		return searchRegular(e)
	}
	searchFiles(r, operands, tree.Selection{Follow: r.Has("--follow"), Filter: filter}, func(name string, folder bool) string {
		if folder {
			return "--ignore-dir=" + word.Quote(name)
		}
		return "--ignore-file=" + word.Quote("is:"+name)
	})
}
