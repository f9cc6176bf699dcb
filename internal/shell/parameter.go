package shell

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/word"
)

// lookup returns a parameter's values. Inherited is set for a variable that the
// command line has not touched: its value is unknown, but is the user's own.
func (x *expander) lookup(name string) (values []string, inherited bool) {
	st := x.state
	if v, ok := st.variable(name); ok && !isVolatile(name) {
		return v.values, false
	}
	one := func(value string) ([]string, bool) { return []string{value}, false }
	switch name {
	case "@", "*":
		return st.params, false
	case "0", "BASH_SOURCE":
		if st.name != "" {
			return one(st.name)
		}
	case "#", "?", "$", "!", "RANDOM", "SRANDOM", "SECONDS", "LINENO", "PPID", "UID", "EUID", "BASHPID", "EPOCHSECONDS", "PIPESTATUS", "pipestatus", "OPTIND":
		return one(word.Token)
	case "HOME":
		return one(x.View.Home)
	case "PWD":
		return one(st.dir)
	case "OLDPWD":
		if st.previousDir != "" {
			return one(st.previousDir)
		}
	case "TMPDIR":
		return one("/tmp")
	case "USER", "LOGNAME":
		return one(path.Base(x.View.Home))
	case "IFS":
		return one(" \t\n")
	}
	if n, err := strconv.Atoi(name); err == nil && n > 0 {
		for _, earlier := range st.params[:min(n, len(st.params))] {
			if several, _ := x.Several(earlier); several && n == 1 {
				return one(x.One(earlier))
			} else if several || strings.Contains(earlier, word.Many) {
				return one(word.Any)
			}
		}
		return st.params[min(n-1, len(st.params)):min(n, len(st.params))], false
	}
	return []string{word.Any}, !st.wild && !isVolatile(name) && name == strings.ToUpper(name) && syntax.ValidName(name) &&
		!strings.HasPrefix(name, "BASH") && !strings.HasPrefix(name, "ZSH") && name != "REPLY" && name != "MATCH" && name != "FUNCNAME"
}

// isVolatile reports whether the shell itself keeps setting the variable.
func isVolatile(name string) bool { return name == "_" || name == "BASH_REMATCH" || name == "RANDOM" }

func (x *expander) scalar(name string) string {
	values, _ := x.lookup(name)
	if len(values) > 0 {
		return values[0]
	}
	if name == "IFS" {
		return " \t\n"
	}
	return ""
}

// afterParameter notices what zsh takes as part of $name: a subscript, or a
// modifier such as :h.
func (x *expander) afterParameter(before syntax.WordPart, text string) {
	p, ok := before.(*syntax.ParamExp)
	if ok && p.Short && (x.frame.eitherShell || x.frame.zsh) && len(text) > 1 &&
		(text[0] == '[' && text[1] != '[' && text[1] != '^' || text[0] == ':' && strings.IndexByte("aAcehlPqQrstu&gx", text[1]) >= 0) {
		x.unknown(x.frame, "$"+p.Param.Value+text[:2]+", which zsh reads in another way")
	}
}

// zshExpands notices text that goes on an expansion only in zsh: $=x, $~x, $^x
// and $10. It reports whether the expansion is to be taken as computed.
func (x *expander) zshExpands(before syntax.WordPart, text string) bool {
	var differs bool
	switch before := before.(type) {
	case *syntax.Lit:
		name := strings.TrimLeft(text, "=~^")
		differs = before.Value == "$" && name != text && name != "" && (syntax.ValidName("_"+name[:1]) || name[0] == '@' || name[0] == '*')
	case *syntax.ParamExp:
		differs = before.Short && before.Param != nil && text != "" && strings.Trim(before.Param.Value+text[:1], "0123456789") == ""
	}
	x.differs = x.differs || differs && x.frame.eitherShell
	return differs && x.frame.zsh
}

