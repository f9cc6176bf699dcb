package verge

import (
	"slices"
	"testing"
)

func TestAReaderMayFall64MiBBehind(t *testing.T) {
	for size, second := range map[int]EventKind{64<<20 - 1: CallEvent, 64 << 20: LostEvent} {
		var g Guard
		events := g.Events(t.Context())
		g.stream.publish(Event{Kind: ResultEvent, Output: make([]byte, size)})
		g.stream.publish(Event{Kind: CallEvent})
		g.stream.close()
		if got := slices.Collect(events); len(got) != 2 || len(got[0].Output) != size || got[1].Kind != second {
			t.Errorf("%d bytes behind, the next event is not of kind %s", size, second)
		}
	}
}
