package policy

import (
	"cmp"
	"strings"
	"sync"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/condition"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/glob"
)

// kind says what a rule speaks of.
type kind uint8

const (
	onTool     kind = iota // a tool by name, perhaps with a subject or a parameter
	onCommand              // Bash(git push *)
	onLine                 // Bash(curl * | sh): several commands at once
	onPath                 // Read(./.env)
	onHost                 // WebFetch(domain:example.com), Connect(example.com)
	onExternal             // External(publish)
)

// class says where a rule comes from.
type class uint8

const (
	written    class = iota // from a file
	baseline                // yields to an allow that names its target
	protective              // keeps Verge out of the agent's reach
)

type rule struct {
	config.Rule
	// ofAgent marks a baseline rule for a path in package agents.
	ofAgent bool
	id      int
	kind    kind
	class   class
	// tool is the name, or a pattern for names, and argument what stands in parentheses.
	tool, argument string
	// inBypass is set for a baseline rule that speaks in bypass mode too.
	inBypass bool
	// unheeded says why the client makes nothing of the rule as it is spelled. With
	// literal, a path is read as the client reads it, whatever was meant.
	unheeded string
	literal  bool

	// edits is set for a path rule on changes, and negated for "!".
	edits, negated bool
	exceptions     []*rule

	// Patterns are compiled at first use, as a call needs few of them.
	once    *sync.Once
	path    *pathPattern
	command *commandPattern
	// when is nil for a rule without a condition.
	when func() (*condition.Condition, error)
}

// parseRule reads a rule in Claude Code's grammar. A deny or ask that the client
// would ignore is enforced where its intent is plain. Such an allow is not.
func parseRule(source config.Rule) rule {
	r := rule{Rule: source, once: new(sync.Once), when: lazyCondition(source.Terms)}
	tool, argument, scoped := strings.Cut(strings.TrimSpace(r.Text), "(")
	argument, closed := strings.CutSuffix(argument, ")")
	if scoped && !closed || strings.TrimSpace(tool) != tool {
		r.sloppy("it is not of the form Tool(...)")
	}
	r.tool, r.argument = ProperName(strings.TrimSpace(tool)), strings.TrimSpace(argument)
	if r.tool != tool && tool != "Task" {
		r.sloppy("tool names are case-sensitive")
	}
	if r.tool == "" || scoped && r.argument == "" {
		r.ignore("it names nothing")
		return r
	}
	if r.tool == "MCP" {
		r.sloppy("the form is mcp__server__tool")
		server, name, _ := strings.Cut(strings.Replace(r.argument, ":", "/", 1), "/")
		r.tool, r.argument = strings.TrimSuffix("mcp__"+strings.ReplaceAll(server+"__"+name, ".", "_"), "__"), ""
	}
	if server, ok := strings.CutPrefix(r.tool, "mcp__"); ok && !strings.Contains(server, "__") && !strings.HasSuffix(server, "*") {
		r.tool += "__*"
	}
	if before, _, wild := strings.Cut(r.tool, "*"); wild && (!strings.HasPrefix(before, "mcp__") || strings.Count(before, "__") < 2) {
		r.stopsOnly("an allow rule must name its tool or server")
	}
	if r.argument == "*" && r.tool != "Read" && r.tool != "Edit" && r.tool != "Connect" && r.tool != "External" {
		r.argument = ""
	}
	if r.argument != "" {
		r.classify()
	}
	return r
}

func (r *rule) ignore(why string) {
	if r.Ignored == "" {
		r.Ignored = why
	}
}

// sloppy marks a spelling that the client passes over.
func (r *rule) sloppy(why string) {
	r.unheeded = cmp.Or(r.unheeded, why)
	r.stopsOnly(why)
}

// stopsOnly marks a form that can deny or ask, and cannot allow.
func (r *rule) stopsOnly(why string) {
	if !r.Verdict.Stops() {
		r.ignore(why)
	}
}

