package survey

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/tree"
)

// maxLinked bounds the entries listed by way of links, which can make a small
// tree look endless without any loop.
const maxLinked = 50_000

var errTooLinked = errors.New("its links lead to more than 50,000 files")

// walker lists the files below a folder.
type walker struct {
	survey *Survey
	base   string
	// confined keeps the walk inside the repository.
	confined bool
	// paths are the files, and vaults the folders named for secrets, from base.
	paths, vaults []string
	// unclaimed holds the links that are configuration only if a plugin lies around them.
	unclaimed []Link
	// open holds the real folders of the links that are being followed.
	open []string
}

// walk lists the folder at rel, which is empty or ends in a slash, and lies at dir.
func (w *walker) walk(rel, dir string) {
	entries, err := os.ReadDir(dir)
	if err != nil && !config.Absent(dir, err) && (rel == "" || configured(rel)) {
		w.unreadable(rel, err)
	}
	if err == nil && w.confined && (rel == "" || configured(rel)) {
		w.survey.plain[dir] = true
	}
	if len(w.open) > 0 {
		before := w.survey.linked
		if w.survey.linked += len(entries) + 1; w.survey.linked > maxLinked {
			if before <= maxLinked {
				w.unreadable(rel, errTooLinked)
			}
			return
		}
	}
	if rel != "" && w.apart(rel, entries) {
		return
	}
	for _, entry := range entries {
		name := entry.Name()
		switch child := rel + name; {
		case name == ".git":
		case entry.IsDir():
			if strings.HasSuffix(name, ".json") || name == "SKILL.md" { // which must not pass for absent
				w.paths = append(w.paths, child)
			}
			if name == "secrets" || name == ".secrets" {
				w.vaults = append(w.vaults, child)
			}
			if !skipped(rel, name) {
				w.walk(child+"/", dir+string(filepath.Separator)+name)
			}
		case entry.Type()&fs.ModeSymlink != 0:
			w.link(child, dir, name)
		default:
			w.paths = append(w.paths, child)
		}
	}
}

// skipped reports whether a folder holds other people's code, or copies of the
// project. In a library any name may be that of a skill.
func skipped(parent, name string) bool {
	switch name {
	case "node_modules", "__pycache__", "site-packages":
		return !strings.HasSuffix(parent, "skills/") && !strings.HasSuffix(parent, "agents/") && !strings.HasSuffix(parent, "commands/")
	case "vendor", ".venv", ".tox", ".next", ".terraform", ".gradle", ".yarn", ".pnpm-store", "bower_components", "Pods":
		return !configured(parent)
	case "worktrees":
		return strings.HasSuffix(parent, ".claude/")
	}
	return false
}

// apart reports whether a folder is another checkout inside this one, such as a
// submodule, whose configuration is its own. One in a library is loaded all the same.
func (w *walker) apart(rel string, entries []fs.DirEntry) bool {
	return w.confined && w.survey.repository != nil && w.survey.repository.Root == filepath.ToSlash(w.base) &&
		slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" }) && !configured(rel)
}

// link follows a link that may lead to configuration, and only lists any other.
func (w *walker) link(rel, dir, name string) {
	_, known := classify(rel)
	if w.confined && !known && !configured(rel+"/") {
		w.paths = append(w.paths, rel)
		return
	}
	at := filepath.Join(dir, name)
	target, _ := os.Readlink(at) // it was listed as a link
	resolved, err := w.survey.resolve(at, w.confined)
	// What a link outside leads to depends on the machine, so its text decides.
	outside := errors.Is(err, errOutside) || w.confined && err != nil && (filepath.IsAbs(target) && !within(target, w.base) || !within(filepath.Join(dir, target), w.base))
	link := Link{Path: filepath.Join(w.base, rel), Target: target, Outside: outside, Broken: !outside && config.Absent(at, err)}
	if w.confined && len(w.open) == 0 || link.Outside || link.Broken {
		if known || agentFolder(rel+"/") {
			w.survey.Links = append(w.survey.Links, link)
		} else if w.confined {
			w.unclaimed = append(w.unclaimed, link)
		}
	}
	info, _ := os.Stat(resolved) // nil for a link that is not followed
	switch {
	case link.Outside || link.Broken:
	case err != nil && !known:
		w.unreadable(rel, err)
	case known || info == nil || !info.IsDir():
		w.paths = append(w.paths, rel)
	case within(dir, resolved) || slices.ContainsFunc(w.open, func(open string) bool { return within(open, resolved) }):
		// All that lies behind the link is being listed already.
		if agentFolder(rel + "/") {
			w.unreadable(rel, tree.ErrLoop)
		}
	default:
		w.open = append(w.open, dir)
		w.walk(rel+"/", resolved)
		w.open = w.open[:len(w.open)-1]
	}
}

func (w *walker) unreadable(rel string, err error) {
	file := &File{Path: filepath.Join(w.base, rel), Client: Shared, Scope: config.ScopeUser}
	if w.confined {
		file.Scope, file.Project, file.Sample = config.ScopeProject, w.base, sample(rel)
	}
	w.survey.Problems = append(w.survey.Problems, Problem{Problem: config.Unreadable(file.Path, err), File: file, Unread: true})
}

// below returns the part of the sorted paths that lies in the folder dir.
func below(paths []string, dir string) []string {
	if dir = path.Clean(dir); dir == "." {
		return paths
	}
	start, _ := slices.BinarySearch(paths, dir+"/")
	end, _ := slices.BinarySearch(paths, dir+"0") // the character after the slash
	return paths[start:end]
}
