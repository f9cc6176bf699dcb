// Package cli is Verge's command line: one file to a command, each a method of
// [app] that returns its cobra command.
//
// Every command keeps the same conventions. --json prints one JSON object a
// line. The exit status is 0 for success, 1 for findings or a failed check, and
// 2 for a usage or input error. All text reaches the terminal through a
// [printer], so that nothing an agent wrote can act as an escape sequence.
package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/hook"
	"github.com/verge/verge/internal/sandbox"
	"github.com/verge/verge/internal/session"
)

// errFailed ends a command with status 1. The command has already said why.
// Any other error is printed, and ends the command with status 2.
var errFailed = errors.New("failed")

// app holds what all commands share.
type app struct {
	in *bufio.Reader
	// keyboard is what in reads, if that is a file.
	keyboard *os.File
	// out is standard output and msg is standard error.
	out, msg *printer
	// json, yes, fullDiff and policies hold --json, --yes, --diff and --policy.
	json, yes, fullDiff bool
	policies            []string
}

// Main runs the command that args name, and returns the exit status.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	// Every tool call comes this way, so nothing else is set up first.
	if hook.Called(args) {
		return hookDoor().Main(args[1:], stdin, stdout, stderr)
	}
	sandbox.Main()
	if filepath.Base(os.Args[0]) == session.PrefixName {
		return prefixMain(os.Args[0], args, stderr)
	}
	a := &app{in: bufio.NewReader(stdin), out: newPrinter(stdout), msg: newPrinter(stderr)}
	a.keyboard, _ = stdin.(*os.File)
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteC()
	if err == nil {
		err = a.out.err
	} else if cmd == root && !errors.As(err, new(usageError)) {
		// The root runs nothing, so its only other error is an unknown command.
		err = usageError{err, root}
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFailed):
		return 1
	}
	if status := exitStatus(0); errors.As(err, &status) {
		return int(status)
	}
	for line := range strings.SplitSeq("verge: "+strings.TrimSpace(err.Error()), "\n") {
		a.msg.line("%s", line)
	}
	return 2
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "verge",
		Short:         "Decide what an AI agent's tool calls may do, and keep the evidence",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON object a line")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError{err, cmd} })
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Set up", a.enrolling(a.initCommand()), a.doctorCommand(), a.trustCommand(), a.leaving(a.uninstallCommand()))
	group("Explain", a.checkCommand(), a.policyCommand(), a.logCommand())
	group("Review", a.auditCommand(), a.diffCommand(), a.testCommand(), a.reportCommand(), a.worksheetCommand())
	group("Enforce", a.hookCommand(), a.runCommand(), a.gatewayCommand())
	group("Authorize", a.approvalsCommand(), a.approveCommand(), a.rejectCommand(), a.grantCommand(), a.revokeCommand(),
		a.reconcileCommand(), a.pinsCommand(), a.loginCommand())
	group("Team", a.serveCommand(), a.tokenCommand(), a.syncCommand())
	root.AddCommand(a.versionCommand())
	pointToHelp(root)
	return root
}

// usageError is a wrong command line. It says where to find the right one.
type usageError struct {
	cause error
	cmd   *cobra.Command
}

func (e usageError) Error() string {
	return fmt.Sprintf("%s\nRun '%s --help' for usage", strings.TrimSpace(e.cause.Error()), e.cmd.CommandPath())
}

// pointToHelp makes a usageError of wrong arguments, for every command below parent.
func pointToHelp(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if check := cmd.Args; check != nil {
			cmd.Args = func(cmd *cobra.Command, args []string) error {
				if err := check(cmd, args); err != nil {
					return usageError{err, cmd}
				}
				return nil
			}
		}
		pointToHelp(cmd)
	}
}

// yesFlag gives cmd the --yes flag, which [app.confirm] honours.
func (a *app) yesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&a.yes, "yes", "y", false, "go ahead without asking")
}

// confirm asks a question on standard error, and returns nil if the answer is
// yes or --yes was given. A refusal ends the command with status 1, and input
// that ends without an answer with status 2.
func (a *app) confirm(question string) error {
	if a.yes {
		return nil
	}
	a.msg.text("%s [y/N] ", question)
	answer, err := a.in.ReadString('\n')
	if err != nil && answer == "" {
		a.msg.line("")
		return errors.New("no answer, so nothing was changed; pass --yes to go ahead without asking")
	}
	switch strings.ToLower(strings.TrimSpace(answer)) {
	case "y", "yes":
		return nil
	}
	a.msg.line("Nothing was changed.")
	return errFailed
}
