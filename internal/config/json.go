package config

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// cursor turns offsets that never decrease into positions, in one pass.
type cursor struct {
	text   string
	offset int
	// lines and columns count what lies before offset.
	lines, columns int
}

func (c *cursor) at(offset int) position {
	passed := c.text[c.offset:max(c.offset, min(offset, len(c.text)))]
	c.offset += len(passed)
	if end := strings.LastIndexByte(passed, '\n'); end >= 0 {
		c.lines += strings.Count(passed, "\n")
		c.columns, passed = 0, passed[end+1:]
	}
	c.columns += utf8.RuneCountInString(passed)
	return position{int32(c.lines + 1), int32(c.columns + 1)}
}

// syntaxError is text that is not JSON or not YAML.
type syntaxError struct {
	at      position
	message string
}

type jsonParser struct {
	cursor
	decoder *jsontext.Decoder
	// pending holds the children of every open list and object, so that each
	// gets one allocation of the right size.
	pending []node
}

var errTooDeep = errors.New("values are nested more than 200 deep")

// parseJSON reads what JavaScript's JSON.parse reads: repeated keys and broken
// UTF-8 pass, and comments and trailing commas do not.
func parseJSON(text string) (*node, *syntaxError) {
	p := jsonParser{cursor: cursor{text: text}, pending: make([]node, 0, min(len(text)/24, 64))}
	p.decoder = jsontext.NewDecoder(bytes.NewBufferString(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	root, err := p.value()
	if err != nil {
		return nil, p.explain(err)
	}
	if rest := strings.TrimLeft(text[p.decoder.InputOffset():], " \t\r\n"); rest != "" {
		return nil, p.faultAt(len(text)-len(rest), "text follows the end of the value")
	}
	return &root, nil
}

func (p *jsonParser) value() (node, error) {
	next := p.decoder.PeekKind()
	if next == '{' || next == '[' {
		return p.container(next)
	}
	raw, err := p.decoder.ReadValue()
	if err != nil {
		return node{}, err
	}
	end := int(p.decoder.InputOffset())
	n := node{at: p.at(end - len(raw)), text: p.text[end-len(raw) : end]}
	switch next {
	case '"':
		n.kind, n.text = kindString, unquote(n.text)
	case '0':
		n.kind = kindNumber
	case 't', 'f':
		n.kind = kindBool
	}
	return n, nil
}

func (p *jsonParser) container(open jsontext.Kind) (node, error) {
	if _, err := p.decoder.ReadToken(); err != nil {
		return node{}, err
	}
	if p.decoder.StackDepth() > maxDepth {
		return node{}, errTooDeep
	}
	n, end := node{kind: kindList, at: p.at(int(p.decoder.InputOffset()) - 1)}, jsontext.Kind(']')
	if open == '{' {
		n.kind, end = kindObject, '}'
	}
	first := len(p.pending)
	for p.decoder.PeekKind() != end {
		kid, err := p.value()
		if err == nil && n.kind == kindObject {
			name := kid
			kid, err = p.value()
			kid.key, kid.keyAt = name.text, name.at
		}
		if err != nil {
			return node{}, err
		}
		p.pending = append(p.pending, kid)
	}
	n.kids = append(n.kids, p.pending[first:]...)
	p.pending = p.pending[:first]
	_, err := p.decoder.ReadToken()
	return n, err
}

// unquote returns the text between a string's quotes. A bad escape, which only
// a broken file holds, is left as written.
func unquote(quoted string) string {
	inner := quoted[1 : len(quoted)-1]
	if !strings.Contains(inner, `\`) {
		return inner
	}
	if text, err := jsontext.AppendUnquote(nil, quoted); err == nil {
		return string(text)
	}
	return inner
}

func (p *jsonParser) explain(err error) *syntaxError {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return p.faultAt(len(strings.TrimRight(p.text, " \t\r\n")), "the text ends too early")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && syntax.Err != nil {
		return p.faultAt(int(syntax.ByteOffset), syntax.Err.Error())
	}
	return p.faultAt(int(p.decoder.InputOffset()), err.Error())
}

// faultAt names the two commonest slips in plain words.
func (p *jsonParser) faultAt(offset int, message string) *syntaxError {
	rest := p.text[min(offset, len(p.text)):]
	afterComma, comma := strings.CutPrefix(rest, ",")
	afterComma = strings.TrimLeft(afterComma, " \t\r\n")
	switch {
	case strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*"):
		message = "JSON has no comments"
	case comma && strings.IndexAny(afterComma, "]}") == 0:
		message = "a comma follows the last entry"
	}
	return &syntaxError{(&cursor{text: p.text}).at(offset), message}
}
