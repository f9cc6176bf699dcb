package boundary

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/testenv"
)

func withRules(b *testing.B, bench func(*testing.B, Options)) {
	for _, n := range []int{200, 2000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			bench(b, world(b, map[string]string{"README.md": "", ".claude/settings.json": testenv.ManyRules(n)}))
		})
	}
}

func BenchmarkGenerate(b *testing.B) {
	withRules(b, func(b *testing.B, o Options) {
		for b.Loop() {
			Generate(config.LoadAsTrusted(o.Places, o.Project), filepath.Base)
		}
	})
}

func BenchmarkRunGenerated(b *testing.B) {
	withRules(b, func(b *testing.B, o Options) {
		suite, _ := generated(b, o)
		for b.Loop() {
			for _, result := range NewRunner(o).Run(suite).Results {
				if !result.Pass {
					b.Fatalf("%+v", result)
				}
			}
		}
	})
}
