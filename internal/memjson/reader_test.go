package memjson

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// The library's own tokens are the judge of what is cut from the input.
func FuzzTextAgreesWithTokens(f *testing.F) {
	for _, seed := range []string{
		`{"a":"b","n":-1.50e3,"t":true,"z":null}`, ` [ "é\n\u00e9", "", "\ud800", {"\"":[1]} ] `, "[\"\xff\",\"x\"]",
		`["` + strings.Repeat("long ", small) + `","after"]`, `{"a":1} {}`, `{"a":`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		lenient := jsontext.AllowInvalidUTF8(true)
		r, judge := Open(data, lenient), jsontext.NewDecoder(bytes.NewReader(data), lenient)
		defer r.Close()
		for {
			want, wantErr := judge.ReadToken()
			var got string
			var err error
			if strings.IndexByte("{}[]", byte(r.PeekKind())) >= 0 {
				var token jsontext.Token
				token, err = r.ReadToken()
				got = token.String()
			} else {
				got, err = r.Text()
			}
			if (err != nil) != (wantErr != nil) || err == nil && got != want.String() {
				t.Fatalf("got %q and %v, want %q and %v", got, err, want, wantErr)
			} else if err != nil {
				return
			}
		}
	})
}

func TestTextsOutliveTheReaderAndItsInput(t *testing.T) {
	data := []byte(`"first"`)
	r := Open(data)
	first, err := r.Text()
	ended := r.Ended()
	r.Close()
	copy(data, `"other"`)
	r = Open(data)
	defer r.Close()
	if second, _ := r.Text(); first != "first" || second != "other" || err != nil || !ended {
		t.Errorf("got %q, then %q; %v, ended %v", first, second, err, ended)
	}
}
