package program

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// families returns the built-in tables, the most used first.
func families() [][]Spec {
	return [][]Spec{
		textTools, fileTools, searchTools, gitTools, wrappers, shells, textLanguages, systemTools,
		goTools, nodeTools, pythonTools, rustTools, rubyTools, jvmTools, interpreters, taskRunners,
		githubTools, networkTools, archivers, containerTools, cloudTools, databaseTools, agentTools, vergeItself,
	}
}

func builtIn(yield func(*Spec) bool) {
	for _, family := range families() {
		for i := range family {
			if !yield(&family[i]) {
				return
			}
		}
	}
}

// BuiltIn yields the description of every program that Verge knows.
func BuiltIn() iter.Seq[*Spec] { return builtIn }

// Catalog is the built-in programs plus those that a policy describes. The zero
// Catalog has the built-in ones.
type Catalog struct {
	own []Spec
}

// Add teaches the catalog a program. A built-in description cannot be replaced,
// since that would switch off the rules that rest on it.
func (c *Catalog) Add(spec Spec) error {
	for name := range strings.FieldsFuncSeq(spec.Name, isNameSeparator) {
		if known, _ := (&Catalog{}).find(name); known != nil {
			return fmt.Errorf("%s is described by Verge itself", name)
		}
	}
	if err := spec.Validate(); err != nil {
		return err
	}
	spec.Name = strings.ToLower(spec.Name)
	c.own = append(c.own, spec)
	return nil
}

func (c *Catalog) find(name string) (*Spec, string) {
	if name == "" {
		return nil, ""
	}
	if lookups.Load() >= indexAfter {
		if spec := builtInByName()[name]; spec != nil {
			canonical, _ := answers(spec.Name, name)
			return spec, canonical
		}
		return find(c.own, name)
	}
	lookups.Add(1)
	for _, family := range families() {
		if spec, canonical := find(family, name); spec != nil {
			return spec, canonical
		}
	}
	return find(c.own, name)
}

// A hook looks up a few names, for which searching the tables is quicker than indexing
// them. A process that has searched indexAfter times is likely to go on.
const indexAfter = 64

var (
	lookups   atomic.Int32
	nameIndex struct {
		sync.Once
		byName map[string]*Spec
	}
)

func builtInByName() map[string]*Spec {
	nameIndex.Do(func() {
		nameIndex.byName = make(map[string]*Spec, 800)
		for spec := range builtIn {
			for name := range strings.FieldsFuncSeq(spec.Name, isNameSeparator) {
				if nameIndex.byName[name] == nil {
					nameIndex.byName[name] = spec
				}
			}
		}
	})
	return nameIndex.byName
}

// Spellings returns the names that run the program with this canonical name.
func (c *Catalog) Spellings(program string) []string {
	names := []string{program}
	for _, family := range append(families(), c.own) {
		for i := range family {
			spec := &family[i]
			if first, _, _ := strings.Cut(spec.Means, " "); first == program {
				names = append(names, strings.FieldsFunc(spec.Name, isNameSeparator)...)
			} else if strings.Contains(spec.Name, "|") && strings.Contains(spec.Name, program) {
				for group := range strings.SplitSeq(spec.Name, " ") {
					if aliases, ok := strings.CutPrefix(group, program+"|"); ok {
						names = append(names, strings.Split(aliases, "|")...)
					}
				}
			}
		}
	}
	return names
}

func isNameSeparator(r rune) bool { return r == '|' || r == ' ' }

// Validate checks the notation of a description and of its subcommands.
func (s *Spec) Validate() error {
	checkRole := func(role, entry string) error {
		if slices.Contains(Roles(), Role(role)) {
			return nil
		}
		return fmt.Errorf("%s: %q has the unknown role %q; the roles are %v", s.Name, entry, role, Roles())
	}
	var roles [][2]string
	for o := range s.Options() {
		for name := range strings.SplitSeq(o.Names, "|") {
			if len(name) < 2 || name[0] != '-' {
				return fmt.Errorf("%s: option %q must start with a dash", s.Name, name)
			}
			if first, _ := s.option(name); first != o {
				return fmt.Errorf("%s: option %s is listed twice", s.Name, name)
			}
		}
		if !slices.Contains([]string{"", traitRule, traitCode, traitNeutral, traitInfo}, o.Trait) {
			return fmt.Errorf("%s: %s has the unknown trait %q; the traits are rule, code, neutral and info", s.Name, o.Names, o.Trait)
		}
		for role := range strings.FieldsFuncSeq(o.Roles, func(r rune) bool { return r == ',' }) {
			roles = append(roles, [2]string{role, o.Names})
		}
	}
	for entry := range strings.FieldsSeq(s.Args) {
		role, _, _ := strings.Cut(entry, "=")
		roles = append(roles, [2]string{strings.TrimSuffix(role, "..."), entry})
	}
	for entry := range strings.FieldsSeq(s.Env) {
		if _, role, ok := strings.Cut(entry, "="); ok {
			roles = append(roles, [2]string{role, entry})
		}
	}
	for _, pair := range roles {
		if err := checkRole(pair[0], pair[1]); err != nil {
			return err
		}
	}
	if sub, _ := find(s.Subs, s.Default); s.Default != "" && sub == nil {
		return fmt.Errorf("%s: the default %q is not a subcommand", s.Name, s.Default)
	}
	for i := range s.Subs {
		if err := s.Subs[i].Validate(); err != nil {
			return fmt.Errorf("%s %w", s.Name, err)
		}
	}
	return nil
}
