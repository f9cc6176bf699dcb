package sqlite

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"sync"
)

// owner is this store's sign of life: a file that it holds until it closes. The
// system lets go when the process dies, however it dies, and unlike a process id
// the file means the same in every namespace and after a restart.
type owner struct {
	mu   sync.Mutex
	file *os.File
}

func (h *host) owners() string { return filepath.Join(h.state, "owners") }

// Own is called under the database's write lock, so no other process can sweep
// the new file away before it is held.
func (h *host) Own() (string, error) {
	h.owner.mu.Lock()
	defer h.owner.mu.Unlock()
	if h.owner.file == nil {
		if err := os.MkdirAll(h.owners(), 0o700); err != nil {
			return "", err
		}
		h.sweep()
		file, err := os.OpenFile(filepath.Join(h.owners(), rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return "", err
		}
		if err := hold(file); err != nil {
			file.Close()
			return "", err
		}
		h.owner.file = file
	}
	return filepath.Base(h.owner.file.Name()), nil
}

// sweep removes the files of owners that were killed. One that stays harms nothing.
func (h *host) sweep() {
	entries, _ := os.ReadDir(h.owners())
	for _, entry := range entries {
		if !h.Alive(entry.Name()) {
			os.Remove(filepath.Join(h.owners(), entry.Name()))
		}
	}
}

func (h *host) Alive(name string) bool { return held(filepath.Join(h.owners(), filepath.Base(name))) }

func (h *host) Close() error {
	h.owner.mu.Lock()
	defer h.owner.mu.Unlock()
	file := h.owner.file
	if file == nil {
		return nil
	}
	h.owner.file = nil
	defer os.Remove(file.Name())
	return file.Close()
}
