package setup

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/private"
)

// wrapping is the receipt for one wrapped server. The client rewrites its file all
// the time, so entries are put back one by one, and never the file as a whole.
type wrapping struct {
	File    string `json:"file"`
	Project string `json:"project"`
	Name    string `json:"name"`
	// Original is the entry as it was written, and Written what replaced it.
	Original string `json:"original"`
	Written  string `json:"written"`
	// Shared is set when Original stands in the project's .mcp.json, and Written
	// only covers it. NewList says that the project had no list of servers before.
	Shared  bool `json:"shared"`
	NewList bool `json:"new_list"`
}

func (w wrapping) covers(e config.Entry) bool {
	return w.File == e.File && w.Project == e.Project && w.Name == e.Name
}

// wrappings lie in the state, out of the agent's reach, since an entry may hold a key.
func wrappings(places config.Places) private.File[[]wrapping] {
	return private.File[[]wrapping]{Path: filepath.Join(places.State, "wrapped.json"), Version: 1}
}

// Original returns an entry as it was before Verge wrapped it.
func Original(places config.Places, e config.Entry) []byte {
	receipts, _ := wrappings(places).Read() // then it is as good as unwrapped
	if at := slices.IndexFunc(receipts, func(w wrapping) bool { return w.covers(e) }); at >= 0 && e.IsGateway() {
		return []byte(receipts[at].Original)
	}
	return e.Text
}

// ServerChange is what becomes of one MCP server.
type ServerChange struct {
	Name    string       `json:"name"`
	Scope   config.Scope `json:"scope"`
	Project string       `json:"project,omitempty"`
	// Action is wrap, update, restore, or leave, for which Why gives the reason.
	Action string `json:"action"`
	Why    string `json:"why,omitempty"`
	// Entry is the server itself, and may hold secrets.
	Entry config.Entry `json:"-"`

	// The client's entry goes from before to after. Nil stands for none.
	before, after jsontext.Value
	// receipt is to be kept if keep is set, and otherwise dropped.
	receipt wrapping
	keep    bool
}

// Leave is the Action of a change that changes nothing.
const Leave = "leave"

// ServerPlan is a change to the client's MCP servers that has not been made yet.
type ServerPlan struct {
	Changes []ServerChange
	places  config.Places
}

// Empty reports whether there is nothing to do.
func (p *ServerPlan) Empty() bool {
	return !slices.ContainsFunc(p.Changes, func(c ServerChange) bool { return c.Action != Leave })
}

func changeOf(e config.Entry, action string) ServerChange {
	return ServerChange{Name: e.Name, Scope: e.Scope, Project: e.Project, Action: action, Entry: e, before: e.Text}
}

func (p *ServerPlan) leave(e config.Entry, why string) {
	c := changeOf(e, Leave)
	c.Why = why
	p.Changes = append(p.Changes, c)
}

// wrap plans to put e behind the gateway. The receipt says where the new entry goes.
func (p *ServerPlan) wrap(c ServerChange, program string, receipt wrapping) {
	var err error
	if c.after, err = wrapEntry(c.Entry, program); err != nil {
		p.leave(c.Entry, err.Error())
		return
	}
	receipt.File, receipt.Name, receipt.Original, receipt.Written = p.places.ClaudeState, c.Name, string(c.Entry.Text), string(c.after)
	c.Project, c.receipt, c.keep = receipt.Project, receipt, true
	p.Changes = append(p.Changes, c)
}

