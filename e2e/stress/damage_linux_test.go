package stress

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/verge/verge/internal/testenv"
)

const budgeted = "allow: [Bash(make ship)]\ndeny: [Read(./.env)]\nbudgets: [{rule: Bash(make ship), count: 1, per: 24h}]\n"

// damages are what crashes, copies and bad disks do to a file.
var damages = map[string]func(string) string{
	"emptied":     func(string) string { return "" },
	"halved":      func(s string) string { return s[:len(s)/2] },
	"first bytes": func(s string) string { return s[:20] },
	"zeroed":      func(s string) string { return strings.Repeat("\x00", len(s)) },
	"overwritten": func(s string) string { return s[:len(s)/8] + strings.Repeat("\xa5", len(s)-len(s)/8) },
}

// A damaged database never gives back a spent budget, and is never replaced.
func TestDamagedDatabase(t *testing.T) {
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.write(policy, budgeted)
			w.bash("make ship").is("allow")
			w.bash("make ship").is("deny")
			w.verge("grant").want(0)
			damaged := damage(w.read(state + "authority.db"))
			w.write(state+"authority.db", damaged)
			if r := w.bash("make ship").says("authority.db"); r.verdict() == "allow" {
				t.Error("the budget came back")
			}
			w.bash("cat .env").is("deny")
			w.bash("ls").is("allow")
			w.verge("grant", "--scope", "Bash(ls)").want(2, "authority.db", "damaged")
			w.verge("doctor").want(1, "authority.db")
			if w.read(state+"authority.db") != damaged {
				t.Error("the file was changed")
			}
			w.must(os.Rename(w.path(state+"authority.db"), w.path(state+"aside")))
			w.bash("make ship").is("allow")
		})
	}
}

// After damage to the ledger or its head, what is left stays, and later calls are recorded.
func TestDamagedLedger(t *testing.T) {
	for _, file := range []string{"ledger.jsonl", "ledger.head"} {
		for name, damage := range damages {
			t.Run(file+"/"+name, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t)
				w.write(policy, budgeted)
				for range 4 {
					w.bash("ls")
				}
				w.write(state+file, damage(w.read(state+file)))
				left := w.read(state + "ledger.jsonl")
				w.verge("log", "verify").want(1, file)
				w.bash("cat .env").is("deny")
				w.bash("echo later").is("allow")
				w.verge("log").says("cat .env", "echo later")
				if !strings.HasPrefix(w.read(state+"ledger.jsonl"), left) {
					t.Error("what was left of the ledger has changed")
				}
				if file == "ledger.jsonl" {
					w.verge("log", "verify").want(1, file)
				}
			})
		}
	}
}

// onSmallDisk moves the test into a mount namespace of its own, where the home
// is a tmpfs. It reports false in the outer run, which has nothing left to do.
func onSmallDisk(t *testing.T) (world, bool) {
	const inside = "VERGE_STRESS_NAMESPACE"
	w := newWorld(t)
	if os.Getenv(inside) != "" {
		w.exec("", "mount", "-t", "tmpfs", "-o", "size=128m,mode=700", "tmpfs", w.home).want(0)
		t.Cleanup(func() { _ = unix.Unmount(w.home, unix.MNT_DETACH) })
		return w, !t.Failed()
	}
	t.Parallel()
	if w.exec("", testenv.Tool(t, "unshare"), "-Urm", "true").status != 0 {
		testenv.Missing(t, "user namespaces")
	}
	self, err := os.Executable()
	w.must(err)
	r := w.exec("", "unshare", "-Urm", "env", inside+"=1", self, "-bin", programs(t), "-test.v", "-test.run", "^"+t.Name()+"$")
	if t.Log(r.text); r.status != 0 {
		t.Fail()
	}
	return w, false
}

// unwritable checks a home that takes no more data, until mend is called.
func (w world) unwritable(cause string, spoil, mend func()) {
	w.fill(usedHome)
	w.write(policy, budgeted)
	w.write(".verge/policy.yaml", "allow: [Bash(make lint)]\n")
	before := w.files()

	spoil()
	w.verge(install...).want(2, cause)
	w.same("after a failed init", before)
	w.bash("ls").is("ask", cause)
	w.bash("cat .env").is("deny")
	mend()

	w.verge(install...).want(0)
	id := w.grant("--scope", "Bash(ls *)")
	installed := w.files()
	spoil()
	allowed := 0
	for allowed < 50 && w.bash("echo kept").verdict() == "allow" { // the last page may have room
		allowed++
	}
	w.bash("ls").is("ask", cause, "ledger")
	w.bash("make ship").is("deny", "free space")
	w.bash("cat .env").is("deny")
	w.verge("check", "cat .env").want(0, "deny")
	w.verge("log", "verify").want(0)
	for _, args := range [][]string{uninstall, {"trust", "--yes"}, {"grant", "--scope", "Bash(pwd)"}, {"revoke", id}} {
		w.verge(args...).want(2, w.home, "free space")
	}
	w.verge("log", "checkpoint").want(2, "ledger.", cause)
	w.verge("doctor").want(1, "not recorded")
	w.same("after a failed uninstall", installed)
	mend()

	w.bash("make ship").is("allow")
	w.verge("log", "verify").want(0)
	if got := strings.Count(w.verge("log", "--grep", "echo kept", "--verdict", "allow", "--json").out, "\n"); got != allowed {
		w.Errorf("%d calls were allowed, and %d recorded", allowed, got)
	}
	w.verge("revoke", id).want(0)
	w.verge(uninstall...).want(0)
	w.same("after uninstall", before)
}

func TestFullDisk(t *testing.T) {
	if w, inside := onSmallDisk(t); inside {
		filler := w.path("~/.local/filler")
		w.unwritable("no space left", func() {
			w.write("~/.local/filler", "")
			w.exec("", "cp", "/dev/zero", filler).want(1)
		}, func() { w.must(os.Remove(filler)) })
	}
}

func TestReadOnlyHome(t *testing.T) {
	if w, inside := onSmallDisk(t); inside {
		remount := func(flags uintptr) func() {
			return func() { w.must(unix.Mount("", w.home, "", unix.MS_REMOUNT|flags, "")) }
		}
		w.unwritable("read-only", remount(unix.MS_RDONLY), remount(0))
	}
}
