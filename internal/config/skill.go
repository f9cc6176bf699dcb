package config

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// LoadSkill finds a skill or slash command: managed first, then the user's,
// then the project's, and skills before commands. A colon in the name stands
// for a subfolder of commands, or follows the name of a plugin.
func (s *Set) LoadSkill(name string) (Skill, bool) {
	if s.shelf != nil {
		return recall(&s.shelf.skills, [2]string{s.Project, name}, func() (Skill, bool) { return s.loadSkill(name) })
	}
	return s.loadSkill(name)
}

func (s *Set) loadSkill(name string) (Skill, bool) {
	name = strings.TrimPrefix(strings.TrimSpace(name), "/")
	// The name comes from the agent, and must not lead out of a library.
	parts := strings.Split(name, ":")
	if s.Remote || strings.ContainsAny(name, `/\`) || slices.Contains(parts, "..") || slices.Contains(parts, "") {
		return Skill{}, false
	}
	libraries := append([]string{filepath.Join(s.Places.Managed, ".claude"), s.Places.Claude}, s.projectLibraries()...)
	var skills, commands []string
	for _, library := range libraries {
		skills = append(skills, filepath.Join(library, "skills"))
		commands = append(commands, filepath.Join(library, "commands"))
	}
	skill, ok := findSkill(name, skills, commands)
	if owner, rest, qualified := strings.Cut(name, ":"); !ok && qualified {
		for _, p := range s.plugins(owner) {
			if skill, ok = findSkill(rest, p.paths("skills"), p.paths("commands")); ok {
				break
			}
		}
	}
	if ok {
		skill.Name = name
	}
	return skill, ok
}

// findSkill looks by file name first, and then for a skill whose frontmatter
// gives it the name.
func findSkill(name string, skills, commands []string) (Skill, bool) {
	relative := strings.ReplaceAll(name, ":", string(filepath.Separator))
	var paths []string
	for _, dir := range skills {
		paths = append(paths, filepath.Join(dir, name, "SKILL.md"))
	}
	for _, dir := range commands {
		if filepath.Base(dir) == name+".md" { // a manifest can name single files
			paths = append(paths, dir)
		}
		paths = append(paths, filepath.Join(dir, relative+".md"), filepath.Join(dir, relative, "SKILL.md"))
	}
	for _, path := range paths {
		if text, err := readText(path); err == nil && filepath.IsAbs(path) {
			return readSkill(path, text), true
		}
	}
	for _, dir := range skills {
		files, _ := markdownFiles(dir)
		for _, path := range files {
			if filepath.Base(path) != "SKILL.md" {
				continue
			}
			text, _ := readText(path)
			header := frontmatter(text)
			if path == filepath.Join(dir, "SKILL.md") && filepath.Base(dir) == name ||
				strings.Contains(header, name) && parseFrontmatter(header, "name").get("name").str() == name {
				return readSkill(path, text), true
			}
		}
	}
	return Skill{}, false
}

// readSkill collects the commands of a skill's body: !`command` at the start of
// a line or after a space, and blocks that open with ```!.
func readSkill(path, text string) Skill {
	skill := Skill{Dir: filepath.Dir(path)}
	header := frontmatter(text)
	skill.Grants = strings.Contains(header, "\nallowed-tools:") || strings.Contains(header, "\nhooks:")
	lines := cursor{text: text}
	for i := len(header); ; {
		bang := strings.IndexByte(text[i:], '!')
		if bang < 0 {
			return skill
		}
		bang += i
		i = bang + 1
		before, _ := utf8.DecodeLastRuneInString(text[:bang])
		fence := "```"
		if !strings.HasSuffix(text[:bang], fence) {
			if !strings.HasPrefix(text[i:], "`") || bang > 0 && !unicode.IsSpace(before) {
				continue
			}
			fence, i = "`", i+1
		}
		command, _, closed := strings.Cut(text[i:], fence)
		if !closed {
			continue
		}
		i += len(command)
		if command = strings.TrimSpace(strings.ReplaceAll(command, "\r\n", "\n")); command != "" {
			skill.Commands = append(skill.Commands, Name{command, lines.at(bang).in(path)})
		}
	}
}
