// Package memjson walks JSON that is all in memory. A call's input is walked several
// times on its way through the gate, so the decoders are reused, and what they hand
// out is cut from the input where that can be done.
package memjson

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// small is the size up to which one copy of the input is cheaper than one of each string.
const small = 1024

// Reader is a decoder of one piece of JSON.
type Reader struct {
	jsontext.Decoder
	source bytes.Buffer
	data   []byte
	// copied is data as a string, once a text has been cut from it.
	copied string
}

var readers = sync.Pool{New: func() any { return new(Reader) }}

// Open returns a reader of data, which the caller must Close.
func Open(data []byte, options ...jsontext.Options) *Reader {
	r := readers.Get().(*Reader)
	r.data, r.source = data, *bytes.NewBuffer(data) // which the decoder reads in place
	r.Reset(&r.source, options...)
	return r
}

// Close gives the reader up. What it has handed out stays valid.
func (r *Reader) Close() {
	r.copied = ""
	readers.Put(r)
}

// Value reads the next value, as a slice of the input.
func (r *Reader) Value() (jsontext.Value, error) {
	value, err := r.ReadValue()
	end := int(r.InputOffset())
	return r.data[end-len(value) : end : end], err
}

// Text reads a string or a member's name. Any other value comes as it is written.
func (r *Reader) Text() (string, error) {
	value, err := r.ReadValue()
	if err != nil {
		return "", err
	}
	return r.TextOf(value), nil
}

// TextOf is Text for the value that was read last.
func (r *Reader) TextOf(value jsontext.Value) string {
	end := int(r.InputOffset())
	start := end - len(value)
	if value[0] == '"' {
		if bytes.IndexByte(value, '\\') >= 0 || !utf8.Valid(value) {
			return Unquote(value)
		}
		start, end = start+1, end-1
	}
	if len(r.data) > small {
		return string(r.data[start:end])
	}
	if r.copied == "" {
		r.copied = string(r.data)
	}
	return r.copied[start:end]
}

// Ended reports whether nothing but white space is left.
func (r *Reader) Ended() bool {
	_, err := r.ReadToken()
	return errors.Is(err, io.EOF)
}

// Unquote returns the text of a JSON string, or of as much of one as is given. Bytes
// that are not UTF-8 come out as U+FFFD.
func Unquote(value []byte) string {
	var room [64]byte
	text, _ := jsontext.AppendUnquote(room[:0], value) // which returns the text despite both faults
	return string(text)
}

// AppendQuote appends text as a JSON string. Bytes that are not UTF-8 come out as U+FFFD.
func AppendQuote(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // they are its only error
	return dst
}
