package sandbox_test

func missingFilesStayMissing(w *world) {
	w.write(".claude/settings.json", `{"permissions": {"deny": ["Read(./.env.local)", "Edit(./generated/**)", "Read(~/.kube/**)"]}}`,
		".claude/notes.md", "", ".claude/skills/a/SKILL.md", "", "../.claude/settings.json", "{}")
	w.must("git init -q")
	for _, level := range []string{"rules", "strict"} {
		w.fails(level, "echo {} > .claude/settings.local.json", "closed to new files")
		w.fails(level, "echo {} > new; mv new .claude/settings.local.json")
		w.works(level, "echo x >> .claude/notes.md; mkdir .claude/skills/"+level)
		w.works(level, "mkdir -p a/b; echo made | tee a/b/policy.yaml a/.mcp.json a/.env.local; mv a/b .verge; mv a/.mcp.json a/.env.local .; mv a generated",
			".mcp.json appeared", ".verge appeared", ".env.local appeared while the command ran, against Read(./.env.local)", "generated appeared")
		w.must("for f in .claude/settings.local.json .mcp.json .verge .env.local generated; do test ! -e $f; done")
	}
	w.must("cat ~/.local/state/verge/set-aside/*-.mcp.json", "made\nmade")
	w.works("strict", "echo /tmp > .git/commondir", "commondir appeared")
	w.works("rules", "mkdir ~/.kube")
	w.must("test ! -e .git/commondir; test -e ~/.kube")

	// A link must not turn the move against the user's own settings.
	w.must("rm -r .claude")
	w.works("rules", "ln -s ~/.claude .claude", "was moved")
	w.must("test ! -L .claude; test -e ~/.claude/settings.json")
}

func gitMayBringMissingFiles(w *world) {
	w.history("echo {} > .mcp.json; echo {} > .claude/settings.local.json")
	w.write(".claude/settings.json", "{}")
	w.must("git commit -qam open")
	w.works("rules", "git switch -q next")
	w.must(`test -e .mcp.json; test -e .claude/settings.local.json; test -z "$(git status --porcelain)"`)
}

func hiddenFoldersCanBeWalked(w *world) {
	w.write(".gitignore", "/secrets/\n", "apps/api/secrets/untracked", "")
	w.history("")
	w.must("git rm -q --cached apps/api/secrets/untracked; git commit -qm less")
	// pytest looks for these names in every folder, and stops at any error but their absence.
	w.works("rules", `python3 -Sc 'import pathlib; print([(d / "conftest.py").is_file() for d in pathlib.Path().rglob("secrets")])'
		ls -laR >/dev/null; echo $(find secrets apps/api/secrets -mindepth 1) .`, "[False, False]\napps/api/secrets/deep apps/api/secrets/deep/key.txt .")
	w.fails("rules", "cat secrets/key.txt", "secrets is hidden by Read(./secrets/**)")
	w.fails("rules", "cat apps/api/secrets/deep/key.txt", "Permission denied")
	w.works("rules", `git describe --always --dirty | grep -v dirty; /usr/bin/git commit -qam blind || true`)
	w.must("git ls-files", "apps/api/secrets/deep/key.txt")
}

func shutFoldersHideNothing(w *world) {
	for _, mode := range []string{"0", "311"} {
		w.must("chmod " + mode + " apps")
		w.fails("rules", "chmod 755 apps; cat apps/api/.env")
		w.must("chmod 755 apps")
	}
}

func memoMissesNothing(w *world) {
	w.must("mkdir -p $(seq -f many/%g/in 150); touch many/3/in/plain; sleep 2.1")
	for _, change := range []string{
		"cp .env many/1/in/.env; F=many/1/in/.env", "mkdir many/2/in/new; cp .env many/2/in/new/.env; F=many/2/in/new/.env",
		"mv many/3/in/plain many/3/in/.env; F=many/3/in/.env", "mv many/1 many/4/in; F=many/4/in/1/in/.env",
		"mkdir ~/far; ln -s ~/far many/5/in/link; verge run true; cp .env ~/far; F=many/5/in/link/.env",
		"truncate -s 999 ~/.local/state/verge/folders/*; F=many/3/in/.env",
	} {
		w.must(`verge run true; test -s ~/.local/state/verge/folders/*; `+change+`; test -e $F; ! verge run cat $F`, "Permission denied")
	}
}
