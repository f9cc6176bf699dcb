package tool

import (
	"slices"
	"strings"
	"unicode"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/program"
)

// mcp records an MCP call: the tool itself, and the paths and URLs among its
// arguments. What the server does with a path is judged from the tool's name.
func (u *understanding) mcp() {
	u.run(u.Call.Tool)
	name := nameParts(u.Call.Tool[strings.LastIndex(u.Call.Tool, "__")+1:])
	named := func(verbs string) bool {
		return slices.ContainsFunc(name, func(part string) bool { return slices.Contains(strings.Fields(verbs), part) })
	}
	switch {
	case named("delete remove rm unlink trash"):
		u.arguments(action.Delete)
	case named("move rename mv"):
		u.arguments(action.Delete, action.Write)
	case named("write edit create update append save put patch replace insert modify mkdir touch download screenshot"):
		u.arguments(action.Write)
	default:
		u.arguments(action.Read)
	}
}

// nameParts splits filePath, file_path and file-path alike.
func nameParts(name string) []string {
	var b strings.Builder
	for i, r := range name {
		if unicode.IsUpper(r) && i > 0 && unicode.IsLower(rune(name[i-1])) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return strings.FieldsFunc(b.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// arguments records what a tool does with each argument that is a path or a URL.
func (u *understanding) arguments(verbs ...action.Verb) {
	for _, arg := range u.input.strings {
		parts := nameParts(arg.key)
		last := ""
		if len(parts) > 0 {
			last = strings.TrimSuffix(parts[len(parts)-1], "s")
		}
		is := func(keys string) bool { return slices.Contains(strings.Fields(keys), last) }
		scheme, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(arg.value)), ":")
		isURL := slices.Contains([]string{"http", "https", "ws", "wss", "ftp"}, scheme) && !strings.ContainsAny(strings.TrimSpace(arg.value), " \n")
		name, isFile := action.FilePath(strings.TrimSpace(arg.value))
		switch {
		case isFile && (is("uri url") || !strings.ContainsAny(name, " \n")):
		case isURL && !is("content text body message string") || is("url endpoint host hostname") && arg.value != "":
			u.connect(arg.value)
			continue
		case is("path file filename filepath dir directory directorie folder source src destination dest dst") || len(parts) > 1 && parts[0] == "file" && last == "name":
			name = arg.value
		default:
			continue
		}
		for _, verb := range verbs {
			if slices.ContainsFunc(parts, func(p string) bool { return p == "destination" || p == "dest" || p == "dst" || p == "output" }) {
				verb = action.Write
			}
			u.mcpPath(name, verb)
		}
	}
}

func (u *understanding) mcpPath(name string, verb action.Verb) {
	tool := strings.ToLower(u.Call.Tool[strings.LastIndex(u.Call.Tool, "__")+1:])
	use := program.Use{Verb: verb, Path: name, Tree: verb == action.Delete || strings.Contains(tool, "grep")}
	// A server starts in the project, and does not follow the agent's cd.
	site := u.site()
	u.touch(site, use)
	if site.Dir = u.Config.Project; site.Dir != u.Call.Dir {
		u.touch(site, use)
	}
}
