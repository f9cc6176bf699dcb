package ledger

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/verge/verge/internal/action"
)

func TestFilter(t *testing.T) {
	dir := t.TempDir()
	var records []*Record
	add := func(command string, change func(*Record)) {
		r := sample(command)
		change(r)
		must(t, Append(dir, r))
		records = append(records, r)
	}
	add("decoy", func(r *Record) {
		r.Input = []byte(`{"verdict":"deny","tool":"Read","agent":"reviewer","session":"other","project":"/q","kind":"event"}`)
	})
	add("a", func(r *Record) { r.Verdict, r.Tool = action.Deny, "Read" })
	add("b", func(r *Record) { r.Verdict, r.Agent, r.Session = action.Ask, "reviewer", "other-1" })
	time.Sleep(2 * time.Millisecond)
	add(`c "é"`, func(r *Record) { r.Project, r.Kind, r.Tool = "/q", KindEvent, "ReadMore" })

	for _, c := range []struct {
		filter Filter
		want   string
	}{
		{Filter{}, `decoy a b c "é"`},
		{Filter{Verdicts: []action.Verdict{action.Deny}}, "a"},
		{Filter{Verdicts: []action.Verdict{action.Deny, action.Ask}}, "a b"},
		{Filter{Tool: "Read"}, "a"},
		{Filter{Agent: "reviewer"}, "b"},
		{Filter{Session: "other"}, "b"},
		{Filter{Session: "other", Tool: "Read"}, ""},
		{Filter{Projects: []string{"/q"}}, `c "é"`},
		{Filter{Kind: KindEvent}, `c "é"`},
		{Filter{Text: `"é"`}, `c "é"`},
		{Filter{ID: records[1].ID[:8]}, "a"},
		{Filter{Since: records[3].Time}, `c "é"`},
	} {
		latest, err := NewReader(dir, c.filter).Latest(10)
		must(t, err)
		var backwards, forwards []string
		for _, r := range latest {
			backwards = append(backwards, r.Target)
		}
		must(t, NewReader(dir, c.filter).Rest(func(r *Record) error { forwards = append(forwards, r.Target); return nil }))
		if strings.Join(forwards, " ") != c.want || !slices.Equal(forwards, backwards) {
			t.Errorf("%+v: got %q and %q, want %q", c.filter, forwards, backwards, c.want)
		}
	}
}

func TestLatestAcrossBuffers(t *testing.T) {
	dir, _ := fill(t, 600)
	for _, n := range []int{1, 300, 600, 601} {
		records, err := NewReader(dir, Filter{}).Latest(n)
		must(t, err)
		if len(records) != min(n, 600) {
			t.Fatalf("Latest(%d) gave %d records", n, len(records))
		}
		for i, r := range records {
			if want := uint64(600 - len(records) + i + 1); r.Seq != want {
				t.Fatalf("Latest(%d)[%d] is record %d, want %d", n, i, r.Seq, want)
			}
		}
	}
}

func TestFollow(t *testing.T) {
	dir, whole := fill(t, 3)
	reader := NewReader(dir, Filter{})
	next := func(want ...string) {
		t.Helper()
		var got []string
		must(t, reader.Rest(func(r *Record) error { got = append(got, r.Target); return nil }))
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	files{whole.ledger[:len(whole.ledger)-100], whole.head}.restore(t, dir)
	_, err := reader.Latest(1)
	must(t, err)
	next()
	whole.restore(t, dir)
	next("echo 2")
	next()
	must(t, os.Rename(Path(dir), Path(dir)+".old"))
	next()
	must(t, Append(dir, sample("in a new file")))
	next("in a new file")
}

func TestChangedRecordIsNotShown(t *testing.T) {
	dir, good := fill(t, 2)
	files{bytes.Replace(good.ledger, []byte("echo 0"), []byte("forged"), 1), good.head}.restore(t, dir)
	reader := NewReader(dir, Filter{})
	if records, err := reader.Latest(5); err != nil || len(records) != 1 || reader.Damaged != 1 {
		t.Errorf("got %d records and %d damaged: %v", len(records), reader.Damaged, err)
	}
}

func TestStory(t *testing.T) {
	dir := t.TempDir()
	call, other := bash("make"), bash("make")
	call.ID, other.ID, other.Session = "toolu_1", "toolu_1", "s10"
	decision := Decided(call, "/p", action.Decision{Verdict: action.Pass})
	outcome := Outcome(call, "/p", Result{Status: Succeeded})
	for _, r := range []*Record{decision, Decided(other, "/p", action.Decision{Verdict: action.Pass}), sample("ls"), outcome} {
		must(t, Append(dir, r))
	}
	for _, id := range []string{decision.ID, outcome.ID, decision.ID[:8], "toolu_1"} {
		if story, _, err := Story(dir, id); err != nil || len(story) != 2 || story[0].ID != decision.ID || story[1].ID != outcome.ID {
			t.Errorf("Story(%q) = %v, %v", id, story, err)
		}
	}
}

func BenchmarkAppend(b *testing.B) {
	dir := b.TempDir()
	for b.Loop() {
		must(b, Append(dir, sample("go test ./...")))
	}
}

// BenchmarkFirstAppend measures what a hook pays: building and appending the
// first record of a process.
func BenchmarkFirstAppend(b *testing.B) {
	dir, _ := fill(b, 100)
	var times []time.Duration
	for b.Loop() {
		out, err := writer(dir, "go test ./...").Output()
		must(b, err)
		took, err := time.ParseDuration(string(out))
		must(b, err)
		times = append(times, took)
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2]), "ns/op")
}

func BenchmarkMegabyteInput(b *testing.B) {
	call := bash("cat > f <<EOF\n" + strings.Repeat("\tif name == \"x\" { return fmt.Errorf(\"no\") }\n", 1<<20/50) + "EOF")
	b.SetBytes(int64(len(call.Input)))
	for b.Loop() {
		Decided(call, "/p", action.Decision{})
	}
}

// BenchmarkMillion writes a ledger of about 700 MB.
func BenchmarkMillion(b *testing.B) {
	dir := b.TempDir()
	for i := range 1_000_000 {
		must(b, Append(dir, sample(fmt.Sprint("go test ./pkg", i))))
	}
	latest := func(f Filter) func() error {
		return func() error { _, err := NewReader(dir, f).Latest(50); return err }
	}
	for name, run := range map[string]func() error{
		"append":  func() error { return Append(dir, sample("ls")) },
		"latest":  latest(Filter{}),
		"verdict": latest(Filter{Verdicts: []action.Verdict{action.Deny}}),
		"text":    latest(Filter{Text: "no such text"}),
		"verify":  func() error { _, err := Verify(dir); return err },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(b, run())
			}
		})
	}
}
