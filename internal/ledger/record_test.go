package ledger

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/memjson"
	"github.com/verge/verge/internal/redact"
)

// setAll gives every field that JSON carries a value.
func setAll(v reflect.Value, text string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Int:
		v.SetInt(7)
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		setAll(v.Elem(), text)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		setAll(v.Index(0), text)
		setAll(v.Index(1), text)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				setAll(value, text)
			}
		}
	}
}

func roundTrip(t testing.TB, dir string, r *Record) *Record {
	t.Helper()
	must(t, Append(dir, r))
	records, err := NewReader(dir, Filter{}).Latest(1)
	if err != nil || len(records) != 1 || records[0].ID != r.ID {
		t.Fatalf("cannot read back %+v: %v", r, err)
	}
	return records[0]
}

// Records are written by hand and read by their tags. The two must agree.
func TestEveryFieldIsStored(t *testing.T) {
	var r Record
	setAll(reflect.ValueOf(&r).Elem(), "a\"\n\x1bé")
	r.Input, r.Pruned = []byte(`{"a":1}`), []byte(`{"last":1}`)
	got := roundTrip(t, t.TempDir(), &r)
	if got.Line = nil; !reflect.DeepEqual(got, &r) {
		t.Errorf("\n got %+v\nwant %+v", got, &r)
	}
}

// withText returns a call and a decision with text wherever text can be.
func withText(text string, effects int) (action.Call, action.Decision) {
	var call action.Call
	setAll(reflect.ValueOf(&call).Elem(), text)
	quoted := memjson.AppendQuote(nil, text)
	call.Input = fmt.Appendf(nil, `{"command":%s,%s:[%s]}`, quoted, quoted, quoted)
	var reason action.Reason
	setAll(reflect.ValueOf(&reason).Elem(), text)
	reason.Verdict, reason.Effect.Verb, reason.Effect.Certainty = action.Ask, action.Read, action.Certain
	d := action.Decision{Verdict: action.Ask}
	for range effects {
		reason.Effect.Via = append(reason.Effect.Via, text)
		d.Effects, d.Reasons = append(d.Effects, *reason.Effect), append(d.Reasons, reason)
	}
	return call, d
}

func TestNoFieldLeaks(t *testing.T) {
	const text = "run --password hunter2"
	call, d := withText(text, 2)
	dir := t.TempDir()
	for _, r := range []*Record{Decided(call, text, d), Event(call, text, text, d), Outcome(call, text, Result{Status: Failed, Error: text + "\ntool output"})} {
		if line := string(roundTrip(t, dir, r).Line); strings.Contains(line, "hunter2") || strings.Contains(line, "tool output") || !strings.Contains(line, redact.Mark) {
			t.Errorf("leak in %s", line)
		}
	}
	if d.Effects[0].Via[0] != text || d.Reasons[0].Effect.Target != text {
		t.Error("the caller's decision was changed")
	}
}

func TestExpandedSecret(t *testing.T) {
	d := action.Decision{Effects: []action.Effect{{Verb: action.Execute, Target: "deploy hunter2"}}}
	if got := Decided(bash("TOKEN=hunter2; deploy $TOKEN"), "/p", d).Effects[0].Target; got != "deploy "+redact.Mark {
		t.Errorf("got %q", got)
	}
}

func TestLargestRecordFits(t *testing.T) {
	text := strings.Repeat("\x01", 10_000)
	call, d := withText(text, 100)
	dir := t.TempDir()
	for range 2 {
		roundTrip(t, dir, Event(call, text, text, d))
	}
	if report := verify(t, dir); len(report.Faults) > 0 || report.Records != 2 {
		t.Errorf("%+v", report)
	}
}

func TestStrictestAreKept(t *testing.T) {
	d := action.Decision{Verdict: action.Deny}
	for i := range 100 {
		effect := action.Effect{Verb: action.Read, Target: fmt.Sprint("/p/", i)}
		d.Effects, d.Reasons = append(d.Effects, effect), append(d.Reasons, action.Reason{Verdict: action.Allow, Effect: &effect})
	}
	d.Reasons[98].Verdict, d.Reasons[99].Verdict = action.Ask, action.Deny
	r := Decided(bash("cat *"), "/p", d)
	if r.Reasons[0].Verdict != action.Deny || r.Reasons[1].Verdict != action.Ask || r.Effects[0].Target != "/p/99" ||
		len(r.Reasons) != maxReasons || r.MoreReasons != 100-maxReasons || len(r.Effects) != maxEffects || r.MoreEffects != 100-maxEffects {
		t.Errorf("%+v", r)
	}
}

