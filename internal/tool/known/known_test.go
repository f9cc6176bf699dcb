package known_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/testenv"
	"github.com/verge/verge/internal/tool/known"
)

func TestEveryListedToolIsDescribed(t *testing.T) {
	files, _ := filepath.Glob(testenv.Shared(t, "data/mcp-tool-lists") + "/*.json")
	if len(files) == 0 {
		t.Fatal("no lists")
	}
	for _, file := range files {
		var list struct {
			Tools []struct {
				Name   string `json:"name"`
				Schema struct {
					Properties map[string]jsontext.Value `json:"properties"`
					Required   []string                  `json:"required"`
				} `json:"inputSchema"`
			} `json:"tools"`
		}
		data, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(data, &list)
		}
		if err != nil || len(list.Tools) == 0 {
			t.Fatal(file, err)
		}
		for _, listed := range list.Tools {
			server := known.ByTool(listed.Name)
			if server == nil || !strings.Contains(filepath.Base(file), server.Name) {
				t.Errorf("%s of %s is not described", listed.Name, filepath.Base(file))
				continue
			}
			tool, roles := server.Tool(listed.Name), map[string]bool{}
			for argument := range server.Roles(tool) {
				roles[argument] = true
			}
			for argument := range listed.Schema.Properties {
				names := strings.Fields("path paths source destination filename url sql script function code owner repo launchOptions")
				if slices.Contains(names, argument) && !roles[argument] {
					t.Errorf("%s: the argument %s has no role", listed.Name, argument)
				}
			}
			for _, field := range regexp.MustCompile(`\{(.*?)\}`).FindAllStringSubmatch(tool.Target, -1) {
				if !slices.Contains(listed.Schema.Required, field[1]) {
					t.Errorf("%s: its target needs %s, which a call may lack", listed.Name, field[1])
				}
			}
		}
	}
}

func TestTablesAreWellFormed(t *testing.T) {
	roles := []known.Role{
		known.Read, known.List, known.Stat, known.Write, known.Move, known.Moved, known.Folder, known.URL,
		known.Script, known.Program, known.SQL, known.Segment, known.Subpath, known.Mirror,
	}
	for _, server := range known.Servers() {
		for i := range server.Tools {
			tool := &server.Tools[i]
			for name := range strings.FieldsSeq(tool.Names) {
				if known.ByTool(name).Tool(name) != tool {
					t.Errorf("%s is described twice", name)
				}
			}
			for argument, role := range server.Roles(tool) {
				if !slices.Contains(roles, role) {
					t.Errorf("%s: %s has the unknown role %q", tool.Names, argument, role)
				}
			}
			if (tool.Effect == action.External) != (tool.Change != "") || tool.Target+tool.Args+tool.Runs == "" {
				t.Errorf("%s: its effect has no kind, or nothing to act on", tool.Names)
			}
		}
	}
}
