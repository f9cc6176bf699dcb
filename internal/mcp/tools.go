package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/tool"
)

const (
	// maxPages bounds a list that never ends.
	maxPages = 1000
	// maxTTL is how many milliseconds a client may keep a list that policy has shortened.
	maxTTL = 60_000
	// catalogAge is how long the tools are taken to stand, when the server does not
	// say that they have changed.
	catalogAge = time.Minute
)

// catalog is what the gateway knows of the server's tools. A client need not list
// before it calls, so the gateway asks for itself when it has to.
type catalog struct {
	// fetching is a lock that a caller can give up on.
	fetching chan struct{}

	mu      sync.Mutex
	tools   map[string]entry
	fetched time.Time
	// changes counts the times that the list went stale, which can happen during a fetch.
	changes int
}

type entry struct {
	definition jsontext.Value
	mirrors    []mirror
	claims     action.Annotations
	// withheld is the reviewer's objection to the whole list.
	withheld error
}

func (c *catalog) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tools = nil
	c.changes++
}

func (c *catalog) current() (tools map[string]entry, changes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.fetched) > catalogAge {
		return nil, c.changes
	}
	return c.tools, c.changes
}

// toolsOf returns the tools on one page of a list.
func toolsOf(m *message) ([]Tool, error) {
	if err := m.result.spelt("tools", "nextCursor"); err != nil {
		return nil, fmt.Errorf("the server's list of tools is not valid: %s", err.Error())
	}
	var tools []Tool
	for _, definition := range elements(m.result.get("tools")) {
		// Client and gateway could read different tools in one that is not exact.
		if fields := members(definition); definition.IsValid() && fields.spelt("name") == nil && fields.text("name") != "" {
			tools = append(tools, Tool{fields.text("name"), definition})
		}
	}
	return tools, nil
}

// learn takes in the whole list.
func (s *session) learn(tools []Tool, changes int) map[string]entry {
	var withheld error
	if s.Reviewer != nil {
		withheld = s.Reviewer.Listed(tools)
	}
	known := make(map[string]entry, len(tools))
	for _, tool := range tools {
		e := entry{definition: tool.Definition, claims: annotationsOf(tool.Definition), withheld: withheld}
		if first, twice := known[tool.Name]; twice && (first.withheld != nil || !bytes.Equal(first.definition, tool.Definition)) {
			e.withheld = errors.Join(withheld, errors.New("the server defines it twice"))
		}
		if bytes.Contains(tool.Definition, []byte("x-mcp-header")) {
			e.mirrors = mirrors(members(tool.Definition).get("inputSchema"), nil)
		}
		known[tool.Name] = e
	}
	// Rules, descriptions and approvals go by the name in rules, so one tool must
	// not run on another's. The one that is spelt so keeps the name.
	spellings := map[string]int{}
	for name := range known {
		spellings[tool.RuleName(name)]++
	}
	for name, e := range known {
		if ruled := tool.RuleName(name); ruled != name && spellings[ruled] > 1 {
			e.withheld = errors.Join(e.withheld, fmt.Errorf("rules cannot tell %.60q from another of the server's tools, since both are %.60s there", name, ruled))
			known[name] = e
		}
	}
	s.amend(func(u *action.Upstream) { u.Tools = slices.Collect(maps.Keys(known)) })
	known[""] = entry{withheld: withheld} // stands for any tool that is not listed
	c := &s.catalog
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changes == changes {
		c.tools, c.fetched = known, time.Now()
	}
	return known
}

// tools returns the catalog, and fetches it in the manner of the request e if need be.
func (s *session) tools(e *exchange) (map[string]entry, error) {
	if known, _ := s.catalog.current(); known != nil {
		return known, nil
	}
	select {
	case s.catalog.fetching <- struct{}{}:
		defer func() { <-s.catalog.fetching }()
	case <-e.ctx.Done():
		return nil, context.Cause(e.ctx)
	}
	known, changes := s.catalog.current()
	if known != nil {
		return known, nil
	}
	o := &outgoing{method: "tools/list", params: object{}}
	o.meta = slices.DeleteFunc(slices.Clone(e.meta), func(m member) bool { return !strings.HasPrefix(m.name, "io.modelcontextprotocol/") })
	if len(o.meta) > 0 {
		o.params = object{{"_meta", o.meta.json()}}
	}
	var all []Tool
	for pages, size := 0, 0; pages < maxPages && size < maxFromServer; pages++ {
		m, err := s.call(e.ctx, either, o)
		if err != nil {
			return nil, err
		}
		if m.code() == codeMethod && pages == 0 {
			return s.learn(nil, changes), nil
		} else if m.failure != nil {
			return nil, &listRefused{m}
		}
		page, err := toolsOf(m)
		if err != nil {
			return nil, err
		}
		if all, size = append(all, page...), size+len(m.raw); m.result.text("nextCursor") == "" {
			return s.learn(all, changes), nil
		}
		o.params = o.params.with("cursor", m.result.get("nextCursor"))
	}
	return nil, errors.New("the server's list of tools does not end")
}

