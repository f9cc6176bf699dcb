package gate_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/authority/sqlite"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/ledger"
)

// childFlag makes the test binary a process that uses a gate.
const childFlag = "-gate-child"

// playChild never returns, if this process is a child.
func playChild() {
	if len(os.Args) < 2 || os.Args[1] != childFlag {
		return
	}
	number := func(i int) int { n, _ := strconv.Atoi(os.Args[i]); return n }
	var err error
	if role, home := os.Args[2], os.Args[3]; role == "racer" {
		err = race(home, os.Args[4])
	} else {
		err = (&victim{home: home, flaw: role, left: number(5)}).pay(number(4))
	}
	if err != nil {
		fmt.Println("error", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func child(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], append([]string{childFlag}, args...)...)
	cmd.Env = []string{}
	return cmd
}

func withSQLite() gate.Options { return gate.Options{Store: sqlite.Open} }

func openAt(o gate.Options, home string) *gate.Gate {
	return o.Open(config.Places{Home: home, User: home + "/.config/verge", State: config.DefaultPlaces(home).State}, home+"/project")
}

// race makes one payment, once its standard input closes.
func race(home, id string) error {
	g := openAt(withSQLite(), home)
	defer g.Close()
	_, _ = io.ReadAll(os.Stdin)
	_, err := g.Dispatch(context.Background(), pay(id, 9000), gate.Handler{Run: func(context.Context, *gate.Ticket) ([]byte, error) {
		fmt.Print("paid")
		return nil, nil
	}})
	if errors.Is(err, authority.ErrBudget) {
		fmt.Print("refused")
		return nil
	}
	return err
}

func TestBudgetHoldsAcrossProcesses(t *testing.T) {
	for range 10 {
		s := newService(t, allowAll+budget)
		gun, trigger, err := os.Pipe()
		must(t, err)
		var racers []*exec.Cmd
		for _, id := range []string{"1", "2", "3"} {
			cmd := child(t, "racer", s.places.Home, id)
			cmd.Stdin, cmd.Stdout = gun, new(bytes.Buffer)
			must(t, cmd.Start())
			racers = append(racers, cmd)
		}
		must(t, errors.Join(gun.Close(), trigger.Close()))
		var ends []string
		for _, cmd := range racers {
			_ = cmd.Wait() // its output says how it ended
			ends = append(ends, fmt.Sprint(cmd.Stdout))
		}
		if slices.Sort(ends); strings.Join(ends, " ") != "paid refused refused" {
			t.Fatalf("%q", ends)
		}
	}
}

// The flaws that a victim can have, to show that the test notices them.
const (
	sound      = "sound"
	lateClaim  = "claim after the dispatch"
	lateIntent = "intent after the dispatch"
)

// victim makes numbered payments until it kills itself. Its steps are the moments
// before and after all that the gate does to the store, the ledger and the backend.
type victim struct {
	authority.Store
	home, flaw string
	// left is the number of steps to live. At zero it makes one payment, and exits.
	left int
	// claim and intent are what a flaw has put off.
	claim  authority.Claim
	intent *ledger.Record
}

func (v *victim) step(name string) {
	if v.left--; v.left == 0 {
		fmt.Println("killed", name)
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		time.Sleep(time.Minute)
	}
}

func (v *victim) around(name string) func() {
	v.step("before " + name)
	return func() { v.step("after " + name) }
}

func (v *victim) Prepare(ctx context.Context, now time.Time, c authority.Claim) (authority.Result, error) {
	defer v.around("prepare")()
	return v.Store.Prepare(ctx, now, c)
}

func (v *victim) Approve(ctx context.Context, now time.Time, id string, vote authority.Vote) (authority.Approval, error) {
	defer v.around("approve")()
	return v.Store.Approve(ctx, now, id, vote)
}

func (v *victim) Claim(ctx context.Context, now time.Time, c authority.Claim) (authority.Result, error) {
	defer v.around("claim")()
	if v.flaw != lateClaim {
		return v.Store.Claim(ctx, now, c)
	}
	result, err := v.Store.Prepare(ctx, now, c)
	if result.Status == authority.Ready {
		v.claim, result.Status, result.Dispatch = c, authority.Claimed, new(authority.NewDispatch(now, c, nil))
	}
	return result, err
}

func (v *victim) Finish(ctx context.Context, now time.Time, id string, o authority.Outcome) (authority.Dispatch, error) {
	defer v.around("finish")()
	if v.flaw == lateClaim {
		result, err := v.Store.Claim(ctx, now, v.claim)
		if err != nil {
			return authority.Dispatch{}, err
		}
		id = result.Dispatch.ID
	}
	return v.Store.Finish(ctx, now, id, o)
}

func (v *victim) Reconcile(ctx context.Context, now time.Time, id string, o authority.Outcome) (authority.Dispatch, error) {
	defer v.around("reconcile")()
	return v.Store.Reconcile(ctx, now, id, o)
}

func (v *victim) record(state string, r *ledger.Record) error {
	defer v.around("the " + string(r.Kind) + " record")()
	if v.flaw == lateIntent && r.Kind == ledger.KindIntent {
		v.intent = r
		return nil
	}
	if late := v.intent; late != nil {
		v.intent = nil
		return errors.Join(ledger.Append(state, late), ledger.Append(state, r))
	}
	return ledger.Append(state, r)
}

// run is the backend: a file with a line for each call, which no kill can tear.
func (v *victim) run(_ context.Context, t *gate.Ticket) ([]byte, error) {
	defer v.around("the backend")()
	file, err := os.OpenFile(filepath.Join(v.home, "backend"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintln(file, t.Decision.Action.Target, t.Dispatch.ID)
	return []byte("paid"), errors.Join(err, file.Close())
}

func (v *victim) observe(_ context.Context, d authority.Dispatch) (authority.Outcome, error) {
	defer v.around("the observer")()
	calls, err := os.ReadFile(filepath.Join(v.home, "backend"))
	if bytes.Contains(calls, []byte(d.ID)) {
		return authority.Outcome{State: authority.Succeeded, By: "user1"}, err
	}
	return authority.Outcome{State: authority.Failed, By: "user1"}, err
}

// pay goes on from payment n, which an earlier victim may have begun. Every other
// one needs approval, and every other pair has a person in place of an observer.
func (v *victim) pay(n int) error {
	ctx, once := context.Background(), v.left == 0
	g := openAt(gate.Options{Append: v.record, Store: func(ctx context.Context, state string) (_ authority.Store, err error) {
		defer v.around("opening the store")()
		v.Store, err = sqlite.Open(ctx, state)
		return v, err
	}}, v.home)
	for {
		h := gate.Handler{Run: v.run, Ask: func(ctx context.Context, a authority.Approval) error {
			_, err := g.Approve(ctx, a.ID, financeVote("approver1"))
			return err
		}}
		if n%4 < 2 {
			h.Observe = v.observe
		}
		id := strconv.Itoa(n)
		t, err := g.Dispatch(ctx, keyed(id, pay(id, 100+n%2)), h)
		if errors.Is(err, authority.ErrUnknownOutcome) && h.Observe == nil {
			var found authority.Outcome
			if found, err = v.observe(ctx, *t.Dispatch); err == nil {
				_, err = g.Reconcile(ctx, t.Dispatch.ID, found)
			}
		} else if err == nil {
			n++
			if fmt.Println("next", n); once {
				return g.Close()
			}
		}
		if err != nil {
			return err
		}
	}
}

// massacre kills one victim after another on one machine, at steps that the seed
// chooses. It returns the steps, the number of payments, and what went wrong.
func massacre(t *testing.T, s *service, flaw string, seed uint64, kills int) (steps []string, payments int, faults []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i := 0; i <= kills; i++ {
		life := 1 + random.IntN(48)
		if i == kills {
			life = 0 // a survivor finishes the last payment
		}
		out, err := child(t, flaw, s.places.Home, strconv.Itoa(payments), strconv.Itoa(life)).CombinedOutput()
		for line := range strings.Lines(string(out)) {
			switch word, rest, _ := strings.Cut(strings.TrimSpace(line), " "); {
			case word == "next":
				payments, _ = strconv.Atoi(rest)
			case word == "killed" && err != nil:
				steps = append(steps, rest)
			default:
				return steps, payments, []string{string(out)}
			}
		}
	}

	if report, err := ledger.Verify(s.places.State); err != nil || len(report.Faults) > 0 {
		faults = append(faults, fmt.Sprint("the ledger does not verify: ", report.Faults, err))
	}
	intents, paid := map[string]bool{}, map[string]bool{}
	for _, r := range readLedger(t, s.places) {
		if r.Kind == ledger.KindIntent {
			intents[r.Target+" "+r.Dispatch+"\n"] = true
		}
	}
	calls, _ := os.ReadFile(s.path("~/backend"))
	for call := range strings.Lines(string(calls)) {
		target, _, _ := strings.Cut(call, " ")
		if paid[target] {
			faults = append(faults, "second dispatch: "+call)
		}
		if paid[target] = true; !intents[call] {
			faults = append(faults, "dispatch without a record: "+call)
		}
	}
	if len(paid) != payments {
		faults = append(faults, fmt.Sprintf("%d payments were reported, and %d made", payments, len(paid)))
	}
	return steps, payments, faults
}

func newBank(t *testing.T) *service {
	s := newService(t, askFinance+"budgets: [{rule: "+crm+", count: 100000, per: 24h}]\n")
	s.write(t, "~/backend", "")
	return s
}

func TestCrashAtEveryStep(t *testing.T) {
	const machines, kills = 4, 1000
	var mu sync.Mutex
	var all sync.WaitGroup
	killed, total, payments := map[string]int{}, 0, 0
	for seed := range uint64(machines) {
		s := newBank(t)
		all.Go(func() {
			steps, made, faults := massacre(t, s, sound, seed, kills/machines)
			for _, fault := range faults {
				t.Errorf("seed %d: %s", seed, fault)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, step := range steps {
				killed[step]++
			}
			total, payments = total+len(steps), payments+made
		})
	}
	if all.Wait(); total != kills {
		t.Errorf("%d kills, want %d", total, kills)
	}
	for _, name := range []string{
		"opening the store", "prepare", "approve", "claim", "the backend", "finish", "the observer", "reconcile",
		"the decision record", "the approval record", "the intent record", "the receipt record", "the outcome record", "the reconciliation record",
	} {
		if killed["before "+name] == 0 || killed["after "+name] == 0 {
			t.Errorf("no kill both before and after %s", name)
		}
	}
	t.Logf("%d kills at %d steps, over %d payments", total, len(killed), payments)
}

func TestCrashTestNoticesAWrongOrder(t *testing.T) {
	for flaw, want := range map[string]string{lateClaim: "second dispatch", lateIntent: "dispatch without a record"} {
		t.Run(flaw, func(t *testing.T) {
			t.Parallel()
			_, _, faults := massacre(t, newBank(t), flaw, 0, 40)
			if !slices.ContainsFunc(faults, func(fault string) bool { return strings.HasPrefix(fault, want) }) {
				t.Errorf("want a %s, got %q", want, faults)
			}
		})
	}
}
