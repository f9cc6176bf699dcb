package config

import (
	"slices"
	"strings"
)

// salvageJSON makes out the permissions in text that is not JSON. Brackets
// cannot be relied on there, so it takes every key it knows, at any depth, with
// the values that follow it up to the next key or closing bracket.
func salvageJSON(text string) *node {
	permissions := node{kind: kindObject, key: "permissions"}
	var list *node
	var previous node
	words := cursor{text: text}
	for i := 0; i < len(text); {
		word, size := nextWord(text[i:])
		word.at = words.at(i)
		i += size
		switch {
		case word.kind == kindNull && word.text == "":
			continue
		case word.kind == kindNull && word.text == ":":
			if list != nil && previous.kind == kindString && len(list.kids) > 0 {
				list.kids = list.kids[:len(list.kids)-1] // it was the next key
			}
			list = nil
			if _, ok := verdictOf(previous.text); ok {
				permissions.kids = append(permissions.kids, node{kind: kindList, key: previous.text})
				list = &permissions.kids[len(permissions.kids)-1]
			}
			word.key, word.keyAt = previous.text, previous.at
		case word.kind == kindNull && (word.text == "]" || word.text == "}"):
			list = nil
		case list != nil && word.kind == kindString:
			list.kids = append(list.kids, word)
		case strings.HasPrefix(previous.key, "block") || strings.HasPrefix(previous.key, "disable"):
			word.key, word.keyAt = previous.key, previous.keyAt
			permissions.kids = append(permissions.kids, word)
			word.key = ""
		}
		previous = word
	}
	return &node{kind: kindObject, kids: []node{permissions}}
}

// nextWord returns the string, bare word or sign at the start of text, and its
// length. Space and comments give an empty node.
func nextWord(text string) (node, int) {
	switch c := text[0]; {
	case c == '"' || c == '\'':
		return looseString(text)
	case c == '#' || strings.HasPrefix(text, "//"):
		comment, _, _ := strings.Cut(text, "\n")
		return node{}, len(comment)
	case strings.HasPrefix(text, "/*"):
		comment, _, _ := strings.Cut(text, "*/")
		return node{}, len(comment) + 2
	case c == ':' || c == ']' || c == '}':
		return node{text: text[:1]}, 1
	}
	rest := strings.TrimLeftFunc(text, func(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' })
	word := node{text: text[:len(text)-len(rest)]}
	if word.text == "true" || word.text == "false" {
		word.kind = kindBool
	}
	return word, max(1, len(word.text))
}

// looseString reads a string that may lack its closing quote, or hold quotes
// that nobody escaped. One that the end of the file cuts short is dropped,
// since half a rule can mean something else.
func looseString(text string) (node, int) {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '\n':
			return node{kind: kindString, text: strings.TrimRight(text[1:i], ", \r")}, i
		case text[0]:
			inRule := strings.Contains(text[1:min(i, 80)], "(") && text[i-1] != ')'
			if i+1 == len(text) || !inRule || strings.IndexByte(",]\r\n", text[i+1]) >= 0 {
				return node{kind: kindString, text: unquote(text[:i+1])}, i + 1
			}
		}
	}
	return node{}, len(text)
}

// salvageYAML makes out the lists in text that is not YAML, by indentation and
// one entry at a time, so that a slip costs at most the entry that it is in.
func salvageYAML(text string) *node {
	root := &node{kind: kindObject}
	type level struct {
		indent int
		node   *node
	}
	open := []level{{-1, root}}
	number := int32(0)
	for line := range strings.Lines(text) {
		number++
		body := strings.TrimSpace(line)
		if body == "" || body[0] == '#' || body == "---" {
			continue
		}
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		at := position{number, int32(indent + 1)}
		top := open[len(open)-1].node
		key, value, isKey := strings.Cut(body, ":")
		key = strings.Trim(key, `"' `)
		_, startsList := verdictOf(key)
		inList := top.kind == kindList && (body[0] == '-' || !isKey || strings.Contains(key, "(") || !startsList && indent > open[len(open)-1].indent)
		if inList {
			top.kids = append(top.kids, looseRules(strings.TrimPrefix(body, "-"), at)...)
			continue
		}
		if _, known := verdictOf(body); !isKey && !known || len(open) > maxDepth {
			continue
		}
		open = slices.DeleteFunc(open, func(l level) bool { return l.indent >= indent || l.node.kind == kindList })
		member := node{kind: kindObject, key: key, at: at, keyAt: at}
		if startsList {
			member.kind, member.kids = kindList, looseRules(value, at)
		} else if strings.Contains(value, "deny") || strings.Contains(value, "ask") {
			if inline, _ := parseYAML(value); inline.is(kindObject) {
				member.kids = inline.kids
				moveTo(member.kids, at)
			}
		}
		parent := open[len(open)-1].node
		parent.kids = append(parent.kids, member)
		open = append(open, level{indent, &parent.kids[len(parent.kids)-1]})
	}
	return root
}

// looseRules returns the rules on one line of a broken YAML list.
func looseRules(text string, at position) []node {
	text = strings.Trim(text, " \t[],")
	if text == "" || text[0] == '#' {
		return nil
	}
	var rules []node
	inReason := false
	for _, word := range splitRules(text) {
		if strings.HasPrefix(word, "#") {
			break
		}
		name := strings.Trim(word, `"'{}[]`)
		switch {
		case name == "reason:" || name == "rule:":
			inReason = name == "reason:"
		case inReason:
			inReason = !strings.HasSuffix(word, "}")
		case name != "":
			rules = append(rules, node{kind: kindString, text: name, at: at})
		}
	}
	return rules
}

func moveTo(nodes []node, at position) {
	for i := range nodes {
		nodes[i].at, nodes[i].keyAt = at, at
		moveTo(nodes[i].kids, at)
	}
}
