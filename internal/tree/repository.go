package tree

import (
	"path"
	"slices"
	"strings"
	"sync"
)

// Repository is a git repository, read from its files. Git is never run.
type Repository struct {
	// Root is the top of the working tree, or GitDir for a bare repository.
	Root string
	// GitDir holds the index. Common holds the configuration and hooks, and is
	// the same for all worktrees of one repository.
	GitDir, Common string

	view     *View
	settings func() []Setting
	index    func() *index
}

// Repository returns the repository that git finds from the real path, or nil.
func (v *View) Repository(resolved string) *Repository {
	v.mu.Lock()
	repo, ok := v.repos[resolved]
	v.mu.Unlock()
	if ok {
		return repo
	}
	if repo = v.repositoryAt(resolved); repo == nil && strings.Count(resolved, "/") > 0 && resolved != "/" {
		repo = v.Repository(path.Dir(resolved))
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.repos == nil {
		v.repos = map[string]*Repository{}
	}
	v.repos[resolved] = repo
	return repo
}

func (v *View) repositoryAt(dir string) *Repository {
	gitDir := Abs(dir, ".git")
	switch v.Kind(gitDir) {
	case Folder:
	case File:
		text, _ := v.Text(gitDir)
		gitDir = Abs(dir, strings.TrimSpace(strings.TrimPrefix(text, "gitdir:")))
	default:
		// A folder laid out as a bare repository is one, wherever it stands.
		if v.Kind(Abs(dir, "HEAD")) != File || v.Kind(Abs(dir, "refs")) == Missing && v.Kind(Abs(dir, "commondir")) == Missing {
			return nil
		}
		gitDir = dir
	}
	repo := &Repository{Root: dir, GitDir: v.Real(gitDir), view: v}
	repo.Common = repo.GitDir
	if text, ok := v.Text(repo.GitDir + "/commondir"); ok {
		repo.Common = v.Real(Abs(repo.GitDir, strings.TrimSpace(text)))
	}
	repo.settings = sync.OnceValue(func() []Setting {
		return slices.Concat(v.UserGitSettings(), repo.OwnSettings())
	})
	repo.index = sync.OnceValue(repo.readIndex)
	return repo
}

// Setting is one value of git's configuration. Section and name are in lower case.
type Setting struct{ Key, Value string }

// Settings returns the user's settings and then the repository's own.
func (r *Repository) Settings() []Setting { return r.settings() }

// OwnSettings returns the settings that come with the repository.
func (r *Repository) OwnSettings() []Setting {
	return slices.Concat(r.view.gitSettings(r.Common+"/config", 0), r.view.gitSettings(r.GitDir+"/config.worktree", 0))
}

// UserGitSettings returns the settings in the user's home folder.
func (v *View) UserGitSettings() []Setting {
	return slices.Concat(v.gitSettings(v.Home+"/.config/git/config", 0), v.gitSettings(v.Home+"/.gitconfig", 0))
}

// LastSetting returns the value in force for key.
func LastSetting(settings []Setting, key string) (string, bool) {
	for _, s := range slices.Backward(settings) {
		if s.Key == key {
			return s.Value, true
		}
	}
	return "", false
}

func (r *Repository) excludesFile() string {
	if name, ok := LastSetting(r.Settings(), "core.excludesfile"); ok {
		return r.view.gitPath(r.Root, name)
	}
	return r.view.Home + "/.config/git/ignore"
}

func (v *View) gitPath(dir, name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return Abs(v.Home, rest)
	}
	return Abs(dir, name)
}

// gitSettings reads a configuration file and those that it includes, whatever
// the condition on them.
func (v *View) gitSettings(file string, depth int) []Setting {
	text, _ := v.Text(file)
	if text == "" {
		return nil
	}
	text = strings.NewReplacer("\\\r\n", "", "\\\n", "", "\uFEFF", "").Replace(text)
	var settings []Setting
	section := ""
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if header, rest, ok := strings.Cut(line, "]"); ok && line[0] == '[' {
			name, sub, _ := strings.Cut(header[1:], " ")
			section = strings.TrimSuffix(strings.ToLower(name)+"."+strings.Trim(sub, ` "`), ".")
			line = strings.TrimSpace(rest)
		}
		if line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		name, value, _ := strings.Cut(line, "=")
		s := Setting{section + "." + strings.ToLower(strings.TrimSpace(name)), gitValue(value)}
		settings = append(settings, s)
		if strings.HasPrefix(s.Key, "include") && strings.HasSuffix(s.Key, ".path") && depth < 3 && v.spend(1000) == nil {
			settings = append(settings, v.gitSettings(v.gitPath(path.Dir(file), s.Value), depth+1)...)
		}
	}
	return settings
}

func gitValue(text string) string {
	var b strings.Builder
	quoted := false
	for i := 0; i < len(text) && (quoted || text[i] != '#' && text[i] != ';'); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(text):
			i++
			if escape := strings.IndexByte("nt", text[i]); escape >= 0 {
				b.WriteByte("\n\t"[escape])
			} else {
				b.WriteByte(text[i])
			}
		default:
			b.WriteByte(c)
		}
	}
	return strings.TrimSpace(b.String())
}
