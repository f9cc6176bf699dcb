//go:build unix

package records

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/verge/verge/internal/testenv"
)

// world is one test's empty database.
type world struct {
	*testing.T
	options Options
	now     time.Time
	// cluster is nil on SQLite.
	cluster *testenv.Postgres
}

// TestSuite runs the same tests on both engines.
func TestSuite(t *testing.T) {
	tests := tableTests()
	maps.Copy(tests, evidenceTests())
	maps.Copy(tests, intakeTests())
	maps.Copy(tests, spoolTests())
	for _, engine := range []string{"sqlite", "postgres"} {
		t.Run(engine, func(t *testing.T) {
			var cluster *testenv.Postgres
			if engine == "postgres" {
				cluster = testenv.StartPostgres(t)
			}
			for _, name := range slices.Sorted(maps.Keys(tests)) {
				t.Run(name, func(t *testing.T) {
					tests[name](&world{T: t, options: empty(t, cluster), now: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), cluster: cluster})
				})
			}
		})
	}
}

func empty(t testing.TB, cluster *testenv.Postgres) Options {
	if cluster == nil {
		return Options{State: t.TempDir(), Spool: t.TempDir()}
	}
	return Options{Database: cluster.Schema(t), Spool: t.TempDir()}
}

// open starts one more replica.
func (w *world) open() *DB {
	w.Helper()
	d, err := Open(w.Context(), w.options)
	w.is(err, nil)
	w.Cleanup(func() { d.Close() })
	return d
}

func (w *world) is(err, want error) {
	w.Helper()
	if !errors.Is(err, want) {
		w.Fatalf("got the error %v, want %v", err, want)
	}
}

func equal[T comparable](w *world, got, want T) {
	w.Helper()
	if got != want {
		w.Fatalf("got %v, want %v", got, want)
	}
}

// failure drops a result, to leave its error.
func failure[T any](_ T, err error) error { return err }

// race runs work 12 times at once on three replicas, and counts the successes. All others must fail with lost.
func (w *world) race(lost error, work func(*DB) error) int {
	replicas := []*DB{w.open(), w.open(), w.open()}
	var won atomic.Int64
	var racers sync.WaitGroup
	for i := range 12 {
		racers.Go(func() {
			if err := work(replicas[i%3]); err == nil {
				won.Add(1)
			} else if !errors.Is(err, lost) {
				w.Error(err)
			}
		})
	}
	racers.Wait()
	for _, d := range replicas {
		w.is(d.Close(), nil)
	}
	return int(won.Load())
}
