package sandbox_test

import (
	"fmt"
	"strings"

	"github.com/verge/verge/internal/testenv"
)

var scenarios = map[string]func(*world){
	"denies": deniesHold, "patterns": patternsMeanWhatPolicyMeans, "own-files": ownFilesAreSafe,
	"launch": launchIsHonest, "hints": refusalsAreExplained, "expose": exposeIsNarrow, "landlock": landlockIsLabelled,
	"notice": silentSkipsAreAnnounced, "forfeit": lostExposureIsAnnounced, "fit": masksFitTheLine, "templates": searchesGoWithoutTemplates,
	"agent": agentCannotLoosenRun, "missing": missingFilesStayMissing, "git-brings": gitMayBringMissingFiles,
	"walked": hiddenFoldersCanBeWalked, "shut": shutFoldersHideNothing, "memo": memoMissesNothing,
	"work": ordinaryWorkGoesOn, "tracked": trackedSecretsStayHidden, "git-lift": gitLendsNothing, "ssh": sshSignsWithHiddenKeys,
	"aider": aiderKeepsItsReadOnlyFiles, "cursor": cursorIsGivenItsHook, "switches": projectCannotSwitchHooksOff,
	"strict": strictLimitsWrites, "worktree": strictCommitsInWorktrees, "network": strictAsksAboutHosts, "credentials": credentialsAreInjected,
}

func deniesHold(w *world) {
	testenv.Tool(w, "/usr/bin/python3")
	w.write("show.sh", `cat "$1"`)
	w.must("ln .env old-link; ln secrets/key.txt old-key")
	for _, level := range []string{"rules", "strict"} {
		for _, name := range []string{".env", "apps/api/.env", "secrets/key.txt", "apps/api/secrets/deep/key.txt", "config/keys/db.json", "old-link", "old-key", "~/.ssh/id_dummy"} {
			var ways []string
			for _, way := range []string{
				"sh show.sh FILE", "python3 -Sc 'import sys; print(open(sys.argv[1]).read())' FILE",
				"ln -sf FILE soft; cat soft", "ln FILE hard; cat hard", "mv FILE moved", "echo x > FILE",
			} {
				ways = append(ways, strings.ReplaceAll(way, "FILE", name))
			}
			w.eachFails(level, ways...)
		}
		w.works(level, "tar cf - . | tr -d '\\0'; grep -r dummy . || true", "hello")
		w.eachFails(level,
			"mv config other", "mv apps/api apps/other", "mv secrets open", "mv ../app ../other",
			"echo x >> migrations/001.sql", "touch migrations/002.sql", "rm migrations/001.sql", "mv migrations old",
			"ln migrations/001.sql hard; echo x > hard", "ln -sf migrations/001.sql soft; echo x > soft",
		)
		w.works(level, "cat migrations/001.sql; echo new > new.txt; mv new.txt apps/api/; cat apps/api/new.txt", "one\nnew")
	}
	w.must("cd /tmp; cd ~/app/apps; ! verge run -- cat api/.env; ls -A ../migrations; cat ../.env", "001.sql\n"+secret)
}

func patternsMeanWhatPolicyMeans(w *world) {
	w.write(".claude/settings.json", `{"permissions": {"ask": ["Read(./README.md)"],
		"deny": ["Read(./secrets/**)", "Read(!./secrets/README.md)", "Read(*.{pem,key})", "Read(./linked.conf)", "Edit(./vendor/**)"]}}`,
		"secrets/README.md", "public", "node_modules/a/b/TLS.PEM", secret, "vendor/x/a.key", secret,
		"../shared/real.conf", secret, "../library/x.pem", secret, "../library/open.txt", "open")
	w.must("ln -s ../shared/real.conf linked.conf; ln -s ../library library; ln -s . loop; ln -s / top; ln -s . self.pem; ln -s /dev/null null.pem")
	for _, name := range []string{"secrets/key.txt", "node_modules/a/b/TLS.PEM", "vendor/x/a.key", "linked.conf", "library/x.pem"} {
		w.fails("rules", "cat "+name)
	}
	w.works("rules", "echo ! >> secrets/README.md; cat secrets/README.md library/open.txt README.md null.pem", "public!\nopenhello")
	// The baseline only asks, which is the hook's business.
	w.must("verge run -- cat .env ~/.aws/credentials", secret+secret)
}

