package program

import (
	"strings"
	"testing"
)

func specNames(spec *Spec) []string {
	return strings.FieldsFunc(spec.Name, func(r rune) bool { return r == '|' || r == ' ' })
}

func TestEveryDescriptionIsValid(t *testing.T) {
	for spec := range BuiltIn() {
		if err := spec.Validate(); err != nil {
			t.Error(err)
		}
	}
}

// The first description of a name wins, so a second would be dead.
func TestNoNameIsDescribedTwice(t *testing.T) {
	var check func(parent string, specs []Spec)
	check = func(parent string, specs []Spec) {
		seen := map[string]string{}
		for _, spec := range specs {
			for _, name := range specNames(&spec) {
				if first, ok := seen[name]; ok {
					t.Errorf("%s%s is in both %q and %q", parent, name, first, spec.Name)
				}
				seen[name] = spec.Name
			}
			check(parent+spec.Name+" ", spec.Subs)
		}
	}
	var all []Spec
	for spec := range BuiltIn() {
		all = append(all, *spec)
	}
	check("", all)
}

func TestAtLeast150Programs(t *testing.T) {
	programs := 0
	for spec := range BuiltIn() {
		if spec.Means == "" {
			programs += len(strings.Fields(spec.Name)) // aliases count once
		}
	}
	t.Logf("%d programs", programs)
	if programs < 150 {
		t.Errorf("the tables describe %d programs, want at least 150", programs)
	}
}

func TestValidateNamesTheFault(t *testing.T) {
	for want, spec := range map[string]Spec{
		`unknown role "reed"`:    {Flags: "-f=reed"},
		`unknown role "rite"`:    {Args: "read rite..."},
		`unknown role "run"`:     {Env: "X=run"},
		`unknown trait "unsafe"`: {Flags: "-x:unsafe"},
		"must start with a dash": {Flags: "force"},
		"-f is listed twice":     {Subs: []Spec{{Name: "sub", Flags: "-f|--force -f="}}},
		"is not a subcommand":    {Default: "run"},
	} {
		if err := spec.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
