//go:build unix

package jail

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// With UPDATE set, this rewrites the files that it compares with.
func TestSeatbeltProfiles(t *testing.T) {
	rules := Spec{
		Hidden: []Limit{
			{Path: "/Users/me/app/.env"}, {Path: "/Users/me/.ssh", Folder: true},
			{Path: `/Users/me/app/")(allow default);é\`},
		},
		Visible:  []string{"/Users/me/.ssh/known_hosts"},
		ReadOnly: []Limit{{Path: "/Users/me/app/.git/hooks", Folder: true}},
		Absent:   []Limit{{Path: "/Users/me/app/.verge/policy.yaml"}},
	}
	strict := rules
	strict.Strict = &Strict{Writable: []string{"/Users/me/app", "/private/tmp"}, Sockets: []string{"/private/tmp/agent"}, Ports: []int{3128}}
	for name, spec := range map[string]Spec{"rules": rules, "strict": strict, "bare": {Strict: &Strict{}}} {
		got, err := SeatbeltProfile(spec)
		path := filepath.Join("testdata", "seatbelt", name+".sb")
		if err == nil && os.Getenv("UPDATE") != "" {
			err = os.WriteFile(path, []byte(got), 0o644)
		}
		if want, _ := os.ReadFile(path); err != nil || got != string(want) {
			t.Errorf("%s differs (%v):\n%s", path, err, got)
		}
	}
}

func TestSeatbeltRefusesWhatItCannotSay(t *testing.T) {
	for _, spec := range []Spec{{Weak: true}, {Hidden: []Limit{{Path: "relative"}}}, {Absent: []Limit{{Path: "/a/../b"}}}, {Visible: []string{"/a\x00b"}}} {
		if _, err := SeatbeltProfile(spec); err == nil {
			t.Errorf("no error for %+v", spec)
		}
	}
}

func TestSeatbeltNamesStayText(t *testing.T) {
	literal := regexp.MustCompile(`(?s)"([^"\\]|\\.)*"`)
	shape := func(name string) string {
		profile, _ := SeatbeltProfile(Spec{Hidden: []Limit{{Path: "/" + name + "/" + name, Rule: name}}})
		return literal.ReplaceAllString(profile, "STRING")
	}
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringOfN(rapid.RuneFrom([]rune("\"\\();#|\n é")), 1, 12, -1).Draw(t, "name")
		if got := shape(name); got != shape("plain") {
			t.Fatalf("the name changed the rules:\n%s", got)
		}
	})
}

// seatbeltStandIn shows what Verge does with a launcher's behaviour, and nothing about Seatbelt.
func seatbeltStandIn(t *testing.T, script string) sandboxExec {
	path := filepath.Join(t.TempDir(), "sandbox-exec")
	if err := os.WriteFile(path, []byte("#!/bin/sh\nshift 3\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	return sandboxExec(path)
}

const seatbeltRefusing = `[ "$1" = /bin/cat ] && exec "$1" "$2" "$3.refused"; exec "$@"`

func TestSeatbeltRunsOnlyAfterARefusal(t *testing.T) {
	for _, c := range []struct{ launcher, script, want string }{
		{`exec "$@"`, "", "let a hidden dummy file be read"},
		{`echo unbound variable >&2; exit 65`, "", "unbound variable"},
		{`exit 0`, "", "did not run a trial command"},
		{seatbeltRefusing, `[ -z "$HOME" ] && exit 7`, "7 <nil>"},
		{seatbeltRefusing, `kill -TERM $$`, "143 <nil>"},
	} {
		folder := t.TempDir()
		status, err := seatbeltStandIn(t, c.launcher).run(Spec{Command: []string{"/bin/sh", "-c", ": > ran; " + c.script}, Dir: folder})
		_, missing := os.Stat(filepath.Join(folder, "ran"))
		if got := fmt.Sprint(status, err); !strings.Contains(got, c.want) || (missing == nil) != (err == nil) {
			t.Errorf("%s: got %s (%v), want %s", c.launcher, got, missing, c.want)
		}
	}
}
