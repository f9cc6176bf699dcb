package sandbox

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/tree"
)

const (
	// A memo is this header, its records and a checksum. A record is a stamp, a
	// byte that is 1 for a notable folder, a path from the project, and a NUL.
	memoHeader = "verge-folders 1\n"
	stampSize  = 24
	// memoFolders is the number of folders from which a memo pays.
	memoFolders = 200
	// settleTime is longer than any file system's tick. A folder that changed more
	// recently could change again and keep its time, so it gets no stamp.
	settleTime = 2 * time.Second
	// memoLife is how long a memo outlives its last change.
	memoLife = 14 * 24 * time.Hour
)

// stamp is a folder's device, inode and change time. The kernel alone sets that
// time, whenever an entry comes, goes or is renamed. The zero stamp matches nothing.
type stamp [3]uint64

// folderNote is what a walk learnt of one folder.
type folderNote struct {
	name  string
	stamp stamp
	// notable is set if it holds a match or a link, which each launch looks at anew.
	notable bool
}

// memo saves a walk from listing again the parts of the project that held nothing
// of note. It skips no folder: each one's stamp is read at every launch, which costs
// a fraction of a listing. It lies in Verge's state, out of any command's reach.
type memo struct {
	file, project string
	stamper       *stamper
	old           []folderNote
	// quiet holds the folders at and below which nothing is notable or has changed.
	quiet map[string]bool

	mu      sync.Mutex
	fresh   map[string]stamp
	notable map[string]bool
}

// openMemo returns the memo for the project's real path under these patterns.
func openMemo(state, project string, patterns []*glob.Pattern) *memo {
	key := sha256.New()
	fmt.Fprintf(key, "%q", project)
	for _, p := range patterns {
		fmt.Fprintf(key, "%#v", *p)
	}
	m := &memo{
		file: filepath.Join(state, "folders", fmt.Sprintf("%.16x", key.Sum(nil))), project: project + "/",
		stamper: newStamper(project, time.Now().Add(-settleTime)), fresh: map[string]stamp{}, notable: map[string]bool{},
	}
	text, _ := os.ReadFile(m.file) // without it, every folder is listed
	m.old = decodeNotes(text)
	m.quiet = make(map[string]bool, len(m.old))

	stale, workers := make([]bool, len(m.old)), min(runtime.GOMAXPROCS(0), 8, len(m.old))
	var checks sync.WaitGroup
	for w := range workers {
		checks.Go(func() {
			for i := len(m.old) * w / workers; i < len(m.old)*(w+1)/workers; i++ {
				note := m.old[i]
				stale[i] = note.notable || note.stamp == stamp{} || note.stamp != m.stamper.of(note.name)
			}
		})
	}
	for _, note := range m.old {
		m.quiet[note.name] = true
	}
	checks.Wait()
	for i, note := range m.old {
		for name := note.name; stale[i] && name != ""; name = parentOf(name) {
			delete(m.quiet, name)
		}
	}
	return m
}

func parentOf(name string) string { return name[:max(strings.LastIndexByte(name, '/'), 0)] }

// meet is told of each entry that a walk meets, before it is listed. Quiet is set
// for a folder in which the walk would find nothing, and open for one that is
// known to let itself be listed.
func (m *memo) meet(e tree.Entry) (quiet, open bool) {
	name, inside := strings.CutPrefix(e.Path, m.project)
	if !inside || e.Path != e.Real {
		return false, false
	}
	plain := e.Kind == tree.Folder && e.Hit == ""
	if plain && m.quiet[name] {
		return true, true
	}
	var now stamp
	if plain {
		now = m.stamper.of(name)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if plain {
		m.fresh[name] = now
	} else {
		m.notable[parentOf(name)] = true
	}
	return false, now != stamp{}
}

// save keeps what a whole walk has learnt. If it cannot, the next one is only slower.
func (m *memo) save() {
	notes := make([]folderNote, 0, len(m.quiet)+len(m.fresh))
	same := 0
	for _, note := range m.old {
		if now, listed := m.fresh[note.name]; m.quiet[note.name] {
			notes, same = append(notes, note), same+1
		} else if listed && now == note.stamp && m.notable[note.name] == note.notable {
			same++
		}
	}
	for name, now := range m.fresh {
		notes = append(notes, folderNote{name, now, m.notable[name]})
	}
	if len(notes) < memoFolders || same == len(notes) && same == len(m.old) || m.stamper == nil {
		return
	}
	// The kernel finds neighbours faster.
	slices.SortFunc(notes, func(a, b folderNote) int { return strings.Compare(a.name, b.name) })
	dir := filepath.Dir(m.file)
	if len(m.old) == 0 {
		_ = os.Mkdir(dir, 0o700)
		others, _ := os.ReadDir(dir)
		for _, other := range others {
			if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > memoLife {
				_ = os.Remove(filepath.Join(dir, other.Name()))
			}
		}
	}
	// Launches run side by side. The checksum tells of a file that two wrote at once.
	_ = os.WriteFile(m.file, encodeNotes(notes), 0o600)
}

func encodeNotes(notes []folderNote) []byte {
	text := []byte(memoHeader)
	for _, note := range notes {
		for _, n := range note.stamp {
			text = binary.LittleEndian.AppendUint64(text, n)
		}
		if text = append(text, 0); note.notable {
			text[len(text)-1] = 1
		}
		text = append(append(text, note.name...), 0)
	}
	return binary.LittleEndian.AppendUint32(text, crc32.ChecksumIEEE(text))
}

// decodeNotes returns nothing unless the memo is whole: a folder that was left
// out could change unseen.
func decodeNotes(text []byte) []folderNote {
	end := len(text) - crc32.Size
	if end < len(memoHeader) || !bytes.HasPrefix(text, []byte(memoHeader)) || crc32.ChecksumIEEE(text[:end]) != binary.LittleEndian.Uint32(text[end:]) {
		return nil
	}
	names, notes := string(text[:end]), make([]folderNote, 0, end/48)
	for at := len(memoHeader); at < end; {
		if at+stampSize+1 >= end {
			return nil
		}
		note := folderNote{notable: text[at+stampSize] == 1}
		for i := range note.stamp {
			note.stamp[i] = binary.LittleEndian.Uint64(text[at+8*i:])
		}
		note.name, _, _ = strings.Cut(names[at+stampSize+1:], "\x00")
		notes, at = append(notes, note), at+stampSize+len(note.name)+2
	}
	return notes
}
