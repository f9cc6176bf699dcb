package survey

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/tree"
)

var (
	errOutside = errors.New("it leads out of the repository")
	errBinary  = errors.New("it holds binary data")
)

// found is what a survey keeps to answer questions later.
type found struct {
	options Options
	paths   []string
	byPath  map[string]*File
	// taken holds the files read so far, so that one that several links lead to
	// is read, and reported, once.
	taken map[taking]bool
	// linked counts the entries listed by way of a link.
	linked int
	// plain holds the real paths of the top folder and of the listed ones with configuration.
	plain      map[string]bool
	repository *tree.Repository
}

type taking struct {
	real string
	kind Kind
}

// Read surveys the folder root, which must be an absolute path.
func Read(root string, options Options) *Survey {
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	s := &Survey{Root: root, Projects: []string{root}}
	s.found = found{options: options, byPath: map[string]*File{}, taken: map[taking]bool{}, plain: map[string]bool{}}
	if options.Tracked == nil {
		s.repository = tree.New("").Repository(filepath.ToSlash(root))
	}
	indexed := make(chan bool, 1)
	go func() { indexed <- s.repository != nil && s.repository.Indexed() }()

	// The home folder is no repository: its files are the user's, and it may be huge.
	if options.User == nil || !sameFolder(options.User.Home, root) {
		s.readRepository()
	}
	if options.User != nil {
		s.readUser(*options.User)
	}
	// A checkout further up, such as one of dotfiles, may have nothing to do with the folder.
	s.Git = <-indexed && (s.repository.Root == filepath.ToSlash(root) || slices.ContainsFunc(s.Files, func(f *File) bool { return f.Tracked })) ||
		options.Tracked != nil
	s.sort()
	return s
}

func sameFolder(a, b string) bool {
	resolved, err := filepath.EvalSymlinks(a)
	return err == nil && resolved == b
}

func (s *Survey) readRepository() {
	w := walker{survey: s, base: s.Root, confined: true}
	w.walk("", s.Root)
	slices.Sort(w.paths)
	s.paths = w.paths

	var candidates []candidate
	for _, rel := range w.paths {
		if c, ok := classify(rel); ok {
			c.path, c.project = filepath.Join(s.Root, rel), filepath.Join(s.Root, c.project)
			candidates = append(candidates, c)
			continue
		}
		s.Whole = s.Whole || ownFile(rel)
		if kind := secretKind(rel); kind != "" {
			path := filepath.Join(s.Root, rel)
			s.Secrets = append(s.Secrets, Secret{path, kind, s.Tracked(path), sample(rel)})
		}
	}
	for _, rel := range w.vaults {
		inside := below(w.paths, rel)
		if len(inside) > 0 && !slices.ContainsFunc(inside, sourceCode) {
			tracked := slices.ContainsFunc(inside, func(rel string) bool { return !placeholder(rel) && s.Tracked(filepath.Join(s.Root, rel)) })
			s.Secrets = append(s.Secrets, Secret{filepath.Join(s.Root, rel), SecretFolder, tracked, sample(rel)})
		}
	}
	s.readAll(append(s.findPlugins(candidates), candidates...))
	for _, link := range w.unclaimed {
		if slices.ContainsFunc(s.Plugins, func(p *Plugin) bool {
			inner, inside := strings.CutPrefix(link.Path, p.Dir+string(filepath.Separator))
			top, _, _ := strings.Cut(inner, string(filepath.Separator))
			return inside && configured(top+"/")
		}) {
			s.Links = append(s.Links, link)
		}
	}
}

// readAll reads the candidates. Of several paths to one file, the first wins, so
// those that Claude Code loads go first, and loose skills last.
func (s *Survey) readAll(candidates []candidate) {
	rank := func(c candidate) int {
		switch {
		case c.loose:
			return 1 << 20
		case c.client != Claude:
			return 1 << 19
		case c.plugin != nil:
			return 1 << 18
		}
		return len(c.project)
	}
	ofPlugin := map[string]bool{}
	for _, c := range candidates {
		ofPlugin[c.path] = ofPlugin[c.path] || c.plugin != nil
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return rank(a) - rank(b) })
	for _, c := range candidates {
		if c.kind == KindServers && c.plugin == nil && ofPlugin[c.path] {
			continue
		}
		if file := s.open(c); file != nil {
			s.parse(file, c.format)
		}
	}
}

