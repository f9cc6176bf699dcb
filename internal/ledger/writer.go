package ledger

import (
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"

	"github.com/verge/verge/internal/watch"
)

// Writer appends for a process that lives long. It keeps the files open and
// remembers the end of the chain, and records that arrive together share one
// write and one sync. Whenever anything is not as it left it, it takes the way of
// [Append]. The zero Writer is ready for use, by many goroutines.
type Writer struct {
	mu sync.Mutex
	// next gathers records while the batch before it is written, and spare is room for another.
	next  *batch
	spare room

	// writing guards all below.
	writing    sync.Mutex
	stateDir   string
	head, file *os.File
	// headInfo and fileInfo identify the open files, and size and last are the ledger's end.
	headInfo, fileInfo fs.FileInfo
	size               int64
	last               link
	lines              []byte
	// checked is the last epoch in which paths led to the open files.
	paths   []string
	watcher watch.Watcher
	checked watch.Epoch
}

// room is the memory of a batch, which the next but one takes over.
type room struct {
	records []*Record
	// contents holds those of the records, which end at ends.
	contents []byte
	ends     []int
}

type batch struct {
	stateDir string
	room
	// done closes once the batch is written. If errs is set, it has an entry for each record.
	done chan struct{}
	errs []error
	// file is where it went, unless that was by the way of Append.
	file *os.File
	sync sync.Once
	// unsynced is what the batch's sync returned.
	unsynced error
}

// Append is as [Append].
func (w *Writer) Append(stateDir string, r *Record) error {
	w.mu.Lock()
	b := w.join(stateDir, r)
	if b == nil {
		w.mu.Unlock()
		return Append(stateDir, r)
	}
	place := len(b.records) - 1
	w.mu.Unlock()

	if place == 0 { // the first to join writes for all
		runtime.Gosched() // whoever is ready to run may have a record for this batch
		w.commit(b)
	}
	if <-b.done; b.errs != nil && b.errs[place] != nil {
		return b.errs[place]
	}
	if b.file == nil || !r.durable() {
		return nil
	}
	b.sync.Do(func() {
		if b.unsynced = b.file.Sync(); b.unsynced != nil {
			b.unsynced = Sync(stateDir) // the file may have been closed meanwhile
		}
	})
	return explain(stateDir, b.unsynced)
}

// join adds a record to the next batch, or returns nil if it cannot go there. The
// caller holds mu.
func (w *Writer) join(stateDir string, r *Record) *batch {
	if w.next == nil {
		w.next = &batch{stateDir: stateDir, done: make(chan struct{}), room: w.spare}
		w.spare = room{}
	}
	b := w.next
	if b.stateDir != stateDir {
		return nil
	}
	r.Version, r.ID = Version, NewID()
	contents := r.appendContent(b.contents)
	if len(contents)-len(b.contents) > maxLine/2 {
		return nil
	}
	b.records, b.contents, b.ends = append(b.records, r), contents, append(b.ends, len(contents))
	return b
}

// commit writes the next batch, which is b.
func (w *Writer) commit(b *batch) {
	w.writing.Lock()
	defer w.writing.Unlock()
	defer close(b.done)
	w.mu.Lock()
	w.next = nil
	w.mu.Unlock()
	var err error
	if b.file, err = w.write(b); b.file == nil {
		// Once one record has failed, the rest need not each wait for the lock to find that out.
		err, b.errs = explain(b.stateDir, err), make([]error, len(b.records))
		for i, r := range b.records {
			if err == nil {
				err = Append(b.stateDir, r)
			}
			b.errs[i] = err
		}
	}
	w.mu.Lock()
	clear(b.records)
	w.spare = room{b.records[:0], b.contents[:0], b.ends[:0]}
	w.mu.Unlock()
}

// write returns the file that it has written the batch to, or nil if it has
// written nothing.
func (w *Writer) write(b *batch) (*os.File, error) {
	if w.file != nil && w.stateDir != b.stateDir {
		w.release()
	}
	if w.file == nil && !w.open(b.stateDir) {
		w.release()
		return nil, nil
	}
	if err := lock(w.head); err != nil {
		return nil, err
	}
	if !w.catchUp() {
		w.release()
		return nil, nil
	}
	defer unlock(w.head)
	now := stamp()
	last, start := w.last, 0
	w.lines = w.lines[:0]
	for i, r := range b.records {
		r.Seq, r.Prev, r.Torn, r.Time = last.seq+1, last.hash, "", now
		w.lines = r.seal(w.lines, b.contents[start:b.ends[i]])
		last, start = link{r.Seq, r.Hash}, b.ends[i]
	}
	if _, err := w.file.Write(w.lines); err != nil {
		w.size = -1
		return nil, err
	}
	w.size, w.last = w.size+int64(len(w.lines)), last
	_ = writeHead(w.head, last) // a head may lag behind the ledger
	return w.file, nil
}

func (w *Writer) open(stateDir string) bool {
	var err error
	w.stateDir, w.size, w.paths, w.checked = stateDir, -1, []string{Path(stateDir), headPath(stateDir)}, 0
	if w.head, _, err = openRegular(headPath(stateDir), os.O_RDWR); err != nil {
		return false
	}
	if w.file, _, err = openRegular(Path(stateDir), os.O_RDWR|os.O_APPEND); err != nil {
		return false
	}
	if w.headInfo, err = w.head.Stat(); err == nil {
		w.fileInfo, err = w.file.Stat()
	}
	return err == nil
}

// catchUp finds the end of the chain, which another process may have moved. It
// fails if the files were replaced, are due for rotation, or are not in plain order.
func (w *Writer) catchUp() bool {
	same := func(file *os.File, opened fs.FileInfo) bool {
		now, err := os.Stat(file.Name())
		return err == nil && os.SameFile(now, opened) && now.Mode() == opened.Mode()
	}
	if epoch := w.watcher.Epoch(w.paths, watch.Names); !epoch.Covers(w.checked) {
		if !same(w.file, w.fileInfo) || !same(w.head, w.headInfo) {
			return false
		}
		w.checked = epoch
	}
	size, err := w.file.Seek(0, io.SeekEnd)
	if err != nil || size >= segmentSize {
		return false
	}
	if size == w.size {
		return true
	}
	end, err := readTail(w.file, size)
	latest, ok := readHead(w.head)
	w.size, w.last = size, end.last
	return err == nil && ok && len(end.rest) == 0 && !end.open && latest == end.last && latest.seq > 0
}

func (w *Writer) release() {
	for _, file := range []*os.File{w.head, w.file} {
		if file != nil {
			file.Close()
		}
	}
	w.head, w.file = nil, nil
}

// Close releases the files. A later Append opens them again.
func (w *Writer) Close() {
	w.writing.Lock()
	defer w.writing.Unlock()
	w.release()
	w.watcher.Close()
}