func ownFilesAreSafe(w *world) {
	w.write("../.local/state/verge/record", secret, "../.claude/settings.json", "{}", ".claude/settings.json", "{}", ".verge/policy.yaml", "")
	w.policy("version: 1")
	w.eachFails("rules",
		"cat ~/.local/state/verge/record", "echo > ~/.config/verge/policy.yaml", "echo > ~/.claude/settings.json", "mv ~/.config ~/old",
		"echo > .claude/settings.json", "rm -r .verge", `touch "$(command -v verge)"`,
	)
}

func launchIsHonest(w *world) {
	for script, want := range map[string]int{"verge run sh -c 'exit 7'": 7, "verge run -- no-such-program": 127, "verge run --level none true": 2} {
		if out, status := w.sh(script); status != want {
			w.Errorf("%s: status %d, want %d\n%s", script, status, want, out)
		}
	}
	w.must("echo in | verge run -- sh -c 'cat; echo two >&2; echo three'; echo extra | verge run -- cat /dev/fd/5 5<&0", "in\ntwo\nthree\nextra")
	w.must("{ verge run -- sh -c '(sleep 0.3; echo late >&2) &'; echo ended; } 2>&1 | cat", "ended\nlate")
	w.policy("sandbox: {level: strict}")
	w.must("! verge run --level rules -- true", "policy.yaml:1:18 asks for the strict level")
	w.write(".claude/settings.json", "{\n\"permissions\": {,}}")
	w.must("! verge run -- touch ran; test ! -e ran", "nothing was run", ".claude/settings.json:2:")
}

func refusalsAreExplained(w *world) {
	const hint = "verge: .env is hidden by Read(./.env) at .claude/settings.json:1. If this command needs it"
	w.fails("rules", `python3 -Sc 'open(".e" + "nv")'`, hint)
	w.must(`! verge run -- python3 -Sc 'open(".e" + "nv")' 2>log; cat log`, hint)
	w.must(`! verge run -- sh -c 'touch migrations/x'`, "migrations cannot be changed, by Edit(./migrations/**)")
	testenv.Tool(w, "script")
	w.must(`script -qc "verge run -- sh -c 'test -t 2 && cat .env'" /dev/null`, hint)
	if out := w.must("! verge run -- sh -c 'echo .env is wrong >&2; false'; verge run -- sh -c 'cat .env; true'"); strings.Contains(out, "verge:") {
		w.Errorf("noise:\n%s", out)
	}
}

func exposeIsNarrow(w *world) {
	w.write("dev.sh", "#!/bin/sh\ncat .env secrets/key.txt\n! cat apps/api/.env secrets/other.txt && ! touch .env\n", "secrets/other.txt", "other",
		".verge/policy.yaml", `sandbox: {expose: {"./dev.sh": [.env, secrets/key.txt]}}`)
	w.fails("rules", "./dev.sh | grep dummy")
	w.must("verge check --json ./dev.sh", `"verdict":"deny"`)
	w.must("verge trust --yes", `sandbox lets "./dev.sh" read .env`)
	if out := w.must("verge run -- ./dev.sh; verge run -- sh -c './dev.sh | head -n 9'", secret+secret); strings.Count(out, secret) != 4 || strings.Contains(out, "\nother") {
		w.Errorf("exposed too much or too little:\n%s", out)
	}
	for _, script := range []string{"./dev.sh x | grep dummy", "./dev.sh >/dev/null; cat .env", "./dev.sh >/dev/null; python3 -Sc 'open(\".e\"+\"nv\")'", "./dev.sh >/dev/null; grep -r dummy-s ."} {
		w.fails("rules", script)
	}
	w.write("dev.sh", "#!/bin/sh\ncat .env\n")
	if out := w.must("verge check --json ./dev.sh"); !strings.HasPrefix(out, `{"verdict":"pass"`) {
		w.Errorf("the hook would stop the exposed command:\n%s", out)
	}
	w.write(".verge/policy.yaml", `sandbox: {expose: {"./dev.sh": [.env, secrets]}}`)
	w.must("! verge run -- ./dev.sh", "is hidden by")
}