// open reads a candidate's text. It returns nil if there is none to parse.
func (s *Survey) open(c candidate) *File {
	file := &File{Path: c.path, Kind: c.kind, Client: c.client, Scope: c.scope, Project: c.project, Plugin: c.plugin}
	inRepository := c.project != ""
	var err error
	if file.Real, err = s.resolve(c.path, inRepository); errors.Is(err, errOutside) || config.Absent(c.path, err) {
		return nil // the walk has recorded the link
	}
	key := taking{cmp.Or(file.Real, c.path), c.kind}
	if s.taken[key] {
		return nil
	}
	s.taken[key] = true
	if inRepository {
		file.Tracked, file.Sample = s.Tracked(file.Path) || s.Tracked(file.Real), c.loose || sample(s.Rel(c.project)) || c.plugin != nil && sample(s.Rel(c.plugin.Dir))
	}
	if err == nil {
		file.Text, err = readText(file.Real)
	}
	if config.Absent(c.path, err) || err == nil && c.kind == KindWorkflow && !mentionsAgent(file.Text) {
		return nil
	}
	s.Files, s.byPath[file.Path] = append(s.Files, file), file
	if inRepository && c.plugin == nil && c.client == Claude && (c.kind == KindServers || strings.Contains(s.Rel(c.path), ".claude/")) {
		s.Projects = append(s.Projects, c.project)
	}
	if err != nil {
		s.Problems = append(s.Problems, Problem{Problem: config.Unreadable(c.path, err), File: file, Unread: true})
		return nil
	}
	return file
}

// resolve returns path without links. If confined, it must stay in the repository.
func (s *Survey) resolve(path string, confined bool) (string, error) {
	resolved, err := s.withoutLinks(path)
	if _, fromSystem := errors.AsType[*fs.PathError](err); err != nil && !fromSystem && !config.Absent(path, err) {
		return "", tree.ErrLoop
	}
	if err == nil && confined && !within(resolved, s.Root) {
		return "", errOutside
	}
	return resolved, err
}

// withoutLinks is [filepath.EvalSymlinks], but quicker for a file in a folder that is known to be real.
func (s *Survey) withoutLinks(path string) (string, error) {
	if s.plain[filepath.Dir(path)] && filepath.Clean(path) == path {
		if info, err := os.Lstat(path); err != nil {
			return "", err
		} else if info.Mode().IsRegular() {
			return path, nil
		}
	}
	return filepath.EvalSymlinks(path)
}

func within(path, dir string) bool { return tree.Within(filepath.ToSlash(path), filepath.ToSlash(dir)) }

func readText(path string) (string, error) {
	text, err := config.ReadText(path)
	if strings.IndexByte(text, 0) >= 0 && !strings.HasSuffix(path, ".md") || strings.Count(text, "\x00") > len(text)/1000+2 {
		// A stray NUL must not hide a skill that the client loads from its checks.
		return "", errBinary
	}
	return text, err
}

func (s *Survey) parse(file *File, format config.Format) {
	switch file.Kind {
	case KindSettings:
		s.readSettings(file)
	case KindAgent:
		s.readAgent(file)
	case KindSkill, KindCommand:
		s.readSkill(file)
	case KindInstruction:
		s.Instructions = append(s.Instructions, &Instruction{s.readMarkdown(file)})
	case KindIgnore:
		s.readIgnore(file)
	case KindPolicy:
		// Package config gives the meaning, and the faults, of Verge's own files.
		file.Doc, _ = config.Parse(format, file.Path, file.Text)
	default:
		if format == "" || s.parseObject(file, format) {
			s.readData(file)
		}
	}
}

func (s *Survey) readData(file *File) {
	switch file.Kind {
	case KindForeign:
		s.readForeign(file)
	case KindServers:
		s.readServerFile(file)
	case KindState:
		s.readState(file)
	case KindHooks:
		s.readHooks(file, file.Doc.Get("hooks"), "")
	case KindWorkflow:
		s.readWorkflow(file)
	}
}

