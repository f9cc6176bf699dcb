package typed

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

type arguments struct {
	ID     int64           `json:"id"`
	Amount json.Number     `json:"amount"`
	Extra  map[string]any  `json:"extra"`
	Raw    json.RawMessage `json:"raw"`
	Bytes  []byte          `json:"bytes"`
}

func TestDecodeKeepsDigitsAndCase(t *testing.T) {
	got, err := Decode[arguments]([]byte(`{"id":1234567890123456789,"ID":7,"amount":0.10000000000000000001,
		"extra":{"ids":[1234567890123456789,"x"]},"raw":[1234567890123456789],"bytes":"aGk="}`))
	want := arguments{
		1234567890123456789, "0.10000000000000000001", map[string]any{"ids": []any{json.Number("1234567890123456789"), "x"}},
		json.RawMessage("[1234567890123456789]"), []byte("hi"),
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestSchemaDescribesTheEncoding(t *testing.T) {
	schema, err := Schema[*arguments]()
	for _, want := range []string{`"amount":{"type":"number"}`, `"raw":true`, `"bytes":{"type":["null","string"]}`, `"additionalProperties":false`} {
		if !strings.Contains(string(schema), want) {
			t.Errorf("%s (%v) lacks %s", schema, err, want)
		}
	}
	if schema, err := Schema[[]string](); err == nil {
		t.Errorf("a list has the schema %s", schema)
	}
}
