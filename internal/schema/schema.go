// Package schema checks a tool's arguments against a JSON Schema. It stands
// apart from package policy so that the slim hook need not link it.
package schema

import (
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/verge/verge/internal/exact"
)

// Compile returns the check for a schema. It fetches no remote reference.
func Compile(text []byte) (func(args *exact.Value) error, error) {
	var s jsonschema.Schema
	if err := s.UnmarshalJSON(text); err != nil {
		return nil, err
	}
	resolved, err := s.Resolve(nil)
	if err != nil {
		return nil, err
	}
	return func(args *exact.Value) error { return resolved.Validate(plain(args)) }, nil
}

// plain returns a value in the types that the validator takes.
func plain(v *exact.Value) any {
	switch v.Kind {
	case exact.Null:
		return nil
	case exact.Bool:
		return v.Text == "true"
	case exact.String:
		return v.Text
	case exact.Number:
		if whole, err := strconv.ParseInt(v.Text, 10, 64); err == nil {
			return whole
		}
		nearest, _ := strconv.ParseFloat(v.Text, 64) // package exact admits only numbers in range
		return nearest
	case exact.List:
		items := make([]any, len(v.Items))
		for i := range v.Items {
			items[i] = plain(&v.Items[i])
		}
		return items
	}
	members := make(map[string]any, len(v.Items))
	for i := range v.Items {
		members[v.Items[i].Key] = plain(&v.Items[i])
	}
	return members
}
