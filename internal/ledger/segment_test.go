package ledger

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/verge/verge/internal/action"
)

// smallSegments rotates after every second record, here and in child processes.
func smallSegments(t *testing.T) {
	t.Helper()
	t.Setenv("LEDGER_SMALL", "1")
	old := segmentSize
	segmentSize = smallSize
	t.Cleanup(func() { segmentSize = old })
}

const smallSize = 1000

func intact(t *testing.T, dir string) Report {
	t.Helper()
	report := verify(t, dir)
	if len(report.Faults) > 0 {
		t.Fatalf("%+v", report)
	}
	return report
}

func TestFollowWhileWritersRotate(t *testing.T) {
	smallSegments(t)
	dir, _ := fill(t, 5)
	reader := NewReader(dir, Filter{})
	latest, err := reader.Latest(4)
	must(t, err)
	if len(latest) != 4 || latest[0].Seq != 2 {
		t.Fatalf("Latest gave %d records", len(latest))
	}
	const processes, each = 6, 20
	done := make(chan error, processes)
	for range processes {
		go func() { done <- writer(dir, slices.Repeat([]string{"ls"}, each)...).Run() }()
	}
	seen := uint64(5)
	for over := false; !over; {
		over = len(done) == processes
		must(t, reader.Rest(func(r *Record) error {
			if seen++; r.Seq != seen {
				return fmt.Errorf("got record %d, want %d", r.Seq, seen)
			}
			return nil
		}))
		intact(t, dir)
	}
	for range processes {
		must(t, <-done)
	}
	if segments, _ := closedSegments(dir); seen != 5+processes*each || len(segments) < 40 {
		t.Errorf("followed %d records through %d segments", seen, len(segments))
	}
	for _, after := range []uint64{0, 1, 2, 3, seen - 1, seen} {
		next := after
		must(t, NewReader(dir, Filter{After: after}).Rest(func(r *Record) error {
			if next++; r.Seq != next {
				return fmt.Errorf("after %d: got record %d, want %d", after, r.Seq, next)
			}
			return nil
		}))
		if next != seen {
			t.Errorf("after %d: stopped at %d", after, next)
		}
	}
}

// These are the states that a kill can leave between the rename and the next record.
func TestEveryStepOfARotation(t *testing.T) {
	for name, rest := range map[string][]byte{"renamed": nil, "created": {}, "torn": []byte(`{"version":1,"seq":4,"pr`)} {
		for _, lagging := range []bool{false, true} {
			dir, early := fill(t, 2)
			must(t, Append(dir, sample("third")))
			if lagging {
				must(t, os.WriteFile(headPath(dir), early.head, 0o600))
			}
			must(t, Rotate(dir))
			if rest != nil {
				must(t, os.WriteFile(Path(dir), rest, 0o600))
			}
			before := intact(t, dir)
			must(t, Append(dir, sample("next")))
			if after := intact(t, dir); before.Last != 3 || after.Last != 4 || after.Records != 4 {
				t.Errorf("%s: before %+v, after %+v", name, before, after)
			}
		}
	}
}

func TestKilledWhileRotating(t *testing.T) {
	smallSegments(t)
	dir, _ := fill(t, 1)
	for round := range 30 {
		last := intact(t, dir).Last
		cmd := writer(dir, slices.Repeat([]string{"ls"}, 2000)...)
		out, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		_, err = out.Read(make([]byte, 1)) // its first record is written
		must(t, err)
		time.Sleep(time.Duration(round) * 100 * time.Microsecond)
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if report := intact(t, dir); report.Last <= last || report.Last != uint64(report.Records) {
			t.Fatalf("round %d: %+v", round, report)
		}
	}
}

func TestDamageInAnySegment(t *testing.T) {
	smallSegments(t)
	dir, _ := fill(t, 8)
	paths, _ := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	if len(paths) != 4 {
		t.Fatal(paths)
	}
	for i, path := range paths {
		good, err := os.ReadFile(path)
		must(t, err)
		lines := slices.Collect(bytes.Lines(good))
		next, err := os.ReadFile(paths[(i+1)%len(paths)])
		must(t, err)
		for what, data := range map[string][]byte{
			"changed": bytes.Replace(good, []byte("echo"), []byte("true"), 1), "first dropped": lines[1], "last dropped": lines[0],
			"swapped": slices.Concat(lines[1], lines[0]), "emptied": {}, "replaced by another": next, "removed": nil,
		} {
			if must(t, os.Remove(path)); data != nil {
				must(t, os.WriteFile(path, data, 0o600))
			}
			if len(verify(t, dir).Faults) == 0 {
				t.Errorf("%s: %s went unnoticed", filepath.Base(path), what)
			}
			must(t, os.WriteFile(path, good, 0o600))
		}
	}
	intact(t, dir)
	must(t, os.Rename(paths[1], filepath.Join(dir, SegmentName(3))))
	if len(verify(t, dir).Faults) == 0 {
		t.Error("a renamed segment went unnoticed")
	}
}

// A check that missed this would report the records before its only file as dropped.
func TestAViewNoticesThatItsOnlyFileWasPruned(t *testing.T) {
	state := t.TempDir()
	add := func() error { return Append(state, Event(action.Call{}, "/p", "more", action.Decision{})) }
	if err := add(); err != nil {
		t.Fatal(err)
	}
	files, err := openView(state)
	if err != nil {
		t.Fatal(err)
	}
	defer files.close()
	for i, step := range []func() error{add, func() error { return Rotate(state) }, add, func() error { return os.Remove(filepath.Join(state, SegmentName(2))) }} {
		if err := step(); err != nil {
			t.Fatal(err)
		}
		if got := files.pruned(); got != (i > 0) {
			t.Errorf("after step %d, pruned is %t", i, got)
		}
	}
}
