package setup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/verge/verge/internal/hook"
)

// CreatesSettings reports whether the settings file is new.
func (p *Plan) CreatesSettings() bool { return !p.before.exists && p.after.exists }

// Summary says in a line what [Plan.Diff] shows in full.
func (p *Plan) Summary() string {
	diff := "\n" + p.Diff()
	size := fmt.Sprintf("+%d -%d lines", strings.Count(diff, "\n+"), strings.Count(diff, "\n-"))
	if len(p.steps) == 0 {
		return size
	}
	return strings.Join(p.steps, ", ") + " (" + size + ")"
}

// noteClaudeSteps works out what becomes of Verge's two parts in Claude Code's settings.
func (p *Plan) noteClaudeSteps() {
	before, after := partsOf(p.before), partsOf(p.after)
	for i, part := range [...]string{"Verge's hook", "the shell prefix that sandboxes commands"} {
		switch {
		case before[i] == after[i]:
		case before[i] == "":
			p.steps = append(p.steps, "add "+part)
		case after[i] == "":
			p.steps = append(p.steps, "remove "+part)
		default:
			p.steps = append(p.steps, "update "+part)
		}
	}
}

// partsOf returns the text of the groups that hold Verge's hook, and of its shell prefix.
func partsOf(settings content) (parts [2]string) {
	doc, err := parseDocument(settings.data)
	if err != nil {
		return parts
	}
	for _, event := range hook.Events() {
		groups, _ := valueAt(doc, "/hooks/"+event).(*hujson.Array)
		for i := 0; groups != nil && i < len(groups.Elements); i++ {
			group := &groups.Elements[i]
			if list := handlersOf(group); list != nil && slices.ContainsFunc(list.Elements, func(v hujson.Value) bool { return isVerge(&v) }) {
				parts[0] += event + group.String()
			}
		}
	}
	env, _ := valueAt(doc, "/env").(*hujson.Object)
	for i := 0; env != nil && i < len(env.Members); i++ {
		if m := &env.Members[i]; isOwnPrefix(m) {
			parts[1] = strings.TrimSpace(m.Value.String())
		}
	}
	return parts
}

func valueAt(doc *document, pointer string) hujson.ValueTrimmed {
	if found := doc.tree.Find(pointer); found != nil {
		return found.Value
	}
	return nil
}
