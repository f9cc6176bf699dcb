// Bench measures what Verge adds to a tool call: a whole hook process, ledger
// write included, against an empty Go program.
//
//	go run ./bench
//
// Verge is installed as the README says, by "go run", in a temporary home. The
// runs are interleaved, so that load on the machine falls on both programs
// alike. The exit status is 1 if the target is missed.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
)

// target is the most that the median hook may take, in empty programs.
const target = 3.0

const warmUpRounds = 10

// subject is one command line with one input, and its times.
type subject struct {
	name  string
	argv  []string
	input []byte
	// verdict is the answer that the hook must give. A hook that failed early
	// would look fast.
	verdict string
	times   []time.Duration
}

func main() {
	rounds := flag.Int("rounds", 300, "how often to run each case")
	flag.Parse()
	if err := run(max(*rounds, 1)); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(rounds int) error {
	dir, err := os.MkdirTemp("", "verge-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	w, err := newWorld(dir)
	if err != nil {
		return err
	}
	var calls []*subject
	for _, c := range cases() {
		input, err := w.event(c)
		if err != nil {
			return err
		}
		calls = append(calls, &subject{name: c.name, argv: w.hook, input: input, verdict: c.verdict})
	}
	floor := &subject{name: "empty Go program", argv: []string{w.empty}, input: calls[0].input, verdict: "pass"}
	start := &subject{name: "start-up alone", argv: w.hook, verdict: "pass",
		input: fmt.Appendf(nil, `{"hook_event_name":"SessionStart","cwd":%q}`, w.project)}

	all := append([]*subject{floor, start}, calls...)
	order := slices.Clone(all)
	for round := -warmUpRounds; round < rounds; round++ {
		rand.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		for _, s := range order {
			took, err := w.time(s)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			if round >= 0 {
				s.times = append(s.times, took)
			}
		}
	}
	if err := w.checkLedger(len(calls) * (warmUpRounds + rounds)); err != nil {
		return err
	}

	overall := &subject{name: "all calls"}
	for _, s := range calls {
		overall.times = append(overall.times, s.times...)
	}
	ratio := func(s *subject) float64 { return float64(median(s.times)) / float64(median(floor.times)) }
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tbest ms\tmedian ms\tratio")
	for _, s := range append(all, overall) {
		fmt.Fprintf(table, "%s\t%.2f\t%.2f\t%.2f\n", s.name, slices.Min(s.times).Seconds()*1e3, median(s.times).Seconds()*1e3, ratio(s))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if ratio(overall) > target {
		return fmt.Errorf("the ratio %.2f is above the target of %.1f", ratio(overall), target)
	}
	return nil
}

// time runs a subject as the client would, with pipes for input and output.
func (w *world) time(s *subject) (time.Duration, error) {
	var stdout, stderr bytes.Buffer
	cmd := w.command(s.argv...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(s.input), &stdout, &stderr
	begin := time.Now()
	err := cmd.Run()
	took := time.Since(begin)
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 2) {
		return 0, err
	}
	var reply struct {
		Output struct {
			Decision string `json:"permissionDecision"`
		} `json:"hookSpecificOutput"`
	}
	if stdout.Len() == 0 && err == nil {
		reply.Output.Decision = "pass"
	} else if err := json.Unmarshal(stdout.Bytes(), &reply); err != nil {
		return 0, fmt.Errorf("%s: %w: %s", filepath.Base(s.argv[0]), err, &stderr)
	}
	if reply.Output.Decision != s.verdict {
		return 0, fmt.Errorf("expected %s, but the hook said %s %s", s.verdict, reply.Output.Decision, &stdout)
	}
	return took, nil
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
