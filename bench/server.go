package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	clients  = 64
	loadSpan = 2 * time.Second
)

// listener is a server in a process of its own, so that its CPU time is known.
type listener struct {
	cmd *exec.Cmd
	url string
}

// listen starts a program that prints {"url": ...} once it serves.
func listen(cmd *exec.Cmd) (*listener, error) {
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	var first struct {
		URL string `json:"url"`
	}
	line, _ := bufio.NewReader(out).ReadBytes('\n') // a program that fails has said why
	if err := json.Unmarshal(line, &first); err != nil {
		return nil, errors.Join(errors.New("the server did not start"), cmd.Process.Kill(), cmd.Wait())
	}
	return &listener{cmd, first.URL}, nil
}

// stop returns the CPU time of the whole process, start-up and background work included.
func (l *listener) stop() (time.Duration, error) {
	err := errors.Join(l.cmd.Process.Signal(os.Interrupt), l.cmd.Wait())
	return l.cmd.ProcessState.UserTime() + l.cmd.ProcessState.SystemTime(), err
}

// serveEmpty is the floor: net/http with a handler that does nothing.
func serveEmpty() error {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt)
	fmt.Printf("{\"url\":\"http://%s\"}\n", l.Addr())
	go func() { _ = http.Serve(l, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})) }() // the client sees a failure
	<-stop
	return nil
}

// caller is one client with a connection and a token of its own.
type caller struct {
	client     *http.Client
	url, token string
	random     *rand.Rand
	reply      bytes.Buffer
}