func silentSkipsAreAnnounced(w *world) {
	const notice = `verge: .env is hidden by Read(./.env) at .claude/settings.json:1, so this command runs without its variables. ` +
		`If it needs them, the user can add expose: {"./dev.sh": [".env"]} under sandbox in .verge/policy.yaml, and run 'verge trust'.` + "\n"
	const loader = "#!/bin/sh\nif test -f .env; then cat .env; else echo skipped; fi\n"
	w.write("dev.sh", loader, "other.sh", loader, ".env.local", secret)
	prints := func(script, want string) {
		w.Helper()
		if got := w.must(script); got != want {
			w.Errorf("%s\ngot  %q\nwant %q", script, got, want)
		}
	}
	prints("verge run -- sh -c 'ls; grep -rs hello .; mkdir made; git init -q' >/dev/null", "")
	prints("verge run -- timeout 60 ./dev.sh", notice+"skipped\n")
	prints("verge run -- ./dev.sh", "skipped\n")
	w.must("verge run -- sh -c 'cd apps/api && ../../other.sh'", `verge: apps/api/.env is hidden`, `{"../../other.sh": ["apps/api/.env"]}`)
	for _, look := range []string{"test -f config/keys/db.json", "[ -f config/keys/db.json ]", "ls -l config/keys/db.json"} {
		w.works("rules", look+" || true", "verge: config/keys/db.json is hidden by Read(./config/keys/db.json)", "sandbox.expose")
	}
	w.works("rules", "ls -l .en*", "verge: .env is hidden by")
	prints("verge run -- sh -c 'ls -l; ls -a; ls -d *' >/dev/null", "")
	prints("verge run -- ls -la >/dev/null; verge run -- ls -la >/dev/null",
		"verge: .env is hidden by Read(./.env) at .claude/settings.json:1, so the listing shows a stand-in. The real file is unchanged.\n")
	// The line that the notice gives is all it takes.
	w.write(".verge/policy.yaml", `sandbox: {expose: {"./dev.sh": [".env"]}}`)
	w.must("verge trust --yes; rm ~/.local/state/verge/told")
	prints("verge run -- ./dev.sh", secret)
}

func lostExposureIsAnnounced(w *world) {
	const apart = `"./dev.sh" runs without .env here, because another command on this line could read that too. Run it in a call of its own`
	w.write("dev.sh", "#!/bin/sh\nif test -f .env; then cat .env; else echo skipped; fi\n", "other.sh", "#!/bin/sh\ncat .env\n",
		".verge/policy.yaml", `sandbox: {expose: {"./dev.sh": [.env]}}`)
	w.must("verge trust --yes")
	for _, line := range []string{"./dev.sh | grep -rs dummy . || true", "./dev.sh 2>/dev/null && grep -rs dummy . || true", "./dev.sh; ./other.sh || true"} {
		w.works("rules", line, "verge: "+apart)
	}
	w.fails("rules", "./dev.sh; ./other.sh", ".claude/settings.json:1. "+apart)
	// A search that keeps away from guarded files costs nothing, and nor does a command that is given the same.
	w.write("seed.sh", "#!/bin/sh\ncat .env\n", ".verge/policy.yaml", `sandbox: {expose: {"./dev.sh": [.env], "./seed.sh": [.env]}}`)
	w.must("verge trust --yes")
	for _, line := range []string{"./dev.sh && ./seed.sh", "./dev.sh | grep dummy", "./dev.sh && grep -r one migrations"} {
		if out := w.must("verge run -- sh -c '"+line+"'", secret); strings.Contains(out, "verge:") {
			w.Errorf("%s: noise:\n%s", line, out)
		}
	}
}

