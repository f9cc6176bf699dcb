package verge_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/verge/verge"
)

// The handlers do nothing, so the time is Verge's. State goes to the temporary
// folder: set TMPDIR to measure another disk.
func BenchmarkCall(b *testing.B) {
	nothing := func(context.Context, payment) (string, error) { return "done", nil }
	guarded := func(effect verge.Effect, policy string) verge.Func[payment, string] {
		return define(open(b, verge.Options{Policy: "allow: [tool]\n" + policy}), verge.Tool[payment, string]{
			Name: "tool", Run: nothing, Operations: []verge.Operation{{Effect: effect, Target: "account/{account}", Amount: "amount"}},
		})
	}
	for _, c := range []struct {
		name string
		call verge.Func[payment, string]
	}{
		{"direct", nothing},
		{"read", guarded(verge.Read, "")},
		{"write", guarded(verge.External, "")},
		{"write under a budget", guarded(verge.External, "budgets: [{rule: tool, amount: 1000000000, per: 24h}]")},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			ctx := verge.WithIdentity(b.Context(), alice)
			_, err := c.call(ctx, payment{-1, "5"}) // the first call creates the store
			check(b, err)
			for id := int64(0); b.Loop(); id++ {
				if _, err := c.call(ctx, payment{id, "5"}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkDiskSync is the floor for one durable step: append a record, and sync.
func BenchmarkDiskSync(b *testing.B) {
	file, err := os.Create(filepath.Join(b.TempDir(), "log"))
	check(b, err)
	defer file.Close()
	record := make([]byte, 512)
	for b.Loop() {
		_, err := file.Write(record)
		check(b, err)
		check(b, file.Sync())
	}
}
