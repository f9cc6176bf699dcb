package sandbox

import (
	"path"
	"path/filepath"
	"slices"

	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/sandbox/keyagent"
	"github.com/verge/verge/internal/tree"
)

// showSSHSettings leaves ssh what it needs of a hidden ~/.ssh, apart from the keys.
func (s *survey) showSSHSettings() {
	dir := s.view.Real(s.set.Places.Home + "/.ssh")
	if l, ok := s.limitOn(dir); !ok || !l.hidden {
		return
	}
	for _, pattern := range [...]string{"config", "config.d/*", "conf.d/*", "known_hosts", "known_hosts2", "allowed_signers", "*.pub"} {
		found, _ := filepath.Glob(path.Join(glob.Escape(dir), pattern)) // the pattern is valid
		for _, name := range found {
			// A link here could lead to a key.
			if s.view.Kind(name) == tree.File && s.view.Real(name) == name {
				s.visible = append(s.visible, name)
				s.exempt = append(s.exempt, name+" stays readable, for ssh")
			}
		}
	}
}

// hidesKeys reports whether ssh's own folder, or anything in it, is hidden.
func (p *plan) hidesKeys(dir string) bool {
	return slices.ContainsFunc(p.limits, func(l limit) bool {
		return l.hidden && !l.absent && (tree.Within(dir, l.Path) || tree.Within(l.Path, dir))
	})
}

// serveKeys lets ssh sign with the keys that it cannot read.
func (l *launch) serveKeys(p *plan) error {
	dir := tree.New(l.set.Places.Home).Real(l.set.Places.Home + "/.ssh")
	if !p.hidesKeys(dir) {
		return nil
	}
	listener, err := l.listen("ssh-agent")
	if err != nil {
		return err
	}
	go keyagent.Serve(listener, dir, lookup(l.Env, "SSH_AUTH_SOCK"))
	l.Env = override(l.Env, "SSH_AUTH_SOCK="+listener.Addr().String())
	return nil
}
