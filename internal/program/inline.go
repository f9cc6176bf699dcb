package program

import (
	"strings"

	"github.com/verge/verge/internal/word"
)

// Limits on inline code, far above real use.
const (
	inlineMaxDepth = 200
	inlineMaxText  = 16 << 10 // a longer value is no path or command
	inlineMaxItems = 256
)

// inlineValue is what is known of an expression.
type inlineValue struct {
	// text is word.Any for an unknown value.
	text string
	// name is the dotted name of a module or function: "os.path.join".
	name string
	// items are a list's. With either set, the value is any one of them.
	items  []inlineValue
	either bool
	// path is set for a path object, which has methods of its own.
	path bool
	// key is the keyword that an argument is given under.
	key string
}

// inlineScanner follows literals through simple expressions and variables to
// the calls that take paths and commands. It finds what a deny rule should
// hear of; it proves nothing, so an interpreter is never plain.
type inlineScanner struct {
	inlineLexer
	inlinePatterns
	run       *Run
	dir       string
	variables map[string]inlineValue
	depth     int
	// meanings remembers the answers of inlineMeaning.
	meanings map[string]string
	// loop is set between "for" and its variable.
	loop bool
	// evaluated counts the bytes handed to eval.
	evaluated int
}

func inlineUnknown() inlineValue { return inlineValue{text: word.Any} }

func inlineScan(r *Run, language inlineLanguage, code string) {
	s := inlineScanner{run: r, dir: r.Dir, variables: map[string]inlineValue{}, meanings: map[string]string{}}
	s.language, s.swept = language, map[inlineSweep]bool{}
	s.code(code)
	s.sweepListed()
}

// code scans a program or an interpolated expression, and returns its last value.
func (s *inlineScanner) code(text string) inlineValue {
	outer := s.inlineLexer
	defer func() { s.inlineLexer = outer }()
	s.rest, s.token = text, inlineToken{}
	s.next()
	if values := s.group(""); len(values) > 0 {
		return values[len(values)-1]
	}
	return inlineUnknown()
}

// group reads items set apart by commas, up to and including the closing sign.
// An item of several expressions has no known value.
func (s *inlineScanner) group(closing string) (items []inlineValue) {
	if s.depth++; s.depth > inlineMaxDepth {
		toolGivesUp(s.run, "code nested past the limit")
		s.rest, s.token = "", inlineToken{}
	}
	defer func() { s.depth-- }()
	item, parts := inlineUnknown(), 0
	for {
		switch end := s.token.kind == inlineEnd || s.is(closing); {
		case end || s.is(","):
			if parts > 1 {
				item = inlineValue{text: word.Any, key: item.key}
			}
			if parts > 0 && len(items) < inlineMaxItems {
				items = append(items, item)
			}
			if s.next(); end {
				return items
			}
			parts = 0
		case s.is("\n") || s.is(")") || s.is("]") || s.is("}"):
			s.next()
		default:
			item = s.statement(closing == ")")
			parts++
		}
	}
}

