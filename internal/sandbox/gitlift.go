package sandbox

import (
	"crypto/sha1" //nolint:gosec // git's own choice
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/tree"
)

// gitLift says which limits one run of git goes without.
//
// A confined command can write the index, so "tracked" alone proves nothing. A
// hidden file is shown to git only when it equals the blob that the index names.
// Git then learns nothing that "git show" would not tell.
type gitLift struct {
	root string
	// updates is set for a subcommand that changes the working tree.
	updates bool
	// files maps the real path of each tracked file under a limit to whether git may
	// have it, and folders holds the folders above those that it may.
	files, folders map[string]bool
	// shown and changed are the hidden files that equal their blobs and those that
	// do not, and untracked those that git would try to add. All start from root.
	shown, changed, untracked []string
}

// access is what git may do with a limited path.
type access uint8

const (
	keepsLimits access = iota
	mayRead
	mayChange
)

func (lift *gitLift) accessTo(name string, folder, hidden bool) access {
	rel, inside := strings.CutPrefix(name, lift.root+"/")
	if !inside || slices.Contains(strings.Split(rel, "/"), ".git") {
		return keepsLimits
	}
	_, err := os.Lstat(name)
	switch missing := err != nil; {
	case folder && hidden && lift.folders[name]:
		return mayChange // what it holds is limited file by file
	case lift.updates && (missing || folder && !hidden || lift.files[name]):
		return mayChange
	case lift.files[name]:
		return mayRead
	}
	return keepsLimits
}

func (lift *gitLift) needed() bool {
	return lift.updates || len(lift.shown)+len(lift.changed)+len(lift.untracked) > 0
}

// withdraw leaves every limit in place. Git is still told to pass over what it cannot read.
func (lift *gitLift) withdraw() {
	*lift = gitLift{root: lift.root, changed: slices.Concat(lift.changed, lift.shown), untracked: lift.untracked}
}

// inspect finds out what git tracks of the limited paths.
func (g *gitSupervisor) inspect(whole *plan, repo *tree.Repository, updates bool) (*gitLift, error) {
	lift := &gitLift{root: repo.Root, files: map[string]bool{}, folders: map[string]bool{}}
	var names []string
	for _, l := range whole.limits {
		if rel, inside := strings.CutPrefix(l.Path, repo.Root+"/"); inside && !l.fixed && (updates || l.hidden) {
			names = append(names, rel)
		}
	}
	if len(names) == 0 {
		return lift, nil
	}
	lift.updates = updates
	listing, err := g.plumbing(whole, repo.Root, append([]string{"ls-files", "-z", "-v", "--stage", "--cached", "--others", "--exclude-standard", "--"}, names...))
	for entry := range strings.SplitSeq(listing, "\x00") {
		// An entry is "TAG MODE HASH STAGE<tab>NAME", or "? NAME" when it is untracked.
		about, rel, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about)
		if name, untracked := strings.CutPrefix(entry, "? "); untracked {
			if l, _ := whole.limitOn(path.Join(repo.Root, name)); l.hidden {
				lift.untracked = append(lift.untracked, name)
			}
		} else if len(fields) == 4 {
			lift.consider(whole, rel, fields[0], fields[2])
		}
	}
	return lift, err
}

func (lift *gitLift) consider(whole *plan, rel, tag, hash string) {
	name := path.Join(lift.root, rel)
	l, _ := whole.limitOn(name)
	info, err := os.Lstat(name)
	switch {
	case !l.hidden:
	case err != nil || info.Mode()&os.ModeSymlink != 0 || holdsBlob(name, hash):
		if tag == "H" {
			lift.shown = append(lift.shown, rel)
		}
	default:
		if tag == "H" { // any other tag is the user's own mark, or a conflict
			lift.changed = append(lift.changed, rel)
		}
		return
	}
	lift.files[name] = true
	for dir := path.Dir(name); len(dir) > len(lift.root); dir = path.Dir(dir) {
		lift.folders[dir] = true
	}
}

// holdsBlob reports whether the file's content has the given name in git.
func holdsBlob(name, blob string) bool {
	file, err := openPlain(name)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	sum := sha256.New()
	if len(blob) == 2*sha1.Size {
		sum = sha1.New() //nolint:gosec // git's own choice
	}
	fmt.Fprintf(sum, "blob %d\x00", info.Size())
	_, err = io.Copy(sum, file)
	return err == nil && hex.EncodeToString(sum.Sum(nil)) == blob
}

// markSkipped sets or clears the index's mark that makes git pass over a file.
func (g *gitSupervisor) markSkipped(whole *plan, lift *gitLift, flag string) error {
	if _, err := g.plumbing(whole, lift.root, append([]string{"update-index", flag, "--"}, lift.changed...)); err != nil {
		return fmt.Errorf("git update-index %s %q: %w", flag, lift.changed, err)
	}
	return nil
}

// plumbing runs git for the supervisor's own ends, and returns its output. Even
// this is confined, since a repository's settings can make git run code.
func (g *gitSupervisor) plumbing(whole *plan, dir string, args []string) (string, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	defer null.Close()
	from, to, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer from.Close()
	output := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(from) // git's status tells of a failure
		output <- text
	}()
	command := append([]string{g.git, "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull}, args...)
	status, err := g.confined(whole, command, g.env, dir, []*os.File{null, to, null})
	if _ = to.Close(); err == nil && status != 0 {
		err = fmt.Errorf("exit status %d", status)
	}
	if err != nil {
		return "", err
	}
	return string(<-output), nil
}
