package mcp

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/memjson"
)

// object is a JSON object whose members keep their order and their bytes.
type object []member

type member struct {
	name  string
	value jsontext.Value
}

// members returns those of a value that was read before, or nil if it is no object.
func members(value jsontext.Value) object {
	if value.Kind() != '{' {
		return nil
	}
	r := newReader(value, false)
	defer r.Close()
	o, _ := r.object()
	return o
}

// elements is members for an array.
func elements(value jsontext.Value) (list []jsontext.Value) {
	if value.Kind() != '[' {
		return nil
	}
	r := newReader(value, false)
	defer r.Close()
	for _, err := r.ReadToken(); err == nil && r.PeekKind() != ']'; {
		if value, err = r.Value(); err == nil {
			list = append(list, value)
		}
	}
	return list
}

func (o object) index(name string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.name == name })
}

func (o object) has(name string) bool { return o.index(name) >= 0 }

func (o object) get(name string) jsontext.Value {
	if i := o.index(name); i >= 0 {
		return o[i].value
	}
	return nil
}

func (o object) text(name string) string { return unquote(o.get(name)) }

// with returns a copy in which the member has the value, or is gone if that is nil.
func (o object) with(name string, value jsontext.Value) object {
	next := append(make(object, 0, len(o)+1), o...)
	switch i := o.index(name); {
	case value == nil:
		return slices.DeleteFunc(next, func(m member) bool { return m.name == name })
	case i < 0:
		return append(next, member{name, value})
	default:
		next[i].value = value
		return next
	}
}

// spelt fails if a member that Verge reads is given twice, or in another letter
// case, which some decoders would take for the real one.
func (o object) spelt(names ...string) error {
	for i, m := range o {
		for _, name := range names {
			if strings.EqualFold(m.name, name) && (m.name != name || o.index(name) != i) {
				return faultf(codeRequest, "the member %q must be given once, and spelt %q", m.name, name)
			}
		}
	}
	return nil
}

func (o object) appendTo(dst []byte) []byte {
	dst = append(dst, '{')
	for i, m := range o {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(memjson.AppendQuote(dst, m.name), ':'), m.value...)
	}
	return append(dst, '}')
}

func (o object) json() jsontext.Value { return o.appendTo(nil) }

func array(list []jsontext.Value) jsontext.Value {
	dst := []byte{'['}
	for i, value := range list {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, value...)
	}
	return append(dst, ']')
}

func number(n int64) jsontext.Value { return strconv.AppendInt(nil, n, 10) }

func quote(text string) jsontext.Value { return memjson.AppendQuote(nil, text) }

// unquote returns the text of a string, and "" for any other value.
func unquote(value jsontext.Value) string {
	if value.Kind() != '"' {
		return ""
	}
	return memjson.Unquote(value)
}

// reader walks a message, and hands out slices of it.
type reader struct{ *memjson.Reader }

func newReader(data []byte, strict bool) reader {
	return reader{memjson.Open(data, jsontext.AllowDuplicateNames(!strict), jsontext.AllowInvalidUTF8(!strict))}
}

// members reads an object. Visit must read the value of each member.
func (r reader) members(visit func(name string) error) error {
	if token, err := r.ReadToken(); err != nil {
		return err
	} else if token.Kind() != '{' {
		return faultf(codeRequest, "a message must be a JSON object")
	}
	for r.PeekKind() != '}' {
		name, err := r.Text()
		if err == nil {
			err = visit(name)
		}
		if err != nil {
			return err
		}
	}
	_, err := r.ReadToken()
	return err
}

func (r reader) object() (object, error) {
	o := make(object, 0, 4)
	err := r.members(func(name string) error {
		value, err := r.Value()
		o = append(o, member{name, value})
		return err
	})
	return o, err
}
