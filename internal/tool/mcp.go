package tool

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/program"
)

// maxArguments bounds the paths and URLs of one call.
const maxArguments = 10_000

// pathKeys are the last words of keys that hold a path.
const pathKeys = "path file filename filepath dir directory directorie folder source src destination dest dst"

// fileJob is what a tool does with the paths that it is given.
type fileJob struct {
	verb action.Verb
	// reads is set when the content goes elsewhere too, and mayRead when it might.
	reads, mayRead bool
	// tree is set when a folder stands for all that it holds.
	tree bool
}

// serverTool records a call to a tool that is not the client's own.
func (u *understanding) serverTool() error {
	claims := u.Call.Annotations
	// With several operations, a claim about the whole tool says nothing of this one.
	u.Doubted = u.invocation != nil && u.invocation.Operation.Name == "" && claims.AdmitsChange()
	if call := u.builtIn(); call != nil {
		if believed, err := call.understand(); believed || err != nil {
			return err
		}
	}
	u.mcp()
	u.MaySend = u.invocation == nil && maySend(u.Call.Tool) || claims.AdmitsOutside()
	return nil
}

// mcp records an MCP call: the tool itself, and the paths and URLs among its
// arguments. What the server does with a path is judged from the tool's name.
func (u *understanding) mcp() {
	u.run(u.Call.Tool)
	name := nameParts(u.Call.Tool[strings.LastIndex(u.Call.Tool, "__")+1:])
	switch {
	case among(name, "delete remove rm unlink trash"):
		u.arguments(fileJob{verb: action.Delete, tree: true})
	case among(name, "move rename mv"):
		u.arguments(fileJob{verb: action.Delete, reads: true, tree: true})
	case among(name, "write edit create update append save put patch replace insert modify mkdir touch download screenshot"):
		// create_file writes its path, but create_gist sends it.
		u.arguments(fileJob{verb: action.Write, mayRead: !among(name, "file files directory folder")})
	default:
		u.arguments(fileJob{verb: action.Read, tree: among(name, "grep ripgrep copy cp zip archive upload")})
	}
}

// among reports whether any of the parts is one of the words in list.
func among(parts []string, list string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return glob.Among(list, part) })
}

// nameParts splits filePath, file_path and file-path alike, into words in lower case.
func nameParts(name string) []string { return appendParts(make([]string, 0, 4), name) }

func appendParts(parts []string, name string) []string {
	start := -1
	for i, r := range name {
		letter := unicode.IsLetter(r)
		if start >= 0 && (!letter || unicode.IsUpper(r) && unicode.IsLower(rune(name[i-1]))) {
			parts, start = append(parts, strings.ToLower(name[start:i])), -1
		}
		if letter && start < 0 {
			start = i
		}
	}
	if start >= 0 {
		parts = append(parts, strings.ToLower(name[start:]))
	}
	return parts
}

// arguments records what a tool does with each argument that is a path or a URL.
func (u *understanding) arguments(job fileJob) {
	found := 0
	for _, arg := range u.input.strings {
		if u.invocation != nil && arg.value == u.invocation.Target && arg.key == u.targetKey() {
			continue // the description says what is done with it
		}
		// The end of a key says what it holds, and a long key may stand over many values.
		parts := nameParts(arg.key[max(len(arg.key)-64, 0):])
		if len(parts) == 0 {
			parts = []string{""}
		}
		last := []string{strings.TrimSuffix(parts[len(parts)-1], "s")}
		value := strings.TrimSpace(arg.value)
		scheme, _, _ := strings.Cut(value, ":")
		isURL := among([]string{strings.ToLower(scheme)}, "http https ws wss ftp") && !strings.ContainsAny(value, " \n")
		name, isFile := action.FilePath(value)
		switch {
		case isFile && (among(last, "uri url") || !strings.ContainsAny(name, " \n")):
			u.pathArgument(name, parts, job, false)
		case isURL && !among(last, "content text body message string") || among(last, "url endpoint host hostname") && value != "":
			u.connect(value)
		case among(last, pathKeys) ||
			parts[0] == "file" && last[0] == "name":
			u.pathArgument(arg.value, parts, job, false)
		case among(last, "uri from to target input output attachment location root"):
			u.pathArgument(arg.value, parts, job, true)
		default:
			continue
		}
		if found++; found > maxArguments {
			u.Recorder.Fail(fmt.Sprintf("the call names more than the limit of %d paths and URLs", maxArguments))
			return
		}
	}
}

// pathArgument records the effects on one path. With guess, the key leaves open
// whether it is a path at all, so it counts only if it names a guarded file.
func (u *understanding) pathArgument(name string, key []string, job fileJob, guess bool) {
	if among(key, "destination dest dst output to") || job.reads && among(key, "new target") {
		job = fileJob{verb: action.Write}
	}
	uses := []program.Use{{Verb: job.verb, Path: name, Tree: job.tree, Guess: guess}}
	if job.reads || job.mayRead {
		uses = append(uses, program.Use{Verb: action.Read, Path: name, Tree: job.tree, Guess: guess || job.mayRead})
	}
	u.touchFromServer(uses...)
}

// touchFromServer records effects on paths as a server may read them: it starts in
// the project, and does not follow the agent's cd.
func (u *understanding) touchFromServer(uses ...program.Use) {
	for _, dir := range slices.Compact([]string{u.Call.Dir, u.Config.Project}) {
		site := u.site()
		site.Dir = dir
		for _, use := range uses {
			u.touch(site, use)
		}
	}
}