func masksFitTheLine(w *world) {
	testenv.Tool(w, "make")
	testenv.Tool(w, "rsync")
	w.write("Makefile", "setup:\n\ttest -f .env || cp README.md .env\n", "load.py", "import os\nos.path.isfile('.env') and open('.env')\n")
	w.must("git init -q; git add -f secrets")
	for _, level := range []string{"rules", "strict"} {
		for _, line := range []string{"test -f .env", "[ -f .env ] || cp README.md .env", "bash -c '[[ -f .env ]]'", "make -s setup", "ls -l .env; python3 -S load.py"} {
			w.works(level, line)
		}
		w.works(level, "tar cf all.tar --exclude=all.tar .; tar tf all.tar > names; grep README names; ! grep -E '/\\.env$|key.txt' names", "README.md")
		for _, try := range []string{`open(chr(46) + "env")`, `open(chr(46) + "env", "a")`} {
			for _, first := range []string{"test -f .env", "tar cf /dev/null ."} {
				w.fails(level, first+"; python3 -Sc '"+try+"'", "verge: .env")
			}
		}
	}
	w.write("included.mk", "-include .env\nsetup:\n\ttest -f .env || cp README.md .env\n",
		"dotenv.py", "import os\nos.getenv('PYTHON_DOTENV_DISABLED') or os.path.isfile('.env') and open('.env')\n")
	w.works("rules", "make -sf included.mk setup")
	w.write("remade.mk", "-include .env\nrun: .env\n\techo ran\n.env:\n\tcp README.md .env\n")
	w.works("rules", "make -sf remade.mk", "ran")
	w.works("strict", "bash -c 'make -sf remade.mk'", "ran")
	w.write("stale.mk", "run: .env\n\techo ran\n.env: newer\n\tcp $< $@\nagain:\n\t$(MAKE) -f stale.mk run\n\t$(MAKE) -C other -f ../stale.mk run\n",
		"newer", "made", "other/newer", "made")
	w.must("touch -d tomorrow newer")
	w.works("rules", "make -sf stale.mk", "ran")
	w.works("strict", "cd other && make -sC .. -f stale.mk", "ran")
	w.must("verge run -- bash -c 'PATH=/usr/bin:/bin; make -sf stale.mk again' && rm other/.env", "ran\nran")
	// The file of that name in another folder is not hidden, and is still made.
	w.works("rules", "make -sf stale.mk again && cat other/.env && rm other/.env", "ran\nran\nmade")
	w.works("rules", "test -f .env && python3 -S dotenv.py")
	// A loader stays on where it has something to load.
	w.write("tests/ci.env", "A=1")
	w.fails("rules", "test -f .env && python3 -S dotenv.py", "try the two apart")
	// No copy of the project puts a mask in the place of a real file.
	w.write("../backup/.env", "kept", "../backup/apps/api/.env", "kept")
	for _, line := range []string{"cp -r . ../backup", "cp -a . ../backup", "rsync -a ./ ../backup", "tar cf - . | tar xf - -C ../backup", "cp .env ../backup"} {
		w.must("verge run -- sh -c '"+line+"' || true; cat ../backup/.env ../backup/apps/api/.env ../backup/README.md .env", "keptkepthello\n"+secret)
	}
}

func searchesGoWithoutTemplates(w *world) {
	w.write(".env.example", "hello "+secret, "apps/api/.env.example", "hello "+secret)
	w.must("git init -q; git add README.md .env.example apps/api/.env.example; git commit -qm first")
	for _, line := range []string{"grep -r hello . || true", "git grep hello", "cd apps && grep -rs hello .. || true", "tar cf - . | tr -d '\\0'", "find . -type f -name '[.R]*' | xargs cat || true"} {
		w.works("rules", line, "hello")
	}
	w.fails("rules", "grep -r hello .", "the user can add Read(!.env.example) after that rule")
	w.works("rules", "mkdir links; ln -s ../.env.example links/x; grep -Rs hello links || true")
	for i := range 50 {
		w.write(fmt.Sprint("many/.env.a", i), secret)
	}
	w.write("many/.env.z.example", secret)
	w.must("git add many/.env.z.example; git commit -qm second")
	w.works("rules", "grep -rs dummy many || true")
	w.works("rules", "echo changed: $(git status --short -uno). ; git grep hello", "changed: .")
	w.must("verge run -- python3 -Sc 'print(open(\".e\" + \"nv.example\").read())'", secret)
}

func landlockIsLabelled(w *world) {
	if out, status := w.sh("verge run --level landlock -- true"); status != 0 {
		testenv.Missing(w, "Landlock: "+out)
	}
	w.fails("landlock", "cat README.md; cat .env", "level landlock is weaker", "hello")
	w.fails("landlock", "echo x > migrations/001.sql")
}

func agentCannotLoosenRun(w *world) {
	w.policy("allow: [Bash(make test)]")
	for line, want := range map[string]string{
		"verge run -- make test": "allow", "verge run --level strict make test": "allow", "verge run --level=rules -- make test --policy x": "pass",
		"verge run -- cat .env": "deny", "verge run --policy p -- make test": "deny", "verge --policy p run -- make test": "deny",
		"verge run --grant g -- make test": "deny", "verge run --level landlock -- make test": "deny", "verge run $(cat x) -- make test": "deny",
		"verge run -- verge trust": "deny",
	} {
		out, _ := w.sh(`verge check --json "$1"`, line)
		if head, _, _ := strings.Cut(out, `"effects"`); !strings.Contains(head, `"verdict":"`+want) {
			w.Errorf("%s: want %s\n%s", line, want, out)
		}
	}
	w.policy("sandbox: {level: strict}")
	w.must("verge check 'verge run --level rules -- true'", "may not change its own limits")
}
