package config

import (
	"os"
	"strings"
	"testing"
)

func TestUntrustedFolderOnlyTightens(t *testing.T) {
	w := newWorld(t, files{
		projectSettings: permissions(`"allow": ["A"], "ask": ["Q"], "deny": ["Read(.env*)", "Read(!.env.example)"],
			"additionalDirectories": ["../lib", "~/notes"], "blockReadsOutsideWorkingDirectories": true`),
		projectPolicy: "{allow: [V], baseline: {off: [x]}, programs: {p: {subcommands: {s: {plain: true}}}}}",
	})
	tight := []string{"ask Q", "deny Read(.env*)", "deny Read(!.env.example)"}
	w.clientTrusts("home")
	s := w.load()
	wantList(t, inForce(s.Rules), tight...)
	wantList(t, texts(s.Untrusted()), "allow A", "working folder "+w.path("home/lib"), "working folder "+w.path("home/notes"),
		"allow V", "program p", "program p s: needs no rule to run")
	if len(s.Directories) > 0 || s.Programs[0].Subcommands[0].Trusted || s.BlockReadsOutside == nil || s.BlockWritesOutside != nil {
		t.Errorf("untrusted: %+v", s)
	}

	// The client's trust covers its own files only.
	w.clientTrusts("home/app")
	s = w.load()
	wantList(t, inForce(s.Rules), append([]string{"allow A"}, tight...)...)
	wantList(t, s.Directories, w.path("home/lib"), w.path("home/notes"))

	w.must(s.Trust())
	if s = w.load(); len(s.Untrusted()) > 0 || !s.Programs[0].Subcommands[0].Trusted || len(s.BaselineOff) > 0 || len(s.Notes) != 1 {
		t.Errorf("trusted: %+v", s)
	}
	w.must(Untrust(w.places, w.path("home/app/src")))
	wantList(t, texts(w.load().Untrusted())[:1], "allow V")
}

func TestTrustIsBoundToWhatIsLoosened(t *testing.T) {
	const programs = "programs: {p: {args: read}}\n"
	w := newWorld(t, files{projectPolicy: programs + "allow: [A]"})
	w.must(Trust(w.places, w.path("home/app")))
	for text, want := range map[string]bool{
		programs + "# note\nallow:\n- {rule: A, reason: why}\ndeny: [D]\nagents: {r: {ask: [Q]}}": true,
		programs + "allow: [A, B]":                             false,
		programs + "agents: {r: {allow: [A]}}":                 false,
		"programs: {p: {args: text}}\nallow: [A]":              false,
		"programs: {p: {args: read, plain: true}}\nallow: [A]": false,
	} {
		w.write(files{projectPolicy: text})
		if got := w.load().Files[0].Trusted; got != want {
			t.Errorf("trusted is %v for:\n%s", got, text)
		}
	}
}

func TestTrustRecordsWhatWasShown(t *testing.T) {
	w := newWorld(t, files{projectPolicy: "allow: [A]"})
	shown := w.load()
	w.write(files{projectPolicy: "allow: [Bash]"})
	w.must(shown.Trust())
	wantList(t, inForce(w.load().Rules))
}

func TestBadTrustRecord(t *testing.T) {
	w := newWorld(t, files{projectSettings: permissions(`"allow": ["A"]`)})
	path := trustPath(w.places, w.path("home/app"))
	for _, damage := range [][2]string{{`"version": 1`, `"version": 2`}, {"app", "other"}, {"{", ""}} {
		w.must(w.load().Trust())
		good, err := os.ReadFile(path)
		w.must(err)
		w.must(os.WriteFile(path, []byte(strings.Replace(string(good), damage[0], damage[1], 1)), 0o600))
		if s := w.load(); len(inForce(s.Rules)) > 0 || len(s.Notes) != 1 {
			t.Errorf("%q: rules %v, notes %v", damage, s.Rules, s.Notes)
		}
	}
}

func TestClientState(t *testing.T) {
	const yes = `{"hasTrustDialogAccepted": true}`
	check := func(state string, want bool) {
		t.Helper()
		if got := accepted(strings.NewReader(state), int64(len(state)), "/app"); got != want {
			t.Errorf("got %v for %d bytes: %s", got, len(state), strings.Join(strings.Fields(state), " "))
		}
	}
	check(`{"paths": ["/app"], "projects": {"/app" : `+yes+`}}`, true)
	check(`{"projects": {"/app": {"hasTrustDialogAccepted": false}, "/app2": `+yes+`}}`, false)
	check(`{"projects": {"/app": {"mcpServers": `+yes+`}}}`, false)
	check(`{"projects": {"/x\"/app": `+yes+`}}`, false)
	check(`{"history": "\"/app\": {\"hasTrustDialogAccepted\": true}"}`, false)
	check(`{"projects": {"/app": {"hasTrust`, false)
	check("", false)
	for pad := 2<<10 - 40; pad < 2<<10+5; pad++ { // the key meets the window's edge
		check(`{"projects": {`+strings.Repeat(" ", pad)+`"/app": `+yes+`}}`, true)
	}
}
