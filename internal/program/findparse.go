package program

import (
	"strconv"
	"strings"

	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// The primaries of GNU and BSD find that Verge cannot decide, and those that are always true.
const (
	findBareTests   = "-empty -executable -readable -writable -nouser -nogroup -acl -xattr -sparse"
	findValuedTests = "-amin -atime -cmin -ctime -mmin -mtime -Bmin -Btime -used -size -perm -user -group -uid -gid -links -inum " +
		"-fstype -xtype -lname -ilname -regex -iregex -flags -xattrname -context -newer -anewer -cnewer -mnewer -Bnewer -samefile"
	findSettings = "-true -prune -daystart -noleaf -warn -nowarn -ignore_readdir_race -noignore_readdir_race"
	// findUndecided is the op of a test whose value is not known.
	findUndecided = "?"
	// findMaxNesting bounds parentheses and negations.
	findMaxNesting = 100
)

// findNode is an operator with its parts, or a primary with its arguments.
type findNode struct {
	op    string
	parts []*findNode
	args  []string
	// batch is set for a command that ends in "{} +".
	batch bool
}

// findCommand is what find's words say.
type findCommand struct {
	roots      []string
	expression *findNode
	// effects lists the primaries that do something, in order.
	effects                         []*findNode
	minDepth, maxDepth              int
	follow, followRoots, depthFirst bool
	// inexact is set when the expression may take fewer paths than Verge supposes.
	inexact bool
	// info is set when find only prints its help or version.
	info bool
	// strange is the first word that is not understood, and open is set if a
	// computed word could be a primary.
	strange string
	open    bool

	rest    []string
	nesting int
	acts    bool
}

func parseFind(words []string) *findCommand {
	f := &findCommand{rest: words, maxDepth: tree.MaxEntries}
	f.leadingOptions()
	for len(f.rest) > 0 && (len(f.rest[0]) < 2 || f.rest[0][0] != '-') && f.rest[0] != "(" && f.rest[0] != "!" {
		if word.CouldBeOption(f.rest[0]) {
			f.doubt(f.rest[0])
		}
		f.roots = append(f.roots, f.next())
	}
	f.expression = f.list()
	for len(f.rest) > 0 { // after a stray ")"
		f.doubt(f.next())
		f.expression = &findNode{op: ",", parts: []*findNode{f.expression, f.list()}}
	}
	if !f.acts {
		f.expression = &findNode{op: "-a", parts: []*findNode{f.expression, f.action("-print", 0)}}
	}
	if len(f.roots) == 0 {
		f.roots = []string{"."}
	}
	return f
}

func (f *findCommand) next() string {
	if len(f.rest) == 0 {
		return ""
	}
	w := f.rest[0]
	if f.rest = f.rest[1:]; strings.Contains(w, word.Many) {
		f.doubt(w)
	}
	return w
}

func (f *findCommand) at(words string) bool {
	if len(f.rest) == 0 || f.rest[0] == "" {
		return false
	}
	_, ok := answers(words, f.rest[0])
	return ok
}

func (f *findCommand) doubt(w string) {
	f.inexact, f.open = true, f.open || word.CouldBeOption(w) || strings.HasPrefix(w, "-") && !word.Known(w)
	if f.strange == "" {
		f.strange = word.Quote(w)
	}
}

func (f *findCommand) leadingOptions() {
	for len(f.rest) > 0 {
		switch w := f.rest[0]; {
		case w == "--" || w == "-O0" || w == "-O1" || w == "-O2" || w == "-O3":
		case w == "-D":
			f.next()
		case w == "-f" && len(f.rest) > 1:
			f.next()
			f.roots = append(f.roots, f.rest[0])
		case len(w) > 1 && w[0] == '-' && strings.Trim(w[1:], "HLPEXdsx") == "":
			f.follow = f.follow || strings.Contains(w, "L")
			f.followRoots = f.followRoots || strings.Contains(w, "H")
			f.depthFirst = f.depthFirst || strings.Contains(w, "d")
		default:
			return
		}
		f.next()
	}
}

// joined reads parts that one of the words joins.
func (f *findCommand) joined(op, words string, part func() *findNode) *findNode {
	n := &findNode{op: op, parts: []*findNode{part()}}
	for f.at(words) {
		f.next()
		n.parts = append(n.parts, part())
	}
	if len(n.parts) == 1 {
		return n.parts[0]
	}
	return n
}

func (f *findCommand) list() *findNode {
	return f.joined(",", ",", func() *findNode { return f.joined("-o", "-o -or", f.conjunction) })
}

func (f *findCommand) conjunction() *findNode {
	n := &findNode{op: "-a"}
	for len(f.rest) > 0 && !f.at("-o -or , )") {
		if f.at("-a -and") {
			f.next()
		} else {
			n.parts = append(n.parts, f.term())
		}
	}
	return n
}

func (f *findCommand) term() *findNode {
	w := f.next()
	if f.nesting++; f.nesting > findMaxNesting {
		f.inexact, f.open = true, true
		f.doubt(w)
		w = "-empty"
	}
	defer func() { f.nesting-- }()
	switch w {
	case "!", "-not":
		return &findNode{op: "!", parts: []*findNode{f.term()}}
	case "(":
		n := f.list()
		if f.next() != ")" {
			f.doubt(w)
		}
		return n
	}
	return f.primary(w)
}

func (f *findCommand) primary(w string) *findNode {
	switch w {
	case "-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename", "-type":
		if value := f.next(); word.Known(value) {
			return &findNode{op: w, args: []string{value}}
		}
		return f.undecided()
	case "-print", "-print0", "-ls":
		return f.action(w, 0)
	case "-printf", "-fprint", "-fprint0", "-fls":
		return f.action(w, 1)
	case "-fprintf":
		return f.action(w, 2)
	case "-delete":
		f.depthFirst = true
		return f.action(w, 0)
	case "-exec", "-execdir", "-ok", "-okdir":
		return f.command(w)
	case "-files0-from":
		f.roots = append(f.roots, word.Any)
		f.effects = append(f.effects, &findNode{op: w, args: []string{f.next()}})
	case "-maxdepth":
		f.maxDepth = searchDepth(f.next())
	case "-mindepth":
		f.minDepth, _ = strconv.Atoi(f.next()) // a computed depth may be 0
	case "-depth", "-d":
		if len(f.rest) > 0 && f.rest[0] != "" && strings.Trim(f.rest[0], "+-0123456789") == "" { // a test, on BSD
			f.next()
			return f.undecided()
		}
		f.depthFirst = true
	case "-follow":
		f.follow = true
	case "-regextype":
		f.next()
	case "-quit", "-xdev", "-mount":
		f.inexact = true
	case "-help", "--help", "-version", "--version":
		f.info = len(f.effects) == 0 && len(f.rest) == 0
	case "-false":
	default:
		return f.test(w)
	}
	return &findNode{op: w}
}

func (f *findCommand) test(w string) *findNode {
	_, setting := answers(findSettings, w)
	_, bare := answers(findBareTests, w)
	_, valued := answers(findValuedTests, w)
	switch {
	case setting:
		return &findNode{op: w}
	case valued || len(w) == len("-newerXY") && strings.HasPrefix(w, "-newer"):
		f.next()
	case !bare:
		f.doubt(w)
	}
	return f.undecided()
}

func (f *findCommand) undecided() *findNode {
	f.inexact = true
	return &findNode{op: findUndecided}
}

func (f *findCommand) action(op string, values int) *findNode {
	n := &findNode{op: op}
	for range values {
		n.args = append(n.args, f.next())
	}
	f.effects, f.acts = append(f.effects, n), true
	return n
}

func (f *findCommand) command(op string) *findNode {
	n := f.action(op, 0)
	// The command's status is a test for whatever follows.
	defer func() { f.inexact = f.inexact || len(f.rest) > 0 }()
	for len(f.rest) > 0 {
		w := f.next()
		n.batch = w == "+" && len(n.args) > 0 && n.args[len(n.args)-1] == "{}"
		if w == ";" || n.batch {
			return n
		}
		n.args = append(n.args, w)
	}
	f.doubt(op)
	return n
}
