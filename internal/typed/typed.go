// Package typed carries a tool's arguments and results between JSON and Go
// types, so that a handler sees what the policy saw.
package typed

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/google/jsonschema-go/jsonschema"
)

// Schema returns the JSON Schema of T, which must encode as an object.
func Schema[T any]() (stdjson.RawMessage, error) {
	t := reflect.TypeFor[T]()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	raw := reflect.TypeFor[stdjson.RawMessage]()
	if t == raw || t.Kind() == reflect.Interface {
		return stdjson.RawMessage(`{"type":"object"}`), nil
	}
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[stdjson.Number](): {Type: "number"},
		reflect.TypeFor[[]byte]():         {Types: []string{"null", "string"}},
		raw:                               {},
	}})
	if err != nil {
		return nil, err
	}
	if schema.Type != "object" {
		return nil, fmt.Errorf("%s is not a struct or a map, and arguments are a JSON object", t)
	}
	return stdjson.Marshal(schema)
}

// Decode is encoding/json's Unmarshal without the two habits by which a handler
// could see other arguments than were decided: a key matches a field only in its
// own letter case, and a number bound for an interface becomes a json.Number.
func Decode[T any](data []byte) (T, error) {
	var value T
	err := json.Unmarshal(data, &value, jsonv1.DefaultOptionsV1(), json.MatchCaseInsensitiveNames(false),
		json.WithUnmarshalers(json.JoinUnmarshalers(json.UnmarshalFromFunc(keepDigits[any]), json.UnmarshalFromFunc(keepDigits[stdjson.Number]))))
	return value, err
}

func keepDigits[T any](dec *jsontext.Decoder, target *T) error {
	if dec.PeekKind() != '0' {
		return errors.ErrUnsupported // the usual decoding applies
	}
	digits, err := dec.ReadValue()
	*target = any(stdjson.Number(digits)).(T)
	return err
}
