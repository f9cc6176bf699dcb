package sqlite

import (
	"bytes"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/authority/storetest"
)

func TestSuite(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		state := t.TempDir()
		return func() (authority.Store, error) { return Open(t.Context(), state) }
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t testing.TB, state string) authority.Store {
	t.Helper()
	store, err := Open(t.Context(), state)
	check(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

// tamper runs statements on the database, as another program would.
func tamper(t testing.TB, state, statements string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite3", filepath.Join(state, File))
	check(t, err)
	t.Cleanup(func() { db.Close() })
	_, err = db.Exec(statements)
	check(t, err)
	return db
}

// unavailable checks that an error has its cause, the file and the next step.
func unavailable(t *testing.T, err, cause error, next string) {
	t.Helper()
	if !errors.Is(err, authority.ErrUnavailable) || !errors.Is(err, cause) ||
		!strings.Contains(err.Error(), File) || !strings.Contains(err.Error(), next) {
		t.Fatalf("got %v, want %q and %q", err, cause, next)
	}
	t.Log(err)
}

func TestFilesArePrivateInAnyFolder(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs file modes")
	}
	state := filepath.Join(t.TempDir(), "a b?c#d%20é")
	_, err := mustOpen(t, state).Claim(t.Context(), time.Now(), storetest.Payment("1", "1"))
	check(t, err)
	check(t, authority.Risk{State: state}.Mark(time.Now(), authority.Subject{Session: "s"}))
	files := 0
	check(t, filepath.Walk(state, func(path string, info fs.FileInfo, err error) error {
		check(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		if info.Mode().IsRegular() && info.Size() > 0 {
			files++
		}
		return nil
	}))
	if files != 3 {
		t.Errorf("%d files have content, want the database, its log and its index", files)
	}
}

func TestNewerDatabase(t *testing.T) {
	state := t.TempDir()
	running := mustOpen(t, state)
	tamper(t, state, `UPDATE meta SET version = 99`)
	_, err := Open(t.Context(), state)
	unavailable(t, err, authority.ErrNewer, "upgrade")
	_, err = running.Claim(t.Context(), time.Now(), storetest.Payment("1", "1"))
	unavailable(t, err, authority.ErrNewer, "upgrade")
}

func TestDamagedDatabaseIsRefusedAndKept(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"not a database": func([]byte) []byte { return bytes.Repeat([]byte("text\n"), 1000) },
		"cut short":      func(whole []byte) []byte { return whole[:len(whole)/2] },
		"pages wiped":    func(whole []byte) []byte { clear(whole[4096:]); return whole },
	} {
		t.Run(name, func(t *testing.T) {
			state := t.TempDir()
			path := filepath.Join(state, File)
			check(t, mustOpen(t, state).Close())
			whole, err := os.ReadFile(path)
			check(t, err)
			damaged := damage(whole)
			check(t, os.WriteFile(path, damaged, 0o600))
			_, err = Open(t.Context(), state)
			unavailable(t, err, authority.ErrCorrupt, "move it aside")
			if after, _ := os.ReadFile(path); !bytes.Equal(after, damaged) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestDamagedRowRefusesTheCall(t *testing.T) {
	state := t.TempDir()
	store := mustOpen(t, state)
	_, err := store.Claim(t.Context(), time.Now(), storetest.Payment("1", "1"))
	check(t, err)
	tamper(t, state, `UPDATE dispatches SET body = '{'`)
	_, err = store.Claim(t.Context(), time.Now(), storetest.Payment("1", "1"))
	unavailable(t, err, authority.ErrCorrupt, "restore")
}

func TestFolderInPlaceOfDatabase(t *testing.T) {
	state := t.TempDir()
	check(t, os.Mkdir(filepath.Join(state, File), 0o700))
	_, err := Open(t.Context(), state)
	unavailable(t, err, authority.ErrCorrupt, "not a regular file")
}

func TestLockedDatabase(t *testing.T) {
	state := t.TempDir()
	store, err := open(t.Context(), state, 20*time.Millisecond)
	check(t, err)
	defer store.Close()
	holder, err := tamper(t, state, `SELECT 1`).Begin()
	check(t, err)
	_, err = store.Claim(t.Context(), time.Now(), storetest.Payment("1", "1"))
	unavailable(t, err, authority.ErrLocked, "try again")
	_, err = mustOpen(t, state).Approvals(t.Context(), time.Now(), false)
	check(t, err)
	check(t, holder.Rollback())
	_, err = store.Claim(t.Context(), time.Now(), storetest.Payment("1", "1"))
	check(t, err)
}

func TestReadOnlyDatabase(t *testing.T) {
	if os.Geteuid() <= 0 {
		t.Skip("needs an ordinary user and file modes")
	}
	for _, name := range []string{File, "."} {
		state := t.TempDir()
		check(t, mustOpen(t, state).Close())
		check(t, os.Chmod(filepath.Join(state, name), 0o500))
		store, err := Open(t.Context(), state)
		if err == nil {
			_, err = store.Claim(t.Context(), time.Now(), storetest.Payment("1", "1"))
			store.Close()
		}
		check(t, os.Chmod(state, 0o700))
		unavailable(t, err, authority.ErrReadOnly, "mode")
	}
}

func TestStorePrunesItself(t *testing.T) {
	state, now := t.TempDir(), time.Now()
	store, risk, reader := mustOpen(t, state), authority.Risk{State: state}, authority.Subject{Session: "s"}
	old, err := store.Issue(t.Context(), now, authority.Grant{Agent: "a", User: "u", Expires: now.Add(time.Hour)})
	check(t, err)
	check(t, risk.Mark(now, reader))
	tamper(t, state, `UPDATE meta SET revision = 1023`)
	now = now.Add(authority.Retention + 2*time.Hour)
	_, err = store.Claim(t.Context(), now, storetest.Payment("1", "1"))
	check(t, err)
	if _, err := store.Grant(t.Context(), now, old.ID); !errors.Is(err, authority.ErrNotFound) {
		t.Errorf("the old grant: %v", err)
	}
	if marked, _ := risk.Marked(reader); marked {
		t.Error("the old mark stays")
	}
}

// BenchmarkClaim times a claim under a budget, and its outcome, beside earlier
// calls that lie outside the budget's window or inside it.
func BenchmarkClaim(b *testing.B) {
	for _, history := range []struct {
		name  string
		calls int
		age   time.Duration
	}{{"empty", 0, 0}, {"200000 outside", 200000, 48 * time.Hour}, {"10000 inside", 10000, time.Hour}} {
		b.Run(history.name, func(b *testing.B) {
			state, now := b.TempDir(), time.Now()
			store := mustOpen(b, state)
			_, err := tamper(b, state, `SELECT 1`).Exec(`
				WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
				INSERT INTO spends SELECT i, 'daily', $2 - i, $2, (i % 1000) || '.99', FALSE FROM n WHERE i <= $1`,
				history.calls, now.Add(-history.age).UnixMicro())
			check(b, err)
			tamper(b, state, `INSERT INTO dispatches SELECT dispatch, dispatch, 'succeeded', '', '', '', spent, spent, '{}' FROM spends`)
			for i := 0; b.Loop(); i++ {
				claim := storetest.Payment(strconv.Itoa(i), "1")
				claim.Key = strconv.Itoa(i)
				claim.Budgets = []authority.Budget{{Key: "daily", Limits: authority.Limits{Amount: "1000000000"}, Per: 24 * time.Hour}}
				result, err := store.Claim(b.Context(), now, claim)
				check(b, err)
				_, err = store.Finish(b.Context(), now, result.Dispatch.ID, authority.Outcome{State: authority.Succeeded})
				check(b, err)
			}
		})
	}
}

// BenchmarkOpen times what a hook pays to check a grant.
func BenchmarkOpen(b *testing.B) {
	state, now := b.TempDir(), time.Now()
	store := mustOpen(b, state)
	grant, err := store.Issue(b.Context(), now, authority.Grant{Agent: "a", User: "u", Expires: now.Add(time.Hour)})
	check(b, errors.Join(err, store.Close()))
	for b.Loop() {
		store, err := Open(b.Context(), state)
		check(b, err)
		_, err = store.Chain(b.Context(), now, grant.ID)
		check(b, errors.Join(err, store.Close()))
	}
}
