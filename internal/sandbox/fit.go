package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/sandbox/jail"
	"github.com/verge/verge/internal/tree"
)

// A hidden file can never be opened. Were it readable and empty, every copy of it
// would succeed, and put an empty file in the place of a backup, a server's .env or
// git's blob. But no one kind of file that cannot be opened suits every program:
//
//   - A device is passed over by dotenv loaders, so the project's code runs. But it
//     fails "test -f", and cp and tar put a device where its copy belongs.
//   - A regular file passes "test -f", and copiers say that they leave it out. But
//     python-dotenv raises an error unless it is switched off, and tar ends with one.
//   - A socket is left out by tar, which succeeds. But cp and rsync make a socket.
//
// So the jail's mask is a device, and a line that is better served by another kind
// gets that on top.

// unreadableFile is a regular file that not even root in a container can open for
// reading, since the kernel holds root to the modes in /proc/sys. It is shown read-only.
const unreadableFile = "/proc/sys/vm/drop_caches"

// fitMasks adjusts a plan to what the command line does with hidden files.
func (l *launch) fitMasks(p *plan) error {
	inProject := func(f limit) bool { return f.hidden && !f.absent && !f.fixed && tree.Within(f.Path, p.project) }
	if l.Service || !l.exposed && len(p.templates) == 0 && !slices.ContainsFunc(p.limits, inProject) {
		return nil
	}
	effects, view := l.gate.Effects(l.call), tree.New(l.set.Places.Home)
	if err := l.calmMake(p, view, effects); err != nil {
		return err
	}
	// The hook lets a search run on the strength of this. Effects name only some of the
	// guarded files that it takes in, so any of them stands for a template.
	if l.hidesTemplates = len(p.templates) > 0 && slices.ContainsFunc(effects, func(e action.Effect) bool {
		if !policy.Searches(&e) {
			return false
		}
		name := view.Real(cmp.Or(e.Real, e.Target))
		found, _ := p.limitOn(name)
		return found.hidden || policy.IsTemplate(name)
	}); l.hidesTemplates {
		p.limits = append(p.limits, p.templates...)
	}
	if !(jail.Spec{Weak: l.Level == Landlock}).CanSwap() {
		return nil
	}

	use := usesOf(p, view, effects)
	socket := ""
	if use.packed && !use.copied {
		var err error
		if socket, err = l.deadSocket(); err != nil {
			return err
		}
	}
	for _, name := range p.hiddenFiles() {
		switch regular := use.copied || use.tested[name] && !use.opened[name]; {
		case regular && isUnreadable(unreadableFile):
			l.swaps = append(l.swaps, jail.Swap{Path: name, With: unreadableFile})
			if !use.copied && isDotenv(name) {
				l.testedDotenv = append(l.testedDotenv, name)
			}
		case !regular && socket != "":
			l.swaps = append(l.swaps, jail.Swap{Path: name, With: socket})
		}
	}
	if code, _ := projectCode(effects); code == nil {
		l.testedDotenv = nil
	} else if l.testedDotenv != nil && !p.showsDotenv(view) {
		l.Env = override(l.Env, "PYTHON_DOTENV_DISABLED=1")
	}
	return nil
}

// showsDotenv reports whether the project may hold a dotenv file that commands can
// read. If it has none, a loader that is switched off loses nothing.
func (p *plan) showsDotenv(view *tree.View) bool {
	found, err := view.Select(&tree.Selection{Dir: p.project, Roots: []string{"."}, Filter: func(e tree.Entry) tree.Choice {
		switch {
		case e.Kind == tree.Folder && glob.Among(".git node_modules site-packages", e.Name):
		case e.Kind == tree.Folder:
			return tree.Descend
		case isDotenv(e.Path) && e.Name != ".envrc":
			if limit, _ := p.limitOn(e.Real); !limit.hidden {
				return tree.Take
			}
		}
		return 0
	}}, tree.Want{All: 1})
	return err != nil || len(found) > 0
}

// uses is what a line, with the scripts and recipes that it runs, does with hidden files.
type uses struct {
	// packed is set if tar takes one in, and copied if a program does that would copy a device as such.
	packed, copied bool
	// tested holds those that are looked at by name, and opened those that are read by name.
	tested, opened map[string]bool
}

func usesOf(p *plan, view *tree.View, effects []action.Effect) uses {
	use := uses{tested: map[string]bool{}, opened: map[string]bool{}}
	code, _ := projectCode(effects)
	for _, e := range effects {
		if e.Verb != action.Read || e.Computed || e.Stored {
			continue
		}
		name, program := view.Real(e.Target), ""
		if e.Command != nil {
			program = e.Command.Program
		}
		switch found, _ := p.limitOn(name); {
		case !found.hidden:
		case e.Access != action.Content:
			// Only a test steers by the kind of file, so no other look is worth a failing loader.
			use.tested[name] = use.tested[name] || code == nil || program == "" || glob.Among("test [ [[", program)
		case program == "tar":
			use.packed = true
		case glob.Among("cp rsync", program):
			use.copied = true
		case e.Optional && program == "make": // it goes on without a file of any kind
		case e.Optional || !policy.Searches(&e):
			use.opened[name] = true
		}
	}
	return use
}

// hiddenFiles returns the files that rules hide, and the stand-ins in hidden folders.
func (p *plan) hiddenFiles() (names []string) {
	folders := map[string]bool{}
	for _, f := range p.limits {
		if f.Folder {
			folders[f.Path] = true
		} else if f.hidden && !f.absent && !f.fixed {
			names = append(names, f.Path)
		}
	}
	for _, name := range p.standIns {
		if !folders[name] {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, byTree)
	return slices.Compact(names)
}

func isUnreadable(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode() == 0o200
}

// deadSocket makes a socket on which nobody listens.
func (l *launch) deadSocket() (string, error) {
	if err := l.makeFolder(); err != nil {
		return "", err
	}
	name := filepath.Join(l.folder, "mask")
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: name})
	if err != nil {
		return "", fmt.Errorf("cannot make a mask: %w", err)
	}
	listener.SetUnlinkOnClose(false)
	// With no permissions, it is refused in the same words as any mask, except to root.
	return name, errors.Join(listener.Close(), os.Chmod(name, 0))
}