// parseObject fills in Doc, and reports whether the file holds an object.
func (s *Survey) parseObject(file *File, format config.Format) bool {
	if strings.TrimSpace(file.Text) == "" {
		if format == config.JSON && file.Client == Claude {
			s.fault(file, action.Source{File: file.Path, Line: 1, Column: 1}, "the file is empty, so it sets nothing", "Restore what it held, or remove it.")
		}
		return false
	}
	doc, problem := config.Parse(format, file.Path, file.Text)
	switch {
	case problem != nil:
		s.Problems = append(s.Problems, Problem{Problem: *problem, File: file})
	case doc.IsObject():
		file.Doc = doc
	case format != config.YAML || doc.IsList() || doc.Text() != "": // YAML may be all comments
		s.fault(file, doc.Source(), "the file must hold keys with values", "Rewrite it as an object.")
	}
	return file.Doc.Exists()
}

func (s *Survey) fault(file *File, at action.Source, message, remedy string) {
	s.Problems = append(s.Problems, Problem{Problem: config.Problem{Source: at, Message: message, Remedy: remedy}, File: file})
}

// skipped records a fault that costs one server, agent or frontmatter.
func (s *Survey) skipped(file *File, at action.Source, message, remedy string) {
	s.fault(file, at, message, remedy)
	s.Problems[len(s.Problems)-1].Partial = true
}

func (s *Survey) sort() {
	slices.Sort(s.Projects)
	s.Projects = slices.Compact(s.Projects)
	byPath(s.Files, func(f *File) string { return f.Path })
	byPath(s.Settings, func(f *Settings) string { return f.Path })
	byPath(s.Foreign, func(f *Foreign) string { return f.Path })
	byPath(s.Servers, func(v *Server) string { return v.File.Path })
	byPath(s.Hooks, func(h *Hook) string { return h.File.Path })
	byPath(s.Agents, func(a *Agent) string { return a.Path })
	byPath(s.Skills, func(k *Skill) string { return k.Path })
	byPath(s.Plugins, func(p *Plugin) string { return p.Dir })
	byPath(s.Instructions, func(i *Instruction) string { return i.Path })
	byPath(s.Secrets, func(f Secret) string { return f.Path })
	byPath(s.Links, func(l Link) string { return l.Path })
	byPath(s.Problems, func(p Problem) string { return p.Source.File })
}

func byPath[T any](list []T, path func(T) string) {
	slices.SortStableFunc(list, func(a, b T) int { return strings.Compare(path(a), path(b)) })
}

// Rel returns a path from the root with forward slashes, or as it is if it lies elsewhere.
func (s *Survey) Rel(path string) string {
	if rel, err := filepath.Rel(s.Root, path); err == nil && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel)
	}
	return path
}

// Paths returns every file that the walk met, from the root, with forward slashes
// and in order. It leaves out .git and folders of dependencies, such as node_modules.
func (s *Survey) Paths() []string { return s.paths }

// Tracked reports whether git is known to track the file.
func (s *Survey) Tracked(path string) bool {
	if s.options.Tracked != nil {
		return within(path, s.Root) && s.options.Tracked(s.Rel(path))
	}
	return s.repository != nil && s.repository.Tracks(filepath.ToSlash(path))
}

// File returns the file that was read at path, or nil.
func (s *Survey) File(path string) *File { return s.byPath[path] }

// Text returns the text of any regular file in the repository, such as a hook's
// script. The error for a missing one is [io/fs.ErrNotExist]. A file elsewhere
// is read only if the user's files were asked for.
func (s *Survey) Text(path string) (string, error) {
	if file := s.byPath[path]; file != nil && file.Text != "" {
		return file.Text, nil
	}
	confined := s.options.User == nil
	if confined && !within(filepath.Clean(path), s.Root) {
		return "", errOutside
	}
	resolved, err := s.resolve(path, confined)
	if err != nil {
		return "", err
	}
	return readText(resolved)
}

// Places returns the places for config.LoadAsTrusted: the user's if they were
// asked for, and else a home folder that does not exist.
func (s *Survey) Places() config.Places {
	if s.options.User != nil {
		return *s.options.User
	}
	nowhere := filepath.VolumeName(s.Root) + string(os.PathSeparator) + "nonexistent"
	places := config.DefaultPlaces(filepath.Join(nowhere, "home"))
	places.Managed, places.System, places.Top = filepath.Join(nowhere, "managed"), filepath.Join(nowhere, "system"), s.Root
	return places
}
