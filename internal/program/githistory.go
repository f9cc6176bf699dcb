package program

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// gitAsksPatch reports whether an option makes git print the content of files.
func gitAsksPatch(r *Run) bool {
	return r.Has("--patch", "--unified", "--patch-with-raw", "--patch-with-stat", "--binary", "--check",
		"--combined", "--cc", "--dd", "--diff-merges", "--remerge-diff") || r.Open
}

// gitKeepsPatch is gitAsksPatch for the subcommands that print one by default.
// To git show, --quiet means the same as --no-patch.
func gitKeepsPatch(r *Run) bool {
	return gitAsksPatch(r) || !r.Has("--no-patch", "--stat", "--numstat", "--shortstat", "--compact-summary", "--dirstat",
		"--dirstat-by-file", "--summary", "--name-only", "--name-status", "--raw", "--quiet")
}

// gitReadHistory reports that committed versions of the chosen files are read.
// The files that are tracked today stand for those of every revision.
func gitReadHistory(r *Run, pathspecs []string, whole string) {
	gitChoose(r, pathspecs, whole, tree.Selection{Git: tree.Tracked}, false).report(r, action.Read, true)
}

// gitReadRevisions reads the objects that are named by path, and then the
// chosen files of the other revisions.
func gitReadRevisions(r *Run, revisions, pathspecs []string, whole string) {
	objects := 0
	for _, revision := range revisions {
		if gitReadObject(r, revision) {
			objects++
		}
	}
	if objects == 0 || objects < len(revisions) || len(pathspecs) > 0 {
		gitReadHistory(r, pathspecs, whole)
	}
}

func gitStatus(r *Run) {
	if r.Has("--verbose") {
		gitReadHistory(r, nil, gitTop(r))
	}
}

// gitCommit reads the staged changes when it prints them.
func gitCommit(r *Run) {
	if r.Has("--dry-run") {
		gitStatus(r)
	}
}

func gitDiff(r *Run) {
	if r.Has("--help") {
		return
	}
	if gitComparesFiles(r) {
		// Even a summary opens the files.
		r.Each(ReadAll, r.Operands)
		return
	}
	revisions, pathspecs := gitOperands(r, 0)
	stored := len(revisions) > 0 || r.Has("--cached")
	state := tree.Selection{Git: tree.Modified}
	if stored {
		state.Git = tree.Tracked
	}
	switch top := gitTop(r); {
	case gitKeepsPatch(r) && stored:
		gitReadRevisions(r, revisions, pathspecs, top)
	case gitKeepsPatch(r):
		gitChoose(r, pathspecs, top, state, false).report(r, action.Read, false)
	case top == r.Dir && r.Has("--name-only") && r.Only("--name-only --cached --diff-filter -z --no-renames --merge-base --relative"):
		r.Stdout = gitChoose(r, pathspecs, "", state, true).names(r)
	}
}

// gitComparesFiles reports whether git diff compares two paths on disk, as it
// also does unasked when one of them lies outside the working tree.
func gitComparesFiles(r *Run) bool {
	if r.Has("--no-index") || len(r.Operands) != 2 {
		return r.Has("--no-index")
	}
	repo, _ := gitRepository(r)
	return slices.ContainsFunc(r.Operands, func(name string) bool {
		if _, member := word.AsRef(name); member || repo == nil {
			return member || gitExists(r, name)
		}
		return word.Index(name) != 0 && !tree.Within(path.Clean(tree.Abs(r.World.Tree().Real(r.Dir), name)), repo.Root)
	})
}

func gitShow(r *Run) {
	revisions, pathspecs := gitOperands(r, 0)
	if gitKeepsPatch(r) && !r.Has("--help") {
		gitReadRevisions(r, revisions, pathspecs, gitTop(r))
		return
	}
	for _, revision := range revisions {
		gitReadObject(r, revision)
	}
}

func gitLog(r *Run) {
	for _, lines := range r.Values("-L") {
		gitTouch(r, action.Read, lines[strings.LastIndexByte(lines, ':')+1:], true)
	}
	if gitAsksPatch(r) && !r.Has("-L") {
		revisions, pathspecs := gitOperands(r, 0)
		if r.Has("--full-diff") {
			pathspecs = nil
		}
		gitReadRevisions(r, revisions, pathspecs, gitTop(r))
		return
	}
	format := strings.TrimPrefix(strings.TrimPrefix(r.Value("--format", "--pretty"), "t"), "format:")
	if (format == "%H" || format == "%h") && r.Sub[0] == "log" &&
		r.Only("--format --pretty -NUM --max-count --reverse --all --no-merges --merges --first-parent --grep --author --since --until --diff-filter -S -G") {
		r.Stdout = word.Token + "\n"
	}
}

// gitStashShow prints a summary, unless it has any option of git diff.
func gitStashShow(r *Run) {
	if r.Only("--include-untracked --only-untracked") || !gitKeepsPatch(r) {
		return
	}
	gitReadHistory(r, nil, gitTop(r))
	if r.Has("--include-untracked", "--only-untracked") {
		gitChoose(r, nil, gitTop(r), tree.Selection{Git: tree.Untracked, GitIgnore: true}, false).report(r, action.Read, true)
	}
}

func gitReflog(r *Run) {
	if len(r.Sub) == 1 {
		gitLog(r)
	}
}

func gitRevList(r *Run) {
	if r.Has("--count") || r.Only("-NUM --max-count --max-parents --min-parents --reverse --all --tags --not --no-merges --merges --first-parent --since --until") {
		r.Stdout = word.Token + "\n"
	}
}