var summaries = []struct{ input, want, target string }{
	{`{"description": "List", "command": "ls", "n": 1.50, "b": [true, null]}`, `{"description":"List","command":"ls","n":1.50,"b":[true,null]}`, "ls"},
	{`{"content":"private","file_path":"/p/a"}`, `{"content":"[9 bytes of JSON]","file_path":"/p/a"}`, "/p/a"},
	{`{"edits":[{"old_string":"a","new_string":"b"}]}`, `{"edits":[{"old_string":"[3 bytes of JSON]","new_string":"[3 bytes of JSON]"}]}`, ""},
	{`{"a":{"apiKey":"x","command":"no"},"pin_token":1234,"auth":{"u":"x"}}`, `{"a":{"apiKey":"[redacted]","command":"no"},"pin_token":"[redacted]","auth":"[redacted]"}`, ""},
	{`{"pass\u0077ord":"x","command":"TOKEN\u003dx"}`, `{"password":"[redacted]","command":"TOKEN=[redacted]"}`, "TOKEN=[redacted]"},
	{`{"args":["--token","x","y"]}`, `{"args":["--token","[redacted]","y"]}`, ""},
	{`{"env":[{"name":"TOKEN","value":"x"},{"name":"A","value":"y"}]}`, `{"env":[{"name":"TOKEN","value":"[redacted]"},{"name":"A","value":"y"}]}`, ""},
	{`{"a":1,"a":2}`, `{"a":1,"…":"[1 more]"}`, ""},
	{`[[[[[[[[[1]]]]]]]]]`, `[[[[[[[["[3 bytes of JSON]"]]]]]]]]`, ""},
	{`{"command":"` + strings.Repeat(`\u0061`, 9000) + `"}`, `{"command":"` + strings.Repeat("a", maxString) + `…"}`, strings.Repeat("a", maxText) + "…"},
	{`{"content":"cut of`, "", ""},
	{`{} private`, "", ""},
}

func TestInput(t *testing.T) {
	for _, c := range summaries {
		r := Decided(action.Call{Input: []byte(c.input)}, "", action.Decision{})
		if string(r.Input) != c.want || r.Target != c.target {
			t.Errorf("%.80s\n got %.200s, %q\nwant %.200s, %q", c.input, r.Input, r.Target, c.want, c.target)
		}
		if r.InputSHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(c.input))) || r.InputBytes != len(c.input) {
			t.Errorf("%.80s: wrong digest or size", c.input)
		}
	}
}

func TestPaddingKeepsTheTarget(t *testing.T) {
	input := `{"pad":[` + strings.Repeat(`"padding",`, 10_000) + `0],"command":"ls"}`
	if summary, target := summarize([]byte(input), new(redact.Redactor)); target != "ls" || len(summary) > 2*maxInput {
		t.Errorf("target %q in a summary of %d bytes", target, len(summary))
	}
}

func FuzzInput(f *testing.F) {
	for _, c := range summaries {
		f.Add([]byte(c.input[:min(len(c.input), 200)]))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		r := Decided(action.Call{Input: input}, "", action.Decision{})
		r.Version, r.Seq, r.Prev = Version, 1, noHash
		if line := r.seal(nil, r.content()); NewReader("", Filter{}).selected(line) == nil || strings.Count(string(line), "\n") != 1 {
			t.Errorf("%q gives the unreadable line %q", input, line)
		}
	})
}

func TestNamedArgumentIsKnownWhereItRecurs(t *testing.T) {
	call := action.Call{Tool: "mcp__s__get", Input: []byte(`{"token":"hunter2","path":"/out/hunter2"}`)}
	r := Decided(call, "/p", action.Decision{Effects: []action.Effect{{Verb: action.Read, Target: "/out/hunter2"}}})
	if want := "/out/" + redact.Mark; r.Target != want || r.Effects[0].Target != want {
		t.Errorf("the target is %q and the effect's %q, want %q", r.Target, r.Effects[0].Target, want)
	}
}

func TestTimesAlwaysHaveSixDecimals(t *testing.T) {
	for _, micro := range []int{0, 1, 120_000, 999_999} {
		at, o := time.Date(2026, 12, 31, 23, 59, 59, micro*1000, time.UTC), object("{")
		if o.time("time", at); string(o) != `{"time":"`+at.Format(timeLayout)+`"` {
			t.Errorf("%v is written as %s", at, o)
		}
	}
}
