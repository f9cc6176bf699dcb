package stress

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/verge/verge/internal/authority/sqlite"
	"github.com/verge/verge/internal/testenv"
)

// A record holds all of what fits, and marks what does not.
func TestPartsOfARecord(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write(policy, "deny: [Read(./d/**)]")
	w.write("d/f", "")
	last := func(result) string { return w.verge("log", "--json", "-n", "1").want(0).out }
	command := func(n int) string { return padded("echo …", n) }
	files := func(dir string, n int) result { return w.bash("cat " + numbered(dir+"/f%d", " ", n)) }
	for _, c := range []struct{ record, holds, lacks string }{
		{last(w.bash(command(400))), `"target":"` + command(400) + `"`, "…"},
		{last(w.bash(command(401))), `"target":"` + command(400) + `…"`, `"target":"` + command(401)},
		{last(w.bash(command(2048))), `"command":"` + command(2048) + `"`, command(2048) + "…"},
		{last(w.bash(command(2049))), `"command":"` + command(2048) + `…"`, command(2049)},
		{last(w.hook(w.event("mcp__x__y", nested(`{"a":`, `"kept"`, "}", 8)))), `"kept"`, "bytes of JSON"},
		{last(w.hook(w.event("mcp__x__y", nested(`{"a":`, `"kept"`, "}", 9)))), "bytes of JSON", `"kept"`},
		{last(w.hook(w.event("mcp__x__y", "{"+numbered(`"a%d":"`+command(1000)+`"`, ",", 8)+"}"))), `"a7"`, "more]"},
		{last(w.hook(w.event("mcp__x__y", "{"+numbered(`"a%d":"`+command(1000)+`"`, ",", 10)+"}"))), "more]", `"a9"`},
		{last(files("e", 23)), `/e/f22"`, `"more_effects"`}, // running cat is an effect too
		{last(files("e", 24)), `"more_effects":1`, `/e/f23"`},
		{last(files("d", 11)), `/d/f10"`, `"more_reasons"`}, // and has a reason
		{last(files("d", 12)), `"more_reasons":1`, `"more_effects"`},
	} {
		if !strings.Contains(c.record, c.holds) || strings.Contains(c.record, c.lacks) {
			t.Errorf("want %.40q and no %.40q in %.3000s", c.holds, c.lacks, c.record)
		}
	}
	// Commands that differ only in what is left out can still be told apart.
	digest := func(end string) string {
		return testenv.Find(t, last(w.bash(command(3000)+end)), `"input_sha256":"([^"]+)"`)
	}
	if digest("a") == digest("b") {
		t.Error("the digest is not of the whole input")
	}
	w.verge("log", "verify").want(0)
}

func TestSizeOfCheckpoints(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bash("ls")
	checkpoint := w.verge("log", "checkpoint").want(0).out
	// Mail and editors add blank lines.
	w.write("kept", checkpoint+strings.Repeat(" ", 64*mib-len(checkpoint)-1)+"\n")
	w.verge("log", "verify", "--checkpoint", "kept").want(0, "checkpoint")
	w.must(os.Truncate(w.path("kept"), 64*mib+1))
	w.verge("log", "verify", "--checkpoint", "kept").want(2, "kept", "64 MiB")
}

func TestWaitForTheDatabase(t *testing.T) {
	if !*long {
		t.Skip("needs -long")
	}
	t.Parallel()
	w := newWorld(t)
	w.write(policy, "budgets: [{rule: Bash(ls), count: 9, per: 1h}]")
	w.bash("ls").is("allow")
	db, err := sqlite.Connect(w.path(state))
	w.must(err)
	defer db.Reader.Close()
	defer db.Writer.Close()
	lockedFor := func(d time.Duration) result {
		ctx, cancel := context.WithTimeout(t.Context(), d)
		defer cancel()
		_, err := db.Writer.BeginTx(ctx, nil) // which ends with ctx
		w.must(err)
		return w.bash("ls")
	}
	lockedFor(9 * time.Second).is("allow")
	lockedFor(13*time.Second).is("deny", "try again")
}
