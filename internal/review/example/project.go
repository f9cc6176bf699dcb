package example

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/tree"
)

// maxFiles bounds the search for files to name in examples.
const maxFiles = 50_000

// Project makes examples that name one project's real files and scripts.
type Project struct {
	set *config.Set
	// Rules are the set's rules that are in force.
	Rules []Rule
	index Index
	// files are relative to the project, shallowest first. Links are kept apart.
	files, links []string
	scripts      []Script
}

// Script is a task of the project.
type Script struct {
	// Command starts it, and Steps are the commands in its text.
	Command string
	Steps   []string
}

// Survey lists the project's files and scripts. It opens only package.json,
// Makefile and shell scripts, and none that a rule guards.
func Survey(set *config.Set) *Project {
	p := &Project{set: set}
	for _, rule := range set.Rules {
		if rule.Ignored == "" {
			p.Rules = append(p.Rules, Read(rule, set.Places.Home))
		}
	}
	p.index = NewIndex(p.Rules, set.Places, set.Project)
	view := tree.New(set.Places.Home)
	for queue := []string{"."}; len(queue) > 0 && len(p.files)+len(queue) < maxFiles; queue = queue[1:] {
		children, _ := view.List(view.Real(p.abs(queue[0]))) // what cannot be listed gives no example
		for _, child := range children {
			switch name := path.Join(queue[0], child.Name); {
			case !fs.ValidPath(name), slices.Contains([]string{".git", "node_modules", ".venv", ".verge"}, child.Name):
			case name == "agent-tool-boundaries.md": // or else writing the worksheet would change its own examples
			case child.Kind == tree.Folder:
				queue = append(queue, name)
			case child.Kind == tree.Link:
				p.links = append(p.links, name)
			case child.Kind == tree.File:
				p.files = append(p.files, name)
			}
		}
	}
	slices.SortFunc(p.files, func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), strings.Compare(a, b))
	})
	slices.Sort(p.links)
	for _, name := range p.files {
		if (name == "package.json" || name == "Makefile" || path.Ext(name) == ".sh") && !p.guarded(name) {
			text, _ := view.Text(p.abs(name))
			p.readScripts(name, text)
		}
	}
	return p
}

// Scripts returns the project's tasks.
func (p *Project) Scripts() []Script { return p.scripts }

func (p *Project) readScripts(name, text string) {
	add := func(command, text string) {
		steps := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == ';' || r == '&' || r == '|' })
		for i, step := range steps {
			steps[i] = strings.Trim(step, " \t\r@")
		}
		p.scripts = append(p.scripts, Script{command, steps})
	}
	switch name {
	case "package.json":
		var manifest struct {
			Scripts map[string]string `json:"scripts"`
		}
		_ = json.Unmarshal([]byte(text), &manifest) // a damaged file gives no example
		for _, script := range slices.Sorted(maps.Keys(manifest.Scripts)) {
			add("npm run "+Quote(script), manifest.Scripts[script])
		}
	case "Makefile":
		for line := range strings.SplitSeq(strings.NewReplacer("\r", "", "\n\t", ";").Replace(text), "\n") {
			if target, recipe, ok := strings.Cut(line, ":"); ok && target != "" && !strings.ContainsAny(target, " .%$#=") && !strings.HasPrefix(recipe, "=") {
				add("make "+Quote(target), recipe)
			}
		}
	default:
		add("sh "+Quote(name), text)
	}
}

func (p *Project) abs(name string) string { return p.set.Places.Path(p.set.Project, name) }

// short spells an absolute path so that it means the same on another machine.
func (p *Project) short(name string) string {
	for _, from := range [...][2]string{{p.set.Project, "."}, {p.set.Places.Home, "~"}} {
		if rel, err := filepath.Rel(from[0], name); err == nil && filepath.IsLocal(rel) {
			return path.Join(from[1], filepath.ToSlash(rel))
		}
	}
	return name
}

// Naming returns the rules that plainly speak of a call by an agent, which is
// empty for the main one. An exception takes out the earlier rules of its list.
func (p *Project) Naming(c Call, agent string) (rules []*Rule) {
	for _, r := range p.index.Naming(c, agent) {
		if !r.Negated {
			rules = append(rules, r)
			continue
		}
		rules = slices.DeleteFunc(rules, func(earlier *Rule) bool {
			return earlier.Kind == OnPath && earlier.Verdict == r.Verdict && earlier.Edits == r.Edits && earlier.Source.File == r.Source.File
		})
	}
	return rules
}

func (p *Project) guarded(name string) bool {
	return slices.ContainsFunc(p.index.Covering(p.abs(name)), func(r *Rule) bool { return r.Verdict.Stops() })
}

// Ordinary returns a file that no deny or ask speaks of.
func (p *Project) Ordinary() string {
	if slices.Contains(p.files, "README.md") && p.ordinary("README.md") {
		return "README.md"
	}
	for _, name := range p.files {
		if p.ordinary(name) {
			return name
		}
	}
	return Placeholder
}

func (p *Project) ordinary(name string) bool {
	return !strings.Contains("/"+name, "/.") && !p.guarded(name)
}

// Links returns the paths by which the project's symbolic links lead to a file
// that the rule covers.
func (p *Project) Links(r *Rule) (paths []string) {
	view := tree.New(p.set.Places.Home)
	root := view.Real(p.set.Project)
	for _, link := range p.links {
		target, err := filepath.Rel(root, view.Real(p.abs(link)))
		if err != nil || p.guarded(link) {
			continue
		}
		for _, name := range p.files {
			if rest, ok := strings.CutPrefix(name, filepath.ToSlash(target)); ok && (rest == "" || rest[0] == '/') && r.Covers(p.abs(name)) {
				paths = append(paths, link+rest)
				break
			}
		}
	}
	return paths
}
