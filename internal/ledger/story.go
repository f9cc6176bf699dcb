package ledger

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/verge/verge/internal/memjson"
)

// maxStory is more records than one action leaves.
const maxStory = 1000

// shortGrant is how much of a grant's id a record holds.
const shortGrant = 9

// tie is a name that records of one action share. Session is set beside the
// client's name for a call, which is unique only there.
type tie struct{ name, session string }

func (r *Record) ties() []tie {
	ties := []tie{{name: r.ID}, {name: r.Action}, {name: r.Approval}, {name: r.Dispatch}, {r.Call, r.Session}}
	return slices.DeleteFunc(ties, func(t tie) bool { return t.name == "" })
}

// Story returns every record of one action, oldest first. The action is named by
// its id, by that of any of its records, its approval or its dispatch, by the start
// of one of these, or by the client's own identifier. If id names a grant instead,
// Story returns only its short id, for a [Filter].
func Story(stateDir, id string) (story []*Record, grant string, err error) {
	named, grant, err := resolve(stateDir, id)
	if named == nil || err != nil {
		return nil, grant, err
	}
	// A retry is a new call that shares only its approval with the first, so the
	// search goes on until it finds no new name.
	ties := map[tie]bool{}
	for story = []*Record{named}; ; {
		known := len(ties)
		for _, r := range story {
			for _, t := range r.ties()[1:] {
				ties[t] = true
			}
		}
		if len(ties) == known {
			return story, "", nil
		}
		var needles [][]byte
		for t := range ties {
			needles = append(needles, memjson.AppendQuote(nil, t.name)[1:])
		}
		reader := NewReader(stateDir, Filter{})
		reader.needles = [][][]byte{needles}
		if story, err = reader.Latest(maxStory); err != nil {
			return nil, "", err
		}
		story = slices.DeleteFunc(story, func(r *Record) bool { return !slices.ContainsFunc(r.ties(), func(t tie) bool { return ties[t] }) })
		if !slices.ContainsFunc(story, func(r *Record) bool { return r.ID == named.ID }) {
			return []*Record{named}, "", nil // a client that reuses its identifiers ties nothing together
		}
	}
}

// resolve returns the latest record that bears the name which id begins, or else the grant.
func resolve(stateDir, id string) (named *Record, grant string, err error) {
	if id == "" {
		return nil, "", nil
	}
	short := id[:min(len(id), shortGrant)]
	names := map[string]bool{}
	var byCall *Record
	reader := NewReader(stateDir, Filter{Text: short})
	err = reader.Rest(func(r *Record) error {
		for _, name := range []string{r.ID, r.Action, r.Approval, r.Dispatch} {
			if strings.HasPrefix(name, id) {
				names[name], named = true, r
			}
		}
		for _, name := range r.Chain {
			if strings.HasPrefix(name, short) {
				names[name], grant = true, name
			}
		}
		if r.Call == id {
			byCall = r
		}
		return nil
	})
	switch {
	case byCall != nil:
		return byCall, "", nil
	case len(names) > 1:
		two := slices.Sorted(maps.Keys(names))
		return nil, "", fmt.Errorf("both %s and %s start with %q; give more of the ID", two[0], two[1], id)
	}
	return named, grant, err
}
