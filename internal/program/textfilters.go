package program

import (
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// coreutil is the style of a tool that GNU and BSD both supply.
const coreutil = Abbreviated | Unpermuted

// textInput returns what a filter takes in from files, or else from standard input.
func textInput(r *Run, files []string) string {
	if len(files) == 0 {
		return r.Stdin
	}
	var b strings.Builder
	for _, name := range files {
		if name == "-" {
			b.WriteString(r.Stdin)
		} else {
			b.WriteString(r.World.Contents(r.Dir, name))
		}
	}
	return b.String()
}

// textKeepsLines records that the program prints only whole lines of its
// input, unless it has one of the options in except.
func textKeepsLines(r *Run, files []string, except ...string) {
	if r.Strange == "" && !r.Open && len(files) <= 1 && !r.Has(except...) && !r.Has("--help", "--version") {
		r.Stdout = r.World.Narrow(textInput(r, files), nil)
	}
}

// textIsNumber reports whether s is digits, or a computed count.
func textIsNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789"+word.Token) == "" }

// textListedFiles reports the reads of files that are named in another file.
func textListedFiles(r *Run) {
	if r.Has("--files0-from") {
		r.UseThrough(Read, word.Any, "--files0-from")
	}
}

func textCat(r *Run) {
	if len(r.Flags) == 0 && !r.Open {
		r.Stdout = textInput(r, r.Operands)
	}
}

func textEnds(r *Run) {
	// In the old spelling "tail -5c FILE", the letter is a unit and takes no value.
	for i, w := range r.Words[:len(r.Words)-1] {
		if count := strings.TrimRight(w, "bc"); count != w && strings.HasPrefix(w, "-") && textIsNumber(count[1:]) {
			r.Use(Read, r.Words[i+1])
		}
	}
	textKeepsLines(r, r.Operands, "-c", "-b", "-v", "-z")
}

func textCount(r *Run) {
	textListedFiles(r)
	if len(r.Operands) == 0 && len(r.Flags) == 1 && r.Has("-l", "-w", "-c", "-m", "-L") {
		r.Stdout = word.Token + "\n"
	}
}

func textSort(r *Run) {
	textListedFiles(r)
	for _, folder := range r.Values("-T") {
		r.World.Touch(r.Dir, Use{Verb: action.Write, Path: folder + "/sort" + word.Token, Through: "-T"})
	}
	textKeepsLines(r, r.Operands, "--debug", "--files0-from")
}

func textUniq(r *Run) { textKeepsLines(r, r.Operands, "-c") }

func textReverse(r *Run) { textKeepsLines(r, r.Operands, "-b", "-r", "-s") }

func textShuffle(r *Run) {
	switch {
	case r.Has("-i"):
		r.Stdout = r.World.Narrow(word.Token+"\n"+word.Token+"\n", nil)
	case !r.Has("-e"):
		r.Each(Read, r.Operands)
		textKeepsLines(r, r.Operands, "-r")
	}
}

// textTranslate knows the usual way to strip the padding from a count.
func textTranslate(r *Run) {
	_, blanks := answers(`[:space:] [:blank:] \n`, strings.TrimSpace(r.Operand(0)))
	if r.Stdin == word.Token+"\n" && len(r.Flags) == 1 && r.Has("-d") && (blanks || r.Operand(0) == " ") {
		r.Stdout = r.Stdin
	}
}

func textDecode(r *Run) {
	if r.Program == "base64" && len(r.Flags) == 1 && r.Has("-d") && len(r.Operands) == 0 {
		if data, err := base64.StdEncoding.DecodeString(r.Stdin); err == nil && r.Stdin != "" {
			r.Stdout = word.Literal(string(data))
		}
	}
}

// textStrings follows @FILE, from which binutils take further arguments.
func textStrings(r *Run) {
	for _, w := range r.Words[1:] {
		if name, ok := strings.CutPrefix(w, "@"); ok {
			r.Each(Read, []string{name, word.Any})
		}
	}
}

// textIconv notes that an encoding with a slash is the path of a character map.
func textIconv(r *Run) {
	for _, encoding := range r.Values("-f", "-t") {
		if name, _, _ := strings.Cut(encoding, "//"); strings.Contains(name, "/") || !word.Known(name) {
			r.Use(Read, encoding)
		}
	}
}

// textChecksum reports the files that -c finds in its lists.
func textChecksum(r *Run) {
	if !r.Has("-c") {
		return
	}
	for line := range strings.Lines(r.World.Unfold(textInput(r, r.Operands))) {
		line = strings.TrimRight(strings.TrimLeft(line, " \t"), "\r\n")
		sum, name, _ := strings.Cut(strings.Replace(line, "\t", " ", 1), " ")
		if end := strings.LastIndexByte(line, ')'); end > 0 && strings.Contains(line[:min(end, len(sum)+2)], "(") {
			_, name, _ = strings.Cut(line[:end], "(") // SHA256 (name) = sum
		} else if strings.HasPrefix(name, " ") || strings.HasPrefix(name, "*") {
			name = name[1:]
		}
		if !word.Bounded(line) || strings.HasPrefix(line, `\`) {
			name = word.Any
		}
		r.UseThrough(Read, name, "-c")
	}
}

func textTee(r *Run) {
	r.Stdout = r.Stdin
	for _, name := range r.Operands {
		text := r.Stdin
		if r.Has("-a") && filesKind(r, name) != tree.Missing {
			before, ok := r.World.Text(r.Dir, name)
			if !ok {
				before = word.Any
			}
			text = before + text
		}
		filesWrite(r, name, text)
	}
}

func textSplit(r *Run) {
	r.Use(Read, r.Operand(0))
	prefix := "x"
	if len(r.Operands) > 1 {
		prefix = r.Operand(1)
	}
	if !r.Has("--filter") {
		r.Use(Write, prefix+word.Token+r.Value("--additional-suffix"))
	}
}

func textContextSplit(r *Run) {
	prefix := "xx"
	if r.Has("-f") {
		prefix = r.Value("-f")
	}
	if r.Has("-b") {
		prefix += word.Any
	}
	r.Use(Write, prefix+word.Token)
}

func textSequence(r *Run) {
	for _, n := range r.Operands {
		if !textIsNumber(n) {
			return
		}
	}
	if len(r.Flags) > 0 && (len(r.Flags) > 1 || !r.Has("-w")) {
		return
	}
	// Two lines stand for any number of them.
	r.Stdout = word.Token + "\n" + word.Token + "\n"
	last, err := strconv.Atoi(r.Operand(len(r.Operands) - min(1, len(r.Operands))))
	if err != nil || last < 1 || len(r.Operands) > 1 && r.Operand(0) != "1" {
		r.Stdout = r.World.Narrow(r.Stdout, nil)
	}
}

func textCalculate(r *Run) {
	if r.Program == "yes" && len(r.Operands) > 0 {
		r.Stdout = r.World.Narrow(strings.Join(r.Operands, " ")+"\n", nil)
	}
}

// textXxd reads xxd's options, which have no clusters and end at the first file.
func textXxd(r *Run) {
	words := r.Operands
	for ; len(words) > 0 && len(words[0]) > 1 && words[0][0] == '-'; words = words[1:] {
		w := words[0]
		_, alone := answers("-a -b -C -d -E -e -i -p -ps -r -rp -u -plain -revert -include -bits -h -v", w)
		_, valued := answers("-c -g -l -n -o -s -R -cols -len -seek -name -groupsize", w)
		switch {
		case valued && len(words) > 1:
			words = words[1:]
		case !alone && (!strings.ContainsAny(w[1:2], "cglos") || !textIsNumber(strings.TrimLeft(w[2:], "+-"))):
			r.Unclear(w)
		}
	}
	for _, w := range r.Operands {
		if word.CouldBeOption(w) {
			r.Unclear(w)
		}
	}
	r.Assign("read write", words)
}

func textPager(r *Run) {
	for _, w := range r.Operands {
		switch command, ok := strings.CutPrefix(w, "+"); {
		case !ok:
			r.Use(Read, w)
		case command != "G" && command != "F" && !textIsNumber(command):
			r.Inject(w, "+") // any keystrokes, and "!" starts a shell
		}
	}
}

func textBat(r *Run) {
	if r.Operand(0) == "cache" {
		r.Unclear("cache")
	}
}

func textUnpack(r *Run) {
	r.Each(Read, r.Operands)
	for _, name := range r.Operands {
		if word.Known(name) && filesKind(r, name) == tree.Missing {
			r.Use(Guess, name+".gz") // zcat adds the suffix itself
		}
	}
}
