package glob

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// An index leaves out no item that matches, and keeps their order.
func TestIndexAgreesWithASearch(t *testing.T) {
	joined := func(between string, parts ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 3), func(s []string) string { return strings.Join(s, between) })
	}
	agree := func(t *rapid.T, all, narrowed []string, matches func(string) bool) {
		only := func(items []string) []string {
			return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return !matches(item) })
		}
		if !slices.Equal(only(all), only(narrowed)) {
			t.Fatalf("want %q, got %q", only(all), only(narrowed))
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		phrases := rapid.SliceOfN(joined(" ", "a", "b", "ab", "*", "a*", "*b", ""), few+1, 2*few).Draw(t, "phrases")
		text := joined(" ", "a", "b", "ab", "c", "").Draw(t, "text")
		x := NewIndex(phrases, func(p string) [][]string { return [][]string{Words(p)} })
		agree(t, phrases, x.Phrase(text), func(p string) bool { return Phrase(p, text) })

		patterns := rapid.SliceOfN(joined("/", "a", "B", "**", "*", "*.K", "*a.b.k", "[ab]", `\a`, "?"), few+1, 2*few).Draw(t, "patterns")
		path := "/p/" + joined("/", "a", "A", "b", "a.k", ".K", "a.b.k").Draw(t, "path")
		x = NewIndex(patterns, func(p string) [][]string { return [][]string{Compile("/P", p, true).Names()} })
		agree(t, patterns, x.Path(path), func(p string) bool { return Compile("/P", p, true).Covers(path) })
	})
}

func TestACursorHoldsEachRemainderOnce(t *testing.T) {
	patterns := []*Pattern{Compile("/", "**/a/**/a/**/b", true), Compile("/", "**/a/**/c", true)}
	if c := Start(patterns, strings.Repeat("/a", 200)); len(c.live) != 5 {
		t.Errorf("%d remainders are live, want 5", len(c.live))
	}
}
