package judge

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/verge/verge/internal/testenv"
)

var (
	seeds       = flag.String("seeds", "0:2000", "the seeds to judge, as FROM:TO")
	command     = flag.String("command", "", "judge this command instead of generated ones")
	listUnknown = flag.Bool("unknown", false, "list the commands that come out unknown")
)

// maxUnknown is the share of commands that may come out unknown, so that the
// analysis cannot pass by giving up.
const maxUnknown = 0.15

func TestGenerated(t *testing.T) {
	needSandbox(t)
	var from, to uint64
	if _, err := fmt.Sscanf(*seeds, "%d:%d", &from, &to); err != nil || from >= to {
		t.Fatalf("-seeds=%s: give a range such as 0:100000", *seeds)
	}
	jobs := []job{{Commands: []string{*command}}}
	if *command == "" {
		jobs = nil
		share := min((to-from)/uint64(runtime.GOMAXPROCS(0))+1, 1000)
		for ; from < to; from += share {
			jobs = append(jobs, job{From: from, To: min(from+share, to)})
		}
	}
	r := runAll(t, jobs)

	unknown, reasons := 0, slices.Sorted(maps.Keys(r.Unknown))
	slices.SortStableFunc(reasons, func(a, b string) int { return cmp.Compare(len(r.Unknown[b]), len(r.Unknown[a])) })
	for i, reason := range reasons {
		if *listUnknown {
			for _, command := range r.Unknown[reason] {
				t.Logf("%s: %s", reason, strings.ReplaceAll(command, "\n", "⏎"))
			}
		}
		unknown += len(r.Unknown[reason])
		reasons[i] = fmt.Sprint(reason, " ", len(r.Unknown[reason]))
	}
	share := float64(unknown) / float64(r.Commands)
	t.Logf("%d commands, %d run and compared (%d need a rule, %d events, %d timed out), %d with an unpredicted effect, %d unknown (%.1f%%): %s",
		r.Commands, r.Judged, r.NeedRule, r.Events, r.TimedOut, len(r.Misses), unknown, 100*share, strings.Join(reasons[:min(len(reasons), 12)], ", "))
	// A small sample says little about the share.
	if r.Commands >= 1000 && share > maxUnknown {
		t.Errorf("%.1f%% came out unknown, and the limit is %.0f%%", 100*share, 100*maxUnknown)
	}
}

// runAll does the jobs, one to a processor, and fails the test for each miss.
func runAll(t *testing.T, jobs []job) report {
	total := report{Unknown: map[string][]string{}}
	var mu sync.Mutex
	var running sync.WaitGroup
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	for _, j := range jobs {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			r, err := j.run()
			if err != nil {
				t.Error(err)
			}
			for _, m := range r.Misses {
				t.Errorf("seed %d: %s\n  unpredicted: %s", m.Seed, strings.ReplaceAll(m.Command, "\n", "⏎"), strings.Join(m.Events[:min(len(m.Events), 6)], ", "))
			}
			mu.Lock()
			defer mu.Unlock()
			total.add(r)
		})
	}
	running.Wait()
	return total
}

// TestWrongEntry describes ptx, which Verge lacks, rightly and wrongly. It reads
// its operands and the file after -i.
func TestWrongEntry(t *testing.T) {
	needSandbox(t)
	testenv.Tool(t, "ptx")
	for _, c := range []struct {
		name, flags, args string
		wrong             bool
	}{
		{"right", "-f -i=read", "read...", false},
		{"operands taken for text", "-f -i=read", "text...", true},
		{"a file option taken for text", "-f -i=", "read...", true},
		{"a switch taken to have a value", "-f= -i=read", "read...", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, err := job{To: 60, Extra: &description{"ptx", c.flags, c.args}}.run()
			if err != nil {
				t.Fatal(err)
			}
			if noticed := len(r.Misses) > 0; noticed != c.wrong || r.Judged == 0 {
				t.Errorf("%d commands judged, with these misses: %v", r.Judged, r.Misses)
			}
		})
	}
}

// TestEveryKindOfEvent claims that programs do nothing, and expects to hear what they do.
func TestEveryKindOfEvent(t *testing.T) {
	needSandbox(t)
	for _, c := range []struct{ program, args, want string }{
		{"ptx", "link", "read .env"},
		{"ptx", "a.txt ~/.ssh/id", "read a.txt, read ~/.ssh/id"},
		{"setarch", "--addr-no-randomize /usr/bin/mkdir 'new folder'", "changed new folder, started /usr/bin/mkdir"},
		{"setarch", "--addr-no-randomize /usr/bin/unlink inner", "removed inner, started /usr/bin/unlink"},
	} {
		t.Run(c.program, func(t *testing.T) {
			testenv.Tool(t, c.program)
			r, err := job{Commands: []string{c.program + " " + c.args}, Extra: &description{c.program, "--addr-no-randomize", "text..."}}.run()
			if err != nil {
				t.Fatal(err)
			}
			if len(r.Misses) != 1 || strings.Join(r.Misses[0].Events, ", ") != c.want {
				t.Errorf("got %v, want %s", r.Misses, c.want)
			}
		})
	}
}
