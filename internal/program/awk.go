package program

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/word"
)

func awkDescribe(r *Run) {
	files := r.Operands
	source, ok := scriptFromOptions(r, "-e", "-f", "-E")
	if !ok && len(files) > 0 {
		source, files = files[0], files[1:]
	}
	awkRead(source).report(r)
	role := Read
	for _, library := range r.Values("-i") {
		if library == "inplace" || library == "inplace.awk" {
			role = Edit
		} else {
			r.UseThrough(Code, library, "-i")
		}
	}
	for _, name := range files {
		variable, _, assigns := strings.Cut(name, "=")
		if !assigns || variable == "" || awkNameLength(variable) < len(variable) {
			awkFile(role, name, "").report(r)
		}
	}
	if role == Edit && slices.ContainsFunc(r.Words, func(w string) bool { return strings.Contains(strings.ToLower(w), "suffix") }) {
		r.Unclear("inplace::suffix")
	}
}

// awkFile describes the use of a name, which to gawk may be a socket.
func awkFile(role Role, name, through string) (f findings) {
	if parts := strings.Split(name, "/"); len(parts) == 6 && strings.HasPrefix(name, "/inet") {
		role, name = URL, parts[4]
	}
	f.add(role, name, through)
	return f
}

// awkReader looks through a program's tokens for what reaches outside the stream.
type awkReader struct {
	findings
	tokens []awkToken
}

func awkRead(source string) findings {
	var a awkReader
	if !word.Bounded(source) {
		a.doubt("a computed program")
	}
	a.tokens = awkScan(source, &a.findings)
	printing := -1 // the depth of the print statement being read
	for i, t := range a.tokens {
		if t.literal {
			continue
		}
		switch t.text {
		case "print", "printf":
			printing = t.depth
		case ";", "\n", "}":
			printing = -1
		case ">", ">>":
			if t.depth == printing {
				a.file(Write, a.after(i), "print "+t.text)
			}
		case "|", "|&":
			if a.is(i+1, "getline") {
				a.add(Shell, a.before(i), "getline")
			} else {
				a.add(Shell, a.after(i), "print |")
			}
		case "getline":
			a.getline(i)
		case "system":
			a.add(Shell, a.after(i+1), "system")
		case "ARGV":
			a.arguments(i)
		case "ENVIRON":
			a.doubt(t.text) // it holds keys
		case "SYMTAB", "extension", "@":
			a.extension(i)
		}
	}
	if len(a.tokens) == 1 && !word.Bounded(a.tokens[0].text) {
		a.add(Shell, a.tokens[0].text, "")
	}
	return a.findings
}

// is reports whether token i is one of the names or operators.
func (a *awkReader) is(i int, texts ...string) bool {
	return i >= 0 && i < len(a.tokens) && !a.tokens[i].literal && slices.Contains(texts, a.tokens[i].text)
}

func (a *awkReader) file(role Role, name, through string) {
	a.uses = append(a.uses, awkFile(role, strings.ReplaceAll(name, word.Many, word.Any), through).uses...)
}

// awkLongestExpression bounds the tokens looked at for one name or command.
const awkLongestExpression = 64

// ends reports whether token i lies outside an expression at the given depth.
func (a *awkReader) ends(i, depth int) bool {
	return i < 0 || i >= len(a.tokens) || a.tokens[i].depth < depth ||
		a.tokens[i].depth == depth && a.is(i, ";", "\n", "{", "}", ",", "&&", "||", ">", "<", "==", "!=", "=", "|")
}

// after returns what is known of the expression that follows token i.
func (a *awkReader) after(i int) string {
	if i+1 >= len(a.tokens) {
		return word.Many
	}
	end := i + 1
	for ; !a.ends(end, a.tokens[i+1].depth); end++ {
		if end-i > awkLongestExpression {
			return word.Many
		}
	}
	return a.value(i+1, end)
}

// before returns what is known of the expression that token i follows.
func (a *awkReader) before(i int) string {
	start := i
	for ; !a.ends(start-1, a.tokens[i].depth); start-- {
		if i-start > awkLongestExpression {
			return word.Many
		}
	}
	return a.value(start, i)
}

// value joins the strings of a concatenation, with a placeholder for each other part.
func (a *awkReader) value(start, end int) string {
	text := ""
	for i := start; i < end; i++ {
		switch t := a.tokens[i]; {
		case t.literal && t.depth == a.tokens[start].depth:
			text += t.text
		case t.depth == a.tokens[start].depth && a.is(i, "?", "+", "-", "*", "/", "%", "^", "~", "!", "in", "<=", ">="):
			return word.Many
		case !strings.HasSuffix(text, word.Many):
			text += word.Many
		}
	}
	if end-start == 3 && a.is(start, "(") && a.tokens[start+1].literal {
		return a.tokens[start+1].text
	}
	if text == "" {
		return word.Many
	}
	return text
}

// getline finds the "<" that may follow getline and its variable.
func (a *awkReader) getline(i int) {
	depth, end := a.tokens[i].depth, i+1
	for ; !a.ends(end, depth); end++ {
		if end-i > awkLongestExpression {
			a.file(Read, word.Any, "getline")
			return
		}
	}
	if !a.is(end, "<") || a.tokens[end].depth != depth {
		return
	}
	name := a.after(end)
	a.file(Read, name, "getline")
	// Some awks take only the first string of a concatenation for the name.
	if end+1 < len(a.tokens) && a.tokens[end+1].literal && a.tokens[end+1].text != name {
		a.doubt("getline")
		a.add(Guess, a.tokens[end+1].text, "getline")
	}
}

// arguments reports a use of ARGV that could change the files to be read.
func (a *awkReader) arguments(i int) {
	if a.is(i+1, "[") && a.is(i+3, "]") {
		if a.is(i+4, "=") {
			a.file(Read, a.after(i+4), "ARGV")
			return
		}
		if a.is(i+4, "==", "!=") && !a.is(i-1, "getline") || a.is(i-1, "==", "!=", "print") && a.is(i+4, "{", "}", ")", ";", "\n", "&&", "||") {
			return
		}
	}
	a.file(Read, word.Any, "ARGV")
}

// extension handles gawk's ways to load code, and to reach a function or a
// variable by a computed name.
func (a *awkReader) extension(i int) {
	if a.is(i+1, "include", "load") {
		a.add(Code, a.after(i+1), "@"+a.tokens[i+1].text)
		return
	}
	a.add(Shell, word.Many, a.tokens[i].text)
}
