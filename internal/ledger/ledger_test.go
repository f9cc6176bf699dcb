package ledger

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/memjson"
)

// TestMain lets a test run this binary as a writer: with LEDGER_DIR set, it
// appends one record for each argument and prints how long the first took.
func TestMain(m *testing.M) {
	dir := os.Getenv("LEDGER_DIR")
	if dir == "" {
		os.Exit(m.Run())
	}
	if os.Getenv("LEDGER_SMALL") != "" {
		segmentSize = smallSize
	}
	start := time.Now()
	for i, command := range os.Args[1:] {
		if err := Append(dir, sample(command)); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		if i == 0 {
			took := time.Since(start)
			fmt.Print(took)
		}
	}
}

func writer(dir string, commands ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], commands...)
	cmd.Env = append(os.Environ(), "LEDGER_DIR="+dir)
	return cmd
}

func bash(command string) action.Call {
	input := append(memjson.AppendQuote([]byte(`{"command":`), command), '}')
	return action.Call{Client: "claude", Session: "s1", Mode: action.ModeDefault, Tool: "Bash", Input: input, Dir: "/p"}
}

func sample(command string) *Record {
	effect := action.Effect{Verb: action.Execute, Target: command, Certainty: action.Certain}
	return Decided(bash(command), "/p", action.Decision{
		Verdict: action.Allow,
		Effects: []action.Effect{effect},
		Reasons: []action.Reason{{Verdict: action.Allow, Effect: &effect, Rule: "Bash(*)", File: "/p/.claude/settings.json", Line: 3}},
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// files is a ledger's state, which a test can damage and put back.
type files struct{ ledger, head []byte }

func save(t testing.TB, dir string) files {
	t.Helper()
	ledger, err := os.ReadFile(Path(dir))
	must(t, err)
	head, err := os.ReadFile(headPath(dir))
	must(t, err)
	return files{ledger, head}
}

// restore overwrites the files in place: truncating to nothing first makes some
// file systems sync, which thousands of rounds cannot afford.
func (f files) restore(t testing.TB, dir string) {
	t.Helper()
	for path, data := range map[string][]byte{Path(dir): f.ledger, headPath(dir): f.head} {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
		must(t, err)
		_, err = file.Write(data)
		must(t, err)
		must(t, file.Truncate(int64(len(data))))
		must(t, file.Close())
	}
}

func fill(t testing.TB, n int) (string, files) {
	t.Helper()
	dir := t.TempDir()
	for i := range n {
		must(t, Append(dir, sample(fmt.Sprint("echo ", i))))
	}
	return dir, save(t, dir)
}

func verify(t testing.TB, dir string) Report {
	t.Helper()
	report, err := Verify(dir)
	must(t, err)
	return report
}

func targets(t testing.TB, dir string) []string {
	t.Helper()
	var all []string
	must(t, NewReader(dir, Filter{}).Rest(func(r *Record) error { all = append(all, r.Target); return nil }))
	return all
}

func TestManyProcesses(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "state")
	var want []string
	done := make(chan error)
	const processes = 24
	for p := range processes {
		var commands []string
		for i := range 40 {
			commands = append(commands, fmt.Sprintf("echo %d %d", p, i))
		}
		want = append(want, commands...)
		go func() { done <- writer(dir, commands...).Run() }()
	}
	for range processes {
		if report := verify(t, dir); len(report.Faults)+len(report.Torn) > 0 {
			t.Errorf("while writing: %+v", report)
		}
		if err := <-done; err != nil {
			t.Error(err)
		}
	}
	if report := verify(t, dir); len(report.Faults) > 0 || report.Records != len(want) {
		t.Errorf("got %+v, want %d records", report, len(want))
	}
	got := targets(t, dir)
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Error("records were lost or repeated")
	}
}

// wantFault checks that a damaged ledger fails at line, and still does after
// another record is added.
func wantFault(t *testing.T, dir string, damaged files, line int, what string) {
	t.Helper()
	damaged.restore(t, dir)
	for _, when := range []string{"", ", then appended"} {
		if report := verify(t, dir); len(report.Faults) == 0 || report.Faults[0].Line != line {
			t.Fatalf("%s%s: got %+v, want a fault at line %d", what, when, report, line)
		}
		must(t, Append(dir, sample("later")))
	}
}

func TestEveryChangedByte(t *testing.T) {
	dir, good := fill(t, 3)
	for i := range good.ledger {
		damaged := bytes.Clone(good.ledger)
		damaged[i] ^= 1
		wantFault(t, dir, files{damaged, good.head}, 1+bytes.Count(good.ledger[:i], []byte("\n")), fmt.Sprint("byte ", i))
	}
}

func TestEveryMovedRecord(t *testing.T) {
	dir, good := fill(t, 5)
	lines := slices.Collect(bytes.Lines(good.ledger))
	for i, line := range lines {
		with := func(what string, faultLine int, parts ...[][]byte) {
			t.Helper()
			wantFault(t, dir, files{bytes.Join(slices.Concat(parts...), nil), good.head}, faultLine, fmt.Sprint(what, " line ", i+1))
		}
		with("drop", i+1, lines[:i], lines[i+1:])
		with("cut off at", i+1, lines[:i])
		with("repeat", i+2, lines[:i+1], lines[i:])
		for _, extra := range []string{"junk\n", "{}\n", "\n"} {
			with("insert "+extra+" after", i+2, lines[:i+1], [][]byte{[]byte(extra)}, lines[i+1:])
		}
		if i > 0 {
			with("swap", i, lines[:i-1], [][]byte{line, lines[i-1]}, lines[i+1:])
		}
		body, _, _ := splitSeal(bytes.Replace(line, []byte("echo"), []byte("true"), 1))
		forged := fmt.Appendf(nil, "%s%s%s\"}\n", body, sealStart, digest(body))
		with("reseal", i+1, lines[:i], [][]byte{forged}, lines[i+1:])
	}
}

func TestMissingFiles(t *testing.T) {
	if report := verify(t, filepath.Join(t.TempDir(), "none")); report.Records != 0 || len(report.Faults) > 0 {
		t.Errorf("no ledger: %+v", report)
	}
	for _, path := range []func(string) string{Path, headPath} {
		dir, _ := fill(t, 2)
		must(t, os.Remove(path(dir)))
		if report := verify(t, dir); len(report.Faults) != 1 {
			t.Errorf("without %s: %+v", path(""), report)
		}
	}
}

func TestEveryTornWrite(t *testing.T) {
	dir, state := fill(t, 1)
	// The second round tears the write that recovers from the first.
	for round := range 2 {
		state.restore(t, dir)
		must(t, Append(dir, sample("torn")))
		whole := save(t, dir)
		for cut := len(state.ledger) + 1; cut < len(whole.ledger); cut++ {
			heads := [][]byte{state.head}
			if cut > len(state.ledger)+round {
				heads = append(heads, whole.head) // as after a power cut
			}
			for _, head := range heads {
				files{whole.ledger[:cut], head}.restore(t, dir)
				want, wantTorn := []string{"echo 0", "next"}, []Place{{"ledger.jsonl", 2}}
				if cut == len(whole.ledger)-1 { // only the line break is missing
					want, wantTorn = []string{"echo 0", "torn", "next"}, wantTorn[:round]
				}
				before := verify(t, dir)
				must(t, Append(dir, sample("next")))
				for _, report := range []Report{before, verify(t, dir)} {
					if len(report.Faults) > 0 || !slices.Equal(report.Torn, wantTorn) {
						t.Fatalf("round %d, cut at %d: %+v", round, cut, report)
					}
				}
				if got := targets(t, dir); !slices.Equal(got, want) || !bytes.HasPrefix(save(t, dir).ledger, whole.ledger[:cut]) {
					t.Fatalf("round %d, cut at %d: got %q, want %q and no byte changed", round, cut, got, want)
				}
			}
		}
		state.ledger = whole.ledger[:len(state.ledger)+100]
	}
}

func TestTornWriteIsPartOfTheChain(t *testing.T) {
	dir, state := fill(t, 1)
	const fragment = `{"version":1,"se`
	files{append(state.ledger, fragment...), state.head}.restore(t, dir)
	must(t, Append(dir, sample("next")))
	good := save(t, dir)
	for _, instead := range []string{"", "{other\n"} {
		wantFault(t, dir, files{bytes.Replace(good.ledger, []byte(fragment+"\n"), []byte(instead), 1), good.head}, 2, "replace the fragment")
	}
}

func TestHeadMayLag(t *testing.T) {
	dir, early := fill(t, 1)
	must(t, Append(dir, sample("killed before the head was written")))
	files{save(t, dir).ledger, early.head}.restore(t, dir)
	before := verify(t, dir)
	must(t, Append(dir, sample("next")))
	if after := verify(t, dir); len(before.Faults)+len(after.Faults) > 0 || after.Records != 3 {
		t.Errorf("before: %+v; after: %+v", before, after)
	}
}

func TestHeldLock(t *testing.T) {
	t.Parallel()
	dir, _ := fill(t, 1)
	head, _, err := openRegular(headPath(dir), os.O_RDONLY)
	must(t, err)
	defer head.Close()
	must(t, lock(head))
	if err := Append(dir, sample("blocked")); err == nil || !strings.Contains(err.Error(), "ledger.head locked") {
		t.Errorf("got %v, want an error that names the lock", err)
	}
}

func FuzzLedger(f *testing.F) {
	dir, good := fill(f, 2)
	f.Add(good.ledger, good.head)
	f.Add(good.ledger[:len(good.ledger)-40], good.head)
	f.Add([]byte("\n{\n"), []byte{})
	f.Fuzz(func(t *testing.T, ledger, head []byte) {
		files{ledger, head}.restore(t, dir)
		before := verify(t, dir)
		must(t, Append(dir, sample("new")))
		after := verify(t, dir)
		if len(before.Faults) == 0 && len(after.Faults) > 0 || after.Records != before.Records+1 {
			t.Errorf("before: %+v; after: %+v", before, after)
		}
		if latest, err := NewReader(dir, Filter{}).Latest(1); err != nil || len(latest) != 1 || latest[0].Target != "new" {
			t.Errorf("latest: %v, %v", latest, err)
		}
	})
}
