package program

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// gitNormalizePush spells out the options that refspecs and settings amount to.
func gitNormalizePush(r *Run) {
	refspecs := slices.Clone(r.Operands)
	for _, text := range gitGlobal(r, "-c") {
		switch s := gitParseSetting(text); {
		case gitKeyIn("remote.*.push", s.Key):
			refspecs = append(refspecs, s.Value)
		case gitKeyIn("remote.*.mirror", s.Key) && s.Value != "false":
			r.Imply("--mirror")
		}
	}
	for _, refspec := range refspecs {
		refspec, forced := strings.CutPrefix(refspec, "+")
		if forced {
			r.Imply("--force")
		}
		if len(refspec) > 1 && refspec[0] == ':' {
			r.Imply("--delete")
		}
	}
	if r.Has("--mirror") {
		r.Imply("--force")
	}
	if r.Has("--mirror", "--prune") {
		r.Imply("--delete")
	}
	if len(r.Sub) > 1 || r.Sub[0] != "push" {
		r.AlsoIs("push")
	}
}

func gitPush(r *Run) {
	if r.Has("--help") {
		return
	}
	if !r.Has("--dry-run") {
		r.External("push")
	}
	remote := r.Operand(0)
	if remote == "" {
		remote = r.Value("--repo")
	}
	gitContact(r, []string{remote}, true)
}

func gitFetch(r *Run) {
	switch {
	case r.Has("--help", "--get-url"):
	case r.Has("--all"):
		gitContact(r, nil, false)
	case r.Has("--multiple"):
		gitContact(r, r.Operands, false)
	default:
		gitContact(r, []string{r.Operand(0)}, false)
	}
}

func gitRemoteQuery(r *Run) {
	if r.Sub[1] == "show" && (len(r.Operands) == 0 || r.Has("-n")) {
		return
	}
	r.Plain = false
	if r.Sub[1] != "set-head" {
		gitContact(r, r.Operands, false)
	}
}

func gitRemoteSet(r *Run) {
	key := "remote." + r.Operand(0) + ".url"
	if r.Has("--push") {
		key = "remote." + r.Operand(0) + ".pushurl"
	}
	if repo, _ := gitRepository(r); repo != nil && len(r.Operands) > 1 {
		gitRemember(r, repo.Common+"/config", tree.Setting{Key: key, Value: r.Operand(1)})
	}
	if r.Has("--fetch") {
		gitReach(r, r.Operand(1), false)
	}
}

// gitContact reports connections to remotes, given by name or address. The empty
// name is the current branch's remote, and no name at all is every remote.
func gitContact(r *Run, remotes []string, push bool) {
	repo, _ := gitRepository(r)
	settings := gitSettings(r, repo)
	if len(remotes) == 0 {
		for _, s := range settings {
			if name, ok := strings.CutPrefix(s.Key, "remote."); ok && strings.HasSuffix(name, ".url") {
				remotes = append(remotes, strings.TrimSuffix(name, ".url"))
			}
		}
	}
	for _, remote := range remotes {
		if remote == "" {
			remote = gitUsualRemote(r, repo, settings, push)
		}
		addresses := gitValues(settings, "remote."+remote+".pushurl")
		if !push || len(addresses) == 0 {
			addresses = gitValues(settings, "remote."+remote+".url")
		}
		if len(addresses) == 0 {
			addresses = []string{remote}
		}
		for _, address := range addresses {
			gitReach(r, gitRewrite(settings, address, push), push)
		}
	}
}

func gitUsualRemote(r *Run, repo *tree.Repository, settings []tree.Setting, push bool) string {
	if repo == nil {
		return "origin"
	}
	head, _ := r.World.Tree().Text(repo.GitDir + "/HEAD")
	branch := "branch." + strings.TrimPrefix(strings.TrimSpace(head), "ref: refs/heads/")
	keys := []string{branch + ".remote"}
	if push {
		keys = []string{branch + ".pushremote", "remote.pushdefault", keys[0]}
	}
	for _, key := range keys {
		if name, ok := tree.LastSetting(settings, key); ok {
			return name
		}
	}
	return "origin"
}

// gitRewrite applies the longest url.BASE.insteadOf that fits an address.
func gitRewrite(settings []tree.Setting, address string, push bool) string {
	endings := []string{".insteadof"}
	if push {
		endings = []string{".pushinsteadof", ".insteadof"}
	}
	for _, ending := range endings {
		base, longest := "", 0
		for _, s := range settings {
			rest, ok := strings.CutPrefix(s.Key, "url.")
			if ok && strings.HasSuffix(rest, ending) && len(s.Value) > longest && strings.HasPrefix(address, s.Value) {
				base, longest = strings.TrimSuffix(rest, ending), len(s.Value)
			}
		}
		if longest > 0 {
			return base + address[longest:]
		}
	}
	return address
}

// gitReach reports the use of the repository at an address, which may be a path.
func gitReach(r *Run, address string, push bool) {
	if command, ok := strings.CutPrefix(address, "ext::"); ok {
		r.UseThrough(Shell, strings.ReplaceAll(command, "% ", `\ `), "ext::")
		return
	}
	if helper, rest, ok := strings.Cut(address, "::"); ok && !strings.ContainsAny(helper, "/[") {
		address = rest
	}
	name, local := action.FilePath(address)
	if before, _, colon := strings.Cut(address, ":"); !local && (colon && !strings.Contains(before, "/") || word.Index(address) == 0) {
		r.Connect(address)
		return
	} else if !local {
		name = address
	}
	switch {
	case name == "." || r.Kind(name) == tree.Missing:
	case push:
		r.World.Touch(r.Dir, Use{Verb: action.Write, Path: name})
	default:
		r.Use(Read, name)
	}
}

func gitClone(r *Run) {
	if len(r.Operands) == 0 {
		return
	}
	settings := gitSettings(r, nil)
	for _, text := range r.Values("--config") {
		s := gitParseSetting(text)
		settings = append(settings, s)
		gitRunsSetting(r, s, "--config")
	}
	source, target := r.Operand(0), r.Operand(1)
	gitReach(r, gitRewrite(settings, source, false), false)
	if target == "" {
		target = path.Base(strings.TrimSuffix(strings.TrimRight(source, "/"), "/.git"))
		target = strings.TrimSuffix(target[strings.LastIndexByte(target, ':')+1:], ".git")
		if r.Has("--bare", "--mirror") {
			target += ".git"
		}
	}
	filesMakeFolder(r, target)
}

// gitCreate makes the working tree that the first operand names.
func gitCreate(r *Run) {
	if len(r.Operands) > 0 {
		filesMakeFolder(r, r.Operand(0))
	}
}
