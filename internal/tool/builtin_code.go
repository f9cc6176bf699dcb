package tool

// This file reads the arguments that have a language of their own: URLs, scripts,
// SQL and git's command line.

import (
	"slices"
	"strings"
	"unicode"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/shell"
	"github.com/verge/verge/internal/tool/known"
	"github.com/verge/verge/internal/word"
)

// open records a visit to a URL. The described servers all parse it as a browser does.
func (c *serverCall) open(address string) {
	address = action.TidyURL(address)
	for len(address) > len(viewSource) && strings.EqualFold(address[:len(viewSource)], viewSource) {
		address = strings.TrimLeftFunc(address[len(viewSource):], func(r rune) bool { return r <= ' ' })
	}
	scheme, rest, hasScheme := strings.Cut(strings.ToLower(address), ":")
	// A host before a port is no scheme, and a browser tool puts one in front.
	bare := !hasScheme || strings.ContainsAny(scheme, "./@[") || scheme == "localhost"
	switch {
	case bare:
		c.reaches(action.Host("https://"+address), action.Certain)
		return
	case among([]string{scheme}, "http https ws wss ftp"):
		c.reaches(action.Host("https:"+address[len(scheme)+1:]), action.Certain)
		return
	case scheme == "about" && rest == "blank":
		return
	case scheme == "file":
		name, _ := action.FilePath(strings.ReplaceAll(address, `\`, "/"))
		c.touch(c.site(), program.Use{Verb: action.Read, Path: "/" + name})
	default:
		c.script(address)
	}
	// A local page, javascript: or data: runs code that no host answers for.
	c.effect, c.partial = action.Execute, true
}

const viewSource = "view-source:"

func (u *understanding) reaches(host string, certainty action.Certainty) {
	u.Recorder.Emit(action.Effect{Verb: action.Connect, Target: word.Literal(host), Certainty: certainty})
}

// script records the addresses that code spells out. Those that it computes are
// the sandbox's business.
func (c *serverCall) script(code string) {
	seen := map[string]bool{}
	for text := range strings.FieldsFuncSeq(code, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`<>(),;=", r) }) {
		if name, ok := action.FilePath(text); ok {
			c.touch(c.site(), program.Use{Verb: action.Read, Path: name, Guess: true})
		} else if !strings.Contains(text, "://") {
			continue
		} else if host := action.Host(text); !seen[host] {
			seen[host] = true
			c.reaches(host, action.Possible)
		}
	}
}

// redirects reports whether text, pasted into a URL's path, leads out of its place.
func redirects(text string, oneName bool) bool {
	folded := strings.ReplaceAll(strings.ToLower(text), "%2e", ".")
	dots := func(name string) bool { return strings.TrimSpace(name) == "." || strings.TrimSpace(name) == ".." }
	return strings.ContainsAny(text, `?#\`) || strings.ContainsFunc(text, unicode.IsControl) || oneName && (text == "" || strings.ContainsAny(text, "/%")) ||
		slices.ContainsFunc(strings.Split(strings.ReplaceAll(folded, "%2f", "/"), "/"), dots)
}

// query records what SQL may do besides reading.
func (c *serverCall) query(text string) {
	doubt := program.SQLReads(text)
	if doubt == nil {
		return
	}
	c.effect = action.External
	change := action.Effect{Verb: action.External, Target: "database", Operation: "change", Certainty: action.Possible}
	if c.recognized() {
		// The tool is offered as read-only, so a rule that merely names it does not mean this.
		change.Certainty, change.Origin, change.Through = action.Certain, action.Injected, "the SQL is not provably a read: "+doubt.Error()
	}
	c.Recorder.Emit(change)
	// The database may be on this machine, and then the files that the SQL names are.
	c.amountsTo([]string{"psql", "--command", " " + text}, c.startedIn(), func(e *action.Effect) bool {
		return e.OnFile() || e.Command != nil && e.Command.Parent != nil
	})
}

// command records the command that the call amounts to, run in a folder.
func (c *serverCall) command(folder string) {
	var words []string
	for template := range strings.FieldsSeq(c.tool.Runs) {
		filled, _ := c.fill(template)
		words = append(words, filled...)
	}
	// GitPython puts the server's environment into a path.
	if strings.Contains(folder, "$") {
		c.Recorder.Fail("the server expands variables in the repository's path")
	}
	for _, dir := range c.places(folder) {
		c.pathAs(dir, known.List)
		c.amountsTo(slices.Insert(slices.Clone(words), 1, "-C", dir), c.startedIn(), func(*action.Effect) bool { return true })
	}
}

// amountsTo records some of the effects of a command that the server runs for the call.
func (c *serverCall) amountsTo(words []string, dir string, keep func(*action.Effect) bool) {
	for i, w := range words {
		words[i] = word.Literal(w)
	}
	first := len(c.Recorder.Effects)
	shell.Analyze(c.Recorder, c.Catalog, word.Join(words), dir, "")
	kept := c.Recorder.Effects[:first]
	for _, e := range c.Recorder.Effects[first:] {
		// The tool has no way to take the option that would leave a file out.
		if e.Remedy = ""; keep(&e) {
			kept = append(kept, e)
		}
	}
	c.Recorder.Effects = kept
}
