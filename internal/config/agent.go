package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
)

// LoadAgent finds a subagent's definition by the name in its frontmatter:
// managed first, then the project's, then the user's. A plugin's agent is named
// "plugin:name". Definitions only restrict, so they need no trust.
func (s *Set) LoadAgent(agentType string) (Agent, bool) {
	if s.shelf != nil {
		return recall(&s.shelf.agents, [2]string{s.Project, agentType}, func() (Agent, bool) { return s.loadAgent(agentType) })
	}
	return s.loadAgent(agentType)
}

func (s *Set) loadAgent(agentType string) (Agent, bool) {
	if s.fileless {
		return Agent{}, false
	}
	if agentType == "" {
		return Agent{}, false
	}
	libraries := append([]string{filepath.Join(s.Places.Managed, ".claude")}, s.projectLibraries()...)
	search := agentSearch{agentType: agentType, shelf: s.shelf}
	for _, library := range append(libraries, s.Places.Claude) {
		if agent, ok := search.in(filepath.Join(library, "agents"), agentType, false); ok {
			return agent, true
		}
	}
	if owner, name, ok := strings.Cut(agentType, ":"); ok {
		for _, p := range s.plugins(owner) {
			for _, root := range p.paths("agents") {
				if agent, ok := search.in(root, name, true); ok {
					return agent, true
				}
			}
		}
	}
	if search.flawed != nil {
		return *search.flawed, true
	}
	// What could not be read may be the definition, so the caller must hear of it.
	return Agent{Name: agentType, Problems: search.problems}, len(search.problems) > 0
}

type agentSearch struct {
	agentType string
	shelf     *Shelf
	problems  []Problem
	// flawed is the first definition that the client would pass over. It must
	// not hide the one that the client uses, but is better than none.
	flawed *Agent
}

// in searches one folder. In a plugin, the file's name stands in for a missing
// one, and subfolders lead the name: review/security.md is "review:security".
func (a *agentSearch) in(root, name string, plugin bool) (Agent, bool) {
	if plugin {
		name = name[strings.LastIndexByte(name, ':')+1:]
	}
	files, problems := a.shelf.files(root)
	a.problems = append(a.problems, problems...)
	var found []Agent
	for _, path := range files {
		namesake := filepath.Base(path) == name+".md"
		header, err := a.shelf.header(path)
		if err != nil && namesake && !absent(path, err) {
			a.problems = append(a.problems, unreadable(path, err))
		}
		if err != nil || !namesake && !strings.Contains(header, name) {
			continue
		}
		front := parseFrontmatter(header, "name", "description", "tools", "disallowedTools", "permissionMode")
		declared := front.get("name")
		if declared == nil && (!plugin || !namesake) || declared != nil && strings.TrimSpace(declared.text) != name {
			continue
		}
		if plugin && path != root {
			folders, _ := filepath.Rel(root, filepath.Join(filepath.Dir(path), name))
			if _, want, _ := strings.Cut(a.agentType, ":"); want != strings.ReplaceAll(folders, string(filepath.Separator), ":") {
				continue
			}
		}
		agent := readAgent(a.agentType, path, front)
		if mode, ok := action.ParseMode(front.get("permissionMode").str()); ok && !plugin {
			agent.Mode = mode
		}
		if description := front.get("description"); strings.HasPrefix(header, "---") && (plugin || description != nil && description.kind != kindNull) {
			found = append(found, agent)
		} else if a.flawed == nil {
			a.flawed = &agent
		}
	}
	if len(found) == 0 {
		return Agent{}, false
	}
	agent := found[0]
	agent.Problems = append(agent.Problems, a.problems...)
	for _, twin := range found[1:] {
		if limits(twin) != limits(agent) {
			agent.Problems = append(agent.Problems, Problem{
				twin.Source, "agent " + quote(a.agentType) + " is also defined, with other tools, in " + agent.Source.File, "Rename or remove one of the two.",
			})
		}
	}
	return agent, true
}

// limits returns an agent's limits in a form that can be compared.
func limits(agent Agent) string {
	var text strings.Builder
	for _, tool := range agent.Tools {
		text.WriteString(tool.Text + "\n")
	}
	if agent.Limited {
		text.WriteString("\n")
	}
	for _, tool := range agent.Disallowed {
		text.WriteString("\t" + tool.Text)
	}
	return text.String()
}

func readAgent(name, path string, front *node) Agent {
	agent := Agent{Name: name, Source: action.Source{File: path}}
	rules := func(list *node) []Name {
		names, problems := toolList(path, list)
		agent.Problems = append(agent.Problems, problems...)
		return names
	}
	if tools := front.get("tools"); tools != nil {
		agent.Limited, agent.Tools, agent.Source = true, rules(tools), tools.keyAt.in(path)
	}
	if slices.ContainsFunc(agent.Tools, func(tool Name) bool { return tool.Text == "*" }) {
		agent.Limited, agent.Tools = false, nil
	}
	agent.Disallowed = rules(front.get("disallowedTools"))
	return agent
}

// toolList reads a list of tools in any of its forms.
func toolList(path string, list *node) (names []Name, problems []Problem) {
	if list == nil || list.kind == kindNull {
		return nil, nil
	}
	items := list.kids
	if list.kind != kindList {
		items = []node{*list}
	}
	// A bracketed list is cut at the comma in Bash(a, b), which is mended here.
	var open *Name
	for _, item := range items {
		if item.kind != kindString {
			problems = append(problems, Problem{item.at.in(path), list.key + " must name tools, and this is " + item.kind.String(), `Write a list such as "Read, Grep".`})
			continue
		}
		source := item.at.in(path)
		if open != nil {
			item.text, source, names = open.Text+", "+item.text, open.Source, names[:len(names)-1]
		}
		open = nil
		for _, text := range splitRules(item.text) {
			names = append(names, Name{text, source})
			if len(text) < 1000 && strings.Count(text, "(") > strings.Count(text, ")") {
				open = &names[len(names)-1]
			}
		}
	}
	return names, problems
}