// classify sets the kind of a rule that has an argument.
func (r *rule) classify() {
	field, value, _ := strings.Cut(r.argument, ":")
	switch r.tool {
	case "Bash":
		switch field {
		case "run_in_background", "description", "dangerouslyDisableSandbox", "timeout":
			if field != "timeout" || value != "*" { // Bash(timeout:*) means the program
				r.stopsOnly("only deny and ask rules can match a parameter")
				return
			}
		case "command":
			if value != "*" {
				r.sloppy("the command needs no field name")
				r.argument = value
			}
		}
		r.argument = strings.ReplaceAll(strings.ReplaceAll(r.argument, `\(`, "("), `\)`, ")")
		if r.kind = onCommand; isCompound(r.argument) {
			r.kind = onLine
		}
	case "Read", "Edit", "Write", "MultiEdit", "NotebookEdit", "Glob", "Grep", "LS", "NotebookRead":
		r.kind, r.edits = onPath, r.tool == "Write" || strings.HasSuffix(r.tool, "Edit")
		if r.tool != "Read" && r.tool != "Edit" {
			r.sloppy("the client takes paths only in Read and Edit rules")
		}
		if field == "file_path" || field == "path" {
			r.sloppy("the path needs no field name")
			r.argument = value
		}
		r.argument, r.negated = strings.CutPrefix(r.argument, "!")
	case "WebFetch":
		if field == "domain" {
			r.kind, r.argument = onHost, action.Host(value)
			return
		}
		r.sloppy("the form is WebFetch(domain:host)")
		// With a path, the rule is matched against the whole URL.
		if _, rest, _ := strings.Cut(strings.Replace(r.argument, "://", "", 1), "/"); strings.Trim(rest, "*") == "" && field != "prompt" && field != "url" {
			r.kind, r.argument = onHost, action.Host(r.argument)
		}
	case "Connect", "External":
		if r.kind = onExternal; r.tool == "Connect" {
			r.kind, r.argument = onHost, action.Host(r.argument)
		}
		if !r.Verge {
			r.sloppy("only Verge's own policy files can allow " + r.tool)
		}
	case "Skill", "Agent":
	default:
		r.stopsOnly("only deny and ask rules can match a parameter")
	}
}

// ProperName returns the client's spelling of a tool's name.
func ProperName(tool string) string {
	if strings.EqualFold(tool, "Task") {
		return "Agent"
	}
	for _, name := range [...]string{
		"Bash", "Read", "Edit", "Write", "WebFetch", "WebSearch", "Skill", "Agent", "Glob", "Grep",
		"MultiEdit", "NotebookEdit", "Monitor", "MCP", "Connect", "External",
	} {
		if strings.EqualFold(tool, name) {
			return name
		}
	}
	return tool
}

// matchesTool reports whether a rule on a tool speaks of the request.
func (r *rule) matchesTool(req *Request) bool {
	name, pattern := req.Call.Tool, r.tool
	if r.Verdict.Stops() {
		// A rule against a whole server holds for its resources too.
		if strings.HasPrefix(pattern, "mcp__") && (name == "ReadMcpResourceTool" || name == "ListMcpResourcesTool") {
			name = "mcp__" + strings.NewReplacer(".", "_", ":", "_", " ", "_").Replace(req.Fields.Text("server")) + "__"
		}
		name, pattern = strings.ToLower(name), strings.ToLower(pattern)
	}
	if !glob.Stars(pattern, name) && (r.tool != "Bash" || req.Call.Tool != "Monitor") {
		return false
	}
	if r.argument == "" {
		return true
	}
	if subject := strings.TrimPrefix(r.argument, "/"); req.Subject != "" && glob.Phrase(strings.Replace(subject, ":*", " *", 1), req.Subject) ||
		req.Subject != "" && r.Verdict.Stops() && glob.Stars(strings.ToLower(subject), strings.ToLower(req.Subject)) {
		return true
	}
	field, want, _ := strings.Cut(r.argument, ":")
	given := req.Fields.find(strings.TrimSpace(field))
	return r.Verdict.Stops() && given.isScalar() && glob.Stars(strings.TrimSpace(want), given.Text)
}
