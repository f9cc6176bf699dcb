package gate

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/verge/verge/internal/config"
)

func TestABusyGateSeesAVoucherAtOnce(t *testing.T) {
	home := t.TempDir()
	g := Open(config.DefaultPlaces(home), home)
	defer g.Close()
	if err := g.ExpectHooks(); err != nil {
		t.Fatal(err)
	}
	none := func() (none bool) {
		for range 1000 {
			none = g.noVouchers(g.look().epoch)
		}
		return none
	}
	if !none() {
		t.Skip("this system does not announce changes, so the gate always looks for a voucher")
	}
	path := filepath.Join(g.voucherFolder(), "v")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if g.noVouchers(g.look().epoch) || none() {
		t.Error("the voucher was passed over")
	}
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	if !none() {
		t.Error("the folder is empty again, and is still searched")
	}
}
