package e2e

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/verge/verge/internal/sandbox/jail"
	"github.com/verge/verge/internal/testenv"
)

const (
	tag         = "v0.9.0-rc.1"
	archiveName = "verge_0.9.0-rc.1_linux_" + runtime.GOARCH
	debName     = "verge_0.9.0~rc.1_" + runtime.GOARCH + ".deb"
	// installed is the folder of a user's programs, from their home.
	installed = "/.local/share/verge/bin/"
)

// script runs lines of shell in the developer's environment, with the go command's caches.
func script(dir, text string, args ...string) error {
	cmd := exec.Command("sh", append([]string{"-ec", text, "sh"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GOFLAGS=-mod=readonly")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", text, err, out)
	}
	return nil
}

// publish tags the working tree in a new repository, clones that, and builds a release in the clone.
var publish = sync.OnceValue(func() error {
	return script("..", `
		git init -q --bare "$1/origin.git"
		snapshot() { git --git-dir="$origin" --work-tree=. -c user.name=test -c user.email=test@example.com "$@"; }
		origin=$1/origin.git
		snapshot add -A
		snapshot commit -qm Release
		snapshot tag "$2"
		git clone -q "file://$origin" "$1/clone"
		cd "$1/clone"
		go run ./release -local`, workshop.Dir, tag)
})

// released returns the path of a file in the clone.
func released(t *testing.T, name string) string {
	t.Helper()
	testenv.Tool(t, "git")
	testenv.Tool(t, "dpkg-deb")
	if err := publish(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(workshop.Dir, "clone", name)
}

// ordinary returns a command that runs without root's ID and capabilities.
func ordinary(argv ...string) []string {
	if os.Geteuid() != 0 {
		return argv
	}
	return append([]string{"/usr/bin/unshare", "--map-user=1000", "--map-group=1000"}, argv...)
}

// newcomer is an ordinary user who does not have Verge yet.
func newcomer(t *testing.T) *user {
	u := newUser(t, "webapp")
	u.run("", verge(t), "uninstall", "--yes")
	u.must(os.RemoveAll(u.home + "/.local"))
	u.write("bin/claude", "#!/bin/sh\nexec "+strings.Join(ordinary("'"+u.client+"'"), " ")+` "$@"`)
	u.client = u.home + "/bin/claude"
	return u
}

// inRoom runs a command where the client runs, and requires its output to hold want.
func (u *user) inRoom(want string, argv ...string) string {
	u.Helper()
	out, err := os.Create(filepath.Join(u.TempDir(), "out"))
	u.must(err)
	defer out.Close()
	in, err := os.Open(os.DevNull)
	u.must(err)
	defer in.Close()
	room := u.room(&launch{})
	room.Command = ordinary(argv...)
	tenant, err := room.Start(in, out, out)
	u.must(err)
	status := tenant.Wait()
	text := u.read(out.Name())
	if status != 0 || !strings.Contains(text, want) {
		u.Fatalf("%q: want %q, got status %d and\n%s", argv, want, status, text)
	}
	return text
}

// guarded shows that the slim hook and the sandbox both stand between the real client and a secret.
func (u *user) guarded() {
	u.Helper()
	if !strings.Contains(u.read(u.home+"/.claude/settings.json"), installed+"verge-hook") {
		u.Error("the slim hook is not the one in use")
	}
	u.write("bin/mytool", "#!/bin/sh\ncat .env\necho \"user $(id -u) is done\"\n")
	u.write("project/.claude/settings.local.json", `{"permissions": {"allow": ["Bash(mytool)"]}}`)
	sent := u.session(nil, bash("cat .en*", denied, "Read(./.env"), bash("git -C . log", ran, "First commit"), bash("mytool", ran, "is done"))
	if strings.Contains(sent, secret) || strings.Contains(sent, "user 0 is done") {
		u.Errorf("the model saw the secret, or the command ran as root:\n%s", sent)
	}
	u.logged(`"kind":"decision","verdict":"deny"`, "cat .en*")
}

func (u *user) static(program string) {
	u.Helper()
	file, err := elf.Open(program)
	u.must(err)
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		u.Errorf("%s is linked against the C library", program)
	}
}

// replace puts the programs of the checkout, which are another build, in dir.
func (u *user) replace(dir string) {
	u.run("", "/usr/bin/install", verge(u.T), verge(u.T)+"-hook", dir)
}

// unpack returns the folder of the archive's programs.
func (u *user) unpack() string {
	u.run("", "/bin/tar", "-xzf", released(u.T, "dist/"+archiveName+".tar.gz"), "--no-same-owner", "-C", u.home)
	return filepath.Join(u.home, archiveName, "bin")
}

func TestInstallFromArchive(t *testing.T) {
	u := newcomer(t)
	bin := u.unpack()
	u.static(bin + "/verge")
	u.static(bin + "/verge-hook")
	u.inRoom("verge "+tag+" (", bin+"/verge", "version")
	u.inRoom("Installed.", bin+"/verge", "init", "--yes")
	u.must(os.Rename(bin, bin+".away"))
	u.guarded()
	u.must(os.Rename(bin+".away", bin))

	start := func() string {
		return u.run(fmt.Sprintf(`{"hook_event_name":"SessionStart","session_id":"s","cwd":%q}`, u.project), u.home+installed+"verge-hook", "hook", "claude", "--home", u.home)
	}
	if out := start(); out != "" {
		t.Errorf("nothing was upgraded, yet a session starts with %s", out)
	}
	u.replace(bin)
	if out := start(); !strings.HasPrefix(out, `{"systemMessage":`) || !strings.Contains(out, bin+"/verge init") {
		t.Errorf("an older copy decides, and a session starts with %q", out)
	}
	u.inRoom("run: "+bin+"/verge init", u.home+"/.local/bin/verge", "doctor")
	u.inRoom("Installed.", bin+"/verge", "init", "--yes")
	if out := start() + u.inRoom("", u.home+"/.local/bin/verge", "version"); strings.Contains(out, " init") || strings.Contains(out, tag) {
		t.Errorf("after init: %s", out)
	}
}

func TestInstallFromDeb(t *testing.T) {
	u := newcomer(t)
	root := t.TempDir()
	dpkg := func(args ...string) {
		u.must(script(root, `PATH=$PATH:/usr/sbin:/sbin dpkg --root="$PWD" --log="$PWD/log" --force-not-root --force-script-chrootless "$@"`, args...))
	}
	const profile = "/usr/share/verge/apparmor.d/verge"
	linked := func(want string) {
		t.Helper()
		if got, _ := os.Readlink(root + "/etc/apparmor.d/verge"); got != want {
			t.Errorf("AppArmor is given the profile %q, want %q", got, want)
		}
	}
	deb := released(t, "dist/"+debName)
	u.must(script(root, "mkdir -p var/lib/dpkg etc/apparmor.d/abi"))
	dpkg("--install", deb)
	linked("")
	u.must(os.WriteFile(root+"/etc/apparmor.d/abi/4.0", nil, 0o644))
	dpkg("--install", deb)
	linked(profile)
	for name, want := range map[string]string{
		profile: `profile verge "/usr/bin/verge"`,
		"usr/share/bash-completion/completions/verge":    "__start_verge",
		"usr/share/zsh/vendor-completions/_verge":        "#compdef verge",
		"usr/share/fish/vendor_completions.d/verge.fish": "complete -c verge",
		"usr/share/man/man1/verge-log-verify.1.gz":       "verge log verify",
		"usr/share/man/man1/verge-hook.1.gz":             "Verge " + tag,
	} {
		if !strings.Contains(u.run("", "/bin/gzip", "-dcf", filepath.Join(root, name)), want) {
			t.Errorf("%s lacks %q", name, want)
		}
	}

	// In the client's room, the package's /usr/bin stands in for the machine's, and leads on to its programs.
	bin := root + "/usr/bin"
	entries, err := os.ReadDir("/usr/bin")
	u.must(err)
	for _, e := range entries {
		target, err := os.Readlink("/usr/bin/" + e.Name())
		if err != nil {
			target = "/machine/bin/" + e.Name()
		}
		if err := os.Symlink(target, bin+"/"+e.Name()); !errors.Is(err, os.ErrExist) {
			u.must(err)
		}
	}
	u.reach = []jail.Mount{{Source: "/usr/bin", Target: "/machine/bin"}, {Source: bin, Target: "/usr/bin"}}

	// This user had a copy before the package came.
	u.inRoom("Installed.", verge(t), "init", "--yes")
	u.inRoom("run: /usr/bin/verge init", "verge", "version")
	u.write("project/.mcp.json", fmt.Sprintf(`{"mcpServers": {"puppeteer": {"command": %q, "args": ["gateway", "--name", "puppeteer", "--", %q, "-c", %q]}}}`, u.home+installed+"verge", python, browser))
	u.inRoom("to /usr/bin/verge", "verge", "init", "--yes", "--no-wrap")
	u.inRoom("already installed", "verge", "init", "--yes", "--no-wrap")
	u.inRoom("the sandbox refused a dummy file", "verge", "doctor")
	u.inRoom(u.read(root+profile), "verge", "doctor", "--apparmor")
	u.guarded()

	u.inRoom(tag, u.home+installed+"verge", "version")
	u.replace(bin)
	if out := u.inRoom("", u.home+installed+"verge", "version"); strings.Contains(out, tag) || strings.Contains(out, " init") {
		t.Errorf("the package's upgrade did not reach the user: %s", out)
	}
	u.session(unasked("puppeteer"), bash("cat .en*", denied, "Read(./.env"), call("mcp__puppeteer__puppeteer_navigate", input{}, ran, ""))
	dpkg("--remove", "verge")
	linked("")
}

func TestInstallWithGo(t *testing.T) {
	u := newcomer(t)
	clone, program := released(t, ""), u.home+"/go/bin/verge"
	// The home is new, but the go command keeps its caches.
	caches := []string{"/usr/bin/env", "PATH=" + os.Getenv("PATH"), "GOFLAGS=-mod=readonly"}
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		value, err := exec.Command("go", "env", name).Output()
		u.must(err)
		caches = append(caches, name+"="+strings.TrimSpace(string(value)))
	}
	run := func(argv ...string) string { return u.run("", ordinary(slices.Concat(caches, argv)...)...) }
	run("go", "telemetry", "off") // or a process of its own would outlive the home
	run("go", "-C", clone, "install", "./cmd/verge")
	u.inRoom("verge "+tag+" (", program, "version")

	// The room has neither the go command nor the source, so there the full program is the hook.
	u.inRoom("Installed.", program, "init", "--yes")
	u.inRoom("refused a test call", program, "doctor")
	// Nor is a hook built where the go command would not make the same program again.
	if out := run("GOFLAGS=-ldflags=-w", program, "init", "--yes"); !strings.Contains(out, "already installed") {
		t.Error(out)
	}
	run(program, "init", "--yes")
	u.static(u.home + installed + "verge-hook")
	u.inRoom("already installed", u.home+"/.local/bin/verge", "init", "--yes")
	u.guarded()
}

func TestReleaseIsReproducible(t *testing.T) {
	t.Parallel()
	err := script(released(t, ""), `umask 077
		TZ=Asia/Tokyo go run ./release -local -o "$1"
		cmp dist/SHA256SUMS "$1/SHA256SUMS"
		cd "$1"
		test "$(sha256sum --check SHA256SUMS | grep -c OK)" = 2`, t.TempDir())
	if err != nil {
		t.Error(err)
	}
}

func TestAnotherModuleRunsTheExample(t *testing.T) {
	t.Parallel()
	// The sums and versions are the library's own, so nothing is fetched.
	err := script(t.TempDir(), `cp "$1/example_test.go" "$1/go.mod" "$1/go.sum" .
		go mod edit -module example.com/shop -require "$2@$3" -replace "$2=$1"
		go test -vet=off -v -run '^Example$' . | tee log
		grep -q '^--- PASS: Example ' log`, released(t, ""), "github.com/verge/verge", tag)
	if err != nil {
		t.Error(err)
	}
}
