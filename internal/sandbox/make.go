package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// whereMakeWorks is shell code that prints the folder in which make will work with the
// script's arguments. A name such as .env means another file in each.
const whereMakeWorks = `while [ $# -gt 0 ]; do
	case $1 in
	--directory=*) to=${1#*=};;
	-C?*) to=${1#-C};;
	--directory|-C|-[!-]*C) to=$2;;
	*) to=.;;
	esac
	CDPATH= cd -P -- "$to" 2>/dev/null
	shift
done
pwd -P`

// calmMake keeps make from remaking a masked file, which could only fail. Make takes
// one that it cannot include for missing, and any may look out of date. Only its
// option -o says otherwise, and MAKEFLAGS does not carry that.
func (l *launch) calmMake(p *plan, view *tree.View, effects []action.Effect) error {
	var folders, files []string
	for _, e := range effects {
		if e.Verb == action.Execute && e.Command != nil && e.Command.Program == "make" && word.Known(e.Command.Dir) {
			folders = append(folders, view.Real(e.Command.Dir))
		} else if e.Verb == action.Write && !e.Computed {
			if found, ok := p.limitOn(view.Real(e.Target)); ok && !found.absent && (found.hidden || l.exposed) {
				files = append(files, view.Real(e.Target))
			}
		}
	}
	if folders == nil || files == nil {
		return nil
	}
	program := findProgram("make", lookup(l.Env, "PATH"), p.project)
	if program == "" {
		return nil
	}
	slices.Sort(folders)
	slices.Sort(files)
	files = slices.Compact(files)
	script := []string{"folder() {", whereMakeWorks, "}", `case $(folder "$@") in`}
	for _, folder := range slices.Compact(folders) {
		var options []string
		for _, file := range files {
			if name, err := filepath.Rel(folder, file); err == nil {
				options = append(options, "-o", name, "-o", file)
			}
		}
		script = append(script, word.Quote(folder)+") set -- "+word.Join(options)+` "$@";;`)
	}
	if err := l.makeFolder(); err != nil {
		return err
	}
	// By itself $(MAKE) is the program's path, and a start-up file may have taken the shim off the PATH.
	script = append(script, "esac", "PATH="+word.Quote(l.folder)+`:$PATH MAKE=${MAKE:-make} exec `+word.Quote(program)+` "$@"`)
	return l.shim("make", strings.Join(script, "\n"))
}
