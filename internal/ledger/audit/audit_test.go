package audit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/ledger"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// grow adds n records, and closes a segment after every third.
func grow(t testing.TB, dir string, n int) {
	t.Helper()
	for range n {
		r := ledger.Event(action.Call{}, "/p", "something", action.Decision{})
		if must(t, ledger.Append(dir, r)); r.Seq%3 == 0 {
			must(t, ledger.Rotate(dir))
		}
	}
}

// keep returns a checkpoint as it comes back from elsewhere.
func keep(t testing.TB, dir string) Checkpoint {
	t.Helper()
	signed, err := Sign(dir)
	must(t, err)
	kept, err := Open("kept", signed.Note, signed.Key)
	must(t, err)
	return kept[0]
}

// expect checks that the first fault mentions want, or with "" that there is none.
func expect(t *testing.T, dir, want string, kept ...Checkpoint) Report {
	t.Helper()
	report, err := Verify(dir, kept)
	must(t, err)
	if (want == "") != (len(report.Faults) == 0) || want != "" && !strings.Contains(report.Faults[0].Message, want) {
		t.Fatalf("got %+v, want the fault %q", report, want)
	}
	return report
}

func TestTreeIsTlogs(t *testing.T) {
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	ours := new(tree)
	for n := range int64(300) {
		hashes, err := tlog.StoredHashes(n, fmt.Append(nil, n), reader)
		must(t, err)
		stored = append(stored, hashes...)
		ours = treeAfter(ledger.Pruned{Last: ours.size, Tree: ours.saved()})
		ours.add(fmt.Sprint(n))
		if want, err := tlog.TreeHash(n+1, reader); err != nil || ours.root() != want {
			t.Fatalf("the roots of %d records differ: %v", n+1, err)
		}
	}
}

// A forger goes back to any earlier state of all the files, and writes on from there.
func TestEveryTruncationAndRewrite(t *testing.T) {
	const records = 8
	dir := t.TempDir()
	var states []string
	for range records {
		states = append(states, t.TempDir())
		must(t, os.CopyFS(states[len(states)-1], os.DirFS(dir)))
		grow(t, dir, 1)
	}
	kept := keep(t, dir)
	grow(t, dir, 4)
	if report := expect(t, dir, "", kept); report.Vouched != records {
		t.Errorf("%+v", report)
	}
	for n, forged := range states {
		expect(t, forged, "")
		expect(t, forged, "cut short", kept)
		grow(t, forged, records-n+1)
		expect(t, forged, "")
		expect(t, forged, "rewritten", kept)
	}
}

func TestEveryChangedByteOfACheckpoint(t *testing.T) {
	dir := t.TempDir()
	grow(t, dir, 2)
	good := keep(t, dir)
	for i := range good.Note {
		text := []byte(good.Note)
		text[i] ^= 1
		// Base64 has spare bits at its end, which change nothing that was signed.
		if kept, err := Open("kept", string(text), good.Key); err == nil && (kept[0].Size != good.Size || kept[0].Root != good.Root || i < len(text)-4) {
			t.Errorf("byte %d went unnoticed", i)
		}
	}
	other := t.TempDir()
	grow(t, other, 2)
	if _, err := Open("kept", keep(t, other).Note, good.Key); !errors.Is(err, ErrSignature) {
		t.Errorf("another key: %v", err)
	}
}

func TestPrune(t *testing.T) {
	dir := t.TempDir()
	grow(t, dir, 2)
	early := keep(t, dir)
	grow(t, dir, 4)
	atTheCut := keep(t, dir)
	grow(t, dir, 1)
	time.Sleep(time.Millisecond)
	cut := time.Now()
	time.Sleep(time.Millisecond)
	grow(t, dir, 3)
	late := keep(t, dir)

	plan, err := Plan(dir, cut)
	must(t, err)
	if len(plan) != 2 || plan[1].First != 4 || plan[1].Last != 6 {
		t.Fatalf("%+v", plan)
	}
	// A kill after a segment's record, and one after its removal.
	record, err := ledger.Pruning(plan[0], "ana")
	must(t, errors.Join(err, ledger.Append(dir, record)))
	expect(t, dir, "", early, late)
	for i := range plan {
		_, err = Prune(dir, plan[i:i+1], "ana")
		must(t, err)
		if report := expect(t, dir, "", early, atTheCut, late); report.Pruned != plan[i].Last || report.Matched != 2 || report.Outlived != 1 {
			t.Errorf("%+v", report)
		}
	}
	expect(t, dir, "give a later one", early)

	// Removing one more by hand is not pruning, and nothing covers that up.
	next, aside := filepath.Join(dir, ledger.SegmentName(9)), filepath.Join(t.TempDir(), "aside")
	must(t, os.Rename(next, aside))
	expect(t, dir, "dropped")
	_, planErr := Plan(dir, time.Now())
	if _, err := Sign(dir); !errors.Is(err, ErrBroken) || !errors.Is(planErr, ErrBroken) {
		t.Errorf("sign: %v; plan: %v", err, planErr)
	}
	must(t, os.Rename(aside, next))

	all := keep(t, dir)
	plan, err = Plan(dir, time.Now().Add(time.Hour))
	must(t, err)
	_, err = Prune(dir, plan, "ana")
	must(t, err)
	grow(t, dir, 1)
	if report := expect(t, dir, "", all, keep(t, dir)); report.Pruned != all.Size || report.Matched != 2 {
		t.Errorf("%+v", report)
	}
}

func TestVerifyWhileOthersWriteAndPrune(t *testing.T) {
	dir := t.TempDir()
	grow(t, dir, 9)
	done := make(chan error, 2)
	go func() {
		var err error
		for i := 0; i < 90 && err == nil; i++ {
			if err = ledger.Append(dir, ledger.Event(action.Call{}, "/p", "more", action.Decision{})); i%3 == 0 {
				err = errors.Join(err, ledger.Rotate(dir))
			}
		}
		done <- err
	}()
	go func() {
		var err error
		for i := 0; i < 10 && err == nil; i++ {
			var plan []ledger.Pruned
			if plan, err = Plan(dir, time.Now()); err == nil {
				_, err = Prune(dir, plan, "ana")
			}
		}
		done <- err
	}()
	for len(done) < 2 {
		if report, err := Verify(dir, nil); err != nil || len(report.Faults) > 0 {
			t.Errorf("%+v: %v", report, err)
		}
	}
	must(t, errors.Join(<-done, <-done))
	if expect(t, dir, "").Pruned < 9 {
		t.Error("nothing was pruned")
	}
}

func FuzzOpen(f *testing.F) {
	dir := f.TempDir()
	grow(f, dir, 1)
	good := keep(f, dir)
	f.Add(good.Note + "\n" + good.Note)
	f.Fuzz(func(t *testing.T, text string) {
		kept, _ := Open("kept", text, good.Key)
		if slices.ContainsFunc(kept, func(c Checkpoint) bool { return c.Size != good.Size || c.Root != good.Root }) {
			t.Errorf("accepted %q", text)
		}
	})
}
