package example

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/glob"
)

// Index finds the rules that speak of a call, without trying those on other commands and paths.
type Index struct {
	places                 config.Places
	project                string
	commands, paths, hosts glob.Index[numbered]
	others                 []numbered
}

// numbered is a rule with its position in the list.
type numbered struct {
	*Rule
	n int
}

// NewIndex returns the index of rules, for calls whose paths start from project.
func NewIndex(rules []Rule, places config.Places, project string) Index {
	var commands, paths, hosts, others []numbered
	for i := range rules {
		switch r := (numbered{&rules[i], i}); r.Kind {
		case OnCommand:
			commands = append(commands, r)
		case OnPath:
			paths = append(paths, r)
		case OnHost:
			hosts = append(hosts, r)
		default:
			others = append(others, r)
		}
	}
	return Index{
		places: places, project: project, others: others,
		commands: glob.NewIndex(commands, func(r numbered) [][]string { return [][]string{glob.Words(r.Argument)} }),
		paths:    glob.NewIndex(paths, func(r numbered) [][]string { return [][]string{r.pattern.Names()} }),
		hosts:    glob.NewIndex(hosts, func(r numbered) [][]string { return [][]string{glob.Words(labels(r.Argument))} }),
	}
}

// labels returns a host as words.
func labels(host string) string { return strings.ReplaceAll(host, ".", " ") }

// Naming returns, in order, an agent's rules that [Rule.Names] the call, exceptions included.
func (x Index) Naming(c Call, agent string) (rules []*Rule) {
	var likely []numbered
	switch {
	case c.Tool == "Bash":
		likely = x.commands.Phrase(c.Subject)
	case c.Tool == "WebFetch":
		likely = x.hosts.Phrase(labels(action.Host(c.Subject)))
	case fileField(c.Tool) != "":
		likely = x.paths.Path(filepath.ToSlash(x.places.Path(x.project, c.Subject)))
	}
	likely = slices.DeleteFunc(slices.Concat(likely, x.others), func(r numbered) bool {
		return r.Agent != "" && r.Agent != agent || !r.Names(c, x.places, x.project)
	})
	slices.SortFunc(likely, func(a, b numbered) int { return cmp.Compare(a.n, b.n) })
	for _, r := range likely {
		rules = append(rules, r.Rule)
	}
	return rules
}

// Covering returns the rules on paths that take in an absolute path.
func (x Index) Covering(name string) (rules []*Rule) {
	for _, r := range x.paths.Path(filepath.ToSlash(name)) {
		if r.Covers(name) {
			rules = append(rules, r.Rule)
		}
	}
	return rules
}