func gitRevParse(r *Run) {
	// Git echoes a word that is not a revision, unless it is asked to verify.
	revisions := r.Has("--verify", "--short") || r.Separator < 0 && !slices.ContainsFunc(r.Operands, func(w string) bool {
		return !strings.HasPrefix(w, "HEAD") && !strings.HasPrefix(w, "@") || strings.Contains(w, "/")
	})
	switch repo, own := gitRepository(r); {
	case len(r.Operands) == 0 && r.Has("--show-toplevel") && r.Only("--show-toplevel"):
		if repo != nil && own {
			r.Stdout = repo.Root + "\n"
		}
	case len(r.Operands) == 0:
	case revisions && r.Only("--verify --short --quiet"):
		r.Stdout = word.Token + "\n"
	case r.Separator < 0 && r.Only("--verify --quiet --abbrev-ref --symbolic-full-name"):
		r.Stdout = word.Name + "\n"
	}
}

// gitReadFromTop reports the files of options that git opens after it has moved
// to the top of the repository.
func gitReadFromTop(r *Run, options ...string) {
	for _, option := range options {
		for _, name := range r.Values(option) {
			if top := gitTop(r); top != r.Dir && name != "-" {
				r.World.Touch(top, Use{Verb: action.Read, Path: name, Through: option})
			}
		}
	}
}

func gitBlame(r *Run) {
	gitReadFromTop(r, "-S", "--ignore-revs-file", "--contents")
	for i, name := range r.Operands {
		if r.Separator >= 0 && i >= r.Separator || r.Separator < 0 && (i == len(r.Operands)-1 || gitExists(r, name)) {
			gitTouch(r, action.Read, name, true)
		}
	}
}

func gitCatFile(r *Run) {
	switch {
	case r.Has("--batch", "--batch-command"):
		objects := r.World.Words(r.Stdin, true, false)
		if r.Has("--batch-all-objects") {
			objects = nil
		}
		gitReadRevisions(r, objects, nil, gitTop(r))
	case r.Has("-t", "-s", "-e", "--batch-check") || len(r.Operands) == 0:
	case len(r.Operands) == 1 || r.Operand(0) == "blob" || !word.Known(r.Operand(0)):
		// A bare hash may be that of any file.
		if object := r.Operand(len(r.Operands) - 1); strings.TrimRight(object, "~^0123456789") != "HEAD" {
			gitReadRevisions(r, []string{object}, nil, gitTop(r))
		}
	}
}

func gitGrep(r *Run) {
	gitReadFromTop(r, "-f")
	first := 1
	if r.Has("-e", "-f") {
		first = 0
	}
	revisions, pathspecs := gitOperands(r, first)
	revisions = slices.DeleteFunc(slices.Clone(revisions), func(w string) bool { return w == "(" || w == ")" })
	if len(revisions) > 0 {
		gitReadRevisions(r, revisions, pathspecs, "")
		return
	}
	files := tree.Selection{Git: tree.Tracked}
	if r.Has("--untracked", "--no-index") {
		ignoring := r.Has("--exclude-standard") || !r.Has("--no-index", "--no-exclude-standard")
		gitChoose(r, pathspecs, "", tree.Selection{Git: tree.Untracked, GitIgnore: ignoring}, false).report(r, action.Read, false)
	}
	choice := gitChoose(r, pathspecs, "", files, false)
	choice.report(r, action.Read, r.Has("--cached"))
	if r.Has("--files-with-matches", "--files-without-match") && !r.Has("--untracked", "--no-index", "--full-name") && r.Strange == "" {
		r.Stdout = choice.names(r)
	}
}

func gitListFiles(r *Run) {
	gitReadFromTop(r, "--exclude-from")
	if !r.Only("--cached --modified --deleted --others --exclude-standard --exclude --ignored -z --deduplicate --error-unmatch") {
		return
	}
	r.Stdout = ""
	if r.Has("--cached", "--modified", "--deleted") || !r.Has("--others") {
		r.Stdout = gitChoose(r, r.Operands, "", tree.Selection{Git: tree.Tracked}, true).names(r)
	}
	if r.Has("--others") {
		others := tree.Selection{Git: tree.Untracked, GitIgnore: r.Has("--exclude-standard") && !r.Has("--ignored", "--exclude")}
		r.Stdout += gitChoose(r, r.Operands, "", others, true).names(r)
	}
}

// gitListRefs knows when a list of branches or tags is only their names.
func gitListRefs(r *Run) {
	format := r.Value("--format")
	if r.Plain && !r.Has("--color", "--shell") && (r.Has("--show-current") || format == "%(refname:short)" || format == "%(refname)" ||
		r.Sub[0] == "tag" && !r.Has("--format", "-n")) {
		r.Stdout = word.Name + "\n"
	}
}

func gitArchive(r *Run) {
	if len(r.Operands) > 0 && !r.Has("--remote") && !gitReadObject(r, r.Operand(0)) {
		gitReadHistory(r, r.From(1), "")
	}
}

func gitFormatPatch(r *Run) {
	_, pathspecs := gitOperands(r, 0)
	gitReadHistory(r, pathspecs, gitTop(r))
	if !r.Has("--stdout", "--output", "--output-directory") {
		r.World.Touch(r.Dir, Use{Verb: action.Write, Path: "."})
	}
}

func gitExport(r *Run) { gitReadHistory(r, nil, gitTop(r)) }

func gitCheckoutIndex(r *Run) {
	if r.Has("--prefix") {
		gitReadHistory(r, r.Operands, "")
	} else if len(r.Operands) > 0 {
		gitChoose(r, r.Operands, "", tree.Selection{Git: tree.Tracked}, true).report(r, action.Write, false)
	}
}
