package config

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTrustIsSoughtInTheFirst256MiB(t *testing.T) {
	const record = `"/p":{"hasTrustDialogAccepted":true}`
	for start, want := range map[int64]bool{256<<20 - int64(len(record)): true, 256 << 20: false} {
		set := &Set{Folder: "/p", Places: Places{ClaudeState: filepath.Join(t.TempDir(), ".claude.json")}}
		file, err := os.Create(set.Places.ClaudeState)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if _, err := file.WriteAt([]byte(record), start); err != nil { // the rest is a hole
			t.Fatal(err)
		}
		if set.ClientTrusts() != want {
			t.Errorf("at byte %d, want %v", start, want)
		}
	}
}
