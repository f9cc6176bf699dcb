package program

import (
	"slices"
	"strconv"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// Keys of git's configuration, as patterns in lower case.
const (
	// gitShellKeys hold a shell command.
	gitShellKeys = `core.pager pager.* core.editor sequence.editor core.sshcommand core.askpass core.fsmonitor core.gitproxy
		core.alternaterefscommand diff.external diff.*.command diff.*.textconv interactive.difffilter filter.*.clean filter.*.smudge
		filter.*.process merge.*.driver *.cmd *.program gpg.*.defaultkeycommand remote.*.uploadpack remote.*.receivepack
		uploadpack.packobjectshook trailer.*.command tar.*.command hook.*.command sendemail.*cmd imap.tunnel gc.recentobjectshook`
	// gitCodeKeys name code, or further configuration that can.
	gitCodeKeys = "core.hookspath include.path includeif.*.path init.templatedir *tool.*.path browser.*.path man.*.path remote.*.vcs protocol.allow protocol.ext.allow"
	// gitBangKeys hold a shell command when it starts with "!".
	gitBangKeys = "alias.* submodule.*.update"
	// gitHarmlessKeys change only what git prints, or details of a commit.
	gitHarmlessKeys = `color.* advice.* column.* i18n.* user.name user.email author.* committer.* core.quotepath core.abbrev core.autocrlf
		core.safecrlf core.eol core.filemode core.longpaths core.whitespace core.preloadindex core.untrackedcache core.commentchar
		diff.renames diff.renamelimit diff.noprefix diff.mnemonicprefix diff.algorithm diff.context diff.colormoved log.date
		log.decorate log.abbrevcommit log.mailmap format.pretty grep.linenumber grep.patterntype status.short status.branch
		status.showuntrackedfiles status.relativepaths init.defaultbranch pull.rebase pull.ff merge.ff merge.conflictstyle
		rebase.autosquash rebase.autostash rerere.enabled commit.gpgsign tag.gpgsign tag.sort branch.sort versionsort.suffix
		gc.auto maintenance.auto fetch.prune push.autosetupremote protocol.version`
)

// gitParseSetting reads "section.name=value". Only a subsection keeps its case.
func gitParseSetting(text string) tree.Setting {
	key, value, _ := strings.Cut(text, "=")
	first, last := strings.IndexByte(key, '.')+1, strings.LastIndexByte(key, '.')+1
	return tree.Setting{Key: strings.ToLower(key[:first]) + key[first:last] + strings.ToLower(key[last:]), Value: value}
}

func gitKeyIn(patterns, key string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		if searchAny([]string{pattern}, key, true) {
			return true
		}
	}
	return false
}

// gitSettingRole returns Shell or Code for a setting that runs a program, and else Text.
func gitSettingRole(s tree.Setting) Role {
	_, flag := answers("true false yes no on off 0 1 cat : never", s.Value)
	switch {
	case !word.Known(s.Key):
		return Code
	case flag || s.Value == "":
	case gitKeyIn(gitShellKeys, s.Key):
		return Shell
	case gitKeyIn(gitBangKeys+" credential*.helper", s.Key) && (s.Value[0] == '!' || word.Index(s.Value) == 0):
		return Shell
	case gitKeyIn(gitCodeKeys+" credential*.helper", s.Key):
		return Code
	}
	return Text
}

func gitHarmless(s tree.Setting) bool {
	return word.Known(s.Key) && gitKeyIn(gitHarmlessKeys, s.Key) ||
		gitSettingRole(s) == Text && gitKeyIn("core.pager pager.* core.editor sequence.editor", s.Key) ||
		s.Value == "false" && gitKeyIn("core.fsmonitor log.showsignature", s.Key)
}

// gitRunsSetting reports the program that a setting names, and whether it names one.
func gitRunsSetting(r *Run, s tree.Setting, through string) bool {
	role := gitSettingRole(s)
	if !word.Known(s.Key) {
		r.Inject(s.Key, through)
	} else {
		r.UseThrough(role, strings.TrimPrefix(s.Value, "!"), through+" "+s.Key)
	}
	return role != Text
}

// gitConfigWrites reports whether git config changes a file.
func gitConfigWrites(r *Run) bool {
	if len(r.Sub) > 1 {
		return !r.Spec.Plain
	}
	return r.Has("--add", "--replace-all", "--unset", "--unset-all", "--rename-section", "--remove-section", "--edit") ||
		!r.Has("--get", "--get-all", "--get-regexp", "--get-urlmatch", "--get-color", "--get-colorbool", "--list") &&
			(len(r.Operands) > 1 || !word.Known(r.Operand(0)))
}

func gitNormalizeConfig(r *Run) { r.Plain = r.Plain && !gitConfigWrites(r) }

func gitConfig(r *Run) {
	if r.Has("--blob") {
		gitReadObject(r, r.Value("--blob"))
	}
	var file string
	switch repo, _ := gitRepository(r); {
	case r.Has("--file"):
		file = r.Value("--file")
	case r.Has("--global"):
		file = r.World.Tree().Home + "/.gitconfig"
	case r.Has("--system"):
		file = "/etc/gitconfig"
	case repo == nil:
		file = ".git/config"
	case r.Has("--worktree"):
		file = repo.GitDir + "/config.worktree"
	default:
		file = repo.Common + "/config"
	}
	if !gitConfigWrites(r) {
		// These options name a file that need not be the project's.
		if option := r.Last("--file", "--global", "--system"); option != "" {
			r.UseThrough(Read, file, option)
		}
		return
	}
	r.World.Touch(r.Dir, Use{Verb: action.Write, Path: file})
	if abs := r.Abs(file); r.Has("--file", "--global", "--system") && word.Known(abs) {
		// Git copies the file to a lock beside it, which then takes its place.
		r.Use(Read, file)
		r.World.Touch(r.Dir, Use{Verb: action.Write, Path: r.World.Tree().Real(abs) + ".lock"})
	}
	if len(r.Operands) > 1 && !r.Has("--unset", "--unset-all", "--rename-section") {
		s := gitParseSetting(r.Operand(0) + "=" + r.Operand(1))
		// Later commands that need no rule would run the program.
		gitRunsSetting(r, s, "config")
		gitRemember(r, file, s)
	}
}

// gitRemember lets the rest of the command line see a new setting.
func gitRemember(r *Run, file string, s tree.Setting) {
	section, rest, _ := strings.Cut(s.Key, ".")
	at := strings.LastIndexByte(rest, '.')
	value := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s.Value)
	text, _ := r.World.Tree().Text(r.Abs(file))
	text += "\n[" + section + " " + strconv.Quote(rest[:max(at, 0)]) + "]\n" + rest[at+1:] + ` = "` + value + "\"\n"
	r.World.Make(r.Dir, file, tree.Node{Kind: tree.File, Text: text})
}

// gitValues returns every value of a key.
func gitValues(settings []tree.Setting, key string) []string {
	var values []string
	for _, s := range settings {
		if s.Key == key && !slices.Contains(values, s.Value) {
			values = append(values, s.Value)
		}
	}
	return values
}
