package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/verge/verge/internal/word"
)

// maxUnrolled is the longest list that a for loop is followed through item by item.
const maxUnrolled = 64

// repeat analyses a loop that runs any number of times. It widens the state at
// the loop's head until another round would change nothing.
func (a *analysis) repeat(in []*state, f frame, round func([]*state, frame) (again, done []*state)) flow {
	var jumped, exits []*state
	outer := f.loop
	f = f.maybe()
	f.loop, a.concurrent = &jumped, true
	for head := in; ; {
		again, done := round(head, f)
		exits = union(union(exits, done), jumped)
		next := union(again, jumped)
		if !slices.ContainsFunc(next, func(s *state) bool { return !slices.ContainsFunc(head, s.equal) }) {
			break
		}
		wider := joinAll(slices.Concat(head, next))
		if len(head) == 1 && wider.equal(head[0]) {
			break
		}
		head = []*state{wider}
	}
	if outer != nil {
		*outer = union(*outer, jumped) // break 2
	}
	if len(exits) == 0 {
		exits = in
	}
	return either(exits...)
}

func (a *analysis) forClause(cmd *syntax.ForClause, x *expander) flow {
	iter, ok := cmd.Loop.(*syntax.WordIter)
	if !ok {
		loop := cmd.Loop.(*syntax.CStyleLoop)
		x.arithmetic(loop.Init)
		return a.repeat([]*state{x.state}, x.frame, func(in []*state, f frame) (again, done []*state) {
			head := a.expander(joinAll(in), f)
			head.arithmetic(loop.Cond)
			head.arithmetic(loop.Post)
			return a.stmts(cmd.Do, []*state{head.state}, f).all(), []*state{head.state}
		})
	}
	items := x.state.params
	if iter.InPos.IsValid() {
		items = x.fields(iter.Items...)
	}
	if len(items) > maxUnrolled {
		items = []string{a.OneOf(items)}
	}
	if cmd.Select {
		items = append(slices.Clip(items), word.Any)
	}
	states, f := []*state{x.state}, x.frame
	body := func(in []*state, item string, f frame) []*state {
		bound := make([]*state, len(in))
		for i, st := range in {
			bound[i] = st.set(iter.Name.Value, item)
		}
		return a.block(cmd.Do, union(bound[:1], bound[1:]), in, f).all()
	}
	if len(items) == 0 {
		a.block(cmd.Do, nil, []*state{x.state.set(iter.Name.Value, word.Token)}, f)
	}
	var left []*state
	for _, item := range items {
		if !word.Known(item) {
			item = a.One(item)
			states = a.repeat(states, f, func(in []*state, f frame) (again, done []*state) {
				after := body(in, item, f)
				// The next round sets the variable anyway, so it must not count as a change.
				for _, st := range after {
					old, _ := in[0].variable(iter.Name.Value)
					again = append(again, st.restore(old, in[0]))
				}
				return again, union(in, after)
			}).all()
			continue
		}
		var jumped []*state
		round := f
		round.loop = &jumped
		if next := union(body(states, item, round), jumped); len(next) > 0 {
			states = next
		}
		if left = union(left, jumped); len(jumped) > 0 {
			f = f.maybe()
		}
	}
	if x.frame.loop != nil {
		*x.frame.loop = union(*x.frame.loop, left) // break 2
	}
	return either(union(states, left)...)
}
