package mcp

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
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
	defer r.release()
	o, _ := r.object()
	return o
}

// elements is members for an array.
func elements(value jsontext.Value) (list []jsontext.Value) {
	if value.Kind() != '[' {
		return nil
	}
	r := newReader(value, false)
	defer r.release()
	for _, err := r.ReadToken(); err == nil && r.PeekKind() != ']'; {
		if value, err = r.value(); err == nil {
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
		dst = append(append(appendQuote(dst, m.name), ':'), m.value...)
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

func quote(text string) jsontext.Value { return appendQuote(nil, text) }

func appendQuote(dst []byte, text string) []byte {
	// The only error is for bytes that are not UTF-8, which come out as U+FFFD.
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

// unquote returns the text of a string, and "" for any other value.
func unquote(value jsontext.Value) string {
	if value.Kind() != '"' {
		return ""
	}
	var room [64]byte
	text, _ := jsontext.AppendUnquote(room[:0], value)
	return string(text)
}

// reader walks JSON that is all in memory, and hands out slices of it.
type reader struct {
	jsontext.Decoder
	buffer bytes.Buffer
	data   []byte
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func newReader(data []byte, strict bool) *reader {
	r := readers.Get().(*reader)
	r.data, r.buffer = data, *bytes.NewBuffer(data)
	r.Reset(&r.buffer, jsontext.AllowDuplicateNames(!strict), jsontext.AllowInvalidUTF8(!strict))
	return r
}

func (r *reader) release() { readers.Put(r) }

func (r *reader) value() (jsontext.Value, error) {
	value, err := r.ReadValue()
	end := int(r.InputOffset())
	return r.data[end-len(value) : end : end], err
}

// members reads an object. Visit must read the value of each member.
func (r *reader) members(visit func(name string) error) error {
	if token, err := r.ReadToken(); err != nil {
		return err
	} else if token.Kind() != '{' {
		return faultf(codeRequest, "a message must be a JSON object")
	}
	for r.PeekKind() != '}' {
		name, err := r.ReadToken()
		if err == nil {
			err = visit(name.String())
		}
		if err != nil {
			return err
		}
	}
	_, err := r.ReadToken()
	return err
}

func (r *reader) object() (object, error) {
	o := make(object, 0, 4)
	err := r.members(func(name string) error {
		value, err := r.value()
		o = append(o, member{name, value})
		return err
	})
	return o, err
}

func (r *reader) end() error {
	if _, err := r.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("something follows it on the same line")
	}
	return nil
}