// listRefused is the server's error for the gateway's own list. It mostly concerns
// the client's version or handshake, so the client gets it as it is.
type listRefused struct{ *message }

func (r *listRefused) Error() string {
	return "the server does not list its tools: " + r.failure.text("message")
}

func (s *session) admitTool(known map[string]entry, tool Tool) error {
	e, listed := known[tool.Name]
	if !listed {
		e = known[""]
	}
	if e.withheld != nil || s.Reviewer == nil {
		return e.withheld
	}
	return s.Reviewer.Admit(tool)
}

// listTools answers with the server's page, less what can never be called.
func (s *session) listTools(e *exchange) error {
	_, changes := s.catalog.current()
	return s.pass(e, func(m *message) (*message, error) {
		page, err := toolsOf(m)
		if err != nil {
			return nil, err
		}
		var known map[string]entry
		if first := e.params.text("cursor") == ""; first && m.result.text("nextCursor") == "" {
			known = s.learn(page, changes)
		} else {
			if first {
				s.catalog.forget()
			}
			if known, err = s.tools(e); err != nil {
				return nil, err
			}
		}
		g := s.Gate.Current()
		var kept []jsontext.Value
		for _, tool := range page {
			if !g.AlwaysDenies(s.toolCall(tool.Name, nil)) && s.admitTool(known, tool) == nil {
				kept = append(kept, tool.Definition)
			}
		}
		if len(kept) == len(elements(m.result.get("tools"))) {
			return m, nil
		}
		return response(m.id, "result", private(m.result.with("tools", array(kept)))), nil
	})
}

// private marks a stateless result as depending on one user's policy.
func private(result object) object {
	if !result.has("ttlMs") && !result.has("cacheScope") {
		return result
	}
	if ttl, _ := strconv.ParseFloat(string(result.get("ttlMs")), 64); ttl > maxTTL {
		result = result.with("ttlMs", number(maxTTL))
	}
	return result.with("cacheScope", quote("private"))
}

// reviewInstructions returns a greeting without instructions that the reviewer objects to.
func (s *session) reviewInstructions(m *message) *message {
	if s.Reviewer == nil {
		return m
	}
	err := m.result.spelt("instructions")
	if err == nil {
		err = s.Reviewer.Instructions(m.result.text("instructions"))
	}
	if err == nil {
		return m
	}
	s.Log("the server's instructions are withheld: " + err.Error())
	rest := slices.DeleteFunc(slices.Clone(m.result), func(m member) bool { return strings.EqualFold(m.name, "instructions") })
	return response(m.id, "result", private(rest))
}

func (s *session) callTool(e *exchange) error {
	name, arguments := e.params.text("name"), e.params.get("arguments")
	absent := arguments == nil || arguments.Kind() == 'n'
	if absent {
		arguments = jsontext.Value("{}")
	}
	if name == "" || arguments.Kind() != '{' {
		return faultf(codeParams, `tools/call needs a "name", and "arguments" that are an object`)
	}
	call := s.toolCall(name, arguments)
	call.ID = e.meta.text(metaToolUse)

	if s.Reviewer != nil || e.stateless() {
		known, err := s.tools(e)
		if err == nil && known[name].definition == nil {
			s.catalog.forget() // the server may have added it without a word
			known, err = s.tools(e)
		}
		if refused, ok := errors.AsType[*listRefused](err); ok {
			s.answer(e, refused.message)
			return nil
		} else if err != nil {
			return err
		}
		if e.stateless() {
			if err := e.mirrorArguments(known[name].mirrors, arguments); err != nil {
				return err
			}
		}
		if err := s.admitTool(known, Tool{name, known[name].definition}); err != nil {
			if err = s.Gate.Refuse(call, err); known[name].definition == nil {
				return &fault{codeParams, err.Error()} // the protocol's answer for a tool that does not exist
			}
			s.answer(e, s.refusal(e, err))
			return nil
		}
		call.Annotations = known[name].claims
	}
	call.Upstream = s.account.Load()
	return s.dispatch(e, call, func(decided jsontext.Value) object {
		if absent {
			return e.params
		}
		return e.params.with("arguments", decided)
	})
}
