package program

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

func systemDate(r *Run) {
	// With -j, which GNU refuses, BSD parses a date and sets nothing.
	if !r.Has("-j") {
		r.Each(Read, r.Values("-f"))
		for _, w := range r.Operands {
			// Text with a digit may set the clock, and on BSD any text after -f. The rest is refused.
			if !strings.HasPrefix(w, "+") && (r.Has("-f") || !word.Known(w) || strings.ContainsAny(w, "0123456789")) {
				r.Unclear(w)
			}
		}
	}
	format, ok := strings.CutPrefix(r.Operand(0), "+")
	if !ok || !word.Known(format) || !r.Only("-u -d -r -v") {
		return
	}
	pieces := strings.Split(format, "%")
	for i, piece := range pieces[1:] {
		if piece == "" || !strings.ContainsAny(piece[:1], "YymdHMSsNFTRjuVG") {
			return
		}
		pieces[i+1] = piece[1:]
	}
	r.Stdout = strings.Join(pieces, word.Token) + "\n"
}

func systemID(r *Run) {
	if r.Has("-u", "-g") {
		if r.Stdout = word.Token + "\n"; r.Has("-n") {
			r.Stdout = word.Name + "\n"
		}
	}
}

func systemName(r *Run) {
	if len(r.Flags) <= 1 && r.Only("-s -m -r -n") {
		r.Stdout = word.Name + "\n"
	}
}

// systemWhich keeps the program's name, so that a rule still sees $(which curl).
func systemWhich(r *Run) {
	if r.Only("") && len(r.Operands) == 1 && !strings.Contains(r.Operand(0), "/") {
		r.Stdout = word.Name + "/" + r.Operand(0) + "\n"
	}
	filesHarmlessWords(r)
}

func systemTerminal(r *Run) {
	switch r.Operand(0) {
	case "cols", "lines", "colors":
		r.Stdout = word.Token + "\n"
	case "init", "reset": // these run a program that the terminal's description names
		r.Unclear(r.Operand(0))
	}
}

// systemProcesses refuses the spellings of ps that print environments.
func systemProcesses(r *Run) {
	// When its options make no sense together, procps reads them again as BSD's,
	// where e means the environment.
	if r.Has("-e") && !r.Only("-e -f -F -l -w -H -L -o --sort --forest --no-headers --cols") ||
		r.Has("-e") && r.Has("-o") && r.Has("-f", "-F", "-l") {
		r.Unclear("-e")
	}
	if r.Has("-u") && strings.Contains(r.Value("-u"), "e") {
		r.Unclear("-u")
	}
	valued := r.Has("-u") && r.Value("-u") == "" && !r.Has("-a", "-x")
	for _, w := range r.Operands {
		if !valued && strings.Trim(w, "auxwfjlmrvchop0123456789,"+word.Token) != "" {
			r.Unclear(w)
		}
		valued = !valued && strings.HasSuffix(w, "o")
	}
	if i := slices.IndexFunc(r.Words, func(w string) bool { return strings.Contains(w, "env") || !word.Bounded(w) }); i >= 0 {
		r.Unclear(r.Words[i])
	}
}

// systemProcessIDs records that the output is any number of process IDs.
func systemProcessIDs(r *Run) { r.Stdout = r.World.Narrow(word.Token+"\n"+word.Token+"\n", nil) }

func systemFindProcess(r *Run) {
	if r.Only("-f -x -i -n -o -u -U -P") {
		systemProcessIDs(r)
	}
}

func systemOpenFiles(r *Run) {
	if r.Has("-t") && r.Strange == "" {
		systemProcessIDs(r)
	}
}

func systemManual(r *Run) {
	for _, page := range r.Operands {
		if r.Has("-l") || strings.Contains(page, "/") || !word.Known(page) {
			r.Use(Read, page)
			r.Unclear(page) // a page can include other files
		}
	}
}

// systemCrontab reads the commands of a table that is being installed.
func systemCrontab(r *Run) {
	if r.Has("-l", "-r", "-e") {
		return
	}
	r.Each(Read, r.Operands)
	for line := range strings.Lines(r.World.Unfold(textInput(r, r.Operands))) {
		schedule := 5
		if strings.HasPrefix(line, "@") {
			schedule = 1
		}
		if fields := strings.Fields(line); len(fields) > schedule && fields[0][0] != '#' {
			script := strings.Join(fields[schedule:], " ")
			r.World.Start(Child{Shell: true, Script: script, Dir: r.World.Tree().Home, How: Body, Possible: true})
		}
	}
}

func systemAt(r *Run) {
	if !r.Has("-l", "-r", "-d", "-c") {
		r.World.Start(Child{Shell: true, Script: textInput(r, r.Values("-f")), Dir: r.Dir, How: Embedded})
	}
}

func systemOpen(r *Run) {
	for _, w := range r.Operands {
		switch {
		case strings.Contains(w, "://"):
			r.Connect(w)
		case filesKind(r, w) == tree.Folder:
			r.Use(List, w)
		default:
			r.Use(Read, w)
		}
	}
}

// systemApt finds the settings that name a command for apt to run.
func systemApt(r *Run) {
	for _, setting := range r.Values("-o") {
		name, value, _ := strings.Cut(setting, "=")
		if name = strings.ToLower(name); strings.Contains(name, "invoke") || strings.Contains(name, "pre-install") || strings.Contains(name, "::bin") {
			r.UseThrough(Shell, value, "-o")
		}
	}
}

func systemOpenSSL(r *Run) {
	r.Each(Guess, r.From(1))
	for _, source := range r.Values("-pass") {
		if name, ok := strings.CutPrefix(source, "file:"); ok {
			r.UseThrough(Read, name, "-pass")
		}
	}
}

func systemGPG(r *Run) {
	if r.Has("--send-keys") {
		r.External("publish")
	} else if r.Has("-d", "-e", "-c", "-s", "-b", "--clearsign", "--import", "--verify", "--dearmor") {
		r.Each(Read, r.Operands)
	}
}

// systemMount treats a bind mount like a hard link: the files get another name.
func systemMount(r *Run) {
	if r.Has("-B", "-R") || strings.Contains(r.Value("-o"), "bind") {
		r.Use(ReadAll, r.Operand(0))
	}
}
