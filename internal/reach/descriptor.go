package reach

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/word"
)

// maxOpened is how many files are remembered for one descriptor.
const maxOpened = 256

// opened is a file behind a descriptor. On Linux, a name such as /dev/fd/3 opens
// that file anew, so 3<file lets a command write to it.
type opened struct {
	path string
	verb action.Verb
}

// descriptors holds the files behind each slot.
type descriptors [11][]opened

// slot returns the place of a descriptor in Recorder.opened. Those above 9, which
// a shell may choose by itself, share the last.
func slot(fd string) int {
	if fd = strings.TrimSuffix(fd, "-"); len(fd) > 1 {
		fd = fd[min(len(fd)-len(strings.TrimLeft(fd, "0")), len(fd)-1):]
	}
	if len(fd) == 1 && fd[0] >= '0' && fd[0] <= '9' {
		return int(fd[0] - '0')
	}
	return 10
}

// Open records that a redirection puts the file at the absolute path behind a
// descriptor. When it is closed again is not followed.
func (r *Recorder) Open(fd, abs string, verb action.Verb) {
	if other, ok := descriptor(clean(abs)); ok {
		r.Duplicate(other, fd)
	} else if !isStream(abs) {
		r.remember(fd, opened{abs, verb})
	}
}

// Duplicate records that the descriptor to becomes a copy of from.
func (r *Recorder) Duplicate(from, to string) {
	for _, file := range r.behind(from) {
		r.remember(to, file)
	}
}

func (r *Recorder) remember(fd string, file opened) {
	if r.opened == nil {
		r.opened = new(descriptors)
	}
	files := &r.opened[slot(fd)]
	if len(*files) >= maxOpened {
		file.path = word.Any
	}
	if !slices.Contains(*files, file) {
		*files = append(*files, file)
	}
}

// behind returns the files that a descriptor may stand for. A computed one may be any.
func (r *Recorder) behind(fd string) []opened {
	if r.opened == nil {
		return nil
	} else if strings.Trim(fd, "0123456789-") != "" {
		return slices.Concat(r.opened[:]...)
	}
	return r.opened[slot(fd)]
}

// descriptor returns the descriptor that a clean absolute path names.
func descriptor(name string) (string, bool) {
	if at := slices.Index([]string{"/dev/stdin", "/dev/stdout", "/dev/stderr"}, name); at >= 0 {
		return "012"[at : at+1], true
	}
	dir, fd := path.Split(name)
	return fd, dir == "/dev/fd/" || strings.HasPrefix(dir, "/proc/") && strings.HasSuffix(dir, "/fd/")
}

// reopen records a use of the files behind a descriptor, if name is one and they
// were opened for another use.
func (r *Recorder) reopen(site Site, use program.Use, name string) {
	fd, ok := descriptor(name)
	if !ok || use.Access != action.Content || use.Verb == action.Delete || site.reopened {
		return
	}
	site.reopened = true
	for _, file := range r.behind(fd) {
		if use.Path = file.path; file.verb != use.Verb {
			r.Touch(site.possible(), use)
		}
	}
}
