package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// sandboxTarget is the most that Verge may add to a launch, as a share of what Codex adds.
const sandboxTarget = 0.5

//go:embed package.json
var peerManifest []byte

// plot is a project to launch in, and the globs that every sandbox must hide there.
type plot struct {
	name         string
	files        int
	globs        []string
	rounds, warm int
}

// benchSandbox times "true" in each sandbox. Everything lies under .cache,
// because Codex does not run from a home in the temp folder.
func benchSandbox(rounds int) error {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	cache := filepath.Join(strings.TrimSpace(string(root)), ".cache")
	peers := filepath.Join(cache, "peers")
	if err := installPeers(peers); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(cache, "bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// Codex's own executable, without the Node.js script that npm puts before it.
	codex, _ := filepath.Glob(filepath.Join(peers, "node_modules/@openai/codex-*/vendor/*/bin/codex"))
	if len(codex) == 0 {
		return fmt.Errorf("%s holds no Codex for this system", peers)
	}
	var missed []error
	for _, p := range []plot{
		{"small tree", 100, []string{".env"}, rounds, 3},
		{"100,000 files, 5 recursive globs", 100_000, []string{"**/.env", "**/.env.*", "**/*.pem", "**/*.key", "**/credentials.json"}, max(rounds/3, 1), 1},
	} {
		w := &world{home: filepath.Join(dir, fmt.Sprint(p.files)), project: filepath.Join(dir, fmt.Sprint(p.files), "project")}
		if err := w.write(p.layout(w)); err != nil {
			return err
		}
		if err := w.install(); err != nil {
			return err
		}
		subjects := []*subject{
			{name: "no sandbox"},
			{name: "Codex", argv: []string{codex[0], "sandbox", "--"}},
			{name: "sandbox-runtime", argv: []string{filepath.Join(peers, "node_modules/.bin/srt"), "--"}},
			{name: "Verge, rules", argv: []string{w.verge, "run", "--"}},
			{name: "Verge, strict", argv: []string{w.verge, "run", "--level", "strict", "--"}},
		}
		if err := p.measure(w, subjects); err != nil {
			return err
		}
		missed = append(missed, p.report(subjects))
	}
	return errors.Join(missed...)
}

func installPeers(dir string) error {
	manifest := filepath.Join(dir, "package.json")
	if installed, _ := os.ReadFile(manifest); bytes.Equal(installed, peerManifest) {
		return nil
	}
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(manifest, peerManifest, 0o644)); err != nil {
		return err
	}
	out, err := exec.Command("npm", "install", "--prefix", dir, "--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund").CombinedOutput()
	if err != nil {
		return errors.Join(fmt.Errorf("npm install: %w\n%s", err, out), os.Remove(manifest))
	}
	return nil
}

// secret is the dummy file that each sandbox must be seen to hide. Under
// recursive globs it lies deep in the tree, where only a whole walk finds it.
func (p plot) secret() string {
	if strings.HasPrefix(p.globs[0], "**") {
		return "node_modules/p500/d5/.env"
	}
	return ".env"
}

// layout returns the project, with ten files to a folder and nine in ten under
// node_modules, and the same denies in each sandbox's own settings.
func (p plot) layout(w *world) map[string]string {
	var rules, paths []string
	codex := "default_permissions = \"bench\"\n[permissions.bench]\nextends = \":workspace\"\n[permissions.bench.filesystem]\n"
	for _, glob := range p.globs {
		path := fmt.Sprintf("%q", filepath.Join(w.project, glob))
		rules, paths = append(rules, fmt.Sprintf(`"Read(./%s)"`, glob)), append(paths, path)
		codex += path + " = \"deny\"\n"
	}
	files := map[string]string{
		".codex/config.toml": codex,
		".srt-settings.json": `{"network": {"allowedDomains": [], "deniedDomains": []},
			"filesystem": {"denyRead": [` + strings.Join(paths, ",") + `], "allowWrite": ["."], "denyWrite": []}}`,
		"project/.claude/settings.json": `{"permissions": {"deny": [` + strings.Join(rules, ",") + `]}}`,
		"project/README":                "readable\n",
		"project/" + p.secret():         "dummy-secret\n",
	}
	for i := range p.files {
		top := "node_modules"
		if i < p.files/10 {
			top = "src"
		}
		files[fmt.Sprintf("project/%s/p%d/d%d/f%d.js", top, i/100, i/10%10, i%10)] = ""
	}
	return files
}

func (p plot) measure(w *world, subjects []*subject) error {
	launch := func(s *subject, argv ...string) *exec.Cmd {
		cmd := w.command(slices.Concat(s.argv, argv)...)
		cmd.Env = []string{"HOME=" + w.home, "PATH=" + os.Getenv("PATH")} // srt needs node
		return cmd
	}
	// A sandbox that hides nothing would look fast.
	for _, s := range subjects {
		out, _ := launch(s, "cat", "README", p.secret()).CombinedOutput()
		if !bytes.Contains(out, []byte("readable")) || bytes.Contains(out, []byte("dummy-secret")) != (s.argv == nil) {
			return fmt.Errorf("%s, %s: expected README and no more, but got:\n%s", p.name, s.name, out)
		}
	}
	return interleave(subjects, p.warm, p.rounds, func(s *subject) (time.Duration, error) {
		cmd, begin := launch(s, "true"), time.Now()
		if out, err := cmd.CombinedOutput(); err != nil {
			return 0, fmt.Errorf("%w\n%s", err, out)
		}
		return time.Since(begin), nil
	})
}

// report prints the times, of which the first are bare and the second Codex's.
func (p plot) report(subjects []*subject) (missed error) {
	overhead := func(s *subject) float64 { return (median(s.times) - median(subjects[0].times)).Seconds() * 1e3 }
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s\tbest ms\tmedian ms\toverhead ms\tof Codex's\n", p.name)
	for _, s := range subjects {
		share := overhead(s) / overhead(subjects[1])
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.1f\t%.2f\n", s.name, slices.Min(s.times).Seconds()*1e3, median(s.times).Seconds()*1e3, overhead(s), share)
		if strings.HasPrefix(s.name, "Verge") && share > sandboxTarget {
			missed = errors.Join(missed, fmt.Errorf("%s: %s adds %.2f of Codex's overhead, above the target of %.1f", p.name, s.name, share, sandboxTarget))
		}
	}
	fmt.Fprintln(table)
	return errors.Join(missed, table.Flush())
}
