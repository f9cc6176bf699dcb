package program

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

func sedDescribe(r *Run) {
	files, suffix := r.Operands, r.Value("-i")
	given := r.Has("-e", "-f")
	// BSD's -i takes the next word. No GNU script is empty or starts with a dot.
	if i := slices.IndexFunc(r.Words, sedEndsInPlace); i >= 0 && i+1 < len(r.Words) && suffix == "" {
		next := r.Words[i+1]
		switch at := slices.Index(files, next); {
		case at < 0:
		case next == "" || next[0] == '.' && (!given || filesKind(r, next) == tree.Missing):
			suffix, files = next, slices.Delete(slices.Clone(files), at, at+1)
			if next == "" && !given && len(files) > 0 && word.Known(files[0]) && filesKind(r, files[0]) == tree.File {
				r.Use(Edit, files[0]) // to GNU, the script is the empty word
			}
		case filesBSD:
			r.Unclear("-i")
		}
	}
	script, ok := scriptFromOptions(r, "-e", "-f")
	if !ok && len(files) > 0 {
		script, files = files[0], files[1:]
	}
	sedRead(script).report(r)

	if !r.Has("-i") {
		r.Each(Read, files)
		return
	}
	r.Each(Edit, files)
	if suffix == "" {
		return
	}
	for _, name := range files {
		if r.Has("--follow-symlinks") && !word.Known(r.Abs(name)) {
			r.Unclear("--follow-symlinks")
		} else if r.Has("--follow-symlinks") && filesNode(r, name, false).Kind == tree.Link {
			name = r.World.Tree().Real(r.Abs(name)) // the copy is kept beside the file itself
		}
		if !strings.Contains(suffix, "*") {
			r.Use(Write, name+suffix)
			continue
		}
		// Versions differ on whether the star includes the file's folder.
		dir, base := path.Split(name)
		r.UseThrough(Write, strings.ReplaceAll(suffix, "*", name), "-i")
		r.UseThrough(Write, dir+strings.ReplaceAll(suffix, "*", base), "-i")
	}
}

// sedEndsInPlace reports whether w is -i, or a cluster that ends in it.
func sedEndsInPlace(w string) bool {
	return len(w) > 1 && w[0] == '-' && strings.TrimLeft(w[1:], "nErsuz") == "i"
}

// sedReader reads a script, as GNU and BSD sed both do, for the commands that
// reach outside the stream.
type sedReader struct {
	findings
	rest string
}

func sedRead(script string) findings {
	s := sedReader{rest: script}
	if !word.Bounded(script) {
		s.doubt("a computed script")
	}
	for s.skip(" \t\r\n;"); s.rest != ""; s.skip(" \t\r\n;") {
		s.address()
		if s.skip(" \t"); s.take(",") {
			s.skip(" \t")
			s.address()
		}
		s.skip(" \t!")
		s.command()
	}
	return s.findings
}

func (s *sedReader) skip(set string) { s.rest = strings.TrimLeft(s.rest, set) }

func (s *sedReader) take(prefix string) (ok bool) {
	s.rest, ok = strings.CutPrefix(s.rest, prefix)
	return ok
}

// next takes one character.
func (s *sedReader) next() string {
	_, size := utf8.DecodeRuneInString(s.rest)
	c := s.rest[:size]
	s.rest = s.rest[size:]
	return c
}

// until takes the text before the first of the characters in set.
func (s *sedReader) until(set string) string {
	end := strings.IndexAny(s.rest, set)
	if end < 0 {
		end = len(s.rest)
	}
	text := s.rest[:end]
	s.rest = s.rest[end:]
	return text
}

func (s *sedReader) address() {
	switch {
	case s.take("/"):
		s.delimited("/", true)
	case s.take(`\`):
		s.delimited(s.next(), true)
	default:
		s.skip("0123456789$+~" + word.Token)
		if word.Index(s.rest) == 0 {
			// In "${line}p" the computed part is a line number; alone, it is the command.
			if rest := strings.TrimLeftFunc(s.rest, word.IsPlaceholder); rest != "" && strings.ContainsAny(rest[:1], ",pdqsaic{") {
				s.rest = rest
			}
		}
		return
	}
	s.skip("IM")
}

// delimited passes over a pattern or a replacement, and its closing delimiter.
func (s *sedReader) delimited(delimiter string, pattern bool) {
	if len(delimiter) != 1 || strings.ContainsAny(delimiter, "\\\n[]") {
		s.doubt("the delimiter " + delimiter)
	}
	for s.rest != "" && s.rest[0] != '\n' {
		switch c := s.next(); {
		case c == delimiter:
			return
		case c == `\`:
			s.next()
		case c == "[" && pattern:
			s.bracket()
		}
	}
	s.doubt("an unfinished command")
}

// bracket passes over a bracket expression, in which neither the delimiter nor
// a backslash is special.
func (s *sedReader) bracket() {
	s.take("^")
	s.take("]")
	for s.rest != "" && !s.take("]") {
		if s.next() == "[" && s.rest != "" && strings.ContainsAny(s.rest[:1], ":.=") {
			closing := s.next() + "]"
			_, s.rest, _ = strings.Cut(s.rest, closing)
		}
	}
}

// text takes the rest of the line, and the lines that backslashes join to it.
func (s *sedReader) text() string {
	start := s.rest
	for s.until("\\\n"); s.take(`\`); s.until("\\\n") {
		s.next()
	}
	return start[:len(start)-len(s.rest)]
}

// file takes a file's name, which runs to the end of the line.
func (s *sedReader) file(role Role, command string) {
	s.skip(" \t")
	s.add(role, s.until("\n"), command)
}

func (s *sedReader) command() {
	switch c := s.next(); c {
	case "{", "}", "=", "d", "D", "g", "G", "h", "H", "n", "N", "p", "P", "x", "z", "F":
	case "l", "q", "Q":
		s.skip(" \t0123456789")
	case "#":
		s.until("\n")
	case ":", "b", "t", "T":
		// BSD's labels run to the end of the line, so its next command starts there.
		if s.skip(" \t"); strings.ContainsAny(s.until(" \t\r\n;}"), `#\`) {
			s.doubt("a label")
		}
	case "a", "i", "c":
		s.text()
	case "r", "R":
		s.file(Read, c)
	case "w", "W":
		s.file(Write, c)
	case "e":
		if command := strings.TrimSpace(s.text()); command != "" {
			s.add(Shell, command, c)
		} else {
			s.add(Shell, word.Many, c)
		}
	case "s", "y":
		delimiter := s.next()
		s.delimited(delimiter, c == "s")
		s.delimited(delimiter, false)
		if c == "s" {
			s.flags()
		}
	default:
		s.doubt("the command " + c)
		if !word.Known(c) {
			s.add(Shell, c, "")
		}
		s.until("\n;")
	}
}

func (s *sedReader) flags() {
	for {
		switch s.skip("gpiImM0123456789 \t"); {
		case s.take("e"):
			s.add(Shell, word.Many, "s///e")
		case s.take("w"):
			s.file(Write, "s///w")
		default:
			return
		}
	}
}