// statement reads an expression, an assignment, or an argument with its keyword.
func (s *inlineScanner) statement(argument bool) inlineValue {
	if s.token.kind != inlineName || s.rest != "" && strings.IndexByte(".,)[]", s.rest[0]) >= 0 {
		return s.expression()
	}
	name, start := s.token.text, s.inlineLexer
	s.next()
	switch {
	case s.is("="), s.is(":") && (name == "cwd" || name == "chdir" || name == "mode" || name == "cmd" || name == "args"):
		s.next()
		value := s.expression()
		if value.key = ""; !argument || s.language != inlinePython {
			s.variables[name] = value
		}
		value.key = name
		return value
	case name == "my" || name == "const" || name == "let" || name == "var" || name == "await" || name == "new":
		if s.token.kind == inlineName && s.token.text != name && s.depth < inlineMaxDepth {
			s.depth++
			defer func() { s.depth-- }()
			return s.statement(argument)
		}
		return inlineUnknown()
	case s.token.kind == inlineName && (s.token.text == "in" || s.token.text == "of") && s.loop:
		s.next()
		value := s.expression()
		s.variables[name] = inlineValue{text: word.Any, items: value.items, either: true}
		s.loop = false
		return inlineUnknown()
	case s.language == inlinePython && (name == "import" || name == "from") && s.token.kind == inlineName:
		s.imports(name == "from")
		return inlineUnknown()
	case s.language == inlineJavaScript && (s.is(":") || s.token.text == "as") && s.meaning(name) != "":
		// A function is imported under another name: {execSync as run}.
		if s.next(); s.token.kind == inlineName {
			s.variables[s.token.text] = inlineValue{text: word.Any, name: name}
		}
		return inlineUnknown()
	case name == "for":
		s.loop = true
		return inlineUnknown()
	case name == "def" || name == "function" || name == "sub":
		s.define()
		return inlineUnknown()
	}
	s.inlineLexer = start
	return s.expression()
}

// define skips a function's name, and forgets the variables that its parameters hide.
func (s *inlineScanner) define() {
	if s.token.kind == inlineName {
		s.next()
	}
	for open := s.is("("); open && s.token.kind != inlineEnd && !s.is(")"); s.next() {
		delete(s.variables, s.token.text)
	}
}

// imports learns the names in "import a as b" and "from a import b as c".
func (s *inlineScanner) imports(from bool) {
	var module, last string
	for ; s.token.kind != inlineEnd && !s.is("\n") && !s.is(";"); s.next() {
		switch name := s.token.text; {
		case s.token.kind != inlineName:
		case name == "import":
			module, from = last+".", false
		case name == "as":
			if s.next(); s.token.kind == inlineName {
				s.variables[s.token.text] = inlineValue{text: word.Any, name: module + last}
			}
		default:
			if last = name; module != "" && !from {
				s.variables[name] = inlineValue{text: word.Any, name: module + name}
			}
		}
	}
}

// expression reads operands joined as text or as a path.
func (s *inlineScanner) expression() inlineValue {
	value := s.operand()
	for joined := 0; ; joined++ {
		if joined > inlineMaxItems {
			value = inlineUnknown()
		}
		var joint string
		switch {
		case s.is("+"), s.is(".") && s.language >= inlinePerl:
			s.next()
		case s.is("/") && value.path:
			s.next()
			joint = "/"
		case s.is("%") && strings.Contains(value.text, "%s"):
			s.next()
			if right := s.operand(); right.items == nil || right.either {
				value = inlineFormat(value.text, "%s", []inlineValue{right})
			} else {
				value = inlineFormat(value.text, "%s", right.items)
			}
			continue
		case s.token.kind == inlineString && s.language == inlinePython && value.name == "" && word.Known(value.text):
		default:
			return value
		}
		right := s.operand()
		if value.items != nil && !value.either && len(value.items) < inlineMaxItems {
			if right.items == nil || right.either {
				right.items = []inlineValue{{text: word.Many}}
			}
			value.items = append(value.items[:len(value.items):len(value.items)], right.items...)
			continue
		}
		if value.text == word.Any && right.text == word.Any && joint == "" {
			value = inlineUnknown()
			continue
		}
		value = inlineValue{text: inlineBound(value.text + joint + right.text), path: value.path}
	}
}

func inlineBound(text string) string {
	if len(text) > inlineMaxText {
		return word.Any
	}
	return text
}

