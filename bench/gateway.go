package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/ledger"
)

const callers = 16

var echoTools = [...]string{"read", "write", "large"}

// syncsPerWrite is what a consequential call costs: the claim and the receipt in
// the store, and the intent in the ledger.
const syncsPerWrite = 3

const gatewayPolicy = `version: 1
tools:
  mcp__echo__read: {effect: read, target: "item/{key}"}
  mcp__echo__large: {effect: read, target: "item/{key}"}
  mcp__echo__write: {effect: write, target: "item/{key}"}
allow: [mcp__echo__write]
`

// benchGateway times the gateway, evidence on, beside no proxy, a relay that reads
// nothing, one that also keeps the records, and supergateway. That has no stdio on both sides, so it and the gateway
// also take a stdio client to an HTTP server. All of it is done with each pair of
// ends, and the targets are judged with the pair that they were set for.
func benchGateway(rounds, calls int) error {
	dir, err := os.MkdirTemp("", "verge-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	built, errBuild := programs()
	peers, errPeers := installPeers()
	node, errNode := exec.LookPath("node")
	self, errSelf := os.Executable()
	w := &world{home: filepath.Join(dir, "home"), project: filepath.Join(dir, "home", "project"), verge: built.verge}
	if err := errors.Join(errBuild, errPeers, errNode, errSelf, w.write(map[string]string{"policy.yaml": gatewayPolicy})); err != nil {
		return err
	}
	var routes []*route
	pairs := []ends{decoding, bare}
	for _, e := range pairs {
		echo := httptest.NewServer(e)
		defer echo.Close()
		gateway := func(name string, upstream ...string) []string {
			return append([]string{name, w.verge, "gateway", "--name", "echo", "--policy", filepath.Join(w.home, "policy.yaml")}, upstream...)
		}
		for _, argv := range [][]string{
			{"direct", self, "gateway", "server", e.name},
			{"raw relay", self, "gateway", "relay", e.name},
			{"relay that keeps the records", self, "gateway", "recorder", e.name},
			gateway("verge", "--", self, "gateway", "server", e.name),
			gateway("verge, to HTTP", "--upstream", echo.URL),
			{"supergateway, to HTTP", node, "--no-warnings", filepath.Join(peers, "node_modules/supergateway/dist/index.js"), "--streamableHttp", echo.URL, "--logLevel", "none"},
		} {
			// Each is a server of its own, with its own pins and ledger.
			own := *w
			own.home = filepath.Join(dir, "home"+strconv.Itoa(len(routes)))
			own.project = filepath.Join(own.home, "project")
			if err := own.write(own.files()); err != nil {
				return err
			}
			r, err := stdioRoute(argv[0], e, own.command(argv[1:]...))
			if err != nil {
				return err
			}
			defer r.close()
			if err := r.greet(); err != nil {
				return err
			}
			r.state, routes = config.DefaultPlaces(own.home).State, append(routes, r)
		}
	}
	var syncs []float64
	for round := -1; round < rounds; round++ {
		for _, i := range rand.Perm(len(routes)) {
			if err := routes[i].measure(round >= 0); err != nil {
				return err
			}
		}
		took, err := timeSync(dir)
		if err != nil {
			return err
		}
		syncs = append(syncs, took)
	}

	for set := range slices.Chunk(routes, len(routes)/len(pairs)) {
		if err := compare(set, middle(syncs), calls); err != nil {
			return err
		}
	}
	return nil
}

// compare prints the routes between one pair of ends, and judges them if those decode.
func compare(routes []*route, diskSync float64, calls int) error {
	direct, relay, verge := routes[0], routes[1], routes[3]
	var t table
	fmt.Fprintf(&t, "%s\tRead, ms\tp99\tWrite, ms\tp99\t1 MiB, ms\tp99\tReads a second, %d callers\n", direct.title, callers)
	for _, r := range routes {
		var figures []float64
		for _, tool := range echoTools {
			figures = append(figures, r.figure(tool), r.figure(tool+" p99"))
		}
		t.row(r.name, append(figures, r.figure("rate"))...)
	}
	t.print()
	judged := direct.ends.name == decoding.name
	var early, late float64
	if judged {
		var err error
		if early, late, err = verge.watchMemory(calls); err != nil {
			return err
		}
	}
	// A read's receipt is recorded after its answer, so the gateway must end first.
	verge.close()
	report, err := ledger.Verify(verge.state)
	if made := int(verge.last.Load()) - 1; err != nil || len(report.Faults) > 0 || report.Records < 2*made {
		return errors.Join(err, fmt.Errorf("%d calls left %d records, with %d faults", made, report.Records, len(report.Faults)))
	}
	if !judged {
		return nil
	}
	added := func(r *route, measure string) float64 { return r.figure(measure) - direct.figure(measure) }
	if added(relay, "read") > 0 { // under load a relay can seem free, and then there is no ratio
		gatewayRead.record(added(verge, "read") / added(relay, "read"))
	}
	gatewayRate.record(verge.figure("rate") / relay.figure("rate"))
	gatewayWrite.record(added(verge, "write") - syncsPerWrite*diskSync)
	gatewayLarge.record(added(verge, "large"))
	gatewayMemory.record(late / early)
	fmt.Fprintf(out, "A write needs %d syncs, of %.2f ms each. Over %d calls the gateway held %.1f MiB early and %.1f late.\n\n", syncsPerWrite, diskSync, calls, early, late)
	return nil
}

// figure returns the median of a measure over the rounds.
func (r *route) figure(measure string) float64 { return middle(r.figures[measure]) }

func middle(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// measure takes one round's figures, each for a fixed time. Rounds are short and many,
// since a call's time halves or doubles when the kernel moves a process to another core.
func (r *route) measure(keep bool) error {
	const span = 60 * time.Millisecond
	figures := map[string]float64{}
	for _, tool := range echoTools {
		var times []float64
		for start := time.Now(); time.Since(start) < span; {
			begin := time.Now()
			if err := r.call(tool); err != nil {
				return err
			}
			times = append(times, time.Since(begin).Seconds()*1e3)
		}
		slices.Sort(times)
		figures[tool], figures[tool+" p99"] = middle(times), times[len(times)*99/100]
	}
	start, before := time.Now(), r.last.Load()
	if err := r.crowd(func() bool { return time.Since(start) < 2*span }); err != nil {
		return err
	}
	figures["rate"] = float64(r.last.Load()-before) / time.Since(start).Seconds()
	for name, value := range figures {
		if keep {
			r.figures[name] = append(r.figures[name], value)
		}
	}
	return nil
}

// crowd has all callers read, for as long as more holds.
func (r *route) crowd(more func() bool) error {
	var all sync.WaitGroup
	errs := make([]error, callers)
	for i := range errs {
		all.Go(func() {
			for errs[i] == nil && more() {
				errs[i] = r.call("read")
			}
		})
	}
	all.Wait()
	return errors.Join(errs...)
}

// watchMemory returns the median resident MiB in the first and the last third of a long run.
func (r *route) watchMemory(calls int) (early, late float64, err error) {
	const samples = 15
	var sizes []float64
	for range samples {
		until := r.last.Load() + int64(calls/samples)
		if err := r.crowd(func() bool { return r.last.Load() < until }); err != nil {
			return 0, 0, err
		}
		out, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(r.cmd.Process.Pid)).Output()
		if err != nil {
			return 0, 0, fmt.Errorf("ps: %w", err)
		}
		kib, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
		if err != nil {
			return 0, 0, err
		}
		sizes = append(sizes, kib/1024)
	}
	return middle(sizes[:samples/3]), middle(sizes[2*samples/3:]), nil
}

// timeSync returns the milliseconds that the disk takes to make one appended block durable.
func timeSync(dir string) (float64, error) {
	file, err := os.CreateTemp(dir, "sync")
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var times []float64
	for range 50 {
		_, err := file.Write(make([]byte, 4096))
		begin := time.Now()
		if err = errors.Join(err, file.Sync()); err != nil {
			return 0, err
		}
		times = append(times, time.Since(begin).Seconds()*1e3)
	}
	return middle(times), nil
}
