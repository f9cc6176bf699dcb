package tool

import (
	"cmp"
	"path"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/agents"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/shell"
	"github.com/verge/verge/internal/word"
)

// glob records the listing of the folder that a pattern starts in.
func (u *understanding) glob() error {
	pattern, err := u.input.text("pattern")
	if err != nil {
		return err
	}
	root, err := u.input.optional("path")
	if root = u.path(cmp.Or(root, ".")); strings.HasPrefix(u.path(pattern), "/") {
		root, pattern = "/", u.path(pattern)
	}
	for name := range strings.SplitSeq(path.Dir(pattern), "/") {
		if glob.HasWildcard(name) || strings.Contains(name, "{") {
			break
		}
		root = path.Join(root, name)
	}
	u.touch(u.site(), program.Use{Verb: action.Read, Access: action.Names, Path: root})
	return err
}

// grep records a search. The tool is ripgrep, so that program's description
// says which files it takes in.
func (u *understanding) grep() error {
	root, err := u.input.optional("path")
	if err != nil {
		return err
	}
	globs, err := u.input.optional("glob")
	words := []string{"rg", "--hidden", "--glob=!.git"}
	// Only Claude Code takes a list. To the others it is one glob, which leaves nothing out.
	isList := agents.Named(u.Call.Client) == nil
	for pattern := range strings.FieldsFuncSeq(globs, func(r rune) bool { return isList && (r == ' ' || r == ',' && !strings.Contains(globs, "{")) }) {
		words = append(words, "--glob="+pattern)
	}
	if u.Fields.Text("no_ignore") == "true" {
		words = append(words, "--no-ignore")
	}
	if kind := u.Fields.Text("type"); kind != "" {
		words = append(words, "--type="+kind)
	}
	words = append(words, "--regexp=pattern", "--", cmp.Or(tidied(u.path(root)), "."))
	shell.Analyze(u.Recorder, u.Catalog, word.Join(words), u.Call.Dir, "")

	reads := u.Recorder.Effects[:0]
	for _, e := range u.Recorder.Effects {
		if e.Verb == action.Read {
			if e.Command = nil; e.Remedy != "" {
				e.Remedy = "glob " + strings.TrimPrefix(e.Remedy, "-g ")
			}
			reads = append(reads, e)
		}
	}
	u.Recorder.Effects = reads
	return err
}
