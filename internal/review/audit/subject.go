package audit

import (
	"path/filepath"
	"strings"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/review/breadth"
	"github.com/verge/verge/internal/review/survey"
	"github.com/verge/verge/internal/tree"
)

// Profile is the kind of machine that a configuration is judged for.
type Profile string

// The profiles: a developer's machine, with their credentials and someone to answer
// a prompt, or a disposable runner with neither.
const (
	Laptop Profile = "laptop"
	CI     Profile = "ci"
)

// Subject is what a check receives: a whole repository, and the engine for an agent
// that is started in one of its folders once that is trusted. A check runs once, on
// the subject for the top folder. Checks run one after another, and change nothing.
type Subject struct {
	Survey *survey.Survey
	// Set is the merged policy, Gate is Verge under it, and Client is Claude Code alone.
	Set *config.Set
	breadth.Judges
	// Profile is the one that was asked for. See also [Subject.ProfileOf].
	Profile Profile
	// User is set when the user's and the machine's files are included.
	User bool

	still    *tree.Still
	shelf    *config.Shelf
	projects map[string]*Subject
	policies []*ownPolicy
	widths   map[string][]breadth.Finding
}

// NewSubject returns the subject for the top folder of a survey.
func NewSubject(read *survey.Survey, profile Profile, user bool) *Subject {
	return (&Subject{Survey: read, Profile: profile, User: user, still: new(tree.Still), shelf: new(config.Shelf), projects: map[string]*Subject{}}).In(read.Root)
}

// In returns the subject for an agent that is started in a folder, such as a file's
// Project. An empty folder is the top one.
func (s *Subject) In(project string) *Subject {
	if project == "" {
		project = s.Survey.Root
	}
	if s.projects[project] == nil {
		s.projects[project] = s.Under(config.LoadAsTrusted(s.Survey.Places(), project))
	}
	return s.projects[project]
}

// Under returns the subject under another policy, such as that of
// [config.Set.Allowing] for a skill's grants.
func (s *Subject) Under(set *config.Set) *Subject {
	other := *s
	set = set.Shelved(s.shelf)
	other.Set, other.Judges, other.widths = set, breadth.NewJudges(set, s.still), map[string][]breadth.Finding{}
	return &other
}

// Breadth is [breadth.Judges.Of] for one of the set's allow rules. It is the dearest step
// of an audit, and several checks need it, so the answer is kept.
func (s *Subject) Breadth(rule string) []breadth.Finding {
	if _, known := s.widths[rule]; !known {
		s.widths[rule] = s.Of(rule)
	}
	return s.widths[rule]
}

// ProfileOf returns the profile for the file at an absolute path. A workflow is CI
// whatever was asked for, and so is a file that only a workflow hands to its agent.
func (s *Subject) ProfileOf(path string) Profile {
	rel := s.Survey.Rel(path)
	if strings.HasPrefix(rel, ".github/workflows/") {
		return CI
	}
	if loadsByItself(rel) {
		return s.Profile
	}
	for _, workflow := range s.Survey.Workflows {
		for _, step := range workflow.Steps {
			if handsOver(step, rel) {
				return CI
			}
		}
	}
	return s.Profile
}

// loadsByItself reports whether a developer's session may read the file unasked.
func loadsByItself(rel string) bool {
	switch filepath.Base(rel) {
	case "settings.json", "settings.local.json", "mcp.json":
		return strings.HasPrefix(filepath.Base(filepath.Dir(rel)), ".") && filepath.Dir(rel) != ".github"
	case ".mcp.json":
		return true
	}
	return filepath.Ext(rel) != ".json"
}

// handsOver reports whether a step names the file in its command or its inputs.
func handsOver(step *survey.Step, rel string) bool {
	with := step.Node.Get("with")
	text := strings.Join([]string{step.Run.Text, with.Get("settings").Text(), with.Get("mcp_config").Text(), with.Get("claude_args").Text()}, " ")
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'=", r) }) {
		if word == rel || strings.HasSuffix(word, "/"+rel) {
			return true
		}
	}
	return false
}
