package tool

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// input is a tool's input, read once and strictly: a duplicate key is an error,
// since the tool might take the other value.
type input struct {
	// fields holds the top-level strings, numbers and booleans as text.
	fields map[string]string
	kinds  map[string]jsontext.Kind
	// strings holds every string at any depth, if that was asked for.
	strings []namedString
}

// namedString is a string with the key that it, or its array, stands under.
type namedString struct{ key, value string }

func parseInput(data []byte, nested bool) (*input, error) {
	in := &input{fields: map[string]string{}, kinds: map[string]jsontext.Kind{}}
	// JavaScript's strings may hold half a surrogate pair.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true))
	if first, err := decoder.ReadToken(); err != nil {
		return nil, err
	} else if first.Kind() != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	// keys holds the latest key at each depth.
	keys := []string{"", ""}
	for decoder.StackDepth() > 0 {
		depth := decoder.StackDepth()
		container, length := decoder.StackIndex(depth)
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		kind := token.Kind()
		switch {
		case kind == '}' || kind == ']':
			continue
		case container == '{' && length%2 == 0:
			keys[depth] = token.String()
			continue
		case kind == '{' || kind == '[':
			keys = append(keys[:depth+1], keys[depth])
		case depth == 1 && kind != 'n':
			in.fields[keys[1]] = token.String()
		}
		if depth == 1 {
			in.kinds[keys[1]] = kind
		}
		if nested && kind == '"' {
			in.strings = append(in.strings, namedString{keys[depth], token.String()})
		}
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more text follows the JSON object")
	}
	return in, nil
}

// text returns a string field that the tool requires.
func (in *input) text(field string) (string, error) {
	value, err := in.optional(field)
	if err == nil && strings.TrimSpace(value) == "" {
		return "", fmt.Errorf("%q is missing or empty", field)
	}
	return value, err
}

// optional returns a string field, or "" if it is absent or null.
func (in *input) optional(field string) (string, error) {
	if kind, given := in.kinds[field]; given && kind != '"' && kind != 'n' {
		return "", fmt.Errorf("%q must be a string", field)
	}
	return in.fields[field], nil
}
