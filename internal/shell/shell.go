// Package shell finds the effects of a command line without running it.
//
// It is an interpreter that runs on what can be known. A value that only the
// real run can tell is a placeholder (package word); where a command may succeed
// or fail, both states go on; and every branch is analysed, whether or not it
// can be reached. What a program does with its arguments is package program's
// knowledge, and which files a path leads to is package reach's.
//
// The aim is never to miss an effect: a construct that is not modelled yields an
// unknown effect, which no plain-read allowance covers.
package shell

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/word"
)

// Limits. They count work, not time, so load cannot change a verdict.
const (
	// MaxCommand is the size of the longest command, in bytes.
	MaxCommand = 4 << 20
	// MaxNesting is how deep substitutions, blocks, functions and scripts may nest.
	MaxNesting = 100
	// MaxSteps is the work of one analysis: about one step for each command,
	// word and effect, and for each 256 bytes of text that it builds.
	MaxSteps = 200_000
	// maxParserFrames stops the parser, which recurses, well past MaxNesting.
	maxParserFrames = 10_000
)

// limit is raised, as a panic, by an analysis that has to give up.
type limit string

var errTooDeep = errors.New("nested too deeply")

type analysis struct {
	*reach.Recorder
	catalog *program.Catalog
	steps   int
	// differs is set when zsh would read the command line in another way.
	differs bool
	// secondReading is set during that reading.
	secondReading bool
	// concurrent is set when commands may run out of their written order.
	concurrent bool
	// replaying is set while they are analysed again, with all that they make in place.
	replaying bool
	// running holds the scripts being analysed, to end a cycle.
	running []string
	// pipes holds the text behind each process substitution, by its /dev/fd name.
	pipes map[string]string
	// fallbacks holds the effects that wait for a file to be missing.
	fallbacks []fallback
}

// Analyze records the effects of command, run in the folder dir. Label, if not
// empty, says that the command is project code, and names it in chains.
func Analyze(rec *reach.Recorder, catalog *program.Catalog, command, dir, label string) {
	if len(command) > MaxCommand {
		rec.Fail(fmt.Sprintf("the command has %d bytes, and the limit is %d (4 MiB)", len(command), MaxCommand))
		return
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case limit:
			rec.Fail(string(cause))
		default:
			panic(cause)
		}
	}()
	a := &analysis{Recorder: rec, catalog: catalog}
	top := frame{out: &sink{}, eitherShell: true}
	if label != "" {
		top.via, top.inner = []string{label}, true
	}
	top.source = word.Literal(strings.ReplaceAll(command, "\x00", ""))
	stmts := a.parse(top.source, top)
	start := []*state{{dir: dir}}
	a.stmts(stmts, start, top)
	if a.concurrent && rec.View.Relinked() {
		// A link or file may be in place before the commands written ahead of it run.
		rec.View.ForgetContents()
		a.replaying = true
		a.stmts(stmts, start, top)
		a.replaying = false
	}
	if a.differs {
		rec.View = rec.View.Fresh()
		top.zsh, top.possible, a.secondReading = true, true, true
		a.stmts(stmts, start, top)
	}
	a.dropNeedless()
}

func (a *analysis) spend(steps int) {
	if a.steps += steps; a.steps+len(a.Effects) > MaxSteps {
		panic(limit(fmt.Sprintf("the command takes more than %d steps to analyse", MaxSteps)))
	}
}

// parse returns the statements of a script. After a syntax error it returns
// those that a shell would still run, so that deny rules reach them.
func (a *analysis) parse(script string, f frame) []*syntax.Stmt {
	a.spend(1 + len(script)/256)
	stmts, err := parseAs(syntax.LangBash, script)
	if err == nil {
		return stmts
	}
	if errors.Is(err, errTooDeep) {
		panic(tooDeep())
	}
	zshStmts, zshErr := parseAs(syntax.LangZsh, script)
	switch {
	case f.zsh && !f.eitherShell && zshErr == nil:
	case f.inner && !f.embedded:
		a.unknown(f, "a script that cannot be parsed")
	default:
		a.Fail("the command is not valid Bash: " + word.Show(err.Error()))
	}
	if len(zshStmts) > len(stmts) {
		return zshStmts
	}
	return stmts
}

func tooDeep() limit { return limit(fmt.Sprintf("the command nests more than %d deep", MaxNesting)) }

func parseAs(language syntax.LangVariant, script string) ([]*syntax.Stmt, error) {
	var input io.Reader = strings.NewReader(script)
	if len(script) > 4096 {
		input = shallowReader{input}
	}
	var stmts []*syntax.Stmt
	parser := parsers.Get().(*syntax.Parser)
	syntax.Variant(language)(parser)
	file, err := parser.Parse(input, "")
	if err == nil && len(script) <= 4096 { // a parser holds on to its last script
		parsers.Put(parser)
	}
	if file != nil {
		stmts = file.Stmts
	}
	return stmts, err
}

var parsers = sync.Pool{New: func() any { return syntax.NewParser() }}

// shallowReader fails once its caller has recursed too far. The parser has no
// limit of its own, and asks for input as it descends.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	var beyond [1]uintptr
	if runtime.Callers(maxParserFrames, beyond[:]) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(p)
}

// unknown records something that is not understood, which only a rule can allow.
func (a *analysis) unknown(f frame, what string) {
	e := f.effect()
	e.Verb, e.Target, e.Certainty = action.Execute, what, action.Unknown
	a.Emit(e)
}

// computed records that code runs which only the real run can tell. It could be
// anything that a rule forbids.
func (a *analysis) computed(f frame, code string) {
	e := f.effect()
	e.Verb, e.Target, e.Certainty = action.Execute, clip(code), action.Unknown
	e.Downloaded = strings.Contains(code, word.Download)
	e.Computed = !f.inner || f.embedded
	a.Emit(e)
}

// clip shortens a command for display. Rules match its words, not this.
func clip(text string) string {
	const most = 400
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + word.Any
}
