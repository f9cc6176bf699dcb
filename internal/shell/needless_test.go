package shell_test

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/shell"
	"github.com/verge/verge/internal/tree"
)

const setUpProject = `
-- .env --
-- .env.example --
-- sub/.env.example --
-- secrets/key --
-- plain.txt --
-- link --
-> .env
-- package.json --
{"scripts": {"setup": "cp -n .env.example .env"}}
-- setup.sh --
#!/bin/bash
set -eu
cd "$(dirname "$0")"
if [ -f .env ]; then exit 0; fi
cp .env.example .env
-- Makefile --
setup:
	@test -f .env || cp .env.example .env
check: setup
	pytest
late:
	npm install
	test -f .env || cp .env.example .env
.env:
	cp .env.example .env
run: .env
-- bashism.mk --
setup:
	[[ -f .env ]] || cp .env.example .env
-- bashism.sh --
#!/bin/sh
[[ -f .env ]] || cp .env.example .env
-- newer.mk --
run: .env
.env: .env.example
	cp $< $@
-- phony.mk --
.PHONY: .env
.env:
	cp .env.example .env
-- remade.mk --
-include made.mk
all:
made.mk:
	cat .env
`

func TestAFileThatExistsIsNotMadeAgain(t *testing.T) {
	const cp = "cp .env.example .env"
	p := layOut(t, txtar.Parse([]byte(setUpProject)).Files)
	p.guarded = append(p.guarded, glob.Compile(p.dir, "**/.env.*", true))
	stopped := func(command string, confined bool) bool {
		rec := &reach.Recorder{View: tree.New(p.home), Project: p.dir, Guard: p}
		if confined {
			rec.Masks = func(name string) bool { return path.Base(name) == ".env" }
		}
		shell.Analyze(rec, &program.Catalog{}, command, p.dir, "")
		return slices.ContainsFunc(rec.Effects, func(e action.Effect) bool {
			rule, _ := p.Rule(&e)
			return rule != 0 && e.Verb.OnPath() && e.Access == action.Content
		})
	}
	check := func(bare, confined bool, commands ...string) {
		for _, command := range commands {
			if a, b := stopped(command, false), stopped(command, true); a != bare || b != confined {
				t.Errorf("%s: stopped is %t, and %t in a sandbox", command, a, b)
			}
		}
	}
	check(true, false,
		"[ -f .env ] || "+cp, "test -e ./.env || "+cp, "[ ! -f .env ] && "+cp, "! test -f .env && "+cp, `[[ ! -f ".env" ]] && `+cp,
		"if [ ! -f .env ]; then echo new; "+cp+"; echo A=1 >> .env; fi", "if [[ -f .env ]]; then :; else "+cp+"; fi",
		"f=.env; [ -f $f ] || touch $f", "mkdir -p out; [ -f .env ] || "+cp+"; pytest", "[ -f .env ] || sh -c '"+cp+"'",
		"cp -n .env.example .env", "cp -v --no-clobber .env.example .env", "npm run setup", "./setup.sh", "make setup", "make check",
		"bash bashism.sh", "[ ! -f .env ] && [ -f .env.example ] && "+cp, "[ -f .env ] && { echo \"$PWD has one\" >&2; exit 0; }\n"+cp,
		"f() { [ -f .env ] && return; "+cp+"; }; f",
		"mytool; [ -f .env ] || "+cp, "make late", "make run", "make -f newer.mk", "[ -f .env ] || "+cp+" & mytool", "chmod 0 .; [ -f .env ] || "+cp)
	check(true, true,
		cp, "[ -f .env ] && "+cp, "[ -f .env ]; "+cp, "[ ! -f .env ] || "+cp, "[ -s .env ] || "+cp, "[ -d .env ] || "+cp, "[ -f .env || "+cp,
		"[ -f .env ] || true; "+cp, "[ -f .env ] || true && "+cp, "ls x && [ -f .env ] || "+cp, "[ -f .env ] && ls x || "+cp,
		"[ -f .env -a -f x ] || "+cp, "[[ -f .env && -f x ]] || "+cp, "[ -f .env ] >x/y || "+cp, "[ -f plain.txt ] || "+cp,
		"[ -f link ] || "+cp, "[ -f link ] || cp .env.example link", "[ -f x/../.env ] || "+cp, "[ -f .env/ ] || "+cp,
		"test() { false; }; test -f .env || "+cp, "cd sub; [ -f .env ] || "+cp, "[ -f .env ] || { cd sub; "+cp+"; }",
		"rm .env; [ -f .env ] || "+cp, "for f in .env x; do [ -f $f ] || "+cp+"; done", "while ls; do [ -f .env ] || continue; "+cp+"; done",
		"[ -f .env ] || cat .env.example", "[ -f .env ] || cp secrets/key .env", "[ -f .env ] || cat .env", "[ -f .env ] || mv .env.example .env",
		"[ -f out ] || cp .env.example out", "[ -f plain.txt ] || cp .env plain.txt", "cp -n .env.example plain.txt",
		"cp -nf .env.example .env", "cp -n -b .env.example .env", "cp -n $X .env.example .env", "cp -n .env.example .env > .env",
		"make -B run", "make -f newer.mk .env", "make -f phony.mk .env", "make -f remade.mk", "make -n -f remade.mk")
	// In a real shell each of these comes to the copy, which only a mask holds off.
	for _, command := range []string{
		"make -f bashism.mk", "./bashism.sh", "[ -f .env ] >&9 || " + cp, "command -x test -f .env || " + cp, "[ -f .env ] && echo hi >&- || " + cp,
		"[ -f .env ] && exit --help; " + cp, ": $((1/0)); [ -f .env ] && exit\n" + cp,
	} {
		if !stopped(command, false) {
			t.Errorf("%s is not stopped", command)
		}
	}
	check(true, true, "/usrtest -f .env || "+cp, "[ -f .env ] || docker cp c:/x .env", "[ -f .env ] || ssh localhost true > x; "+cp)
}

func TestOnlyAStaleMakefileIsRemade(t *testing.T) {
	p := layOut(t, txtar.Parse([]byte("-- source --\n-- middle --\n-- part.mk --\n-- Makefile --\ninclude part.mk\nall:\npart.mk: middle $(UNSET)\n\tregenerate\nmiddle: source\n")).Files)
	age := func(name string, hours time.Duration) {
		if err := os.Chtimes(path.Join(p.dir, name), time.Time{}, time.Now().Add(-hours*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	check := func(want bool, commands ...string) {
		for _, command := range commands {
			found := p.findings(command)
			if slices.ContainsFunc(found, func(item string) bool { return strings.Contains(item, "regenerate") }) != want {
				t.Errorf("%s: found %q", command, found)
			}
		}
	}
	age("source", 3)
	age("middle", 2)
	check(false, "make", "make -n", "make > log")
	check(true, "make -B", "make -W source", "make part.mk", "touch source; make", "echo >> middle; make", "rm part.mk; make")
	for _, need := range []string{"$(join sour,ce)", "$(abspath source)", "$(word 1,source)", "$(file <list)", "$(value V)", "$(V)", "$(shell cat list)"} {
		text := "V = $(lastword source)\ninclude part.mk\nall:\npart.mk: " + need + "\n\tregenerate\n"
		if err := os.WriteFile(path.Join(p.dir, "computed.mk"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		check(true, "make -f computed.mk")
	}
	age("source", 1)
	check(true, "make", "make -n")
}
