// Package layout holds the tree to the table of packages in docs/architecture.md,
// and to the other systems that it is built for. It has only tests.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/verge/verge"
	page   = "docs/architecture.md"
)

var repository = os.DirFS("../..")

// entry is one name in the table.
type entry struct {
	// folder ends in "/..." if it stands for all below it too.
	folder string
	row    int
	door   bool
}

func (e entry) covers(folder string) bool {
	top, all := strings.CutSuffix(e.folder, "/...")
	return folder == top || all && strings.HasPrefix(folder, top+"/")
}

// table lists the entries from the top down.
type table []entry

func readTable(t *testing.T) (entries table) {
	text, err := fs.ReadFile(repository, page)
	if err != nil {
		t.Fatal(err)
	}
	for row, line := range strings.Split(string(text), "\n") {
		if !strings.HasPrefix(line, "| `") {
			continue
		}
		names, job, _ := strings.Cut(line[2:], " | ")
		for name := range strings.SplitSeq(strings.ReplaceAll(names, "`", ""), ", ") {
			if !strings.HasPrefix(name, ".") {
				name = "internal/" + name
			}
			entries = append(entries, entry{path.Clean(name), row, strings.HasPrefix(job, "Door:")})
		}
	}
	return entries
}

// rank is -1 for a package that the table lacks.
func (entries table) rank(folder string) int {
	return slices.IndexFunc(entries, func(e entry) bool { return e.covers(folder) })
}

// graph maps each package's folder to those that it imports from this module.
type graph map[string][]string

// readGraph reads the files for every system. Tests may import what they like.
func readGraph(t *testing.T) graph {
	g := graph{}
	err := fs.WalkDir(repository, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && name != ".":
			_, noModule := fs.Stat(repository, name+"/go.mod")
			if noModule == nil || d.Name()[0] == '.' || d.Name() == "testdata" || d.Name() == "node_modules" {
				return fs.SkipDir
			}
		case strings.HasSuffix(name, "_test.go"):
			g.add(path.Dir(name))
		case strings.HasSuffix(name, ".go"):
			imports, err := ownImports(name)
			g.add(path.Dir(name), imports...)
			return err
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func ownImports(name string) (folders []string, err error) {
	text, err := fs.ReadFile(repository, name)
	if err != nil {
		return nil, err
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
	if err != nil {
		return nil, err
	}
	for _, spec := range file.Imports {
		if rest, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ok {
			folders = append(folders, path.Clean("."+rest))
		}
	}
	return folders, nil
}

func (g graph) add(folder string, imports ...string) {
	g[folder] = slices.Compact(slices.Sorted(slices.Values(append(g[folder], imports...))))
}

// links returns a package with all that it imports, directly or not.
func (g graph) links(folder string) []string {
	linked := []string{folder}
	for i := 0; i < len(linked); i++ {
		for _, next := range g[linked[i]] {
			if !slices.Contains(linked, next) {
				linked = append(linked, next)
			}
		}
	}
	return linked
}

func TestImportsPointDown(t *testing.T) {
	entries, g := readTable(t), readGraph(t)
	folders := slices.Sorted(maps.Keys(g))
	for i, e := range entries {
		if !slices.ContainsFunc(folders, func(folder string) bool { return entries.rank(folder) == i }) {
			t.Errorf("%s names %s twice, or there is no such package", page, e.folder)
		}
	}
	for _, folder := range folders {
		rank := entries.rank(folder)
		if rank < 0 {
			t.Errorf("%s has no place in the table in %s; give it one", folder, page)
		}
		for _, imported := range g[folder] {
			if other := entries.rank(imported); other >= 0 && other < rank {
				t.Errorf("%s imports %s, which stands above it in %s; move what both need down", folder, imported, page)
			}
		}
	}
}

func TestNoDoorLinksAnother(t *testing.T) {
	entries, g := readTable(t), readGraph(t)
	for _, folder := range []string{".", "internal/hook", "internal/mcp", "internal/sandbox", "internal/server"} {
		if rank := entries.rank(folder); rank < 0 || !entries[rank].door {
			t.Errorf("%s does not call %s a door", page, folder)
		}
	}
	for _, from := range entries {
		for _, to := range entries {
			if from.door && to.door && from.row != to.row && slices.Contains(g.links(from.folder), to.folder) {
				t.Errorf("%s links %s, which belongs to another door", from.folder, to.folder)
			}
		}
	}
}

// Above the gate stand the servers, their clients and the databases. The hook's own
// test checks the libraries that it links.
func TestHookLinksNoServerCode(t *testing.T) {
	entries, linked := readTable(t), readGraph(t).links("cmd/verge-hook")
	gate, hook := entries.rank("internal/gate"), entries.rank("internal/hook")
	if !slices.Contains(linked, "internal/gate") || gate < 0 || hook < 0 {
		t.Fatalf("the hook and the gate must be linked and in the table; linked are %v", linked)
	}
	for _, folder := range linked[1:] {
		if rank := entries.rank(folder); rank >= 0 && rank < gate && entries[rank].row != entries[hook].row {
			t.Errorf("cmd/verge-hook links %s, and every tool call would pay for it", folder)
		}
	}
}
