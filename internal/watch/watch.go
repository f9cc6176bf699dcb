// Package watch saves a busy process from looking at the same files over and over.
// It only ever says that nothing has happened. What a change is stays for the
// caller to find out, as it does wherever the system cannot tell.
package watch

import (
	"slices"
	"sync"
	"time"
)

const (
	// busy is how many questions in one period make it worth asking the kernel,
	// which lets each user have only so many watchers.
	busy = 64
	// period bounds how long a change that the kernel does not announce, such as a
	// write through a memory map, goes unseen.
	period = time.Second
)

// Epoch names a stretch of time in which nothing has happened to some paths.
// Zero is no such stretch.
type Epoch uint64

// Covers reports whether what was seen after an earlier epoch was taken still holds.
func (e Epoch) Covers(earlier Epoch) bool { return e != 0 && e == earlier }

// Scope says what counts as a change.
type Scope bool

const (
	// Names is where a path leads, and who may use it.
	Names Scope = false
	// Contents is that, and what the file or folder holds.
	Contents Scope = true
)

// Watcher is ready for use, by many goroutines, as the zero value.
type Watcher struct {
	mu     sync.Mutex
	kernel *kernel
	paths  []string
	scope  Scope
	since  time.Time
	asked  int
	// now is zero or last.
	now, last Epoch
}

// Epoch returns the present epoch of some absolute paths, which need not exist. A
// change that was complete before the call is never part of an earlier call's epoch.
// Take it before looking at the files, and leave the slice unchanged.
func (w *Watcher) Epoch(paths []string, scope Scope) Epoch {
	w.mu.Lock()
	defer w.mu.Unlock()
	stale := time.Since(w.since) > period
	if w.kernel == nil {
		if w.asked++; stale {
			w.since, w.asked = time.Now(), 1
		}
		if w.asked != busy {
			return 0
		}
		if w.kernel, stale = openKernel(), true; w.kernel == nil {
			return 0
		}
	}
	if w.kernel.stirred() || stale || scope != w.scope || !slices.Equal(paths, w.paths) {
		w.paths, w.scope, w.since, w.now = paths, scope, time.Now(), 0
		if w.kernel.watch(paths, scope) {
			w.last++
			w.now = w.last
		}
	}
	return w.now
}

// Close releases what the watcher holds. It can still be used.
func (w *Watcher) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.kernel != nil {
		w.kernel.close()
	}
	w.kernel, w.asked = nil, 0
}
