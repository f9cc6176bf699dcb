package example

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"mvdan.cc/sh/v3/syntax"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
)

// Placeholder fills a wildcard. No file, program or package is likely to have this name.
const Placeholder = "verge-example"

// Call is a tool call as a person would write it down.
type Call struct {
	Tool string
	// Input is a JSON object. Its paths may start from the project, or from ~.
	Input jsontext.Value
	// Subject is the command, path, URL or name that rules are matched against.
	Subject string
}

// New returns the call of a tool with an input.
func New(tool string, input []byte) Call {
	c := Call{Tool: tool, Input: input}
	if name := MainField(tool); name != "" {
		c.Subject, _ = c.Field(name)
	}
	return c
}

// Use returns the call of a tool with the given names and values, in turn.
func Use(tool string, fields ...string) Call {
	subject, input := "", []byte{'{'}
	for i, text := range fields {
		if i > 0 {
			input = append(input, ",:"[i%2])
		}
		input, _ = jsontext.AppendQuote(input, text) // bad UTF-8 becomes U+FFFD, as in the client
		if i%2 == 1 && fields[i-1] == MainField(tool) {
			subject = string([]rune(text)) // which replaces bad UTF-8 alike
		}
	}
	return Call{Tool: tool, Input: append(input, '}'), Subject: subject}
}

// Run returns the call that runs a command line.
func Run(command string) Call { return Use("Bash", "command", command) }

// Field returns a top-level member of the input as text.
func (c Call) Field(name string) (text string, given bool) {
	var fields map[string]jsontext.Value
	if json.Unmarshal(c.Input, &fields) != nil || fields[name] == nil {
		return "", false
	}
	if json.Unmarshal(fields[name], &text) != nil {
		text = string(fields[name])
	}
	return text, true
}

// Action returns the call as Claude Code hands it to a hook, made in the folder
// dir. The client makes a file tool's path absolute.
func (c Call) Action(places config.Places, dir string) action.Call {
	call := action.Call{Client: "claude", Tool: c.Tool, Input: c.Input, Dir: dir}
	var fields map[string]jsontext.Value
	if name := fileField(c.Tool); name != "" && name != "path" && c.Subject != "" && json.Unmarshal(c.Input, &fields) == nil {
		fields[name], _ = jsontext.AppendQuote(nil, places.Path(dir, c.Subject))
		call.Input, _ = json.Marshal(fields, json.Deterministic(true)) // it has just been read
	}
	return call
}

// MainField names the member of a built-in tool's input that says what the call
// acts on. It returns "" for any other tool.
func MainField(tool string) string {
	switch tool {
	case "Bash", "Monitor":
		return "command"
	case "WebFetch":
		return "url"
	case "WebSearch":
		return "query"
	case "Skill":
		return "skill"
	case "Agent":
		return "subagent_type"
	}
	return fileField(tool)
}

func fileField(tool string) string {
	switch tool {
	case "Read", "Edit", "Write", "MultiEdit":
		return "file_path"
	case "NotebookEdit":
		return "notebook_path"
	case "Grep", "Glob":
		return "path"
	}
	return ""
}

func changes(tool string) bool { return tool == "Write" || strings.HasSuffix(tool, "Edit") }

// Quote spells a path or a command as one word of the shell. A leading ~/ keeps its meaning.
func Quote(text string) string {
	if rest, ok := strings.CutPrefix(text, "~/"); ok {
		return "~/" + Quote(rest)
	}
	quoted, _ := syntax.Quote(text, syntax.LangBash) // only a NUL fails, which no path holds
	return quoted
}

// Harmless reports whether the call may really be made, in a throwaway copy of
// the project with a throwaway home and no network. It says yes only to what it
// knows: a short list of programs, with no path or host beyond that copy.
func (c Call) Harmless() bool {
	if strings.HasPrefix(c.Tool, "mcp__") || c.Tool == "WebSearch" || c.Tool == "Skill" {
		return false
	}
	for word := range strings.FieldsSeq(c.Subject) {
		word = strings.Trim(word[strings.IndexByte(word, '=')+1:], `'"<>`)
		if strings.HasPrefix(word, "/") || strings.Contains(word, "..") && !strings.HasSuffix(word, "/...") ||
			strings.Contains(word, ":/") && word != nowhere || strings.ContainsAny(word, "$@") || word == "~" || word == "~/" {
			return false
		}
	}
	if c.Tool != "Bash" {
		return c.Tool != "Monitor"
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(c.Subject), "")
	harmless := err == nil
	if harmless {
		for node := range syntax.Preorder(file) {
			switch node := node.(type) {
			case *syntax.CallExpr:
				harmless = harmless && harmlessWords(node.Args)
			case *syntax.FuncDecl, *syntax.WhileClause, *syntax.ForClause:
				harmless = false
			}
		}
	}
	return harmless
}

// nowhere is a URL that can never resolve.
const nowhere = "https://example.invalid/"

func harmlessWords(args []*syntax.Word) bool {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = arg.Lit()
	}
	if len(words) > 1 && (words[0] == "env" || words[0] == "command") {
		words, args = words[1:], args[1:]
	}
	among := func(word, list string) bool { return slices.Contains(strings.Fields(list), word) }
	switch {
	case len(words) == 0:
		return true
	case len(words) == 3 && words[0] == "sh" && words[1] == "-c":
		inner, ok := args[2].Parts[0].(*syntax.SglQuoted)
		return ok && len(args[2].Parts) == 1 && Run(inner.Value).Harmless()
	case words[0] == "curl", words[0] == "wget":
		return len(words) == 2 && words[1] == nowhere
	case words[0] == "rm":
		return words[len(words)-1] == Placeholder && !slices.ContainsFunc(words[1:len(words)-1], func(w string) bool { return !strings.HasPrefix(w, "-") })
	case words[0] == "find":
		at := slices.Index(words, "-exec")
		return !slices.Contains(words, "-delete") && (at < 0 || harmlessWords(args[at+1:]))
	case among(words[0], "npm pnpm yarn bun make go cargo"):
		// A task of another name could be a server, or anything at all.
		return slices.ContainsFunc(words, func(w string) bool { return among(w, "test lint build check typecheck vet fmt install add") })
	case words[0] == "git":
		return slices.ContainsFunc(words, func(w string) bool { return among(w, "status diff log show branch add commit switch push") })
	}
	return among(words[0], "cat cp echo grep head ln ls mkdir pwd rg sed touch true wc "+Placeholder)
}
