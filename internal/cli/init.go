package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/hook"
	"github.com/verge/verge/internal/sandbox/jail"
	"github.com/verge/verge/internal/setup"
)

func (a *app) initCommand() *cobra.Command {
	var managed, noSandbox, noWrap, printOnly bool
	var policy string
	var choice agentChoice
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Install Verge as a hook of your coding agents",
		Long: `Install Verge as a hook of Claude Code, for all your projects. Where the machine
supports it, each command of the agent then runs in the sandbox. It also offers to
put your MCP servers behind the gateway.

Codex, Gemini CLI, Copilot CLI, opencode and Cursor are set up too, if they are on
PATH or have a folder in your home. Each then stops a call that Verge cannot check.

It first names each file that it will change, keeps a backup and leaves the rest
of your settings as they are.
Run it again to upgrade or repair; 'verge uninstall' undoes it.

In a project with no policy it offers a starter policy, which --yes never accepts.
With --starter it writes that policy alone, and installs nothing.`,
		Example: "  verge init\n  verge init --starter laptop\n  verge init --starter ci --print",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("starter") {
				return a.starterCommand(policy, printOnly)
			} else if printOnly {
				return errors.New("--print needs --starter laptop or --starter ci")
			}
			if !choice.has("claude") {
				return a.installOthers(choice, managed, !noWrap && !managed)
			}
			return a.install(choice, managed, !noSandbox, !noWrap && !managed)
		},
	}
	a.yesFlag(cmd)
	a.diffFlag(cmd)
	choice.flag(cmd, "set up")
	cmd.Flags().BoolVar(&managed, "managed", false, "install for every user, where no repository can switch it off (needs root)")
	cmd.Flags().BoolVar(&noSandbox, "no-sandbox", false, "do not run the agent's commands in the sandbox")
	cmd.Flags().BoolVar(&noWrap, "no-wrap", false, "leave your MCP servers as they are")
	cmd.Flags().StringVar(&policy, "starter", "", "only write this project a starter policy, for a `MACHINE`: laptop or ci")
	cmd.Flags().BoolVar(&printOnly, "print", false, "with --starter, print the policy and write nothing")
	for _, other := range []string{"managed", "no-sandbox", "no-wrap", "agent", "diff"} {
		cmd.MarkFlagsMutuallyExclusive("starter", other)
	}
	return cmd
}

// hookCommand only puts the hook in the help. [Main] runs it without cobra,
// whose usage errors and help texts would reach the client as answers.
func (a *app) hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hook CLIENT [--home DIR] [--state DIR] [--claude-dir DIR] [--moved VARIABLE=DIR] [--policy FILE]",
		Short: "Answer one event from an agent client (installed by init)",
		RunE:  func(*cobra.Command, []string) error { return errors.New("hook must be the first argument") },
	}
}

func setupTarget(places config.Places, managed bool) setup.Target {
	if managed {
		return setup.ForMachine(places)
	}
	return setup.ForUser(places)
}

// setupResult is what init and uninstall print with --json.
type setupResult struct {
	Changed  bool                 `json:"changed"`
	Settings string               `json:"settings"`
	Program  string               `json:"program"`
	Backup   string               `json:"backup,omitempty"`
	Findings []setup.Finding      `json:"findings,omitempty"`
	Samples  []sampleVerdict      `json:"samples,omitempty"`
	Servers  []setup.ServerChange `json:"servers,omitempty"`
	Agents   []agentResult        `json:"agents,omitempty"`
}

// addServers notes what became of the MCP servers.
func (r *setupResult) addServers(changes []setup.ServerChange) {
	r.Servers, r.Changed = changes, r.Changed || !(&setup.ServerPlan{Changes: changes}).Empty()
}

func resultOf(plan *setup.Plan) setupResult {
	return setupResult{Changed: !plan.Empty(), Settings: plan.Settings, Program: plan.Program(), Backup: plan.Backup}
}

func (a *app) install(choice agentChoice, managed, confine, wrap bool) error {
	w, err := a.workspace()
	if err != nil {
		return err
	}
	in, err := a.ownPrograms()
	if err != nil {
		return err
	}
	support := jail.Probe()
	in.Confine = confine && support.Rules && !setup.PrefixInEnvironment()
	plan, err := setup.PlanInstall(setupTarget(w.places, managed), in)
	if err != nil {
		return err
	}
	result := resultOf(plan)
	if err := a.carryOut(w, plan, "Install Verge?"); err != nil {
		return err
	}
	if wrap {
		servers, err := a.offerWrap(w, plan.Program())
		if err != nil {
			return err
		}
		result.addServers(servers)
	}
	failed := a.installAgents(w, choice.others(w, managed), in, wrap, &result)
	if errors.Is(failed, errDeclined) {
		a.msg.line("The other agents stay as they are.\n")
		failed = nil
	}
	plan.Tidy(w.places.ClaudeState)
	if !managed {
		a.offerStarter(w)
	}
	wiring := hook.Survey(w.places, w.project)
	box, _ := inspectSandbox(wiring, support)
	result.Findings, result.Samples = append(setup.Inspect(wiring), setup.InspectVersion(w.places)...), sampleVerdicts(w, wiring.Gate, box.Status == setup.OK)
	if confine {
		result.Findings = append(result.Findings, box)
	}
	if a.json {
		a.out.object(result)
		return failed
	}

	switch {
	case anyFailed(result.Findings):
		a.out.line("%s Calls may go unchecked until you mend what fails below.", yellow.of("Installed, but not working."))
	case result.Changed:
		a.out.line("%s Claude Code sessions that start from now on are checked.", green.of("Installed."))
	default:
		a.out.line("%s Nothing was changed.", green.of("Verge is already installed."))
	}
	if hint := pathHint(plan.Target); hint != "" {
		a.out.line("%s", hint)
	}
	for _, finding := range result.Findings {
		if finding.Status != setup.OK {
			a.out.line("")
			a.printFinding(w, finding)
		}
	}
	a.printAgents(w, result.Agents)
	a.printSamples(w, result.Samples)
	if lacksPolicy(w) {
		a.out.line("%s", starterHint)
	}
	return failed
}

