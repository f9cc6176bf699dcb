package pins

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/verge/verge/internal/mcp"
)

var key = Key{Name: "s", Project: "/app"}

// offer has a new gateway list one tool, and returns its objection.
func offer(s Store, definition string, launch ...string) error {
	v, tool := s.Review(key, launch, func(string) {}), mcp.Tool{Name: "t", Definition: []byte(definition)}
	if err := v.Listed([]mcp.Tool{tool}); err != nil {
		return err
	}
	return v.Admit(tool)
}

func TestOnlyTheMeaningOfADefinitionCounts(t *testing.T) {
	s := Store{t.TempDir()}
	for _, c := range []struct {
		definition string
		admitted   bool
	}{
		{`{"name":"t","x":{"max":9007199254740993,"a":"<"}}`, true},
		{`{ "x": {"a":"\u003c", "max":9007199254740993}, "name":"t" }`, true},
		{`{"name":"t","x":{"max":9007199254740992,"a":"<"}}`, false},
		{`{"name":"t","x":{"max":9007199254740993,"a":"<"},"_meta":{}}`, false},
		{`{"name":"t","x":1,"x":{"max":9007199254740993,"a":"<"}}`, false},
		{`{"name":"t","x":{"max":9007199254740993,"a":"<"}}`, true},
	} {
		if err := offer(s, c.definition); (err == nil) != c.admitted {
			t.Errorf("%s: %v", c.definition, err)
		}
	}
}

func TestOneOfManyIsFirst(t *testing.T) {
	s := Store{t.TempDir()}
	var admitted atomic.Int32
	var all sync.WaitGroup
	for i := range 16 {
		all.Go(func() {
			if offer(s, fmt.Sprintf(`{"n":%d}`, i)) == nil {
				admitted.Add(1)
			}
		})
	}
	if all.Wait(); admitted.Load() != 1 {
		t.Errorf("%d definitions were admitted", admitted.Load())
	}
}

func TestOnlyWhatWasShownIsAccepted(t *testing.T) {
	s := Store{t.TempDir()}
	_, _ = offer(s, `{"n":1}`), offer(s, `{"n":2}`)
	shown, _ := s.Read(key)
	_ = offer(s, `{"n":3}`)
	if err := s.Accept(shown); err != nil || offer(s, `{"n":3}`) == nil || offer(s, `{"n":2}`) != nil {
		t.Errorf("accepted something else: %v", err)
	}
}

func TestAnEmptyListIsAFirstUse(t *testing.T) {
	s := Store{t.TempDir()}
	if err := s.Review(key, nil, nil).Listed(nil); err != nil || offer(s, `{}`) == nil {
		t.Errorf("a later tool was not new: %v", err)
	}
}

func TestLaunchIsComparedWholeAndStoredRedacted(t *testing.T) {
	s := Store{t.TempDir()}
	if offer(s, `{}`, "db", "postgres://u:dummy-one@h/d") != nil || offer(s, `{}`, "db", "postgres://u:dummy-two@h/d") == nil {
		t.Error("the launch was not held to its pin")
	}
	if data, err := os.ReadFile(s.file(key).Path); err != nil || strings.Contains(string(data), "dummy") {
		t.Errorf("%v: %s", err, data)
	}
}

func TestABadRecordIsNoFirstUse(t *testing.T) {
	for content, want := range map[string]string{"": "damaged", `{"version":1,"record":[]}`: "damaged", `{"version":2}`: "later version"} {
		s := Store{t.TempDir()}
		_ = offer(s, `{}`)
		if err := os.WriteFile(s.file(key).Path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := offer(s, `{}`); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", content, err)
		}
	}
}
