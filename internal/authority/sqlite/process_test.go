package sqlite

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/authority/storetest"
)

const claimantVariable = "VERGE_TEST_CLAIMANT"

func TestMain(m *testing.M) {
	if os.Getenv(claimantVariable) != "" {
		claimant(os.Args[1], claimOf(os.Args[2], os.Args[3]))
		return
	}
	m.Run()
}

func claimOf(kind, account string) authority.Claim {
	claim := storetest.Payment(account, "9000")
	switch kind {
	case "budget":
		claim.Budgets = []authority.Budget{{Key: "daily", Limits: authority.Limits{Amount: "10000"}, Per: 24 * time.Hour}}
	case "approval":
		// Unobserved calls do not join, so the approval alone keeps them apart.
		claim.Ask, claim.Unobserved = &authority.Ask{}, true
	}
	return claim
}

// claimant is the other process. It waits for a line, opens the store, claims,
// prints the answer, and stays until its input ends.
func claimant(state string, claim authority.Claim) {
	fmt.Println("ready")
	input := bufio.NewScanner(os.Stdin)
	input.Scan()
	var result authority.Result
	store, err := Open(context.Background(), state)
	if err == nil {
		defer store.Close()
		result, err = store.Claim(context.Background(), time.Now(), claim)
	}
	switch {
	case errors.Is(err, authority.ErrBudget):
		fmt.Println(authority.ErrBudget)
	case err != nil:
		fmt.Println(err)
	default:
		fmt.Println(result.Status)
	}
	input.Scan()
}

// race starts one process for each account, lets all go at once, and counts their
// answers. The processes live on until they are killed or the test ends.
func race(t *testing.T, state, kind string, accounts ...string) (map[string]int, []*exec.Cmd) {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	var commands []*exec.Cmd
	var inputs []io.Writer
	var outputs []*bufio.Scanner
	for _, account := range accounts {
		command := exec.Command(self, state, kind, account)
		command.Env, command.Stderr = []string{claimantVariable + "=1"}, os.Stderr
		input, err := command.StdinPipe()
		check(t, err)
		output, err := command.StdoutPipe()
		check(t, err)
		check(t, command.Start())
		t.Cleanup(func() { _, _ = input.Close(), command.Wait() })
		lines := bufio.NewScanner(output)
		lines.Scan()
		commands, inputs, outputs = append(commands, command), append(inputs, input), append(outputs, lines)
	}
	for _, input := range inputs {
		fmt.Fprintln(input)
	}
	answers := map[string]int{}
	for _, lines := range outputs {
		lines.Scan()
		answers[lines.Text()]++
	}
	return answers, commands
}

// Each round begins with no database, so the processes race to create it too.
func TestProcessesShareABudget(t *testing.T) {
	for round := range 10 {
		t.Run(strconv.Itoa(round), func(t *testing.T) {
			got, _ := race(t, t.TempDir(), "budget", "1", "2", "3")
			if want := map[string]int{"claimed": 1, "over budget": 2}; !maps.Equal(got, want) {
				t.Errorf("three payments of 9,000 under a budget of 10,000: got %v, want %v", got, want)
			}
		})
	}
}

func TestProcessesUseAnApprovalOnce(t *testing.T) {
	for round := range 5 {
		t.Run(strconv.Itoa(round), func(t *testing.T) {
			state := t.TempDir()
			store := mustOpen(t, state)
			result, err := store.Claim(t.Context(), time.Now(), claimOf("approval", "1"))
			check(t, err)
			_, err = store.Approve(t.Context(), time.Now(), result.Approval.ID, authority.Vote{By: "approver"})
			check(t, errors.Join(err, store.Close()))
			got, _ := race(t, state, "approval", strings.Fields("1 1 1 1 1 1")...)
			if want := map[string]int{"claimed": 1, "waiting": 5}; !maps.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestKilledOwnerIsNoticedAtOnce(t *testing.T) {
	state, claim := t.TempDir(), claimOf("plain", "1")
	_, owners := race(t, state, "plain", "1")
	store, now := mustOpen(t, state), time.Now()
	joined, err := store.Claim(t.Context(), now, claim)
	if err != nil || joined.Status != authority.Joined {
		t.Fatalf("while the owner lives: %q, %v", joined.Status, err)
	}
	check(t, owners[0].Process.Kill())

	// The clock stands still, so the lease cannot be what ends the wait.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	dispatch, err := authority.AwaitDispatch(ctx, store, func() time.Time { return now }, joined.Dispatch.ID)
	if err != nil || dispatch.State != authority.Unknown {
		t.Fatalf("after the kill: %q, %v", dispatch.State, err)
	}
	_, err = store.Claim(t.Context(), now, claimOf("plain", "2"))
	check(t, err)
	if files, _ := os.ReadDir(filepath.Join(state, "owners")); len(files) != 1 {
		t.Errorf("%d owners' files, want only the living one's", len(files))
	}
	if _, err := store.Claim(t.Context(), now, claim); !errors.Is(err, authority.ErrUnknownOutcome) {
		t.Errorf("the retry: %v", err)
	}
}
