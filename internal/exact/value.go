// Package exact reads a tool's arguments so that there is one way to understand
// them. Numbers keep every digit, and keys that a lenient reader would confuse
// are refused.
package exact

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/verge/verge/internal/memjson"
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
	r := memjson.Open(data)
	defer r.Close()
	var v Value
	if err := v.read(r); err != nil {
		return Value{}, err
	} else if v.Kind != Object {
		return Value{}, errors.New("it is not a JSON object")
	} else if !r.Ended() {
		return Value{}, errors.New("more text follows the JSON object")
	}
	return v, nil
}

func (v *Value) read(r *memjson.Reader) (err error) {
	switch r.PeekKind() {
	case '[':
		v.Kind = List
		return v.readItems(r)
	case '{':
		v.Kind = Object
		if err := v.readItems(r); err != nil {
			return err
		}
		slices.SortFunc(v.Items, func(a, b Value) int { return strings.Compare(a.Key, b.Key) })
		return v.checkKeys()
	case 'n':
		_, err = r.ReadValue()
	case '0':
		if v.Text, err = r.Text(); err == nil {
			v.Text, err = Decimal(v.Text)
		}
		v.Kind = Number
	case '"':
		v.Kind = String
		v.Text, err = r.Text()
	default:
		v.Kind = Bool
		v.Text, err = r.Text()
	}
	return err
}

func (v *Value) readItems(r *memjson.Reader) error {
	if _, err := r.ReadToken(); err != nil {
		return err
	} else if r.StackDepth() > maxDepth {
		return fmt.Errorf("it is nested deeper than the limit of %d", maxDepth)
	}
	for kind := r.PeekKind(); kind != ']' && kind != '}'; kind = r.PeekKind() {
		if v.Items == nil {
			v.Items = make([]Value, 0, 4)
		}
		v.Items = append(v.Items, Value{})
		item := &v.Items[len(v.Items)-1]
		var err error
		if v.Kind == Object {
			item.Key, err = r.Text()
		}
		if err == nil {
			err = item.read(r)
		}
		if err != nil {
			return err
		}
	}
	_, err := r.ReadToken()
	return err
}

// checkKeys refuses keys that differ only in case. Go's encoding/json, for one, takes
// "Amount" and "amount" for the same field.
func (v *Value) checkKeys() error {
	hasCase := func(r rune) bool { return r >= utf8.RuneSelf || 'A' <= r && r <= 'Z' }
	if !slices.ContainsFunc(v.Items, func(member Value) bool { return strings.ContainsFunc(member.Key, hasCase) }) {
		return nil
	}
	seen := make(map[string]string, len(v.Items))
	for _, member := range v.Items {
		folded := strings.ToLower(strings.ToUpper(member.Key))
		if other, ok := seen[folded]; ok {
			return fmt.Errorf("the keys %.40q and %.40q differ only in letter case", other, member.Key)
		}
		seen[folded] = member.Key
	}
	return nil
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
		return memjson.AppendQuote(text, v.Text)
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
			text = append(memjson.AppendQuote(text, v.Items[i].Key), ':')
		}
		text = v.Items[i].AppendJSON(text)
	}
	return append(text, brackets[1])
}