// PlanWrap plans to put behind the gateway the user's own servers, and those of this
// project that the user has approved. A .mcp.json is never changed: an entry of
// local scope with the same name takes precedence over it, for this user alone.
func PlanWrap(set *config.Set, program string) (*ServerPlan, error) {
	p, folder := &ServerPlan{places: set.Places}, set.ClientFolder()
	own, errOwn := set.Places.OwnEntries()
	receipts, errReceipts := wrappings(set.Places).Read()
	if err := errors.Join(errOwn, errReceipts); err != nil {
		return p, err
	}
	choices, errChoices := set.Choices()
	shared, errShared := config.SharedEntries(set.Folder)
	restricted := choices.Restricted + " allows or denies servers, perhaps by the command that wrapping would change"
	for _, e := range own {
		switch {
		case e.IsGateway():
		case choices.Restricted != "":
			p.leave(e, restricted)
		default:
			p.wrap(changeOf(e, "wrap"), program, wrapping{Project: e.Project})
		}
	}
	for _, e := range shared {
		switch {
		case e.IsGateway(), slices.ContainsFunc(own, func(local config.Entry) bool { return local.Project == folder && local.Name == e.Name }):
		case !choices.Approves(e.Name):
			p.leave(e, "you have not approved it in Claude Code")
		case choices.Restricted != "":
			p.leave(e, restricted)
		default:
			c := changeOf(e, "wrap")
			c.before = nil
			p.wrap(c, program, wrapping{Project: folder, Shared: true})
		}
	}
	if err := errors.Join(errChoices, errShared); err != nil {
		return p, err
	}
	for _, d := range drifts(set, own, receipts, shared, choices) {
		switch {
		case !sameJSON(d.local.Text, []byte(d.receipt.Written)):
			p.leave(d.local, d.what+", but you have edited the local entry that covers it")
		case d.now == nil:
			p.restore(d.local, d.receipt)
		default:
			c := changeOf(*d.now, "update")
			c.before, c.Why = d.local.Text, d.what
			p.wrap(c, program, d.receipt)
		}
	}
	return p, nil
}

// drift is a local entry that no longer stands for the shared one that it covers.
type drift struct {
	local   config.Entry
	receipt wrapping
	what    string
	// now is the shared entry, if that should still be covered.
	now *config.Entry
}

func drifts(set *config.Set, own []config.Entry, receipts []wrapping, shared []config.Entry, choices config.Choices) (found []drift) {
	for _, w := range receipts {
		local := slices.IndexFunc(own, w.covers)
		if !w.Shared || w.Project != set.ClientFolder() || local < 0 || !own[local].IsGateway() {
			continue
		}
		d := drift{local: own[local], receipt: w}
		switch at := slices.IndexFunc(shared, func(e config.Entry) bool { return e.Name == w.Name }); {
		case at < 0:
			d.what = "it is no longer in .mcp.json"
		case !choices.Approves(w.Name):
			d.what = "you no longer approve it in Claude Code"
		case shared[at].IsGateway():
			d.what = ".mcp.json now starts the gateway itself"
		case !sameJSON(shared[at].Text, []byte(w.Original)):
			d.what, d.now = "its entry in .mcp.json has changed", &shared[at]
		default:
			continue
		}
		found = append(found, d)
	}
	return found
}

// ServerFinding is a finding about one server.
type ServerFinding struct {
	Finding
	Server string
}

// InspectShared names the project's servers that still run as they were when they
// were wrapped, although .mcp.json or the user's approval has changed.
func InspectShared(set *config.Set) (found []ServerFinding) {
	receipts, _ := wrappings(set.Places).Read() // init reports what cannot be read
	if !slices.ContainsFunc(receipts, func(w wrapping) bool { return w.Shared }) {
		return nil
	}
	own, errOwn := set.Places.OwnEntries()
	shared, errShared := config.SharedEntries(set.Folder)
	choices, errChoices := set.Choices()
	if errors.Join(errOwn, errShared, errChoices) != nil {
		return nil
	}
	for _, d := range drifts(set, own, receipts, shared, choices) {
		found = append(found, ServerFinding{Finding{
			"shared", Warn, action.Source{File: filepath.Join(set.Folder, ".mcp.json")},
			fmt.Sprintf("the MCP server %s still runs as it was when it was wrapped, but %s", d.local.Name, d.what), "Run 'verge init' to review that.",
		}, d.local.Name})
	}
	return found
}

// PlanUnwrap plans to put back every server that Verge has wrapped.
func PlanUnwrap(places config.Places) (*ServerPlan, error) {
	p := &ServerPlan{places: places}
	receipts, err := wrappings(places).Read()
	if err != nil || len(receipts) == 0 {
		return p, err
	}
	own, err := places.OwnEntries()
	for _, w := range receipts {
		if at := slices.IndexFunc(own, w.covers); at >= 0 && own[at].IsGateway() {
			p.restore(own[at], w)
		}
	}
	return p, err
}

