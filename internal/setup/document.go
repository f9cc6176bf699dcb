package setup

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tailscale/hujson"

	"github.com/verge/verge/internal/hook"
)

// handler is one hook entry as Verge writes it.
type handler struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	// Args selects the exec form. A project can replace a hook that runs
	// through a shell, by setting CLAUDE_CODE_SHELL_PREFIX.
	Args []string `json:"args"`
	// Timeout is in seconds. The client's default is ten minutes.
	Timeout int `json:"timeout"`
	// OnFailure makes a missing, crashed or stuck hook block the call.
	OnFailure string `json:"onFailure"`
}

const hookTimeout = 60

func newHandler(program string, args []string) handler {
	return handler{Type: "command", Command: program, Args: args, Timeout: hookTimeout, OnFailure: "block"}
}

// document is a settings file with all its white space, so that an edit changes
// no byte outside Verge's entries. Its text has passed config.ReadSettings.
type document struct {
	bom string
	// text is what was parsed, for the places in errors.
	text []byte
	tree hujson.Value
	root *hujson.Object
	// newline and indent are the file's own. Both are empty for a file that is
	// written on one line.
	newline, indent string
}

func parseDocument(data []byte) (*document, error) {
	d := &document{newline: "\n", indent: "  "}
	data, hasBOM := bytes.CutPrefix(data, []byte("\ufeff"))
	if hasBOM {
		d.bom = "\ufeff"
	}
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte("{}\n")
	}
	d.text = data
	var err error
	if d.tree, err = hujson.Parse(data); err != nil {
		return nil, err
	}
	if d.root, err = as[*hujson.Object](d, &d.tree, "the settings"); err != nil {
		return nil, err
	}
	if bytes.Contains(data, []byte("\r\n")) {
		d.newline = "\r\n"
	}
	if len(d.root.Members) > 0 {
		lead := string(d.root.Members[0].Name.BeforeExtra)
		if i := strings.LastIndexByte(lead, '\n'); i >= 0 {
			d.indent = lead[i+1:]
		} else {
			d.newline, d.indent = "", ""
		}
	}
	return d, nil
}

func (d *document) bytes() []byte { return append([]byte(d.bom), d.tree.Pack()...) }

// install makes h the only entry of Verge's, for every event and tool. An event
// that already has just that is left as it is.
func (d *document) install(h handler) error {
	hooks, err := member[*hujson.Object](d, d.root, "hooks", &hujson.Object{}, 0)
	if err != nil {
		return err
	}
	for _, event := range hook.Events() {
		groups, err := member[*hujson.Array](d, hooks, event, &hujson.Array{}, 1)
		if err != nil {
			return err
		}
		if holdsOnly(groups, h) {
			continue
		}
		removeHandlers(groups)
		group, err := hujson.Parse(d.group(h))
		if err != nil {
			return err
		}
		group.BeforeExtra = d.lineAt(3)
		if len(groups.Elements) == 0 {
			groups.AfterExtra = d.lineAt(2)
		}
		groups.Elements = append(groups.Elements, group)
	}
	return nil
}

// group returns the text of a matcher group that runs h for every tool.
func (d *document) group(h handler) []byte {
	space := d.space()
	quoted := make([]string, len(h.Args))
	for i, arg := range h.Args {
		quoted[i] = string(hujson.String(arg))
	}
	field := func(depth int, name, value string) string {
		return string(d.lineAt(depth)) + `"` + name + `":` + space + value
	}
	entry := strings.Join([]string{
		field(6, "type", string(hujson.String(h.Type))),
		field(6, "command", string(hujson.String(h.Command))),
		field(6, "args", "["+strings.Join(quoted, ","+space)+"]"),
		field(6, "timeout", string(hujson.Int(int64(h.Timeout)))),
		field(6, "onFailure", string(hujson.String(h.OnFailure))),
	}, ",")
	list := slices.Concat([]byte("["), d.lineAt(5), []byte("{"+entry), d.lineAt(5), []byte("}"), d.lineAt(4), []byte("]"))
	return slices.Concat([]byte("{"+field(4, "hooks", string(list))), d.lineAt(3), []byte("}"))
}

// uninstall removes Verge's entries, and whatever held nothing else.
func (d *document) uninstall() {
	d.removePrefix()
	removeMembers(d.root, func(m *hujson.ObjectMember) bool {
		hooks, ok := m.Value.Value.(*hujson.Object)
		return ok && nameOf(m) == "hooks" && removeMembers(hooks, func(event *hujson.ObjectMember) bool {
			groups, ok := event.Value.Value.(*hujson.Array)
			return ok && removeHandlers(groups)
		})
	})
}

// removeHandlers removes Verge's entries from one event's matcher groups, and
// reports whether that left none.
func removeHandlers(groups *hujson.Array) bool {
	return removeElements(groups, func(group *hujson.Value) bool {
		list := handlersOf(group)
		return list != nil && removeElements(list, isVerge)
	})
}

// holdsOnly reports whether Verge's one entry among groups is h, for every tool.
func holdsOnly(groups *hujson.Array, h handler) bool {
	found, right := 0, false
	for i := range groups.Elements {
		group := &groups.Elements[i]
		list := handlersOf(group)
		if list == nil {
			continue
		}
		for _, entry := range list.Elements {
			if !isVerge(&entry) {
				continue
			}
			var got handler
			err := json.Unmarshal(entry.Pack(), &got, json.RejectUnknownMembers(true))
			found++
			right = err == nil && group.Find("/matcher") == nil && slices.Equal(got.Args, h.Args) &&
				got.Type == h.Type && got.Command == h.Command && got.OnFailure == h.OnFailure
		}
	}
	return found == 1 && right
}

func handlersOf(group *hujson.Value) *hujson.Array {
	value := group.Find("/hooks")
	if value == nil {
		return nil
	}
	list, _ := value.Value.(*hujson.Array)
	return list
}

func isVerge(entry *hujson.Value) bool {
	var h struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}
	return json.Unmarshal(entry.Pack(), &h) == nil && hook.IsVerge(h.Command, h.Args)
}

// lineAt returns the white space that starts a line at the given depth.
func (d *document) lineAt(depth int) hujson.Extra {
	return hujson.Extra(d.newline + strings.Repeat(d.indent, depth))
}

// space returns what follows a colon or comma within a line.
func (d *document) space() string {
	if d.newline == "" {
		return ""
	}
	return " "
}
