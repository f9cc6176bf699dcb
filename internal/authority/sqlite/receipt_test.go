package sqlite

import (
	"testing"
	"time"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/authority/storetest"
)

func TestReceiptsUpTo16MiBAreSaved(t *testing.T) {
	for size, kept := range map[int]int{16 << 20: 16 << 20, 16<<20 + 1: 0} {
		store, claim := mustOpen(t, t.TempDir()), storetest.Payment("1", "1")
		claim.Key = "k"
		claimed, err := store.Claim(t.Context(), time.Now(), claim)
		check(t, err)
		_, err = store.Finish(t.Context(), time.Now(), claimed.Dispatch.ID, authority.Outcome{State: authority.Succeeded, Receipt: make([]byte, size)})
		check(t, err)
		d, err := store.Dispatch(t.Context(), time.Now(), claimed.Dispatch.ID)
		if check(t, err); d.State != authority.Succeeded || len(d.Receipt) != kept || d.ReceiptDropped != (kept == 0) {
			t.Errorf("of %d bytes, %d are kept; %s, dropped %v", size, len(d.Receipt), d.State, d.ReceiptDropped)
		}
	}
}
