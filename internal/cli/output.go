package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/inert"
)

// printer writes text that is safe to show in a terminal.
type printer struct {
	w      io.Writer
	colour bool
	// err is the first failure to write. Main reports it, so commands need not.
	err error
}

func newPrinter(w io.Writer) *printer {
	return &printer{w: w, colour: isTerminal(w) && os.Getenv("NO_COLOR") == ""}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

// style is the parameter of an ANSI colour sequence.
type style string

const (
	bold   style = "1"
	dim    style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
	cyan   style = "1;36"
)

// styled is an argument of [printer.line] that is coloured on a terminal.
type styled struct {
	style style
	text  string
}

// of returns text in the style: out.line("%s done", green.of("ok")).
func (s style) of(text string) styled { return styled{s, text} }

// verdictLabel returns a verdict in its colour.
func verdictLabel(v action.Verdict) styled {
	switch v {
	case action.Allow:
		return green.of(string(v))
	case action.Pass:
		return cyan.of(string(v))
	case action.Ask, action.Degrade:
		return yellow.of(string(v))
	default:
		return red.of(string(v))
	}
}

// line prints like fmt.Printf and ends the line. Only format can break a line:
// in the arguments, line breaks and all other controls are made visible.
func (p *printer) line(format string, args ...any) { p.text(format+"\n", args...) }

// text is [printer.line] without the line's end.
func (p *printer) text(format string, args ...any) {
	safe := make([]any, len(args))
	for i, arg := range args {
		safe[i] = shown{arg, p.colour}
	}
	p.write(fmt.Appendf(nil, format, safe...))
}

// object prints v as one line of JSON. Characters that could steer a terminal
// are written as escapes, which leaves the value unchanged.
func (p *printer) object(v any) {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		p.err = err
		return
	}
	line := make([]byte, 0, len(data)+1)
	for _, r := range string(data) {
		if inert.Hidden(r) && r <= 0xffff {
			line = fmt.Appendf(line, `\u%04x`, r)
		} else {
			line = utf8.AppendRune(line, r)
		}
	}
	p.write(append(line, '\n'))
}

func (p *printer) write(data []byte) {
	if p.err == nil {
		_, p.err = p.w.Write(data)
	}
}

// shown formats one argument. Colour goes on last, so that it takes no part in
// a width such as %-5s.
type shown struct {
	arg    any
	colour bool
}

func (s shown) Format(f fmt.State, verb rune) {
	arg, look := s.arg, style("")
	if st, ok := arg.(styled); ok {
		arg, look = st.text, st.style
	}
	text := inert.Text(fmt.Sprintf(fmt.FormatString(f, verb), arg))
	if s.colour && look != "" {
		text = "\x1b[" + string(look) + "m" + text + "\x1b[0m"
	}
	_, _ = io.WriteString(f, text) // f is fmt's own buffer
}

// shortPath spells an absolute path as a person would: relative to the project
// when it lies inside, and otherwise from ~. Either folder may be empty.
func shortPath(path, project, home string) string {
	if rel, ok := within(project, path); ok && project != home {
		return rel
	}
	if rel, ok := within(home, path); ok {
		return filepath.Join("~", rel)
	}
	return path
}

func within(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsAbs(dir) && filepath.IsLocal(rel)
}

// count returns "1 rule" or "2 rules".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
