package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/hook"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/review/client"
)

// maxStdin bounds a command or input that is read from standard input.
const maxStdin = 64 << 20

func (a *app) checkCommand() *cobra.Command {
	var tool, input, mode, agent, grant string
	cmd := &cobra.Command{
		Use:   "check {'COMMAND' | --tool TOOL --input JSON}",
		Short: "Explain what Verge would decide on a call, without running it",
		Long: "Explain what Verge would decide on a call made in this folder. Nothing is run or recorded.\n" +
			"Give - as the command or the input to read it from standard input.",
		Example: "  verge check 'grep -r API_KEY .'\n" +
			"  verge check --mode plan 'npm test'\n" +
			`  verge check --tool Read --input '{"file_path": ".env"}'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			call, err := a.callFrom(args, tool, input)
			if err != nil {
				return err
			}
			var known bool
			if call.Mode, known = action.ParseMode(mode); mode != "" && !known {
				return fmt.Errorf("--mode: %q is no mode; use one of %v", mode, action.Modes())
			}
			w, err := a.workspace()
			if err != nil {
				return err
			}
			g := withStore().Open(w.places, w.project)
			defer g.Close()
			// A grant that has ended gives a verdict, not an error.
			if cmd.Flags().Changed("grant") {
				if call.Grant, err = g.Resolve(cmd.Context(), authority.KindGrant, grant); err != nil {
					return fmt.Errorf("--grant: %w", err)
				}
			}
			call.Agent, call.Dir = agent, w.dir
			alone := client.New(g.Config()).Decide(call)
			call.Mode = cmp.Or(call.Mode, g.Config().DefaultMode, action.ModeDefault)
			if agent != "" && !g.KnowsAgent(agent) {
				a.msg.line("verge: no definition or rule names the agent %q, so it is judged like the main agent", agent)
			}
			d := g.Check(call)
			bare := d.Verdict
			if call.Tool == "Bash" && (bare.Stops() || len(g.Config().Sandbox.Expose) > 0) && confines(hook.Survey(w.places, w.project)) {
				call.Confined = true
				d = g.Check(call)
			}
			if a.json {
				a.out.object(checked{d, alone.Verdict, alone})
				return nil
			}
			printDecision(a.out, w, call, d)
			if bare.Stricter(d.Verdict) {
				a.out.line("\nThe sandbox hides the denied files from it. Without the sandbox, the verdict is %s.", bare)
			}
			for _, way := range g.WaysOut(d) {
				a.out.line("\n%s", way)
			}
			printClient(a.out, w, alone)
			return nil
		},
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if cmd.Flags().NArg() > 0 {
			err = fmt.Errorf("%w\nIf that is part of the command, quote all of it: verge check '%s ...'", err, strings.Join(cmd.Flags().Args(), " "))
		}
		return cmd.Root().FlagErrorFunc()(cmd, err)
	})
	flags := cmd.Flags()
	flags.StringVar(&tool, "tool", "", "check a call of this `TOOL`, such as Read or mcp__github__create_issue")
	flags.StringVar(&input, "input", "", "the tool's input, a `JSON` object")
	flags.StringVar(&mode, "mode", "", "the client's permission `MODE`, if not that of your settings")
	flags.StringVar(&agent, "agent", "", "check the call as a subagent of this `TYPE` would make it")
	flags.StringVar(&grant, "grant", "", "check the call as made under the grant with this `ID`")
	a.policyFlag(cmd)
	return cmd
}

// checked is the JSON form of a check: Verge's decision, and the client's without Verge.
type checked struct {
	action.Decision
	Client       action.Verdict  `json:"client"`
	ClientReason client.Decision `json:"clientReason"`
}

// printClient says what Claude Code would do by itself.
func printClient(out *printer, w workspace, d client.Decision) {
	outcome := "would run it without a prompt"
	switch {
	case d.Kind == client.ByClassifier:
		outcome = "might run it"
	case d.Verdict == action.Ask:
		outcome = "would prompt"
	case d.Verdict == action.Deny:
		outcome = "would refuse it"
	}
	why := ellipsize(w.shortText(d.Message), 160)
	if d.Rule != "" {
		why = d.Rule + "  " + w.placeText(d.Source)
	}
	out.line("")
	out.line("%s", dim.of("Claude Code alone "+outcome+": "+why))
}

// callFrom builds the call that check's arguments describe.
func (a *app) callFrom(args []string, tool, input string) (action.Call, error) {
	switch {
	case len(args) > 1:
		return action.Call{}, fmt.Errorf("give the command as one quoted word: verge check '%s'", strings.Join(args, " "))
	case len(args) == 1 && (input != "" || tool != "" && tool != "Bash"):
		return action.Call{}, errors.New("give either a command, or --tool with --input")
	case len(args) == 1:
		command, err := a.orStdin(args[0])
		if err == nil && strings.TrimSpace(command) == "" {
			err = errors.New("the command is empty")
		}
		return bashCall(command), err
	case tool == "":
		return action.Call{}, errors.New("give a command, as in verge check 'git push', or --tool with --input")
	case tool != "Task" && policy.ProperName(tool) != tool:
		return action.Call{}, fmt.Errorf("--tool: names are case-sensitive; use %s", policy.ProperName(tool))
	}
	input, err := a.orStdin(cmp.Or(input, "{}"))
	if err != nil {
		return action.Call{}, err
	}
	input = strings.TrimPrefix(input, "\ufeff")
	var value jsontext.Value
	if err := json.Unmarshal([]byte(input), &value); err != nil {
		return action.Call{}, fmt.Errorf("--input is not valid JSON: %s", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	if value.Kind() != '{' {
		return action.Call{}, errors.New(`--input must be a JSON object, such as {"file_path": ".env"}`)
	}
	return action.Call{Client: "claude", Tool: tool, Input: []byte(input)}, nil
}

// orStdin returns text, or standard input if text is "-".
func (a *app) orStdin(text string) (string, error) {
	if text != "-" {
		return text, nil
	}
	data, err := io.ReadAll(io.LimitReader(a.in, maxStdin+1))
	if err == nil && len(data) > maxStdin {
		err = fmt.Errorf("standard input is over the limit of %d MiB", maxStdin>>20)
	}
	return string(data), err
}

// bashCall returns Claude Code's call of a shell command, still without folder and mode.
func bashCall(command string) action.Call {
	// The only error is bad UTF-8, which becomes U+FFFD, as it would in the client.
	input, _ := jsontext.AppendQuote([]byte(`{"command":`), command)
	return action.Call{Client: "claude", Tool: "Bash", Input: append(input, '}')}
}
