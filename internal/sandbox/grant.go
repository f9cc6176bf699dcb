package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/sandbox/jail"
	"github.com/verge/verge/internal/session"
	"github.com/verge/verge/internal/tree"
)

// OutsideScope returns what the checkout holds beside the paths to which a chain
// of grants confines edits, for [Options.ReadOnly]. The folders above those paths
// stay writable, so a new file there is left to the hook, and so is git's own folder.
func OutsideScope(g *gate.Gate, chain authority.Chain) ([]jail.Limit, error) {
	view := tree.New(g.Config().Places.Home)
	checkout := view.Real(g.Config().Checkout)
	if tree.Within(view.Real(g.Config().Places.Home), checkout) {
		return nil, nil // the client's own files lie there
	}
	var limits []jail.Limit
	for _, grant := range chain {
		roots, err := g.EditRoots(grant)
		if err != nil {
			return nil, err
		}
		for folders := []string{checkout}; len(folders) > 0 && roots != nil; folders = folders[1:] {
			entries, err := os.ReadDir(folders[0])
			if err != nil {
				return nil, fmt.Errorf("cannot confine edits to the grant's scope: %w", err)
			}
			for _, entry := range entries {
				path := filepath.Join(folders[0], entry.Name())
				switch {
				case entry.Name() == ".git", !entry.IsDir() && !entry.Type().IsRegular():
				case slices.ContainsFunc(roots, func(root string) bool { return tree.Within(path, root) }):
				case entry.IsDir() && slices.ContainsFunc(roots, func(root string) bool { return tree.Within(root, path) }):
					folders = append(folders, path)
				default:
					limits = append(limits, jail.Limit{Path: path, Folder: entry.IsDir(), Rule: "the scope of grant " + authority.Short(grant.ID)})
				}
			}
		}
	}
	return limits, nil
}

// RunAnswering is [Run], and answers from outside for an installed hook that the
// command may start. Unlike [RunClaude], it cannot make the command use that hook.
func RunAnswering(g *gate.Gate, o Options, answer func(event []byte) session.Answer) (int, error) {
	outside := &launch{}
	defer outside.close()
	listener, err := outside.listen("hook")
	if err != nil {
		return 0, err
	}
	go serveHook(listener, &session.Relay{Answer: answer})
	if o.Env == nil {
		o.Env = os.Environ()
	}
	o.Env = override(o.Env, session.SupervisorVariable+"="+outside.sockets[0])
	o.Adjust = outside.admitHook
	return Run(g, o)
}

// admitHook lets a jail reach the hook's socket, and keeps it from replacing that.
func (l *launch) admitHook(spec *jail.Spec) {
	spec.ReadOnly = append(spec.ReadOnly, jail.Limit{Path: l.folder, Folder: true, Rule: "the hook's settings"})
	if spec.Strict != nil {
		spec.Strict.Sockets = append(spec.Strict.Sockets, l.sockets...)
	}
}
