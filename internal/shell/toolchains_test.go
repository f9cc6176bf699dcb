package shell_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/word"
)

// FuzzInlineCode checks that no code, in any language, hides the call before it.
func FuzzInlineCode(f *testing.F) {
	for _, seed := range []string{
		`f'{open(x + "a")}'`, "`${a}` /[/]/", "s{a}{b}; qw(a b); y/a/", `open F, "a|"; $ENV{HOME}`, `%x(a) "#{b}" File.read "c"`,
		"for f in ['a']: Path(f).open('w')", "from a import b as c", "x='eval(x);eval(x)';eval(x)", "system([], {cwd: 'a'})", `'''\`,
	} {
		f.Add(seed)
	}
	p := layOut(f, nil)
	f.Fuzz(func(t *testing.T, code string) {
		if strings.ContainsRune(code, 0) {
			return
		}
		for _, interpreter := range []string{"python -c", "node -e", "ruby -e", "perl -e", "php -r"} {
			found := p.findings(interpreter + " " + word.Quote("read_file('marker');\n"+strings.ToValidUTF8(code, "?")))
			if !slices.Contains(found, "read marker") && !slices.Contains(found, "fault") && word.Known(code) {
				t.Errorf("%s: %q hides the read: %v", interpreter, code, found)
			}
		}
	})
}

// FuzzTaskFiles checks that reading any makefile or justfile ends, and never
// makes the runner plain.
func FuzzTaskFiles(f *testing.F) {
	for _, seed := range []string{
		"A = $(B)$(B)\nB = $(A:a=b)\nx: y ; $(A)\n%: %.c\n\t$(call A,$<)", "define A\n$(eval $(A))\nendef\n$(A)", "ifeq (a,$(X))\nelse ifdef\nendif\ninclude file *",
		"x: %.o: %.c\nx: A += 1\n$(foreach a,b c,$(if $a,$(wildcard *)))", "a := b + `c`\nalias y := x\nx *p='a': (y 'b') && z\n  #!/bin/sh\n  {{p}}", "import 'file'\nmod m",
	} {
		f.Add(seed)
	}
	p := layOut(f, nil)
	f.Fuzz(func(t *testing.T, text string) {
		must(t, os.WriteFile(p.dir+"/file", []byte(text), 0o600))
		for _, command := range []string{"make -f file x A=1", "just -f file x a"} {
			if slices.Contains(p.findings(command), "plain") {
				t.Errorf("%s is plain with %q", command, text)
			}
		}
	})
}

// TestImpliedRun checks when "pnpm x" may count as "pnpm run x" for an allow rule.
func TestImpliedRun(t *testing.T) {
	p := layOut(t, []txtar.File{
		{Name: "package.json", Data: []byte(`{"scripts": {"lint": "true"}}`)},
		{Name: "mise.toml", Data: []byte(`tasks.lint = "true"`)},
		{Name: "a.ts"},
	})
	for command, loose := range map[string]bool{
		"pnpm lint": false, "yarn lint": false, "bun lint": false, "mise lint": false, "turbo lint": false, "bun b.ts": false, "deno a.ts": false,
		"pnpm rm2": true, "yarn touch x": true, "bun touch x": true, "mise implode": true, "turbo telemetry": true, "bun -": true, "deno uninstall x": true,
	} {
		effects := p.analyze(command).Effects
		at := slices.IndexFunc(effects, func(e action.Effect) bool { return e.Command != nil && e.Command.Parent == nil })
		if got := effects[at].Command.Loose; got != loose {
			t.Errorf("%s: loose is %v, want %v", command, got, loose)
		}
	}
}

// TestMakeAgreesWithMake has the real make print what it would run.
func TestMakeAgreesWithMake(t *testing.T) {
	if out, _ := exec.Command("make", "--version").Output(); !strings.Contains(string(out), "GNU Make 4") {
		t.Skip("no GNU Make 4")
	}
	p := layOut(t, []txtar.File{{Name: "a.c"}, {Name: "b.c"}, {Name: "Makefile", Data: []byte(`
SOURCES := $(wildcard *.c)
OBJECTS = $(SOURCES:.c=.o)
MODE ?= debug
EARLY := $(MODE)
FLAGS = -a
FLAGS += -$(MODE) # a comment
ifneq ($(filter release,$(MODE)),)
  FLAGS += -fast
else ifeq "$(MODE)" "debug"
  FLAGS += -slow
endif
define tool
tool-$(1): ; @echo tool $(1) $$@
endef
$(foreach name,x y,$(eval $(call tool,$(name))))
.DEFAULT_GOAL := all
unused:
	echo unused
all:: $(OBJECTS) | tool-y
	echo link $(patsubst %.o,obj/%,$(OBJECTS)) ${FLAGS} $(EARLY)
all:: ; echo again
%.o: %.c
	-@echo compile $< $@ $*
one two: NAME = own
one two: %: tool-x
	echo $@ $(NAME) $(addprefix -I,a b) \
	  $(subst a,b,$(notdir x/aa))
`)}})
	for _, args := range []string{"", "MODE=release", "MODE=other all", "two one", "b.o"} {
		cmd := exec.Command("make", append([]string{"-n"}, strings.Fields(args)...)...)
		cmd.Dir, cmd.Env = p.dir, []string{}
		out, err := cmd.Output()
		must(t, err)
		var want []string
		for line := range strings.Lines(strings.ReplaceAll(string(out), "\\\n", "")) {
			want = append(want, "run "+strings.Join(strings.Fields(line), " "))
		}
		got := slices.DeleteFunc(p.findings("make "+args), func(item string) bool { return !strings.HasPrefix(item, "run echo") })
		if !slices.Equal(got, want) {
			t.Errorf("make %s:\n got %q\nwant %q", args, got, want)
		}
	}
}
