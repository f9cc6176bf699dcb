package tool

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/tool/known"
	"github.com/verge/verge/internal/word"
)

// serverCall is a call to a tool that has a built-in description.
type serverCall struct {
	*understanding
	server   *known.Server
	tool     *known.Tool
	upstream *action.Upstream
	evidence known.Evidence
	// launch holds the server's own arguments, if its command is recognized.
	launch []string

	// effect starts as the tool's, and follows what the arguments make of it.
	effect action.Verb
	// partial is set once the effects may not be all that the call does.
	partial bool
}

// builtIn returns the call by its built-in description, or nil if there is none.
func (u *understanding) builtIn() *serverCall {
	full := u.Call.Tool
	if !strings.HasPrefix(full, "mcp__") {
		return nil
	}
	name := full[strings.LastIndex(full, "__")+2:]
	server := known.ByTool(name)
	if server == nil {
		return nil
	}
	c := &serverCall{understanding: u, server: server, tool: server.Tool(name), upstream: u.Call.Upstream}
	owns := func(server string) bool {
		return MCPName(server, name) == full && (u.Call.Server == "" || u.Call.Server == server)
	}
	if c.upstream == nil && u.Call.Dispatched {
		c.upstream = &action.Upstream{} // the client's configuration says nothing of what Verge runs
	} else if c.upstream == nil {
		// The client starts a server in the project, and gives it the working folder as its root.
		c.upstream = &action.Upstream{Command: u.Config.Launch(owns), Dir: u.Config.Project, Roots: []string{u.Config.Project, u.Call.Dir}}
	}
	if u.Call.Server == "" || owns(u.Call.Server) {
		c.evidence, c.launch = server.Recognize(c.upstream)
	}
	return c
}

func (c *serverCall) recognized() bool { return c.evidence != known.ByName }

// understand records the call's effects, and reports whether the description is
// believed, so that nothing has to be guessed from names.
func (c *serverCall) understand() (believed bool, err error) {
	c.effect = c.tool.Effect
	if argument, value, ok := strings.Cut(c.tool.ReadsIf, "="); ok && c.Fields.Text(argument) == value && (value != "true" || c.Fields.Kind(argument) == 't') {
		c.effect = action.Read
	}
	first := len(c.Recorder.Effects)
	for argument, role := range c.server.Roles(c.tool) {
		if err := c.argument(argument, role); err != nil {
			return false, err
		}
	}
	target := c.resource()
	if target == "" && len(c.Recorder.Effects) > first {
		target = word.Show(c.Recorder.Effects[first].Target)
	}
	judge, judged := c.Recorder.Guard.(*policy.Judge)
	if !c.recognized() || !judged || c.invocation != nil {
		return false, nil
	}
	// Where a client runs the call, its configuration is only a likely account of
	// what it started, so the tool still needs a rule of its own.
	c.Doubted = c.Doubted || c.partial || c.tool.Effect == action.Read && c.Call.Annotations.AdmitsChange()
	if c.Doubted || !c.Call.Dispatched || len(c.Recorder.Effects) == first {
		c.run(c.Call.Tool)
	}
	return true, judge.Adopt(c.server.Name, c.effect, target)
}

// resource records what the call does to the server's own resource, and returns that.
func (c *serverCall) resource() string {
	words, filled := c.fill(c.tool.Target)
	if c.tool.Target == "" || !filled && !c.recognized() {
		return "" // it is another server's tool of the same name
	}
	target := c.tool.Target
	if filled {
		target = words[0]
	}
	own := action.Effect{Verb: c.tool.Effect, Target: word.Literal(target), Certainty: action.Certain, Operation: cmp.Or(c.tool.Change, c.server.Name)}
	if c.tool.Maybe {
		own.Certainty = action.Possible
	}
	if c.effect == action.Read {
		own.Verb = action.Read
	}
	overruled := c.invocation != nil && c.invocation.Operation.Effect == action.Read
	if !overruled && (c.recognized() || own.Verb == action.External) {
		c.Recorder.Emit(own)
	}
	switch {
	case c.server.Host != "" && (c.recognized() || target != c.tool.Target):
		c.connect(c.server.Host)
	case c.server.HostFromLaunch && len(c.launch) > 0 && action.Host(c.launch[0]) != "":
		c.connect(action.Host(c.launch[0]))
	}
	return target
}

// values returns the strings that stand under a key, at any depth.
func (c *serverCall) values(argument string) (values []string) {
	for _, s := range c.input.strings {
		if s.key == argument {
			values = append(values, s.value)
		}
	}
	return values
}

// fill puts arguments into a template. One that ends it may be a list, which gives
// a text for each entry.
func (c *serverCall) fill(template string) (texts []string, ok bool) {
	before, rest, found := strings.Cut(template, "{")
	if !found {
		return []string{template}, true
	}
	argument, after, _ := strings.Cut(rest, "}")
	values := []string{c.Fields.Text(argument)}
	if kind := c.Fields.Kind(argument); kind == '[' && after == "" {
		values = c.values(argument)
	} else if kind != '"' {
		c.partial = c.partial || kind != 0 && kind != 'n'
		return nil, false
	}
	tails, ok := c.fill(after)
	for _, value := range values {
		for _, tail := range tails {
			texts = append(texts, before+value+tail)
		}
	}
	return texts, ok && len(texts) > 0
}

// argument records what the tool does with one argument.
func (c *serverCall) argument(name string, role known.Role) error {
	kind, values := c.Fields.Kind(name), c.values(name)
	switch {
	case role == known.Program:
		if kind != 0 && kind != 'n' {
			c.effect = action.Execute
			c.Recorder.Emit(action.Effect{Verb: action.Execute, Target: name, Certainty: action.Unknown, Computed: true})
		}
		return nil
	case len(values) > maxArguments:
		c.Recorder.Fail(fmt.Sprintf("the call names more than the limit of %d paths and URLs", maxArguments))
		return nil
	case c.recognized() && !slices.Contains([]byte{0, 'n', '"'}, byte(kind)) && (kind != '[' || role != known.Read):
		// Some servers check nothing, and their libraries read an object as options.
		return fmt.Errorf("%q must be a string", name)
	}
	for _, value := range values {
		switch role {
		case known.URL:
			c.open(value)
		case known.Script:
			c.script(value)
		case known.SQL:
			c.query(value)
		case known.Folder:
			c.command(value)
		case known.Segment, known.Subpath:
			if c.recognized() && redirects(value, role == known.Segment) {
				return fmt.Errorf(`%q would send the request elsewhere: it holds a dot segment, "?", "#", "%%" or a separator`, name)
			}
		default:
			c.pathAs(value, role)
		}
	}
	return nil
}
