// Package exact reads a tool's arguments so that there is one way to understand
// them. Numbers keep every digit, and keys that a lenient reader would confuse
// are refused.
package exact

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const maxDepth = 200

// Kind is the type of a JSON value.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "a string", "a list", "an object"}[k]
}

// Value is a JSON value in normal form.
type Value struct {
	Kind Kind
	// Key is set for a member of an object. Text holds a string, a number as
	// [Decimal] spells it, or "true" or "false".
	Key, Text string
	// Items holds a list's entries, or an object's members in order of key.
	Items []Value
}

// Parse reads one JSON object.
func Parse(data []byte) (Value, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data))
	v, err := read(decoder)
	if err != nil {
		return Value{}, err
	} else if v.Kind != Object {
		return Value{}, errors.New("it is not a JSON object")
	} else if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return Value{}, errors.New("more text follows the JSON object")
	}
	return v, nil
}

func read(decoder *jsontext.Decoder) (Value, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return Value{}, err
	}
	switch token.Kind() {
	case 'n':
		return Value{}, nil
	case 't', 'f':
		return Value{Kind: Bool, Text: token.String()}, nil
	case '"':
		return Value{Kind: String, Text: token.String()}, nil
	case '0':
		text, err := Decimal(token.String())
		return Value{Kind: Number, Text: text}, err
	case '[':
		return readItems(decoder, List)
	}
	v, err := readItems(decoder, Object)
	if err != nil {
		return v, err
	}
	slices.SortFunc(v.Items, func(a, b Value) int { return strings.Compare(a.Key, b.Key) })
	// Go's encoding/json, for one, takes "Amount" and "amount" for the same field.
	seen := make(map[string]string, len(v.Items))
	for _, member := range v.Items {
		folded := strings.ToLower(strings.ToUpper(member.Key))
		if other, ok := seen[folded]; ok {
			return v, fmt.Errorf("the keys %.40q and %.40q differ only in letter case", other, member.Key)
		}
		seen[folded] = member.Key
	}
	return v, nil
}

func readItems(decoder *jsontext.Decoder, kind Kind) (Value, error) {
	v := Value{Kind: kind}
	if decoder.StackDepth() > maxDepth {
		return v, fmt.Errorf("it is nested deeper than the limit of %d", maxDepth)
	}
	for decoder.PeekKind() != ']' && decoder.PeekKind() != '}' {
		key := ""
		if kind == Object {
			token, err := decoder.ReadToken()
			if err != nil {
				return v, err
			}
			key = token.String()
		}
		item, err := read(decoder)
		if err != nil {
			return v, err
		}
		item.Key = key
		v.Items = append(v.Items, item)
	}
	_, err := decoder.ReadToken()
	return v, err
}

// Member returns an object's member, or nil. A member in another letter case is
// an error, since the tool may read what a rule took to be absent.
func (v *Value) Member(key string) (*Value, error) {
	for i := range v.Items {
		if member := &v.Items[i]; v.Kind == Object && member.Key == key {
			return member, nil
		} else if v.Kind == Object && strings.EqualFold(member.Key, key) {
			return nil, fmt.Errorf("%.40q must be spelt %q", member.Key, key)
		}
	}
	return nil, nil
}

// AppendJSON appends the value as canonical JSON.
func (v *Value) AppendJSON(text []byte) []byte {
	switch v.Kind {
	case Null:
		return append(text, "null"...)
	case Bool, Number:
		return append(text, v.Text...)
	case String:
		text, _ = jsontext.AppendQuote(text, v.Text) // parsers admit only valid UTF-8
		return text
	}
	brackets := "[]"
	if v.Kind == Object {
		brackets = "{}"
	}
	text = append(text, brackets[0])
	for i := range v.Items {
		if i > 0 {
			text = append(text, ',')
		}
		if v.Kind == Object {
			text, _ = jsontext.AppendQuote(text, v.Items[i].Key)
			text = append(text, ':')
		}
		text = v.Items[i].AppendJSON(text)
	}
	return append(text, brackets[1])
}
