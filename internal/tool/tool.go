// Package tool turns any call into effects: shell commands through package
// shell, and the paths and addresses of other tools through package reach.
package tool

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/shell"
	"github.com/verge/verge/internal/word"
)

// Context is what understanding a call needs besides the call.
type Context struct {
	Recorder *reach.Recorder
	Catalog  *program.Catalog
	Config   *config.Set
}

// understanding is the work on one call.
type understanding struct {
	Context
	*policy.Request
	input input
	// invocation is nil for a tool without a description.
	invocation *policy.Invocation
}

// Understand returns the call with its effects. It fails if the input is not
// what the tool takes.
func Understand(c Context, call action.Call) (*policy.Request, error) {
	if call.Tool == "Task" {
		call.Tool = "Agent"
	}
	in, err := parseInput(call.Input, call.Dispatched || call.Unfamiliar || strings.HasPrefix(call.Tool, "mcp__") || call.Tool == "ReadMcpResourceTool" || call.Tool == "Monitor")
	if err != nil {
		return nil, fmt.Errorf("the input of %s cannot be read: %w", call.Tool, err)
	}
	if strings.HasPrefix(call.Dir, `\\`) || strings.IndexByte(call.Dir, ':') == 1 && call.Dir[0] != '/' {
		return nil, errors.New("the call's folder is a Windows path, which Verge does not understand; run the agent and Verge inside WSL 2")
	} else if !path.IsAbs(call.Dir) {
		return nil, errors.New("the call has no absolute working folder")
	}
	u := understanding{Context: c, Request: &policy.Request{Call: call, Fields: in.fields}, input: in}
	if judge, ok := c.Recorder.Guard.(*policy.Judge); ok {
		if call.Confined {
			c.Recorder.Masks = judge.Masks
		}
		u.invocation, err = judge.Invocation()
	}
	if err == nil {
		err = u.effects()
	}
	if err != nil {
		return nil, fmt.Errorf("the input of %s cannot be read: %w", call.Tool, err)
	}
	if u.invocation != nil {
		u.described(u.invocation)
	}
	u.Effects, u.Faults = c.Recorder.Effects, c.Recorder.Faults
	return u.Request, nil
}

func (u *understanding) effects() (err error) {
	switch name := u.Call.Tool; name {
	case "Bash", "Monitor":
		if kind := u.Fields.Kind("command"); (kind == 0 || kind == 'n') && name == "Monitor" {
			u.run(name)
			u.arguments(fileJob{verb: action.Read})
			return nil
		}
		if u.Line, err = u.input.text("command"); err == nil {
			shell.Analyze(u.Recorder, u.Catalog, u.Line, path.Clean(u.Call.Dir), "")
		}
	case "Read":
		return u.file("file_path", action.Read)
	case "Edit", "MultiEdit", "Write":
		return u.edit()
	case "NotebookEdit":
		return u.file("notebook_path", action.Write)
	case "Glob":
		return u.glob()
	case "Grep":
		return u.grep()
	case "WebFetch":
		if u.Subject, err = u.input.text("url"); err == nil {
			u.connect(u.Subject)
		}
	case "WebSearch":
		u.Recorder.Emit(action.Effect{Verb: action.Connect, Target: "web search", Certainty: action.Certain})
	case "Skill":
		return u.skill()
	case "Agent":
		if u.Subject, err = u.input.optional("subagent_type"); u.Subject == "" {
			u.Subject = "general-purpose"
		}
		u.run("agent " + u.Subject)
	case "PowerShell":
		// Its commands are not understood, so Verge never allows one.
		u.Recorder.Emit(action.Effect{Verb: action.Execute, Target: name, Certainty: action.Unknown, Computed: true})
	default:
		// Any other is one of the client's own tools, which touch nothing.
		if strings.HasPrefix(name, "mcp__") || name == "ReadMcpResourceTool" || u.Call.Dispatched || u.invocation != nil {
			return u.serverTool()
		} else if u.Call.Unfamiliar {
			u.unfamiliar()
		}
	}
	return err
}

// run records the use of a tool whose insides Verge cannot see.
func (u *understanding) run(what string) {
	u.Recorder.Emit(action.Effect{Verb: action.Execute, Target: word.Literal(what), Certainty: action.Certain})
}

func (u *understanding) site() reach.Site {
	return reach.Site{Dir: u.Call.Dir, Effect: action.Effect{Certainty: action.Certain, Checked: true}}
}

// path returns a tool's path argument with "~" resolved.
func (u *understanding) path(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		name = u.Config.Places.Home + name[1:]
	}
	return word.Literal(name)
}

// touch records an effect on a path. Tools remove ".." before they follow
// links, where the kernel follows links first, so both readings count.
func (u *understanding) touch(site reach.Site, use program.Use) {
	use.Path = u.path(use.Path)
	u.Recorder.Touch(site, use)
	if tidy := tidied(use.Path); tidy != use.Path {
		use.Path = tidy
		u.Recorder.Touch(site, use)
	}
}

// tidied returns a path as a tool hands it to the kernel.
func tidied(name string) string {
	if name = strings.TrimSpace(name); name == "" {
		return ""
	}
	return path.Clean(name)
}

func (u *understanding) file(field string, verb action.Verb) error {
	name, err := u.input.text(field)
	if err == nil {
		u.touch(u.site(), program.Use{Verb: verb, Path: name})
	}
	return err
}

func (u *understanding) connect(address string) {
	if name, ok := action.FilePath(address); ok {
		u.touch(u.site(), program.Use{Verb: action.Read, Path: name})
		return
	}
	hosts := action.Hosts(address)
	u.reaches(hosts[0], action.Certain)
	// The client's own tool reads a URL as a browser does. Another's parser is unknown.
	if len(hosts) > 1 && u.Call.Tool != "WebFetch" {
		u.reaches(hosts[1], action.Possible)
	}
}

// skill records a skill's use, and what its load-time commands do. Its
// allowed-tools are never read, so they cannot lift a rule.
func (u *understanding) skill() error {
	name, err := u.input.text("skill")
	if err != nil {
		return err
	}
	u.Subject = strings.TrimPrefix(strings.TrimSpace(name), "/")
	u.run("skill " + u.Subject)
	skill, _ := u.Config.LoadSkill(u.Subject)
	fill := strings.NewReplacer("$ARGUMENTS", u.Fields.Text("args"), "${CLAUDE_SKILL_DIR}", skill.Dir)
	for _, command := range skill.Commands {
		shell.Analyze(u.Recorder, u.Catalog, fill.Replace(command.Text), u.Call.Dir, command.Source.String())
	}
	return nil
}