// post sends a request, and fails unless the reply holds want.
func (c *caller) post(path string, body []byte, want string) error {
	r, err := http.NewRequest(http.MethodPost, c.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	r.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/json"}}
	response, err := c.client.Do(r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	c.reply.Reset()
	if _, err = io.Copy(&c.reply, response.Body); err == nil && (response.StatusCode != http.StatusOK || !bytes.Contains(c.reply.Bytes(), []byte(want))) {
		err = fmt.Errorf("%s was answered with %s %s, and not %s", body, response.Status, &c.reply, want)
	}
	return err
}

// figures is what one run measured.
type figures struct {
	done     int
	rate     float64
	p50, p99 time.Duration
	// cpu is the server's for each operation, and clientCPU the clients'.
	cpu, clientCPU time.Duration
}

// load has all clients repeat an operation for a while, and then stops the server.
func load(l *listener, tokens []string, operation func(*caller) error) (figures, error) {
	transport := &http.Transport{MaxIdleConnsPerHost: clients}
	var all sync.WaitGroup
	var failed atomic.Pointer[error]
	times, begin, spent := make([][]time.Duration, clients), time.Now(), ownCPU()
	for i := range clients {
		c := &caller{client: &http.Client{Transport: transport}, url: l.url, token: tokens[i%len(tokens)], random: rand.New(rand.NewPCG(rand.Uint64(), 0))}
		all.Go(func() {
			for at := time.Now(); at.Sub(begin) < loadSpan && failed.Load() == nil; at = time.Now() {
				if err := operation(c); err != nil {
					failed.Store(&err)
				}
				times[i] = append(times[i], time.Since(at))
			}
		})
	}
	all.Wait()
	spent = ownCPU() - spent
	took, sorted := time.Since(begin), slices.Sorted(slices.Values(slices.Concat(times...)))
	transport.CloseIdleConnections()
	cpu, err := l.stop()
	if first := failed.Load(); first != nil || err != nil {
		return figures{}, *cmp.Or(first, &err)
	}
	n := len(sorted)
	return figures{n, float64(n) / took.Seconds(), sorted[n/2], sorted[n*99/100], cpu / time.Duration(n), spent / time.Duration(n)}, nil
}

// team is the verge program, with a home of its own.
type team struct{ verge, home string }

func (t team) command(database string, args ...string) *exec.Cmd {
	cmd := exec.Command(t.verge, args...)
	cmd.Env = []string{"HOME=" + t.home, "VERGE_DATABASE=" + database}
	return cmd
}

// run measures verge serve with its default settings, but for the rate limit.
func (t team) run(database string, operation func(*caller) error, flags ...string) (figures, error) {
	defer os.RemoveAll(filepath.Join(t.home, ".local"))
	var tokens []string
	for i := range 8 {
		secret, err := t.command(database, "token", "create", "--agent", "bench", "--user", fmt.Sprint("user", i)).Output()
		if err != nil {
			return figures{}, fmt.Errorf("verge token create: %w", err)
		}
		tokens = append(tokens, strings.TrimSpace(string(secret)))
	}
	serve := []string{"serve", "--json", "--listen", "127.0.0.1:0", "--rate", "1e6", "--policy", filepath.Join(t.home, "policy.yaml")}
	l, err := listen(t.command(database, append(serve, flags...)...))
	if err != nil {
		return figures{}, err
	}
	f, err := load(l, tokens, operation)
	if err == nil {
		err = checkEvidence(database, filepath.Join(t.home, ".local/state/verge/server"), f.done)
	}
	return f, err
}

func benchServer(rounds int) error {
	home, err := os.MkdirTemp("", "verge-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	built, err := programs()
	if err != nil {
		return err
	}
	t := team{built.verge, home}
	self, err := os.Executable()
	if err = cmp.Or(err, os.WriteFile(filepath.Join(home, "policy.yaml"), serverPolicy(), 0o600)); err != nil {
		return err
	}
	return withPostgres(func(fresh func() string) error {
		evaluations := func(c *caller) error { body, want := evaluation(c.random); return c.post(evaluationPath, body, want) }
		rows := []serverRow{
			{name: "empty net/http handler", run: func() (figures, error) {
				l, err := listen(exec.Command(self, "server", "empty"))
				if err != nil {
					return figures{}, err
				}
				return load(l, []string{"none"}, func(c *caller) error { body, _ := evaluation(c.random); return c.post(evaluationPath, body, "") })
			}},
			{name: "evaluations, embedded store", run: func() (figures, error) { return t.run("", evaluations) }},
			{name: "evaluations, PostgreSQL with `--spool`", run: func() (figures, error) { return t.run(fresh(), evaluations, "--spool", filepath.Join(home, "spool")) }},
			{name: "evaluations, PostgreSQL", run: func() (figures, error) { return t.run(fresh(), evaluations) }},
			{name: "claims, PostgreSQL", run: func() (figures, error) { return t.run(fresh(), claim) }},
			{name: "claims with receipts, PostgreSQL", run: func() (figures, error) { return t.run(fresh(), claimAndReport) }},
		}
		for round := range rounds {
			for i := range rows {
				if i >= judgedRows && round > 0 {
					break
				}
				f, err := rows[i].run()
				if err != nil {
					return fmt.Errorf("%s: %w", rows[i].name, err)
				}
				rows[i].runs = append(rows[i].runs, f)
			}
		}
		reportServer(rows)
		return nil
	})
}

// judgedRows counts the floor and the evaluations. The rows after them run once.
const judgedRows = 4

type serverRow struct {
	name string
	run  func() (figures, error)
	runs []figures
}

// typical returns the run with the median rate.
func (r serverRow) typical() figures {
	return slices.SortedFunc(slices.Values(r.runs), func(a, b figures) int { return cmp.Compare(a.rate, b.rate) })[len(r.runs)/2]
}

func reportServer(rows []serverRow) {
	floor := rows[0].typical().rate
	var t table
	fmt.Fprintf(&t, "%d clients\tA second\tOf the floor\tMedian ms\tp99 ms\tServer's CPU, µs each\tClient's\n", clients)
	for i, row := range rows {
		f := row.typical()
		t.row(row.name, f.rate, f.rate/floor, ms(f.p50), ms(f.p99), ms(f.cpu)*1e3, ms(f.clientCPU)*1e3)
		if i > 0 && i < judgedRows {
			evaluationRate.record(f.rate / floor)
		}
	}
	t.print()
}
