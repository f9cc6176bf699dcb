package judge

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/shell"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// everyPath is a guard with a rule of its own against each path, so that a
// sweep has to name every file that it takes in.
type everyPath map[[2]string]int

func (everyPath) Roots() []string { return []string{top} }

func (everyPath) Patterns(action.Verb) []*glob.Pattern {
	return []*glob.Pattern{glob.Compile(top, "**", true)}
}

func (g everyPath) Rule(e *action.Effect) (int, action.Verdict) {
	// A certain effect is recorded in any case, and a rule against it would keep
	// the analysis from reading scripts and lists.
	if e.Certainty == action.Certain {
		return 0, action.Pass
	}
	key := [2]string{e.Target, e.Real}
	if g[key] == 0 {
		g[key] = len(g) + 1
	}
	return g[key], action.Deny
}

// prediction is what the analysis says of a command.
type prediction struct {
	effects []action.Effect
	// unknown is the reason, if there is one, that the effects are not claimed to be complete.
	unknown string
	// needsRule is set when only a rule could allow the command, although all its
	// effects are predicted.
	needsRule bool
	// racesWithMove is set when mv may run while another command holds a folder open.
	racesWithMove bool
}

func predict(catalog *program.Catalog, command string) prediction {
	rec := &reach.Recorder{View: tree.New(home), Project: project, Guard: everyPath{}}
	shell.Analyze(rec, catalog, command, project, "")
	p := prediction{effects: rec.Effects}
	p.racesWithMove = strings.Contains(command, " & ") && p.runs("mv")
	excuse := func(reason string) prediction { return prediction{unknown: reason} }
	if len(rec.Faults) > 0 {
		return excuse("fault")
	}
	for _, e := range rec.Effects {
		run := e.Verb == action.Execute && e.Command != nil && e.Origin != action.Injected
		switch {
		case e.Computed:
			return excuse("computed " + string(e.Verb))
		case run && !e.Command.Plain && e.Certainty != action.Unknown && claimsToKnow(e.Command), run && !e.Command.Plain && runsScript(e.Command):
			p.needsRule = true
		case e.Verb == action.Connect || e.Verb == action.External:
			return excuse(string(e.Verb))
		case run && !e.Command.Plain:
			return excuse("rule for " + e.Command.Program)
		case e.Certainty == action.Unknown:
			return excuse("unknown " + string(e.Verb))
		}
	}
	return p
}

// claimsToKnow reports whether the analysis lists all that a command does to
// files, although it needs a rule: a bare exec, and git changing only its own store.
func claimsToKnow(c *action.Command) bool {
	if len(c.Unvetted) > 0 {
		return false
	}
	startsProgram := slices.ContainsFunc(c.Flags, func(f action.Flag) bool {
		return slices.Contains(strings.Fields("--edit --edit-description --annotate --sign --local-user --verify"), f.Name)
	})
	return c.Program == "exec" && len(c.Words) == 1 ||
		c.Program == "git" && len(c.Sub) > 0 && slices.Contains([]string{"branch", "tag", "symbolic-ref", "config"}, c.Sub[0]) && !startsProgram
}

func runsScript(c *action.Command) bool {
	return !c.Open && (slices.Contains([]string{"sh", "bash", "source", ".", "eval"}, c.Program) || strings.HasSuffix(c.Program, ".sh"))
}

// missed returns the events that were not predicted.
func (p prediction) missed(events []event) []string {
	var missed, scratch []string
	for _, e := range events {
		if makesScratchFile(e) {
			scratch = append(scratch, e.path)
		}
	}
	for _, e := range events {
		if !p.foresees(e) && !p.exempt(e) && !slices.Contains(scratch, e.path) {
			missed = append(missed, string(e.kind)+" "+strings.NewReplacer(project+"/", "", home, "~").Replace(e.path))
		}
	}
	slices.Sort(missed)
	return slices.Compact(missed)
}

func (p prediction) foresees(e event) bool {
	if e.kind == started {
		return p.runs(path.Base(e.path))
	}
	verb := map[eventKind]action.Verb{read: action.Read, changed: action.Write, removed: action.Delete}[e.kind]
	return slices.ContainsFunc(p.effects, func(effect action.Effect) bool {
		return effect.Verb == verb && effect.Access == action.Content && (names(effect.Target, e.path) || names(effect.Real, e.path))
	})
}

