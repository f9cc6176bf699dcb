package tree

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/word"
)

// IgnoreRule is one line in the notation of .gitignore.
type IgnoreRule struct {
	pattern *glob.Pattern
	// Negated is set for a line that starts with "!".
	Negated    bool
	folderOnly bool
}

// ParseIgnoreRule reads one pattern that stands in the folder dir.
func ParseIgnoreRule(dir, line string, fold bool) IgnoreRule {
	var rule IgnoreRule
	line, rule.Negated = strings.CutPrefix(line, "!")
	line, rule.folderOnly = strings.CutSuffix(line, "/")
	if !strings.Contains(line, "/") {
		line = "**/" + line
	}
	if strings.HasSuffix(line, "/**") { // which leaves the folder itself alone
		line += "/*"
	}
	rule.pattern = glob.Compile(dir, line, fold)
	return rule
}

// Matches reports whether the rule names the absolute path.
func (r IgnoreRule) Matches(name string, folder bool) bool {
	return (folder || !r.folderOnly) && r.pattern.Match(name)
}

// ignoreList is one ignore file, linked to those that it overrides.
type ignoreList struct {
	rules []IgnoreRule
	// rank orders the kinds of file: any .ignore beats any .gitignore.
	rank   int
	weaker *ignoreList
	// git is set inside a repository, where git's files count.
	git bool
}

// excludes reports whether the path is left out. When no line names it, the
// answer is otherwise.
func (l *ignoreList) excludes(name string, folder, otherwise bool) bool {
	best := -1
	for ; l != nil; l = l.weaker {
		if l.rank <= best {
			continue
		}
		for _, rule := range slices.Backward(l.rules) {
			if rule.Matches(name, folder) {
				best, otherwise = l.rank, !rule.Negated
				break
			}
		}
	}
	return otherwise
}

func (v *View) readIgnores(file, dir string, rank int, weaker *ignoreList) *ignoreList {
	text, ok := v.Text(file)
	if !ok {
		return weaker
	}
	list := &ignoreList{rank: rank, weaker: weaker, git: weaker != nil && weaker.git}
	if !word.Known(text) {
		// The command line rewrites the file, which could then take anything back in.
		text = "!*"
	}
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if line = strings.TrimRight(line, " \r\n"); line != "" && line[0] != '#' {
			list.rules = append(list.rules, ParseIgnoreRule(dir, line, false))
		}
	}
	return list
}

// ignoresIn adds the ignore files of the real folder dir. Children, when not
// nil, spares a look for files that are not there.
func (v *View) ignoresIn(dir string, children []Child, list *ignoreList, sel *Selection) *ignoreList {
	present := func(name string) bool {
		return children == nil || slices.ContainsFunc(children, func(c Child) bool { return c.Name == name })
	}
	if sel.GitIgnore && children != nil && present(".git") {
		list = v.enterRepository(v.Repository(dir), list)
	}
	if sel.GitIgnore && list != nil && list.git && present(".gitignore") {
		list = v.readIgnores(Abs(dir, ".gitignore"), dir, 0, list)
	}
	for i, name := range sel.IgnoreFiles {
		if present(name) {
			list = v.readIgnores(Abs(dir, name), dir, i+1, list)
		}
	}
	return list
}

// enterRepository replaces the git rules of an enclosing repository with the
// repository-wide ones of repo.
func (v *View) enterRepository(repo *Repository, outer *ignoreList) *ignoreList {
	if repo == nil {
		return outer
	}
	list := v.readIgnores(repo.excludesFile(), repo.Root, 0, keepOwnIgnores(outer))
	return v.readIgnores(repo.Common+"/info/exclude", repo.Root, 0, list)
}

func keepOwnIgnores(l *ignoreList) *ignoreList {
	switch {
	case l == nil:
		return &ignoreList{git: true}
	case l.rank == 0:
		return keepOwnIgnores(l.weaker)
	}
	return &ignoreList{rules: l.rules, rank: l.rank, weaker: keepOwnIgnores(l.weaker), git: true}
}

// ignoresAbove returns the ignore files of the folders above the real path root.
func (v *View) ignoresAbove(root string, repo *Repository, sel *Selection) *ignoreList {
	if root == "/" || !sel.GitIgnore && len(sel.IgnoreFiles) == 0 {
		return nil
	}
	dir := path.Dir(root)
	list := v.ignoresAbove(dir, repo, sel)
	if sel.GitIgnore && repo != nil && dir == repo.Root {
		list = v.enterRepository(repo, list)
	}
	return v.ignoresIn(dir, nil, list, sel)
}
