package sandbox

import (
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/sandbox/jail"
	"github.com/verge/verge/internal/tree"
)

const (
	// keptErrors is how much of a command's last error output is searched for refusals.
	keptErrors = 32 << 10
	// maxRefusals is how many are explained.
	maxRefusals = 5

	// These are the words of a refusal, and those for a file in a hidden folder.
	refusalWords = "permission denied|read-only file system|resource busy|not permitted|cross-device|no such device or address|eacces|erofs|ebusy|enxio"
	absenceWords = "no such file|enoent"
)

// refusals collects what to tell the user if the command fails.
type refusals struct {
	mu    sync.Mutex
	lines []string
}

func (r *refusals) add(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.lines) < maxRefusals && !slices.Contains(r.lines, line) {
		r.lines = append(r.lines, line)
	}
}

// watchErrors returns a function that gives the end of the command's error
// output, once it has ended. The kernel tells nobody of a refusal but the command,
// so its own complaint is the evidence. A terminal is left alone, and a file is
// read back; only a pipe is replaced, by another pipe.
func watchErrors(spec *jail.Spec) func() (text string, seen bool) {
	info, err := os.Stderr.Stat()
	switch {
	case err != nil || spec.Files != nil:
	case info.Mode().IsRegular():
		return func() (string, bool) { return readBack(info.Size()) }
	case info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0:
		if from, to, err := os.Pipe(); err == nil {
			spec.Files = inheritedFiles()
			spec.Files[2] = to
			// Two streams that share a pipe keep their order only if they go on sharing one.
			if out, err := os.Stdout.Stat(); err == nil && os.SameFile(out, info) {
				spec.Files[1] = to
			}
			return relay(from, to)
		}
	}
	return func() (string, bool) { return "", false }
}

func readBack(start int64) (string, bool) {
	file, err := os.Open("/dev/fd/2") // the descriptor itself is open only for writing
	if err != nil {
		return "", false
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil {
		start = max(start, info.Size()-keptErrors)
	}
	text, err := io.ReadAll(io.NewSectionReader(file, start, keptErrors))
	return string(text), err == nil
}

// relay copies a pipe to standard error, and keeps the end of what passed.
func relay(from, to *os.File) func() (string, bool) {
	var kept []byte
	ended := make(chan error, 1)
	pass := func(chunk []byte) error {
		kept = append(kept[max(len(kept)-keptErrors, 0):], chunk...)
		_, err := os.Stderr.Write(chunk)
		return err
	}
	buffer := make([]byte, 64<<10)
	go func() {
		for {
			n, err := from.Read(buffer)
			if err == nil {
				err = pass(buffer[:n])
			}
			if err != nil {
				if !os.IsTimeout(err) {
					_ = from.Close() // the command learns that its reader has gone
				}
				ended <- err
				return
			}
		}
	}()
	return func() (string, bool) {
		_ = to.Close()
		defer from.Close()
		_ = from.SetReadDeadline(time.Now().Add(5 * time.Millisecond)) // fails if the pipe has ended
		if os.IsTimeout(<-ended) {
			// What the command wrote last fits in one read, however slow our own reader was.
			_ = from.SetReadDeadline(time.Now().Add(5 * time.Millisecond))
			n, err := from.Read(buffer)
			if pass(buffer[:n]) == nil && err != io.EOF {
				// A process that was left running would die of a closed pipe.
				cat := exec.Command("/bin/cat")
				cat.Stdin, cat.Stdout, cat.Dir = from, os.Stderr, "/"
				_ = cat.Start()
			}
		}
		return string(kept), true
	}
}

// explainFailure names the rules that a failed command ran into. Where its error
// output cannot be seen, it goes by what the command line is known to touch.
func (l *launch) explainFailure(p *plan, errorText string, seen bool) {
	view := tree.New(l.set.Places.Home)
	for line := range strings.Lines(errorText) {
		if refused := mentions(line, refusalWords); refused || mentions(line, absenceWords) {
			l.explainLine(p, view, line, refused)
		}
	}
	if !seen {
		for _, e := range l.gate.Check(l.call).Effects {
			if e.Verb.OnPath() && e.Access == action.Content && !e.Computed && !e.Stored {
				if found, ok := p.limitOn(view.Real(e.Target)); ok && (found.hidden || e.Verb != action.Read) {
					l.refused.add(l.explain(found))
				}
			}
		}
	}
	l.refused.mu.Lock()
	defer l.refused.mu.Unlock()
	for _, line := range l.refused.lines {
		l.Report("verge: " + line)
	}
}

func mentions(line, choices string) bool {
	line = strings.ToLower(line)
	return slices.ContainsFunc(strings.Split(choices, "|"), func(words string) bool { return strings.Contains(line, words) })
}

func (l *launch) explainLine(p *plan, view *tree.View, line string, refused bool) {
	for _, name := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n'\"`‘’:,()", r) }) {
		target := view.Real(tree.Abs(l.Dir, name))
		found, ok := p.limitOn(target)
		if !refused && (!found.hidden || !found.Folder) {
			continue
		}
		if folder := path.Dir(target); slices.Contains(p.closed, folder) && (!ok || found.absent) {
			l.refused.add(l.shorten(folder + " is closed to new files, so that no command adds settings there. " +
				"Use a file tool, or the user can create its settings.json and settings.local.json, each holding {}."))
			return
		}
		if !ok && !path.IsAbs(name) {
			// The command may have changed its folder.
			at := slices.IndexFunc(p.limits, func(l limit) bool { return !l.absent && strings.HasSuffix(l.Path, "/"+path.Clean(name)) && !l.Folder })
			if ok = at >= 0; ok {
				found = p.limits[at]
			}
		}
		if ok {
			text := l.explain(found)
			if slices.Contains(l.testedDotenv, found.Path) {
				text += " Most dotenv loaders skip it on a line that does not also test for it, so try the two apart."
			}
			l.refused.add(text)
			return
		}
	}
	if l.Level == Strict && mentions(line, "read-only file system|erofs") {
		l.refused.add("the strict level allows changes only in the project, temp folders and tool caches. The user can add a path to sandbox.writable.")
	}
}

func (l *launch) explain(found limit) string {
	text := found.Path + " cannot be changed, by " + found.Rule + ". Ask the user to make this change."
	if found.hidden {
		text = found.Path + " is hidden by " + found.Rule + "."
		view := tree.New(l.set.Places.Home)
		switch {
		case slices.ContainsFunc(l.forfeited.Paths, func(name config.Name) bool { return tree.Within(found.Path, view.Real(name.Text)) }):
			text += " " + l.explainForfeit()
		case l.hidesTemplates && !found.managed && policy.IsTemplate(found.Path) && strings.Contains(found.Rule, ".*)"):
			text += " If it holds no secret, the user can add Read(!" + path.Base(found.Path) + ") after that rule."
		case !found.fixed:
			text += " If this command needs it, the user can list it under sandbox.expose."
		}
	}
	return l.shorten(text)
}

func (l *launch) shorten(text string) string { return strings.ReplaceAll(text, l.set.Project+"/", "") }
