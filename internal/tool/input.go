package tool

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/memjson"
	"github.com/verge/verge/internal/policy"
)

// input is a tool's input, read once and strictly: a duplicate key is an error,
// since the tool might take the other value.
type input struct {
	// fields holds the top-level members.
	fields policy.Fields
	// strings holds every string at any depth, if that was asked for.
	strings []namedString
}

// namedString is a string with the key that it, or its array, stands under.
type namedString struct{ key, value string }

func parseInput(data []byte, nested bool) (in input, err error) {
	// JavaScript's strings may hold half a surrogate pair.
	r := memjson.Open(data, jsontext.AllowInvalidUTF8(true))
	defer r.Close()
	if first, err := r.ReadToken(); err != nil {
		return in, err
	} else if first.Kind() != '{' {
		return in, errors.New("it is not a JSON object")
	}
	in.fields = make(policy.Fields, 0, 4)
	// keys holds the latest key at each depth.
	keys := make([]string, 2, 8)
	for depth := 1; depth > 0 && err == nil; depth = r.StackDepth() {
		container, length := r.StackIndex(depth)
		kind, text := r.PeekKind(), ""
		switch {
		case kind == '}' || kind == ']':
			_, err = r.ReadToken()
			continue
		case container == '{' && length%2 == 0:
			keys[depth], err = r.Text()
			continue
		case kind == '{' || kind == '[':
			keys = append(keys[:depth+1], keys[depth])
			_, err = r.ReadToken()
		case depth == 1 && kind != 'n', nested && kind == '"':
			text, err = r.Text()
		default:
			_, err = r.ReadValue()
		}
		if depth == 1 {
			in.fields = append(in.fields, policy.Field{Name: keys[1], Text: text, Kind: kind})
		}
		if nested && kind == '"' {
			in.strings = append(in.strings, namedString{keys[depth], text})
		}
	}
	if err == nil && !r.Ended() {
		err = errors.New("more text follows the JSON object")
	}
	return in, err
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
	if kind := in.fields.Kind(field); kind != 0 && kind != '"' && kind != 'n' {
		return "", fmt.Errorf("%q must be a string", field)
	}
	return in.fields.Text(field), nil
}
