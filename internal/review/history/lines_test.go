package history

import (
	"bytes"
	"os"
	"slices"
	"testing"
)

func TestLinesUpTo32MiBAreRead(t *testing.T) {
	source, file := unpack(t, "codex")
	whole, _ := readAll(t, source)
	text, err := os.ReadFile(file)
	check(t, err)
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	for size, damaged := range map[int]int{32 << 20: 0, 32<<20 + 1: 1} {
		line := slices.Concat([]byte(`{"a":"`), bytes.Repeat([]byte("x"), size-len(`{"a":""}`+"\n")), []byte(`"}`+"\n"))
		check(t, os.WriteFile(file, slices.Concat(first, []byte("\n"), line, rest), 0o600))
		if calls, r := readAll(t, source); len(calls) != len(whole) || r.Damaged != damaged {
			t.Errorf("with a line of %d bytes: %d of %d calls, %+v", size, len(calls), len(whole), r)
		}
	}
}
