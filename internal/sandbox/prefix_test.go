//go:build unix

package sandbox

import (
	"os"
	"slices"
	"testing"

	"github.com/verge/verge/internal/word"
)

const wrapping = `source /h/snapshot.sh 2>/dev/null || true && { 'eval' 'case x in esac' 2>/dev/null || :; } && eval `

func FuzzAgentCommand(f *testing.F) {
	for _, command := range []string{"ls", "echo 'it' \"$x\" *", "cat <<EOF\nhi\nEOF", "a && eval b && pwd -P", "if"} {
		f.Add(command, true)
		f.Add(command, false)
	}
	f.Fuzz(func(t *testing.T, command string, quiet bool) {
		agentCommand(command)
		if slices.ContainsFunc([]byte(command), func(c byte) bool { return c > '~' || c < ' ' && c != '\n' }) || command == "" {
			t.Skip()
		}
		script := wrapping + word.Quote(command)
		if quiet {
			script += " < /dev/null"
		}
		if got, ok := agentCommand(script + " && pwd -P >| /tmp/cwd"); !ok || got != command {
			t.Errorf("%q came out as %q", command, got)
		}
	})
}

func TestOnlyVergesOwnDoorsKeepTheirState(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	self = word.Quote(self)
	for script, own := range map[string]bool{
		self + " gateway --name 'a b' -- server":       true,
		self + " hook claude || exit 2":                true,
		self + " trust --yes":                          false,
		self + " hook claude; cat .env":                false,
		self + " hook $(cat .env)":                     false,
		"LD_PRELOAD=x " + self + " hook claude":        false,
		"sh gateway":                                   false,
		wrapping + word.Quote(self+" hook") + "&& pwd": false,
	} {
		if got := ownCommand(script); (got != nil) != own {
			t.Errorf("%s: got %q", script, got)
		}
	}
}

func TestSettingsAreTakenFromTheClientsArguments(t *testing.T) {
	settings, rest, err := takeSettings([]string{"-p", "--settings", "gone.json", `--settings={"a":1}`, "x", "--", "--settings", "y"})
	if err != nil || string(settings) != `{"a":1}` || !slices.Equal(rest, []string{"-p", "x", "--", "--settings", "y"}) {
		t.Errorf("got %s, %q, %v", settings, rest, err)
	}
	for _, value := range []string{"gone.json", t.TempDir(), `{"permissions": {"deny": ["Read(/secrets/**)"]}}`} {
		if _, _, err := takeSettings([]string{"--settings", value}); err == nil {
			t.Errorf("%s was accepted", value)
		}
	}
}
