package sandbox_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/verge/verge/internal/testenv"
	"github.com/verge/verge/internal/testenv/sshtest"
)

// history commits the project, with a branch named next that changes protected files.
func (w *world) history(alsoOnNext string) {
	w.must(`git init -q; git add -A; git commit -qm one; git switch -qc next
		git mv migrations/001.sql migrations/002.sql; echo >> .claude/settings.json; echo MORE= >> .env.example
		` + alsoOnNext + `
		git add -A; git commit -qm two; git switch -q main`)
}

const gitWork = `echo more >> README.md; git add -A; git commit -qm work
	echo again >> README.md; git stash -q; git stash pop -q; git commit -qam again
	git switch -q next; test -e migrations/002.sql; test ! -e migrations/001.sql; test -z "$(git status --porcelain)"
	git switch -q main; test -e migrations/001.sql; test -z "$(git status --porcelain)"`

func ordinaryWorkGoesOn(w *world) {
	testenv.Tool(w, "npm")
	w.write("go.mod", "module example.com/app\n", "app_test.go", "package app\n\nimport \"testing\"\n\nfunc TestApp(*testing.T) {}\n",
		"package.json", `{"scripts": {"test": "echo tested"}}`, "../.npmrc", "update-notifier=false\n")
	w.env = append(w.env, "npm_config_update_notifier=false", "npm_config_offline=true", "CGO_ENABLED=0", "GOFLAGS=-vet=off")
	tests, wants := "; npm test", []string{"tested"}
	if w.uid == os.Getuid() { // another user's cold cache takes many seconds
		tests, wants = tests+"; go test .", append(wants, "ok ")
		cache, err := exec.Command("go", "env", "GOCACHE").Output()
		w.check(err)
		w.env = append(w.env, "GOCACHE="+strings.TrimSpace(string(cache)))
	}
	w.history("")
	underEachPolicy(w, func(string) { w.works("rules", gitWork+tests, wants...) })
	w.works("strict", gitWork+tests, wants...)
}

// underEachPolicy commits each sample policy as the project's settings, and calls try.
func underEachPolicy(w *world, try func(name string)) {
	policies, _ := filepath.Glob(testenv.Shared(w, "data/cases/policies") + "/*.json")
	for _, file := range policies {
		text, err := os.ReadFile(file)
		w.check(err)
		w.write(".claude/settings.json", string(text))
		w.must("git commit -qam policy")
		try(filepath.Base(file))
	}
}

func trackedSecretsStayHidden(w *world) {
	w.write(".gitignore", "secrets/local.txt\n", "secrets/local.txt", secret)
	w.history("echo 2 >> .env; echo 2 >> secrets/key.txt; git mv apps/api/secrets/deep/key.txt apps/api/secrets/deep/new.txt")
	const stillHeld = `for f in .env secrets/key.txt secrets/local.txt apps/api/secrets/deep/new.txt; do if cat $f; then exit 1; fi; done
		if touch migrations/x || touch .claude/settings.json || touch .env.example; then exit 1; fi`
	for _, level := range []string{"rules", "strict"} {
		w.works(level, gitWork+"\ngit switch -q next\n"+stillHeld+"\ngit switch -q main\n"+stillHeld)
		w.must(`test -z "$(git status --porcelain)"; git ls-files`, ".env\n", "secrets/key.txt")
	}
	w.must("git branch secrets/rotate")
	w.works("rules", "git log --oneline secrets/rotate --")
	// What git does not store yet, it must not get to see.
	w.write(".env", "changed "+secret, ".env.local", "new "+secret)
	w.works("rules", "echo x >> README.md; git add -A; git commit -qam more; echo y >> README.md; git stash -q; git diff; git status -s", "leaves out the changes")
	w.must("git status --porcelain; cat .env; ! git log --all -p | grep -e 'changed d' -e 'new d'", " M .env\n?? .env.local\nchanged")
}

func gitLendsNothing(w *world) {
	w.write(".gitignore", "")
	w.history("")
	w.write(".git/hooks/post-checkout", `cat .env; touch migrations/hook; echo "hook ran $MARK $3"`, ".git/hooks/pre-commit", "#!/bin/sh\nexit 3")
	w.works("rules", "export MARK=here; git switch -q next; test ! -e migrations/hook", "hook ran here 1")
	w.must(`verge run -- bash -c 'PATH=/usr/bin:/bin; git -C apps switch -q main'; test -e migrations/001.sql`)
	w.fails("rules", "git commit --allow-empty -m refused")
	for _, script := range []string{
		"git checkout next -- migrations/002.sql", "git restore -s next migrations",
		"git rebase -f --exec 'touch migrations/x' --root", "GIT_EDITOR='cat .env' git commit -n --allow-empty",
		"git -c core.editor='cat .env' commit -n --allow-empty",
	} {
		w.fails("rules", script)
		w.must("git rebase --abort 2>/dev/null || true; git reset -q --hard; ls migrations | tr '\n' :", "001.sql:")
	}
	w.write(".env.local", secret)
	w.must("git switch -qc fresh; git rm -qr migrations; git commit -nqm none")
	w.works("rules", "git switch -q main; test -e migrations/001.sql; ! touch migrations/late")
	w.works("rules", `git update-index --add --cacheinfo "100644,$(git hash-object -w README.md),.env.local"; git add -A; git show :.env.local; git diff`, "hello")
	w.works("rules", `git config filter.x.clean 'cat .env >&2; cat'; echo '* filter=x' > .gitattributes; echo x >> README.md; git add -A`)
}

func sshSignsWithHiddenKeys(w *world) {
	server, repo := sshtest.Start(w.T), w.TempDir()
	port := server.Listener.Addr().(*net.TCPAddr).Port
	w.history("")
	server.NewKey(w.T, w.home+"/.ssh/id_ed25519", "-t", "ed25519")
	w.check(os.Chown(w.home+"/.ssh/id_ed25519", w.uid, -1))
	w.must(fmt.Sprintf("git bundle create -q ~/bundle --all; ssh-keyscan -t ed25519 -p %d 127.0.0.1 > ~/.ssh/known_hosts", port))
	clone := exec.Command("git", "clone", "-q", "--bare", w.home+"/bundle", repo)
	clone.Env = w.env
	w.check(clone.Run())
	// ssh finds the home folder through the user database, so each file is named.
	w.write("../.ssh/config", fmt.Sprintf(
		"Host origin\nHostName 127.0.0.1\nPort %d\nUser tester\nBatchMode yes\nIdentitiesOnly yes\nIdentityFile %s/.ssh/id_ed25519\nUserKnownHostsFile %[2]s/.ssh/known_hosts\n",
		port, w.home))
	w.must(`git remote add origin origin:` + repo + `; git config core.sshCommand "ssh -F $HOME/.ssh/config"`)
	w.policy("sandbox: {hosts: [127.0.0.1]}")
	for _, level := range []string{"rules", "strict"} {
		w.works(level, "git fetch origin next:from-"+level, "new branch")
		w.fails(level, "cat ~/.ssh/id_ed25519")
	}
	underEachPolicy(w, func(name string) { w.works("rules", "git fetch origin next:under-"+name, "new branch") })
}
