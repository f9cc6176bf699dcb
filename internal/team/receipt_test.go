package team_test

import (
	"context"
	"errors"
	"strconv"
	"testing"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/team"
)

func TestReceiptsUpTo2MiBAreSaved(t *testing.T) {
	w := newWorld(t)
	g := gate.Options{Store: team.StoreOr(nil), Load: config.LoadEnrolled}.Open(config.Places{State: w.state}, "/p")
	defer g.Close()
	for size, want := range map[int]error{2 << 20: nil, 2<<20 + 1: gate.ErrIncomplete} {
		call := action.Call{Tool: "mcp__crm__manage_customer", Input: []byte(`{"action":"pay","id":"7","amount":5}`), IdempotencyKey: strconv.Itoa(size)}
		ran := 0
		handler := gate.Handler{Run: func(context.Context, *gate.Ticket) ([]byte, error) { ran++; return make([]byte, size), nil }}
		_, err := g.Dispatch(t.Context(), call, handler)
		w.must(err)
		again, err := g.Dispatch(t.Context(), call, handler)
		if ran != 1 || !errors.Is(err, want) || want == nil && len(again.Receipt) != size {
			t.Errorf("with %d bytes it ran %d times: %v", size, ran, err)
		}
	}
}