// hasCharacterRange reports whether text has braces such as {-../}. Bash counts
// only through letters and numbers, and zsh through any characters.
func hasCharacterRange(text string) bool {
	for _, rest, ok := strings.Cut(text, "{"); ok; _, rest, ok = strings.Cut(rest, "{") {
		if len(rest) > 4 && rest[1:3] == ".." && rest[4] == '}' && !syntax.ValidName("_"+rest[:1]+rest[3:4]) {
			return true
		}
	}
	return false
}

func (x *expander) parameter(p *syntax.ParamExp, inQuotes bool) []piece {
	if p.Param == nil || p.Flags != nil || p.NestedParam != nil || len(p.Modifiers) > 0 ||
		p.Split != syntax.OptUnset || p.GlobSubst != syntax.OptUnset || p.RcExpand != syntax.OptUnset {
		x.computed(x.frame, "an expansion of zsh")
		return []piece{{word.Many, quoted}}
	}
	name := p.Param.Value
	values, inherited := x.lookup(name)
	index, _ := p.Index.(*syntax.Word)
	spread := name == "@" || index != nil && index.Lit() == "@"
	switch {
	case spread || name == "*" || index != nil && index.Lit() == "*":
		if v, ok := x.state.variable(name); !ok && index != nil && name != "PIPESTATUS" || v.opaque {
			values = []string{word.Many}
		}
	case p.Index != nil:
		values = x.element(values, p.Index)
	case len(values) > 1 || len(values) == 1 && values[0] == word.Many:
		// $array is the first element to Bash, and all of them to zsh.
		if x.differs = x.differs || x.frame.eitherShell; !x.frame.zsh {
			values = values[:1]
		}
		spread = x.frame.zsh && !inQuotes
	}
	if p.Exp != nil {
		if pieces, done := x.alternative(p, values, inQuotes); done {
			return pieces
		}
	}
	values = x.transform(p, values)
	if !spread && (inQuotes || len(values) == 0) {
		separator := x.scalar("IFS")
		return []piece{x.value(strings.Join(values, separator[:min(1, len(separator))]), inQuotes)}
	}
	var pieces []piece
	for i, value := range values {
		if i > 0 {
			pieces = append(pieces, piece{"", wordBorder})
		}
		// zsh neither splits a parameter's value nor matches paths with it.
		if !inQuotes && x.frame.eitherShell && strings.ContainsAny(value, "*?[ \t\n"+x.scalar("IFS")) {
			x.differs = true
		}
		pieces = append(pieces, x.value(value, inQuotes || value != "" && (x.frame.zsh || inherited && value == word.Any)))
	}
	return pieces
}

func (x *expander) element(values []string, index syntax.ArithmExpr) []string {
	x.arithmetic(index)
	if w, ok := index.(*syntax.Word); ok && word.Known(strings.Join(values, "")) {
		if n, err := strconv.Atoi(w.Lit()); err == nil && n >= 0 {
			// Arrays start at 1 in zsh.
			if x.differs = x.differs || x.frame.eitherShell; x.frame.zsh {
				n--
			}
			if n < 0 || n >= len(values) {
				return nil
			}
			return values[n : n+1]
		}
	}
	if len(values) == 1 && word.Bounded(values[0]) {
		return values
	}
	return []string{x.OneOf(values)}
}

// alternative handles ${x:-y} and its kin. It reports false when the
// parameter's own value stands.
func (x *expander) alternative(p *syntax.ParamExp, values []string, inQuotes bool) ([]piece, bool) {
	op := p.Exp.Op
	if op < syntax.AlternateUnset || op > syntax.AssignUnsetOrNull {
		return nil, false
	}
	var other []piece
	if p.Exp.Word != nil {
		other = x.pieces(p.Exp.Word.Parts, inQuotes)
	}
	text := ""
	for i, p := range other {
		if text += p.text; p.kind == bare {
			other[i].kind = expanded
		}
	}
	value := strings.Join(values, " ")
	missing := len(values) == 0 || value == "" && strings.HasPrefix(op.String(), ":")
	unsure := !missing && !word.Bounded(value) && word.Fill(value, "") == ""
	switch op {
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return nil, false
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		if missing {
			return []piece{x.value("", inQuotes)}, true
		}
	default:
		if !missing && !unsure {
			return nil, false
		}
	}
	if unsure {
		text, other = word.Any, []piece{x.value(word.Any, inQuotes)}
	}
	if op == syntax.AssignUnset || op == syntax.AssignUnsetOrNull {
		x.state = x.state.set(p.Param.Value, text)
	}
	return append(other, x.value("", inQuotes)), true
}

