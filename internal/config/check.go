package config

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// kinds is a set of kinds.
type kinds uint8

const (
	aNull    kinds = 1 << kindNull
	aBool    kinds = 1 << kindBool
	aNumber  kinds = 1 << kindNumber
	aString  kinds = 1 << kindString
	aList    kinds = 1 << kindList
	anObject kinds = 1 << kindObject
)

func (s kinds) has(k kind) bool { return s&(1<<k) != 0 }

func (s kinds) String() string {
	var names []string
	for k := kindBool; k <= kindObject; k++ {
		if s.has(k) {
			names = append(names, k.String())
		}
	}
	return strings.Join(names, " or ")
}

// bounds is a range of numbers, in words.
type bounds string

const (
	positive      bounds = "above 0"
	fraction      bounds = "between 0 and 1"
	wholeFromZero bounds = "a whole number, 0 or more"
	wholeFromOne  bounds = "a whole number, 1 or more"
)

func (b bounds) hold(number string) bool {
	x, _ := strconv.ParseFloat(number, 64) // the parser has checked it
	switch b {
	case positive:
		return x > 0
	case fraction:
		return 0 <= x && x <= 1
	case wholeFromZero:
		return x >= 0 && x == math.Trunc(x)
	default:
		return x >= 1 && x == math.Trunc(x)
	}
}

// shape is what the client demands of a value. The zero shape demands nothing.
type shape struct {
	// is holds the kinds of the value, and each those of its entries.
	is, each kinds
	// words are the values of a string, and needs the keys of an object.
	words, needs string
	// growing is set when a newer client may well know more words. Another word
	// then earns only a note, so that an upgrade cannot stop every call.
	growing bool
	bounds  bounds
}

// checkSettings records the values over which Claude Code drops a file.
func (l *layer) checkSettings(root *node) {
	for _, member := range root.members() {
		switch member.key {
		case "hooks":
			l.checkHooks(member)
			continue
		case "env", "enabledPlugins", "extraKnownMarketplaces", "lspServers", "managedMcpServers", "mcpServers", "modelSettings", "pluginConfigs", "skillOverrides":
			// The keys in these are names, which may be anything.
		default:
			l.checkStrayHooks(member, 3, true)
		}
		l.checkSetting(member, "")
	}
}

func (l *layer) checkSetting(n *node, parent string) {
	path := parent + n.key
	want := shapeOf(path)
	if want.is == 0 || strings.Contains(n.key, ".") || !l.checkShape(n, path, want) || path == "env" {
		return
	}
	for _, member := range n.members() {
		l.checkSetting(member, path+".")
	}
}

// checkShape reports whether n has the wanted shape, and records why not.
func (l *layer) checkShape(n *node, path string, want shape) bool {
	const remedy = "Correct or remove the value."
	switch {
	case want.is == 0:
	case !want.is.has(n.kind):
		return l.reject(n.at, path, "must be "+want.is.String()+", not "+n.kind.String(), remedy)
	case n.kind == kindNumber && want.bounds != "" && !want.bounds.hold(n.text):
		return l.reject(n.at, path, "must be "+string(want.bounds), remedy)
	case n.kind == kindString && want.words != "" && !slices.Contains(strings.Fields(want.words), n.text):
		choose := "Use one of: " + strings.ReplaceAll(want.words, " ", ", ") + "."
		if !want.growing {
			return l.reject(n.at, path, "cannot be "+quote(n.text), choose)
		}
		l.note(n.at, "Claude Code 2.1.358 ignores the whole file when "+path+" is "+quote(n.text), choose)
	}
	for key := range strings.FieldsSeq(want.needs) {
		if n.get(key) == nil {
			return l.reject(n.at, path, "lacks "+quote(key), "Add the key.")
		}
	}
	for i := range n.kids {
		entry := &n.kids[i]
		if want.each != 0 && !want.each.has(entry.kind) {
			if n.kind == kindObject {
				return l.checkMembers(n, path, want.each)
			}
			return l.reject(entry.at, path, "holds "+entry.kind.String()+" where "+want.each.String()+" belongs", remedy)
		}
	}
	return true
}

// checkMembers looks past the members that a repeated key replaces.
func (l *layer) checkMembers(object *node, path string, each kinds) bool {
	return !slices.ContainsFunc(object.members(), func(member *node) bool {
		return !l.checkShape(member, path+"["+quote(member.key)+"]", shape{is: each})
	})
}

