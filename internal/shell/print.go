package shell

import (
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/verge/verge/internal/word"
)

func (b *builtin) echo() flow {
	b.Incidental = false
	args, end := b.Words[1:], "\n"
	// zsh and dash interpret escapes unless told not to, and Bash only when told to.
	escapes := b.frame.zsh
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == "" {
		if strings.Contains(args[0], "n") {
			end = ""
		}
		if last := strings.LastIndexAny(args[0], "eE"); last >= 0 {
			escapes = args[0][last] == 'e'
		}
		args = args[1:]
	}
	text := strings.Join(args, " ")
	if strings.Contains(text, `\`) {
		b.differs = b.differs || b.frame.eitherShell && !escapes
		switch {
		case escapes && strings.Contains(text, `\0`):
			text = word.Any
		case escapes:
			text = interpret(text)
		case !b.frame.eitherShell && !b.frame.zsh:
			text += word.Any // sh may be dash
		}
	}
	b.frame.print(text + end)
	return succeed(b.state)
}

func (b *builtin) printf() flow {
	b.Incidental = false
	args, name := b.Words[1:], ""
	if len(args) > 1 && strings.HasPrefix(args[0], "-v") {
		if name, args = args[0][2:], args[1:]; name == "" {
			name, args = args[0], args[1:]
		}
	}
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return either(b.state)
	}
	if word.CouldBeOption(args[0]) && len(args) > 1 || strings.Contains(args[0], "%n") {
		b.Plain = false // it could assign a variable
	}
	text := format(args[0], args[1:])
	if name != "" {
		b.store(name, text)
	} else {
		b.frame.print(text)
	}
	return succeed(b.state)
}

// format does what printf does, for the conversions that keep text as it is.
func format(layout string, args []string) string {
	failed := word.Any
	if strings.Contains(strings.Join(args, ""), word.Download) {
		failed = word.Download
	}
	if !word.Known(layout) || strings.Contains(strings.NewReplacer("%%", "", "%s", "").Replace(layout), "%") ||
		strings.Contains(layout, `\u`) || strings.Contains(layout, `\U`) || strings.Contains(layout, `\x`) && strings.ContainsAny(layout, "fF") || strings.Contains(layout, `\3`) {
		return failed
	}
	var out strings.Builder
	for {
		text, used, err := expand.Format(nil, layout, append([]string{}, args...))
		if err != nil || out.Len() > MaxCommand {
			return failed
		}
		out.WriteString(text)
		if args = args[used:]; used == 0 || len(args) == 0 {
			return out.String()
		}
	}
}
