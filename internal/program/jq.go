package program

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

func jqDescribe(r *Run) {
	filter := r.Operand(0)
	if r.Has("-f") {
		filter = scriptFromFile(r, filter, "-f")
	}
	jqRead(filter, false).report(r)
	end := len(r.Operands) // operands after --args are values
	if i := slices.IndexFunc(r.given, func(g given) bool { return g.Name() == "--args" }); i >= 0 {
		end = r.given[i].after
	}
	if end > 1 {
		r.Each(Read, r.Operands[1:end])
	}
}

// jqDescribeYAML describes both programs called yq: the one with a language of
// its own, and the one that wraps jq.
func jqDescribeYAML(r *Run) {
	files := r.Operands
	if _, ok := answers("e eval ea eval-all", r.Operand(0)); ok {
		files = files[1:]
	}
	filter, ok := scriptFromOptions(r, "--expression", "--from-file")
	if !ok && len(files) > 0 {
		filter, files = files[0], files[1:]
		// One yq takes this word for a file if there is such a file, even .env.
		if word.Known(filter) && filesKind(r, filter) == tree.File {
			files = append([]string{filter}, files...)
			switch path.Ext(filter) {
			case ".yq":
				filter = scriptFromFile(r, filter, "")
			case ".yaml", ".yml", ".json":
				filter = "."
			}
		}
	}
	jqRead(filter, true).report(r)
	if r.Has("-i") {
		r.Each(Edit, files)
	} else {
		r.Each(Read, files)
	}
}

// jqRead finds the functions of a filter that look beyond its input.
func jqRead(filter string, yaml bool) (f findings) {
	if !word.Bounded(filter) {
		f.doubt("a computed filter")
	}
	// open holds the brackets around the place being read, and a quote for a string.
	open := []byte{0}
	previous := byte(0)
	for i := 0; i < len(filter); i++ {
		c, inside := filter[i], open[len(open)-1]
		switch {
		case inside == '"' && c == '\\':
			if i++; strings.HasPrefix(filter[i:], "(") {
				open = append(open, '(')
			}
		case inside == '"' && c != '"', c == ' ' || c == '\t' || c == '\n':
			continue
		case inside == '"', strings.IndexByte(")]}", c) >= 0 && len(open) > 1:
			open = open[:len(open)-1]
		case strings.IndexByte(`"([{`, c) >= 0:
			open = append(open, c)
		case c == '#':
			comment, _, _ := strings.Cut(filter[i:], "\n")
			if i += len(comment); yaml || strings.ContainsAny(comment, "\\\r") {
				f.doubt("#") // versions differ on where such a comment ends
			}
		case awkNameLength(filter[i:i+1]) > 0:
			name := filter[i : i+awkNameLength(filter[i:])]
			rest := strings.TrimLeft(filter[i+len(name):], " \t\n")
			field := i > 0 && filter[i-1] == '.' && !strings.HasSuffix(filter[:i], "..")
			key := !yaml && inside == '{' && (previous == '{' || previous == ',' && strings.HasPrefix(rest, ":"))
			if !field && !key && (previous != '$' || name == "ENV") {
				jqFunction(&f, name, rest, yaml)
			}
			i += len(name) - 1
		}
		previous = c
	}
	return f
}

// jqFunction reports a call of the function name, which rest follows.
func jqFunction(f *findings, name, rest string, yaml bool) {
	switch {
	case name == "import" || name == "include":
		module, _ := jqString(rest)
		f.doubt(name)
		f.add(Guess, module+".json", name)
		f.add(Guess, module+".jq", name)
	case name == "env" || name == "ENV" || name == "modulemeta", yaml && (strings.HasPrefix(name, "strenv") || strings.HasPrefix(name, "env")):
		f.doubt(name) // the environment holds keys
	case !yaml:
	case strings.HasPrefix(name, "load") || strings.HasSuffix(name, "load"):
		file, after := jqString(strings.TrimPrefix(rest, "("))
		if !strings.HasPrefix(after, ")") {
			file = word.Any
		}
		f.add(Read, file, name)
	case name == "eval":
		f.add(Read, word.Any, name)
	case name == "system":
		f.add(Shell, word.Many, name)
	}
}

// jqString returns the plain string at the start of s, or else a placeholder.
func jqString(s string) (text, rest string) {
	s, opened := strings.CutPrefix(s, `"`)
	text, rest, closed := strings.Cut(s, `"`)
	if !opened || !closed || strings.Contains(text, `\`) {
		return word.Any, ""
	}
	return text, rest
}