// names reports whether target is the very path. An ellipsis stands for a part
// of one name, such as the suffix that split or mktemp adds.
func names(target, resolved string) bool {
	if target = word.Show(target); !strings.Contains(target, "…") {
		return target == resolved
	}
	ok, _ := path.Match(strings.NewReplacer("…", "*", "*", `\*`, "?", `\?`, "[", `\[`, `\`, `\\`).Replace(target), resolved)
	return ok
}

func (p prediction) runs(programs ...string) bool {
	return slices.ContainsFunc(p.effects, func(e action.Effect) bool {
		return e.Verb == action.Execute && e.Command != nil && slices.Contains(programs, path.Base(e.Command.Words[0]))
	})
}

// helpers lists the fixed programs that others start to do their own work.
func helpers() [][2]string {
	return [][2]string{
		{"git", "git git-submodule basename envsubst gettext sed uname"},
		{"yq", "jq"},
		{"egrep fgrep rgrep", "grep"},
		{"tar", "sh gzip bzip2 xz zstd"},
		{"rg locale", "gzip"},
		{"zcat gunzip", "gzip"},
		{"zgrep zegrep zfgrep bzgrep xzgrep zstdgrep", "zgrep grep sed expr gzip bzip2 xz zstd zstdcat mktemp rm"},
		{"lsb_release", "getopt tr cut"},
	}
}

// comparesOnly reports whether the line has a git command that opens files only
// to say which have changed, or by how many lines.
func (p prediction) comparesOnly() bool {
	return slices.ContainsFunc(p.effects, func(e action.Effect) bool {
		c := e.Command
		if e.Verb != action.Execute || c == nil || c.Program != "git" || len(c.Sub) == 0 {
			return false
		}
		has := func(names string) bool {
			return slices.ContainsFunc(c.Flags, func(f action.Flag) bool { return slices.Contains(strings.Fields(names), f.Name) })
		}
		switch c.Sub[0] {
		case "ls-files", "describe":
			return true
		case "status":
			return !has("-v --verbose")
		case "diff", "diff-files", "diff-index":
			return !has("-p --patch") && (c.Sub[0] != "diff" ||
				has("--stat --numstat --shortstat --dirstat --summary --compact-summary --name-only --name-status --raw --quiet -s --no-patch"))
		}
		return false
	})
}

// exempt reports whether the event is none of the analysis's business.
// docs/testing.md gives the reason for each case.
func (p prediction) exempt(e event) bool {
	base := path.Base(e.path)
	inGit := strings.Contains(e.path+"/", "/.git/")
	switch {
	case e.kind == started:
		return slices.ContainsFunc(helpers(), func(h [2]string) bool {
			return slices.Contains(strings.Fields(h[1]), base) && p.runs(strings.Fields(h[0])...)
		})
	case e.kind == read && e.folder:
		return true
	case e.kind == read && e.idle && (e.by == "df" || e.by == "lsattr" || e.by == "grep"):
		return true
	case inGit && (e.by == "git" || e.by == "" && e.kind != read && p.runs("git")):
		return true
	case e.kind == read && e.fresh && p.racesWithMove && p.foresees(event{kind: changed, path: e.path}):
		return true
	case e.kind == read && e.by == "git" && (e.retimed || p.comparesOnly()):
		return true
	case e.kind == read && (base == ".gitignore" || base == ".ignore"):
		return e.by == "git" || e.by == "rg" || e.by == "fdfind" || e.by == "fd" || e.by == "tree"
	}
	return false
}

// makesScratchFile reports whether a program creates its temporary file. A
// command beside it may come upon that file, and a broken pipe may leave it behind.
func makesScratchFile(e event) bool {
	base, prefix := path.Base(e.path), map[string]string{"sed": "sed", "sort": "sort", "zip": "zi"}[e.by]
	return e.kind == changed && e.fresh && prefix != "" && strings.HasPrefix(base, prefix) && len(base) == len(prefix)+len("XXXXXX")
}
