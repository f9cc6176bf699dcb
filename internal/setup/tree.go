package setup

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tailscale/hujson"
)

// member returns the value of the named member of an object at the given depth,
// after adding it as empty if it is not there.
func member[T hujson.ValueTrimmed](d *document, object *hujson.Object, name string, empty T, depth int) (T, error) {
	// Of a repeated name the client keeps the last.
	for i := range slices.Backward(object.Members) {
		if m := &object.Members[i]; nameOf(m) == name {
			return as[T](d, &m.Value, name)
		}
	}
	if len(object.Members) == 0 {
		object.AfterExtra = d.lineAt(depth)
	}
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: d.lineAt(depth + 1), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(d.space()), Value: empty},
	})
	return empty, nil
}

func as[T hujson.ValueTrimmed](d *document, value *hujson.Value, what string) (T, error) {
	typed, ok := value.Value.(T)
	if !ok {
		line := 1 + bytes.Count(d.text[:value.StartOffset], []byte("\n"))
		return typed, fmt.Errorf("line %d: the value of %s has the wrong type", line, what)
	}
	return typed, nil
}

func nameOf(m *hujson.ObjectMember) string {
	name, _ := m.Name.Value.(hujson.Literal)
	return name.String()
}

// removeMembers removes the members that drop picks, and reports whether that
// emptied the object.
func removeMembers(object *hujson.Object, drop func(*hujson.ObjectMember) bool) bool {
	return remove(&object.Members, &object.AfterExtra, drop, func(m *hujson.ObjectMember) *hujson.Value { return &m.Value })
}

// removeElements is [removeMembers] for an array.
func removeElements(array *hujson.Array, drop func(*hujson.Value) bool) bool {
	return remove(&array.Elements, &array.AfterExtra, drop, func(v *hujson.Value) *hujson.Value { return v })
}

func remove[T any](items *[]T, closing *hujson.Extra, drop func(*T) bool, valueOf func(*T) *hujson.Value) bool {
	before := len(*items)
	*items = slices.DeleteFunc(*items, func(item T) bool { return drop(&item) })
	switch left := len(*items); left {
	case before:
		return false
	case 0:
		*closing = nil
		return true
	default:
		// To hujson, space after the last value means a trailing comma.
		valueOf(&(*items)[left-1]).AfterExtra = nil
		return false
	}
}
