package tool

import (
	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/patch"
	"github.com/verge/verge/internal/program"
)

// edit records a change to one file, or to all those of a patch, which is how some
// clients edit. Neither field can hide the other.
func (u *understanding) edit() error {
	if u.Fields.Kind("patch") == 0 {
		return u.file("file_path", action.Write)
	}
	text, err := u.input.text("patch")
	if err != nil {
		return err
	}
	changes, err := patch.Parse(text)
	if err != nil {
		return err
	}
	for _, change := range changes {
		change.Effects(func(verb action.Verb, name string) {
			u.touch(u.site(), program.Use{Verb: verb, Path: name, KeepLink: verb == action.Delete})
		})
	}
	if u.Fields.Kind("file_path") != 0 {
		return u.file("file_path", action.Write)
	}
	return nil
}

// unfamiliar records a call to a client's own tool that Verge does not know. Unless
// its name says that it only looks, it is taken to change the paths that it is given.
func (u *understanding) unfamiliar() {
	u.mcp()
	if !among(nameParts(u.Call.Tool), "read view get list show search find grep glob fetch") {
		u.arguments(fileJob{verb: action.Write})
	}
}