// operand reads a value with the calls, members and indexes that follow it.
func (s *inlineScanner) operand() inlineValue {
	token, value := s.token, inlineUnknown()
	if s.is(")") || s.is("]") || s.is("}") || s.is(",") {
		return value
	}
	s.next()
	switch token.kind {
	case inlineString:
		value.text = inlineBound(token.text)
	case inlineTemplate:
		value.text = s.interpolate(token.text)
	case inlineBacktick:
		s.start(inlineValue{text: s.interpolate(token.text)}, nil)
	case inlineWords:
		value = inlineSplit(token.text)
	case inlineName:
		var known bool
		if value, known = s.variables[token.text]; !known {
			value = inlineValue{text: word.Any}
		}
		if value.name == "" && (!known || s.is("(")) {
			value.name = token.text
		}
	case inlineSign:
		at := strings.Index("([{", token.text)
		if at < 0 {
			return value
		}
		if value.items = s.group(")]}"[at : at+1]); at == 0 && len(value.items) == 1 {
			value = value.items[0]
		}
	}
	return s.postfix(value)
}

func (s *inlineScanner) postfix(value inlineValue) inlineValue {
	receiver := inlineUnknown()
	for {
		switch {
		case s.is("::"), s.is(".") && s.language < inlinePerl:
			if s.next(); s.token.kind != inlineName {
				return inlineUnknown()
			}
			owner := value.name[strings.LastIndexByte(value.name, '.')+1:]
			receiver, value = value, s.constant(owner+"."+s.token.text, value)
			if s.next(); s.language == inlineRuby && !s.is("(") && !s.startsArguments() && (receiver.path || receiver.name == "") {
				value = s.call(value.name, receiver, nil)
			}
		case s.is("("):
			s.next()
			value, receiver = s.call(value.name, receiver, s.group(")")), inlineUnknown()
		case s.is("["), s.is("{") && value.name == "$ENV":
			environment := strings.HasSuffix(value.name, "ENV") || strings.HasSuffix(value.name, "env") || strings.HasSuffix(value.name, "environ")
			closing := string(s.token.text[0] + 2) // in ASCII a bracket's partner is two on
			s.next()
			index := s.group(closing)
			if value.name == "Dir" && len(index) > 0 {
				s.list(index[0].text)
			}
			if value = inlineUnknown(); !environment || len(index) != 1 {
				continue
			}
			value = s.constant("env."+strings.Trim(index[0].name+index[0].text, word.Any), inlineUnknown())
		case value.name != "" && (s.language == inlineRuby || s.language == inlinePerl) && s.startsArguments() && s.depth < inlineMaxDepth:
			s.depth++
			args := []inlineValue{s.statement(true)}
			for s.is(",") && len(args) < inlineMaxItems {
				s.next()
				args = append(args, s.statement(true))
			}
			s.depth--
			return s.call(value.name, receiver, args)
		default:
			return value
		}
	}
}

// startsArguments reports whether a call without brackets could go on here.
func (s *inlineScanner) startsArguments() bool {
	return s.token.kind >= inlineString && s.token.kind <= inlineWords ||
		s.token.kind == inlineName && !among("if unless or and do while for", s.token.text)
}

// interpolate fills in the expressions inside a string.
func (s *inlineScanner) interpolate(text string) string {
	opener := [...]string{inlinePython: "{", inlineJavaScript: "${", inlineRuby: "#{", inlinePerl: "$", inlinePHP: "$"}[s.language]
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, opener)
		if b.WriteString(inlineUnescape(before)); !found {
			return inlineBound(b.String())
		}
		var code string
		switch {
		case opener == "$":
			end := 0
			for end < len(after) && after[end] != '$' && inlineIsWord(after[end]) {
				end++
			}
			if strings.HasPrefix(after, "ENV{") {
				end = strings.IndexByte(after, '}') + 1
			}
			code, text = "$"+after[:end], after[end:]
		case strings.HasPrefix(after, "{") && opener == "{":
			b.WriteString("{")
			text = after[1:]
			continue
		default:
			code, text, _ = strings.Cut(after, "}")
		}
		if value := s.code(code).text; b.Len() <= inlineMaxText {
			b.WriteString(value)
		}
	}
}

func inlineSplit(text string) inlineValue {
	list := inlineUnknown()
	for w := range strings.FieldsSeq(inlineBound(text)) {
		list.items = append(list.items, inlineValue{text: w})
	}
	return list
}
