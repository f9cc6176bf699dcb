package program

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// runGit handles what all subcommands share: the repository, settings and aliases.
func runGit(r *Run) {
	repo, own := gitRepository(r)
	stays := own && (repo != nil || tree.Within(r.Dir, r.World.Project()))
	for i, f := range r.Flags {
		switch {
		case !f.Leading:
		case f.Name == "-C" || f.Name == "--git-dir" || f.Name == "--work-tree":
			r.Flags[i].Neutral = stays
		case f.Name == "-c" && !f.Neutral:
			if s := gitParseSetting(f.Value); !gitRunsSetting(r, s, "-c") {
				r.Unclear("-c " + f.Value)
			}
		}
	}
	for _, s := range gitVariableSettings(r) {
		gitRunsSetting(r, s, "GIT_CONFIG_COUNT")
	}
	for _, setting := range r.Env {
		if name, value, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "GIT_TRACE") && strings.HasPrefix(value, "/") {
			r.UseThrough(Write, value, name)
		}
	}
	if len(r.Sub) == 0 || r.Sub[0] == "version" || r.Sub[0] == "init" || r.Sub[0] == "clone" {
		return
	}
	if r.UnknownSub && len(r.Sub) == 1 {
		gitAlias(r, repo)
	}
	if own {
		return
	}
	// Another repository's configuration is someone else's code.
	r.Plain = false
	if repo != nil {
		for _, s := range repo.OwnSettings() {
			if gitSettingRole(s) != Text && !strings.HasPrefix(s.Key, "alias.") {
				r.Inject(s.Value, s.Key+" in "+repo.Common+"/config")
			}
		}
	}
}

// gitNormalize marks the settings that no rule could care about.
func gitNormalize(r *Run) {
	for i, f := range r.Flags {
		if f.Leading && f.Name == "-c" {
			r.Flags[i].Neutral = gitHarmless(gitParseSetting(f.Value))
		}
	}
}

// gitGlobal returns the values of an option that comes before the subcommand.
func gitGlobal(r *Run, name string) []string {
	var values []string
	for _, f := range r.Flags {
		if f.Leading && f.Name == name {
			values = append(values, f.Value)
		}
	}
	return values
}

// gitLocation returns the real path that an option or else a variable names, or "".
func gitLocation(r *Run, option, variable string) string {
	name := r.Setting(variable)
	if values := gitGlobal(r, option); len(values) > 0 {
		name = values[len(values)-1]
	}
	if name == "" {
		return ""
	}
	return r.World.Tree().Real(r.Abs(name))
}

// gitRepository returns the repository that the command works on, if any. Own
// says that it is the project's, with its usual working tree, or that there is none.
func gitRepository(r *Run) (repo *tree.Repository, own bool) {
	if !word.Known(r.Dir) {
		return nil, false
	}
	view := r.World.Tree()
	dir := view.Real(r.Dir)
	repo = view.Repository(dir)
	gitDir, workTree := gitLocation(r, "--git-dir", "GIT_DIR"), gitLocation(r, "--work-tree", "GIT_WORK_TREE")
	if gitDir != "" {
		if workTree == "" {
			workTree = dir
		}
		if repo == nil || repo.GitDir != gitDir {
			return view.Repository(gitDir), false
		}
	}
	if repo == nil {
		return nil, workTree == ""
	}
	project := view.Repository(view.Real(r.World.Project()))
	return repo, project != nil && project.Common == repo.Common && (workTree == "" || workTree == repo.Root)
}

// gitTop returns the top of the working tree.
func gitTop(r *Run) string {
	if top := gitLocation(r, "--work-tree", "GIT_WORK_TREE"); top != "" {
		return top
	}
	if word.Known(r.Dir) && gitLocation(r, "--git-dir", "GIT_DIR") == "" {
		if repo := r.World.Tree().Repository(r.World.Tree().Real(r.Dir)); repo != nil {
			return repo.Root
		}
	}
	return r.Dir
}