// transform applies the operators that compute a new value from the old.
func (x *expander) transform(p *syntax.ParamExp, values []string) []string {
	switch {
	case p.Length || p.Width || p.IsSet:
		return []string{word.Token}
	case p.Excl:
		name := strings.Join(values, " ")
		if p.Index == nil && p.Names == 0 {
			if x.evaluate(name); syntax.ValidName(name) && p.Exp == nil && p.Repl == nil && p.Slice == nil {
				return []string{x.scalar(name)}
			}
		}
		return []string{word.Many}
	case p.Slice != nil:
		x.arithmetic(p.Slice.Offset)
		x.arithmetic(p.Slice.Length)
		if len(values) == 1 && values[0] == word.Token {
			return values
		}
		if len(values) != 1 || p.Index != nil || p.Param.Value == "@" || p.Param.Value == "*" {
			return []string{word.Many}
		}
		return []string{slice(values[0], p.Slice)}
	case p.Exp != nil && p.Exp.Op == syntax.OtherParamOps:
		if p.Exp.Word.Lit() == "P" {
			x.computed(x.frame, "${"+p.Param.Value+"@P}")
		}
		return []string{word.Any}
	case p.Repl == nil && (p.Exp == nil || p.Exp.Op <= syntax.AssignUnsetOrNull):
		return values
	}
	// The library knows these operators, once their words are plain patterns.
	plain, known := syntax.ParamExp{Param: &syntax.Lit{Value: "v"}}, true
	settle := func(w *syntax.Word, pattern bool) *syntax.Word {
		text := ""
		if w != nil {
			for _, p := range x.pieces(w.Parts, false) {
				if pattern && p.kind == quoted {
					p.text = glob.Escape(p.text)
				}
				text += p.text
			}
		}
		known = known && word.Known(text) && (pattern || !strings.ContainsAny(text, `&\`))
		return &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: text}}}
	}
	if p.Repl != nil {
		plain.Repl = &syntax.Replace{All: p.Repl.All, Orig: settle(p.Repl.Orig, true), With: settle(p.Repl.With, false)}
		known = known && !strings.ContainsAny(plain.Repl.Orig.Lit()[:min(1, len(plain.Repl.Orig.Lit()))], "#%")
	} else {
		plain.Exp = &syntax.Expansion{Op: p.Exp.Op, Word: settle(p.Exp.Word, true)}
	}
	values = slices.Clone(values)
	for i, value := range values {
		x.spend(20)
		result, err := word.Any, error(nil)
		if known && word.Known(value) && len(value) < 4096 {
			result, err = expand.Literal(&expand.Config{Env: expand.ListEnviron("v=" + value)}, &syntax.Word{Parts: []syntax.WordPart{&plain}})
		}
		if values[i] = result; err != nil {
			values[i] = word.Any
		}
	}
	return values
}

// slice works out ${value:offset:length} where all three are plain.
func slice(value string, s *syntax.Slice) string {
	number := func(expr syntax.ArithmExpr, otherwise int) int {
		if expr == nil {
			return otherwise
		}
		if w, ok := expr.(*syntax.Word); ok {
			if n, err := strconv.Atoi(w.Lit()); err == nil && strconv.Itoa(n) == w.Lit() {
				return n
			}
		}
		return -1
	}
	offset, length := number(s.Offset, 0), number(s.Length, len(value))
	if offset < 0 || length < 0 || strings.ContainsFunc(value, func(r rune) bool { return r > 127 }) {
		return word.Any
	}
	value = value[min(offset, len(value)):]
	return value[:min(length, len(value))]
}
