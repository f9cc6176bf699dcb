package tree

import (
	"path"
	"sync/atomic"
)

// blindness is what a blind view and its fresh copies share.
type blindness struct {
	// folders is set when every unknown path is taken for a folder.
	folders         bool
	guessed, missed atomic.Bool
}

// Blind returns a view of another machine's tree, which never asks this one's disk.
// It knows that dir and those above it are folders. Any other path it takes to be
// missing, or with folders set to be a folder whose entries cannot be seen.
func Blind(home, dir string, folders bool) *View {
	v := New(home)
	v.Plain, v.blind = dir, &blindness{folders: folders}
	return v
}

func (b *blindness) guess(name string) Node {
	// Every folder is searched for a repository, whether or not the call names one.
	if base := path.Base(name); base == ".git" || base == "HEAD" {
		return Node{}
	}
	if b.guessed.Store(true); b.folders {
		return Node{Kind: Folder}
	}
	return Node{}
}

// Fresh returns a view of the same tree, without what the command line has made.
func (v *View) Fresh() *View {
	fresh := New(v.Home)
	fresh.Still = v.Still
	if v.IsBlind() {
		fresh.Plain, fresh.blind = v.Plain, v.blind
	}
	return fresh
}

// IsBlind reports whether the view was made by [Blind].
func (v *View) IsBlind() bool { return v.blind != nil }

// Guessed reports whether a blind view was asked about a path that it does not know.
func (v *View) Guessed() bool { return v.IsBlind() && v.blind.guessed.Load() }

// miss notes that a blind view cannot tell which files a call takes in.
func (v *View) miss() {
	if v.IsBlind() {
		v.blind.missed.Store(true)
	}
}

// Missed reports whether the call may take in files that the view did not show.
func (v *View) Missed() bool { return v.IsBlind() && v.blind.missed.Load() }
