// Bench times every door of Verge beside its peer or floor, prints the figures as
// Markdown, and ends with a table of the targets. docs/performance.md has the methods.
//
//	go run ./bench
//	go run ./bench hook gateway
//	go run ./bench audit DIR...
//	go run ./bench -page docs/performance.md
//
// Verge runs only in temporary homes. A door that fails says why, and the others go
// on. The exit status is 1 if a door failed or a target was missed.
package main

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"
)

var (
	short      = flag.Bool("short", false, "only prove that each part works, with few rounds and a twentieth of the records and calls")
	roundsFlag = flag.Int("rounds", 0, "how often to run each case, in place of each door's own number")
	callsFlag  = flag.Int("calls", 0, "over how many calls to watch the gateway's memory (default a million)")
	seed       = flag.Uint64("seed", rand.Uint64N(1e6), "the seed of the drawn rules, calls and cases")
	page       = flag.String("page", "", "also put the figures into this Markdown `file`, between its marks")
)

// patience is how long a door may take before the run goes on without it.
const patience = 6 * time.Minute

// out takes the running door's figures.
var out io.Writer = os.Stdout

// repositories are the folders named on the command line, for the audit.
var repositories []string

type door struct {
	name string
	run  func() error
}

var doors = []door{
	{"hook", benchHook},
	{"decision", benchDecision},
	{"check", benchCheck},
	{"sandbox", func() error { return benchSandbox(rounds(21)) }},
	{"gateway", func() error { return benchGateway(rounds(11), cmp.Or(*callsFlag, million())) }},
	{"library", benchLibrary},
	{"server", func() error { return benchServer(rounds(3)) }},
	{"search", benchSearch},
	{"audit", func() error { return benchAudit(rounds(3), repositories) }},
	{"test", benchTest},
	{"report", benchReport},
}

// parts are the servers and relays that the doors start from this same program.
var parts = map[string]func() error{
	"server empty":              serveEmpty,
	"gateway server decoding":   func() error { return decoding.serve(os.Stdin, os.Stdout) },
	"gateway server bare":       func() error { return bare.serve(os.Stdin, os.Stdout) },
	"gateway relay decoding":    func() error { return rawRelay(decoding) },
	"gateway recorder decoding": func() error { return recordingRelay(decoding) },
	"gateway recorder bare":     func() error { return recordingRelay(bare) },
	"gateway relay bare":        func() error { return rawRelay(bare) },
}

func main() {
	flag.Parse()
	run := parts[strings.Join(flag.Args(), " ")]
	if run == nil {
		run = runDoors
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func rounds(usual int) int {
	if *short {
		usual = max(usual/20, 1)
	}
	return cmp.Or(max(*roundsFlag, 0), usual)
}

// million is the number of records or calls in a long history.
func million() int {
	if *short {
		return 50_000
	}
	return 1_000_000
}

// choose returns the doors that args name, or all. Other words are repositories.
func choose(args []string) (chosen []door, err error) {
	for _, arg := range args {
		if at := slices.IndexFunc(doors, func(d door) bool { return d.name == arg }); at >= 0 {
			chosen = append(chosen, doors[at])
		} else if info, err := os.Stat(arg); err == nil && info.IsDir() {
			repositories = append(repositories, arg)
		} else {
			var names []string
			for _, d := range doors {
				names = append(names, d.name)
			}
			return nil, fmt.Errorf("%q is neither a repository to audit nor one of the doors: %s", arg, strings.Join(names, ", "))
		}
	}
	if chosen == nil {
		return doors, nil
	}
	return chosen, nil
}

func runDoors() error {
	chosen, err := choose(flag.Args())
	if err != nil {
		return err
	}
	if *short && *page != "" {
		return errors.New("the figures of -short are not fit for a page; leave out one of the two")
	}
	if scratch, err = os.MkdirTemp("", "verge-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	var failed []error
	for _, d := range chosen {
		var figures bytes.Buffer
		out = io.MultiWriter(os.Stdout, &figures)
		fmt.Printf("## %s\n\n", d.name)
		begin := time.Now()
		if err := d.attempt(); err != nil {
			fmt.Printf("Failed: %v\n\n", err)
			doubt(d)
			first, _, _ := strings.Cut(err.Error(), "\n")
			failed = append(failed, fmt.Errorf("%s failed: %s", d.name, first))
		} else if *page != "" {
			failed = append(failed, fillPage(*page, d, figures.String()))
		}
		fmt.Printf("That took %.0f s.\n\n", time.Since(begin).Seconds())
	}
	fmt.Printf("## Targets\n\n")
	if *short {
		fmt.Printf("With -short the inputs are too small and the rounds too few to judge by.\n\n")
	}
	return errors.Join(append(failed, summarize(os.Stdout, chosen))...)
}

// attempt runs a door so that neither a panic nor a hang ends the whole run.
func (d door) attempt() error {
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("panic: %v", cause)
			}
		}()
		done <- d.run()
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(patience):
		return fmt.Errorf("no end after %v; it may still be running, and slow what follows", patience)
	}
}
