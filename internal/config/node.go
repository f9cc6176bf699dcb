package config

import (
	"strconv"

	"github.com/verge/verge/internal/action"
)

// maxDepth bounds the nesting of a file, and so every recursion over one.
const maxDepth = 200

type kind uint8

const (
	kindNull kind = iota
	kindBool
	kindNumber
	kindString
	kindList
	kindObject
)

func (k kind) String() string {
	return [...]string{"null", "true or false", "a number", "a string", "a list", "an object"}[k]
}

// position is a line and a column in characters, both counted from 1.
type position struct{ line, column int32 }

func (p position) in(file string) action.Source {
	return action.Source{File: file, Line: int(p.line), Column: int(p.column)}
}

// node is a JSON or YAML value that remembers where it stands. An object keeps
// its members in order, repeated keys included.
type node struct {
	kind kind
	// key is set for a member of an object, and text for a scalar.
	key, text string
	at, keyAt position
	kids      []node
}

// get returns the last member with the key, which is the one that counts in
// Claude Code. It returns nil when there is none, or when n is nil.
func (n *node) get(key string) *node {
	if !n.is(kindObject) {
		return nil
	}
	for i := len(n.kids) - 1; i >= 0; i-- {
		if n.kids[i].key == key {
			return &n.kids[i]
		}
	}
	return nil
}

// members returns the members of an object that no later one replaces.
func (n *node) members() []*node {
	if !n.is(kindObject) {
		return nil
	}
	last := make(map[string]int)
	for i := range n.kids {
		last[n.kids[i].key] = i
	}
	members := make([]*node, 0, len(last))
	for i := range n.kids {
		if last[n.kids[i].key] == i {
			members = append(members, &n.kids[i])
		}
	}
	return members
}

// items returns the entries of a list.
func (n *node) items() []node {
	if !n.is(kindList) {
		return nil
	}
	return n.kids
}

func (n *node) is(k kind) bool { return n != nil && n.kind == k }

func (n *node) isTrue() bool { return n.is(kindBool) && n.text == "true" }

// str returns the text of a string, and "" for anything else.
func (n *node) str() string {
	if !n.is(kindString) {
		return ""
	}
	return n.text
}

// quote makes a word from a file safe and short enough for a message.
func quote(text string) string {
	const most = 60
	if len(text) > most {
		return strconv.Quote(text[:most]) + "…"
	}
	return strconv.Quote(text)
}
