// Package example makes concrete calls from rules, so that a claim about a policy
// can be shown, and tested, by a call.
//
// It reads a rule as its author would: a pattern for the text of a command, a
// path or a host. That reading is plain on purpose, and shares no matching with
// package policy, or a test made from it would only echo the engine under test.
package example

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/policy"
)

// Kind says what a rule speaks of.
type Kind uint8

// The kinds of rule.
const (
	OnTool      Kind = iota // WebFetch, mcp__github, Skill(deploy)
	OnParameter             // Bash(run_in_background:true)
	OnCommand               // Bash(git push *)
	OnPath                  // Read(./.env)
	OnHost                  // WebFetch(domain:example.com), Connect(example.com)
	OnExternal              // External(publish)
)

// Rule is a rule with its plain meaning.
type Rule struct {
	config.Rule
	Kind Kind
	// Tool is a name or a pattern for names, and Argument what the rule says of the call.
	Tool, Argument string
	// Edits is set for a rule on changes to paths, and Negated for an exception.
	Edits, Negated bool

	// Argument starts from the folder base.
	base    string
	pattern *glob.Pattern
}

// Read returns what a rule plainly means.
func Read(rule config.Rule, home string) Rule {
	tool, argument, _ := strings.Cut(strings.TrimSpace(rule.Text), "(")
	r := Rule{Rule: rule, Tool: policy.ProperName(strings.TrimSpace(tool)), Argument: strings.TrimSpace(strings.TrimSuffix(argument, ")"))}
	field, value, hasField := strings.Cut(r.Argument, ":")
	switch {
	case r.Tool == "MCP":
		r.Tool, r.Argument = "mcp__"+strings.Replace(r.Argument, "/", "__", 1), ""
	case r.Tool == "External":
		r.Kind = OnExternal
	case r.Tool == "Connect":
		r.Kind = OnHost
	case r.Argument == "", r.Argument == "*" && r.Tool != "Read" && r.Tool != "Edit":
		r.Argument = ""
	case fileField(r.Tool) != "":
		r.Kind, r.Edits = OnPath, changes(r.Tool)
		r.Argument, r.Negated = strings.CutPrefix(r.Argument, "!")
		r.anchor(home)
	case r.Tool == "WebFetch":
		r.Kind, r.Argument = OnHost, action.Host(strings.TrimPrefix(r.Argument, "domain:"))
	case r.Tool == "Bash" && field != "run_in_background" && field != "dangerouslyDisableSandbox":
		r.Kind, r.Argument = OnCommand, spaced(strings.ReplaceAll(strings.ReplaceAll(r.Argument, `\(`, "("), `\)`, ")"))
	case hasField && r.Tool != "Skill" && (r.Tool != "Agent" || value != "*"):
		r.Kind = OnParameter
	default:
		r.Argument = spaced(r.Argument)
	}
	if server, ok := strings.CutPrefix(r.Tool, "mcp__"); ok && !strings.Contains(server, "__") {
		r.Tool += "__*"
	}
	return r
}

// spaced turns the older "make:*" into "make *".
func spaced(pattern string) string {
	if head, ok := strings.CutSuffix(pattern, ":*"); ok {
		return strings.TrimSpace(head) + " *"
	}
	return pattern
}

func (r *Rule) anchor(home string) {
	anywhere := ""
	switch text := r.Argument; {
	case strings.HasPrefix(text, "//"):
		r.base = "/"
	case text == "~" || strings.HasPrefix(text, "~/"):
		r.base, r.Argument = home, text[1:]
	case strings.HasPrefix(text, home+"/"), strings.HasPrefix(text, r.Base+"/"):
		r.base = "/"
	case strings.HasPrefix(text, "/"):
		r.base = r.Root
	default:
		r.base, r.Argument = r.Base, strings.TrimPrefix(text, "./")
		if name, below := strings.CutSuffix(r.Argument, "/**"); !strings.Contains(strings.TrimSuffix(name, "/"), "/") && (!below || r.Verdict.Stops()) {
			anywhere = "**/"
		}
	}
	r.base, r.Argument = filepath.ToSlash(r.base), strings.TrimLeft(r.Argument, "/")
	r.pattern = glob.Compile(r.base, anywhere+r.Argument, true)
}

// Covers reports whether a rule on paths takes in the absolute path.
func (r *Rule) Covers(name string) bool {
	return r.pattern != nil && r.pattern.Covers(strings.ToLower(filepath.ToSlash(name)))
}

// Names reports whether the rule, read plainly and without its conditions,
// speaks of the call. The call's paths start from project.
func (r *Rule) Names(c Call, places config.Places, project string) bool {
	switch r.Kind {
	case OnCommand:
		return c.Tool == "Bash" && glob.Phrase(r.Argument, c.Subject)
	case OnPath:
		// What may be changed may be read, and what may not be read may not be changed.
		reaches := r.Edits == changes(c.Tool) || r.Edits && r.Verdict == action.Allow || !r.Edits && r.Verdict == action.Deny
		return reaches && fileField(c.Tool) != "" && r.Covers(places.Path(project, c.Subject))
	case OnHost:
		return c.Tool == "WebFetch" && glob.Stars(r.Argument, action.Host(c.Subject))
	case OnExternal:
		for _, change := range outsideChanges {
			if c.Tool == "Bash" && glob.Stars(r.Argument, change.kind) && glob.Phrase(change.command+" *", c.Subject) {
				return true
			}
		}
		return false
	case OnParameter:
		field, want, _ := strings.Cut(r.Argument, ":")
		value, given := c.Field(field)
		return glob.Stars(r.Tool, c.Tool) && given && glob.Stars(want, value)
	default:
		return glob.Stars(r.Tool, c.Tool) && (r.Argument == "" || glob.Phrase(r.Argument, c.Subject))
	}
}

// invent returns a path that a rule on paths covers.
func (r *Rule) invent() string {
	name := r.Argument
	if before, rest, ok := strings.Cut(name, "{"); ok {
		group, after, _ := strings.Cut(rest, "}")
		first, _, _ := strings.Cut(group, ",")
		name = before + first + after
	}
	if before, rest, ok := strings.Cut(name, "["); ok && !strings.HasSuffix(before, `\`) && rest != "" {
		_, after, _ := strings.Cut(rest, "]")
		name = before + rest[:1] + after
	}
	if name == "" || strings.HasSuffix(name, "/") {
		name += "*"
	}
	name = strings.NewReplacer("**/", "", "**", Placeholder, "*", Placeholder, "?", "x").Replace(name)
	return filepath.FromSlash(path.Join(r.base, glob.Unescape(name)))
}