// gitSettings returns the settings in force, weakest first. It reads the files
// afresh, since an earlier part of the command line may have added to them.
func gitSettings(r *Run, repo *tree.Repository) []tree.Setting {
	settings := r.World.Tree().UserGitSettings()
	if repo != nil {
		settings = append(settings, repo.OwnSettings()...)
	}
	settings = append(settings, gitVariableSettings(r)...)
	for _, text := range gitGlobal(r, "-c") {
		settings = append(settings, gitParseSetting(text))
	}
	return settings
}

func gitVariableSettings(r *Run) []tree.Setting {
	var settings []tree.Setting
	for _, setting := range r.Env {
		if rest, ok := strings.CutPrefix(setting, "GIT_CONFIG_KEY_"); ok {
			n, key, _ := strings.Cut(rest, "=")
			settings = append(settings, gitParseSetting(key+"="+r.Setting("GIT_CONFIG_VALUE_"+n)))
		}
	}
	return settings
}

// gitAlias runs what an alias stands for. It takes every definition, because
// which conditional include applies is not worked out.
func gitAlias(r *Run, repo *tree.Repository) {
	key := "alias." + strings.ToLower(r.Sub[0])
	var bodies []string
	for _, s := range gitSettings(r, repo) {
		if s.Key == key && !slices.Contains(bodies, s.Value) {
			bodies = append(bodies, s.Value)
		}
	}
	if len(bodies) == 0 {
		r.Each(Guess, r.Operands)
		return
	}
	git, understood := []string{r.Words[0]}, r.Strange == "" && len(r.Unvetted) == 0 && r.Words[0] == "git"
	for _, f := range r.Flags {
		switch {
		case !f.Leading || f.Name == "-C":
		case f.Value == "":
			git = append(git, f.Name)
		default:
			git = append(git, f.Name, f.Value)
		}
		understood = understood && (!f.Leading || f.Neutral)
	}
	for _, body := range bodies {
		child := Child{Shell: true, Dir: r.Dir, Stdin: r.Stdin, How: Delegated, Label: key, Possible: len(bodies) > 1}
		child.Words = append([]string{"git"}, r.tail...)
		if script, shell := strings.CutPrefix(body, "!"); shell {
			child.Script, child.Dir = script, gitTop(r)
			if len(r.tail) > 0 {
				child.Script += ` "$@"`
			}
		} else {
			child.Shell, child.Words = false, slices.Concat(git, gitSplit(body), r.tail)
		}
		r.Stdout = r.World.Start(child)
	}
	if len(bodies) > 1 {
		r.Stdout = word.Any
	}
	r.Plain, r.Incidental = understood, understood
}

// gitSplit splits an alias into words as git does: with quotes and backslashes,
// but no expansions.
func gitSplit(text string) []string {
	var words []string
	var b strings.Builder
	var quote byte
	started := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote == 0 && (c == ' ' || c == '\t' || c == '\n'):
			if started {
				words, started = append(words, word.Fill(b.String(), word.Many)), false
				b.Reset()
			}
			continue
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		case c == '\\' && quote != '\'' && i+1 < len(text):
			i++
			b.WriteByte(text[i])
		default:
			b.WriteByte(c)
		}
		started = true
	}
	if started {
		words = append(words, word.Fill(b.String(), word.Many))
	}
	return words
}

func gitForEach(r *Run) {
	script := r.Operand(0)
	if len(r.Operands) > 1 {
		script += " " + word.Join(r.From(1))
	}
	r.UseThrough(Shell, script, "foreach")
}

func gitBisectRun(r *Run) { r.UseThrough(Shell, word.Join(r.Operands), "bisect run") }

func gitForEachRepository(r *Run) {
	r.World.Start(Child{Words: append([]string{"git"}, r.Operands...), Dir: word.Any})
}

// gitTouch reports an effect on one path. Git treats a link as a file of its own.
func gitTouch(r *Run, verb action.Verb, name string, stored bool) {
	r.World.Touch(r.Dir, Use{Verb: verb, Path: name, KeepLink: true, Stored: stored})
}