// diffFlag gives cmd the --diff flag, which [app.showChange] honours.
func (a *app) diffFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.fullDiff, "diff", false, "show every line that would change, and not only a summary")
}

// showChange says what becomes of one settings file.
func (a *app) showChange(out *printer, w workspace, plan *setup.Plan) {
	verb := "Change"
	if plan.RemovesSettings() {
		verb = "Delete"
	} else if plan.CreatesSettings() {
		verb = "Create"
	}
	out.line("%s %s: %s", verb, bold.of(w.fromHome(plan.Settings)), plan.Summary())
	if a.fullDiff {
		out.line("")
		out.diff(strings.ReplaceAll(plan.Diff(), "\r\n", "\n"))
	}
}

// carryOut shows a plan, and applies it if the user agrees.
func (a *app) carryOut(w workspace, plan *setup.Plan, question string) error {
	if plan.Empty() {
		return nil
	}
	out := a.out
	if a.json {
		out = a.msg
	}
	if plan.ChangesSettings() {
		a.showChange(out, w, plan)
	}
	if plan.Backup != "" {
		out.line("Keep a backup in %s", w.fromHome(plan.Backup))
	}
	if plan.CopyProgram && plan.LinksTo != "" {
		out.line("Link %s to %s, whose upgrades then apply at once", w.fromHome(plan.Program()), plan.LinksTo)
	} else if plan.CopyProgram {
		out.line("Copy this program to %s", w.fromHome(filepath.Dir(plan.Program())))
	}
	if plan.MakeLink {
		out.line("Link it as %s", w.fromHome(plan.Link))
	}
	if plan.ChangesSettings() && !a.fullDiff && !a.yes {
		out.line("%s", dim.of("To see every changed line first, run this again with --diff."))
	}
	out.line("")
	if err := a.confirm(question); err != nil {
		return err
	}
	err := plan.Apply()
	if plan.Managed && errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w\nManaged settings belong to the administrator: run this again with sudo", err)
	}
	return err
}

func (w workspace) fromHome(path string) string { return shortPath(path, "", w.places.Home) }

// pathHint says how to make the name "verge" work in a shell, unless it does.
func pathHint(t setup.Target) string {
	if _, err := exec.LookPath("verge"); err == nil {
		return ""
	}
	dir := filepath.Dir(t.Program())
	if target, err := os.Readlink(t.Link); err == nil && target == t.Program() {
		dir = filepath.Dir(t.Link)
	}
	return "To run verge by name, add " + dir + " to your PATH. The hook works without that."
}

// sampleVerdict is the verdict on a command that was not run.
type sampleVerdict struct {
	Command string         `json:"command"`
	Verdict action.Verdict `json:"verdict"`
	Reason  action.Reason  `json:"reason,omitzero"`
}

// sampleVerdicts checks a few commands that show what changes in this project:
// harmless ones that used to prompt, and other spellings of what its rules stop.
func sampleVerdicts(w workspace, g *gate.Gate, confined bool) []sampleVerdict {
	stopped := "git push --force"
	for _, rule := range g.Config().Rules {
		text, isBash := strings.CutPrefix(rule.Text, "Bash(")
		text = strings.TrimRight(text, " :*)")
		if isBash && rule.Verdict == action.Deny && rule.Agent == "" && text != "" && !strings.ContainsAny(text, "*'(") {
			stopped = text
			break
		}
	}
	commands := []string{"git -C . log --oneline", "cat ~/.ssh/id_rsa", "sh -c '" + stopped + "'"}
	if _, err := os.Stat(filepath.Join(w.project, ".env")); err == nil {
		commands = slices.Replace(commands, 1, 2, "cat .en*", "grep -r API_KEY .")
	}
	var samples []sampleVerdict
	for _, command := range commands {
		call := bashCall(command)
		call.Dir, call.Mode, call.Confined = w.project, g.Config().DefaultMode, confined
		d := g.Check(call)
		sample := sampleVerdict{Command: command, Verdict: d.Verdict}
		if len(d.Reasons) > 0 {
			sample.Reason = d.Reasons[0]
		}
		if confined && d.Verdict == action.Allow && strings.Contains(command, "API_KEY") {
			sample.Reason = action.Reason{Verdict: d.Verdict, Message: "the sandbox hides the files that your rules deny"}
		}
		samples = append(samples, sample)
	}
	return samples
}

func (a *app) printSamples(w workspace, samples []sampleVerdict) {
	a.out.line("\nIn %s, an agent now gets these verdicts (nothing was run):\n", w.fromHome(w.project))
	width := 0
	for _, sample := range samples {
		width = max(width, len(sample.Command))
	}
	for _, sample := range samples {
		why := sample.Reason.Message
		if r := sample.Reason; r.Rule != "" {
			why = r.Rule + "  " + w.placeText(action.Source{File: r.File, Line: r.Line})
		}
		a.out.line("  %-5s  %s  %s", verdictLabel(sample.Verdict), fmt.Sprintf("%-*s", width, sample.Command), dim.of(why))
	}
	a.out.line("\nTry your own with: verge check 'COMMAND'")
}