// reject records a bad value, and returns false. In a managed file the client
// drops just the value, which matters only when rules go with it.
func (l *layer) reject(at position, path, fault, remedy string) bool {
	switch {
	case l.Scope != ScopeManaged:
		l.void(at, path+" "+fault, remedy)
	case path == "permissions" || path == "permissions.deny" || path == "permissions.ask":
		l.problem(at, path+" "+fault+", so Claude Code ignores its rules", remedy)
	default:
		l.note(at, path+" "+fault, remedy)
	}
	return false
}

// guards reports whether hooks of the event can block a call. The client skips
// a faulty hook of any other event, but drops the file over one of these.
func guards(event string) bool {
	return event == "PreToolUse" || event == "PermissionRequest" || event == "PreSkillShellCommand"
}

// couldBeEvent goes by the capital that every event has and no setting does.
func couldBeEvent(key string) bool { return key != "" && 'A' <= key[0] && key[0] <= 'Z' }

func (l *layer) checkHooks(hooks *node) {
	const layout = `Write "hooks": {"EVENT": [{"matcher": ..., "hooks": [...]}]}.`
	hasObject := slices.ContainsFunc(hooks.items(), func(item node) bool { return item.kind == kindObject })
	if hasObject || isHookGroup(hooks) {
		l.reject(hooks.at, "hooks", "must be an object whose keys are events", layout)
		return
	}
	for _, event := range hooks.members() {
		if !guards(event.key) {
			l.checkStrayHooks(event, 3, event.kind != kindList)
			continue
		}
		path := "hooks." + event.key
		if !l.checkShape(event, path, shape{is: aList | aNull}) {
			continue
		}
		for i := range event.kids {
			group := &event.kids[i]
			if !l.checkShape(group, "an entry of "+path, shape{is: anObject, needs: "hooks"}) ||
				!l.checkShape(group.get("hooks"), `"hooks" in `+path, shape{is: aList, each: anObject}) {
				continue
			}
			if matcher := group.get("matcher"); matcher != nil {
				l.checkShape(matcher, `"matcher" in `+path, shape{is: aString})
			}
			for _, hook := range group.get("hooks").kids {
				l.checkHook(&hook, "a "+event.key+" hook")
			}
		}
	}
}

func (l *layer) checkHook(hook *node, what string) {
	hookType := hook.get("type").str()
	if hookNeeds(hookType) == "" {
		l.reject(hook.at, what, "has no valid type", `Set "type" to command, http, prompt, agent or mcp_tool.`)
		return
	}
	l.checkShape(hook, what, shape{is: anObject, needs: hookNeeds(hookType)})
	for _, member := range hook.members() {
		if want := hookShapeOf(hookType, member.key); want.is != 0 {
			l.checkShape(member, member.key+" in "+what, want)
		}
	}
	if url := hook.get("url"); hookType == "http" && url.is(kindString) && !strings.Contains(url.text, ":") {
		l.reject(url.at, "url in "+what, "is not a URL", "Start it with http:// or https://.")
	}
}

// checkStrayHooks looks for hooks that stand where the client cannot load them
// and might have been guards. groups says whether a group of no event counts.
func (l *layer) checkStrayHooks(n *node, depth int, groups bool) {
	groups = groups && !couldBeEvent(n.key)
	switch {
	case guards(n.key) && n.kind != kindNull && (n.kind != kindList || len(n.kids) > 0):
		l.reject(n.keyAt, n.key, "is out of place", `Move it directly under the top-level "hooks".`)
	case depth < 0:
	case groups && isHookGroup(n):
		l.reject(n.at, "a hook", "stands under no event", `Move it under an event in the top-level "hooks".`)
	default:
		for i := range n.kids {
			if n.kids[i].kind >= kindList || guards(n.kids[i].key) {
				l.checkStrayHooks(&n.kids[i], depth-1, groups)
			}
		}
	}
}

// isHookGroup reports whether n looks like {"matcher": ..., "hooks": [...]}.
func isHookGroup(n *node) bool {
	hooks, matcher := n.get("hooks"), n.get("matcher")
	if hooks == nil || matcher == nil && slices.ContainsFunc(n.kids, func(kid node) bool { return couldBeEvent(kid.key) }) {
		return false
	}
	return len(hooks.items()) > 0 || hooks.is(kindObject) && (matcher != nil || hooks.get("type").is(kindString))
}