func (p *ServerPlan) restore(e config.Entry, w wrapping) {
	c, ok := changeOf(e, "restore"), true
	if c.receipt = w; !sameJSON(e.Text, []byte(w.Written)) {
		c.after, ok = bareEntry(e)
		c.Why = "with your edits"
	} else if !w.Shared {
		c.after = jsontext.Value(w.Original)
	}
	if !ok {
		p.leave(e, "you have edited its gateway, which Verge cannot undo for you; see 'claude mcp remove'")
		return
	}
	p.Changes = append(p.Changes, c)
}

// Apply makes the change in the client's file as it is now, which a running client
// may have rewritten. It refuses if one of the entries themselves has changed.
func (p *ServerPlan) Apply() error {
	if p.Empty() {
		return nil
	}
	changes := slices.DeleteFunc(slices.Clone(p.Changes), func(c ServerChange) bool { return c.Action == Leave })
	path := p.places.ClaudeState
	before, err := readContent(path)
	if err != nil {
		return err
	}
	doc, err := parseDocument(before.data)
	for i := 0; i < len(changes) && err == nil; i++ {
		err = doc.setServer(&changes[i])
	}
	if err != nil {
		return fmt.Errorf("%s was left alone: %w", path, err)
	}
	record := func(keep bool) error {
		_, err := wrappings(p.places).Update(func(receipts *[]wrapping) (bool, error) {
			for _, c := range changes {
				if r := c.receipt; c.keep == keep {
					*receipts = slices.DeleteFunc(*receipts, func(w wrapping) bool { return w.File == r.File && w.Project == r.Project && w.Name == r.Name })
					if keep {
						*receipts = append(*receipts, r)
					}
				}
			}
			return true, nil
		})
		return err
	}
	// In this order, a crash leaves no wrapped entry without its receipt.
	if err := record(true); err != nil {
		return err
	}
	if now, err := readContent(path); err != nil || !now.equal(before) {
		return errors.Join(fmt.Errorf("%s has changed in the meantime and was left alone; run the command again", path), err)
	}
	if err := replaceSettings(path, content{exists: true, data: doc.bytes()}, 0o600, 0o700); err != nil {
		return err
	}
	return record(false)
}

// setServer changes one entry, and no byte outside it.
func (d *document) setServer(c *ServerChange) error {
	holder, depth := d.root, 0
	var err error
	if c.receipt.Project != "" {
		for _, name := range []string{"projects", c.receipt.Project} {
			if holder, err = member(d, holder, name, &hujson.Object{}, depth); err != nil {
				return err
			}
			depth++
		}
	}
	members := len(holder.Members)
	list, err := member(d, holder, "mcpServers", &hujson.Object{}, depth)
	if err != nil {
		return err
	}
	c.receipt.NewList = c.receipt.NewList || len(holder.Members) > members
	named := func(m *hujson.ObjectMember) bool { return nameOf(m) == c.Name }
	var entry *hujson.Value
	for i := range list.Members {
		if named(&list.Members[i]) {
			entry = &list.Members[i].Value
		}
	}
	if (entry == nil) != (c.before == nil) || entry != nil && !sameJSON(entry.Pack(), c.before) {
		return fmt.Errorf("the server %q has changed in the meantime; run the command again", c.Name)
	}
	if c.after == nil {
		if removeMembers(list, named) && c.receipt.NewList {
			removeMembers(holder, func(m *hujson.ObjectMember) bool { return m.Value.Value == list })
		}
		return nil
	}
	text := c.after.Clone()
	if string(text) != c.receipt.Original && d.newline != "" && d.indent != "" {
		if err := text.Indent(jsontext.WithIndent(d.indent), jsontext.WithIndentPrefix(strings.Repeat(d.indent, depth+2))); err != nil {
			return err
		}
		text = bytes.ReplaceAll(text, []byte("\n"), []byte(d.newline))
	}
	value, err := hujson.Parse(text)
	if err == nil && entry == nil {
		_, err = member(d, list, c.Name, value.Value, depth+1)
	} else if err == nil {
		entry.Value = value.Value
	}
	return err
}
