// Package ledger keeps the evidence: one line of JSON for each decision and
// each outcome, in a file that only grows, and is closed for a new one when full.
//
// Each record holds its own hash and that of the record before it, so a change,
// a gap or a swap breaks the chain. A chain cannot show that its end was cut
// off, so a second small file, the head, names the latest record. The head is
// also what writers lock.
//
// A write can be cut short by a full disk or a killed process. The fragment
// stays where it is, and the next record carries its digest, which tells it
// apart from damage.
//
// Whoever can write these files can rebuild the whole chain. Package audit signs
// the checkpoints that show it.
package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Version is the version of the records that [Append] writes.
const Version = 1

// lockWait bounds the wait for a lock that is normally held for microseconds.
const lockWait = 3 * time.Second

// Path returns the path of the ledger in a state folder.
func Path(stateDir string) string { return filepath.Join(stateDir, "ledger.jsonl") }

func headPath(stateDir string) string { return filepath.Join(stateDir, "ledger.head") }

// Append adds r to the ledger, and fills in its version, ID, time and place in
// the chain. Many processes may call it at once. A denial, an intent and a
// change of authority are on disk when Append returns; other records are left to
// the operating system.
func Append(stateDir string, r *Record) error { return explain(stateDir, appendRecord(stateDir, r)) }

// explain adds the next step to the error of a write.
func explain(stateDir string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("cannot write the ledger: %w; free some space on that disk", err)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("cannot write the ledger: %w; make %s and its files yours and writable", err, stateDir)
	default:
		return fmt.Errorf("cannot write the ledger: %w", err)
	}
}

func appendRecord(stateDir string, r *Record) error {
	if !filepath.IsAbs(stateDir) {
		return fmt.Errorf("the state folder %q is not an absolute path", stateDir)
	}
	r.Version, r.ID = Version, NewID()
	content := r.content()
	if len(content) > maxLine/2 {
		return fmt.Errorf("a record of %d bytes is over the limit of %d", len(content), maxLine/2)
	}

	head, _, err := openRegular(headPath(stateDir), os.O_RDWR|os.O_CREATE)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(stateDir, 0o700); err == nil {
			head, _, err = openRegular(headPath(stateDir), os.O_RDWR|os.O_CREATE)
		}
	}
	if err != nil {
		return err
	}
	defer head.Close()
	if err := lock(head); err != nil {
		return err
	}
	const flags = os.O_RDWR | os.O_CREATE | os.O_APPEND
	file, size, err := openRegular(Path(stateDir), flags)
	if err == nil && size >= segmentSize {
		file.Close()
		// Windows renames no file that a reader has open. The record matters more,
		// and the next one tries again.
		_ = rotate(stateDir)
		file, size, err = openRegular(Path(stateDir), flags)
	}
	if err != nil {
		unlock(head)
		return err
	}
	err = extend(file, size, head, r, content)
	unlock(head)
	if err == nil && r.durable() {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// extend writes r at the end of the ledger. The caller holds the lock.
func extend(file *os.File, size int64, head *os.File, r *Record, content []byte) error {
	end, err := readTail(file, size)
	if err == nil && end.last.seq == 0 {
		end.last, err = closedEnd(filepath.Dir(file.Name()))
	}
	if err != nil {
		return err
	}
	latest, ok := readHead(head)
	if !ok {
		// Claim the head's space first, so that a full disk cannot leave records without one.
		latest = end.last
		if err := writeHead(head, latest); err != nil {
			return err
		}
	}

	line := make([]byte, 0, len(content)+512)
	if end.open {
		line = append(line, '\n')
	}
	from, torn := end.resume(latest)
	r.Seq, r.Prev, r.Torn = from.seq+1, from.hash, ""
	if torn {
		r.Torn = digest(append(end.rest, line...))
	}
	r.Time = stamp()
	if _, err := file.Write(r.seal(line, content)); err != nil {
		return err
	}
	// The record stands whatever happens here: a head may lag behind the ledger.
	_ = writeHead(head, link{r.Seq, r.Hash})
	return nil
}

// tail is the end of a ledger.
type tail struct {
	// last is the last intact record, and rest is whatever follows it.
	last link
	rest []byte
	// open is set when the file does not end with a line break.
	open bool
}

// readTail reads back to the last intact record, and gives up past maxLine.
func readTail(file *os.File, size int64) (tail, error) {
	for window := int64(4096); ; window *= 2 {
		data := make([]byte, min(window, size))
		if _, err := file.ReadAt(data, size-int64(len(data))); err != nil {
			return tail{}, err
		}
		t := tail{last: link{hash: noHash}, open: size > 0 && data[len(data)-1] != '\n'}
		for end := len(data); end > 0; {
			start := bytes.LastIndexByte(data[:end-1], '\n') + 1
			if e, ok := unseal(data[start:end]); ok {
				t.last, t.rest = e.link, data[end:]
				return t, nil
			}
			end = start
		}
		if window >= size {
			t.rest = data
		}
		if window >= size || window >= maxLine {
			return t, nil
		}
	}
}

// resume says where the chain goes on from, given the head, and whether t.rest
// is a torn write. When the ledger has lost what the head names, the chain goes
// on from the head, so that later records do not cover the loss up.
func (t tail) resume(head link) (from link, torn bool) {
	torn = len(t.rest) > 0
	for line := range bytes.Lines(t.rest) {
		// A torn line is never whole. It has an end only if a later write gave it one.
		_, _, sealed := splitSeal(line)
		_, err := jsontext.NewDecoder(bytes.NewBuffer(line)).ReadValue()
		if sealed || err == nil || line[len(line)-1] == '\n' && line[0] != '{' {
			torn = false
		}
	}
	switch {
	case head.seq < t.last.seq || head == t.last:
		return t.last, torn
	case head.seq == t.last.seq+1 && torn && t.open:
		return t.last, true // after a power cut, the head can be on disk before all of its record
	default:
		return head, false
	}
}

// The head is one line of fixed length, overwritten in place.
const (
	headStart = "verge-ledger-head 1 "
	seqLen    = 20
	headLen   = len(headStart) + seqLen + 1 + hashLen + 1
)

func readHead(head *os.File) (link, bool) {
	var data [headLen]byte
	if _, err := head.ReadAt(data[:], 0); err != nil && err != io.EOF {
		return link{}, false
	}
	text, ok := strings.CutPrefix(string(data[:]), headStart)
	seq, err := strconv.ParseUint(text[:seqLen], 10, 63)
	hash := text[seqLen+1:][:hashLen]
	return link{seq, hash}, ok && err == nil && strings.Trim(hash, "0123456789abcdef") == ""
}

func writeHead(head *os.File, l link) error {
	_, err := head.WriteAt([]byte(headStart+padded(l.seq)+" "+l.hash+"\n"), 0)
	return err
}

func padded(seq uint64) string {
	digits := strconv.FormatUint(seq, 10)
	return noHash[:seqLen-len(digits)] + digits
}

// openRegular opens a file and returns its size. It refuses a FIFO or device
// without waiting for it.
func openRegular(path string, flag int) (*os.File, int64, error) {
	file, err := os.OpenFile(path, flag|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file; move it away", path)
	}
	if err != nil {
		file.Close()
		return nil, 0, err
	}
	return file, info.Size(), nil
}

// lock takes the head's lock. It polls, because a blocking wait cannot be given up.
func lock(head *os.File) error {
	start := time.Now()
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 4*time.Millisecond) {
		switch locked, err := tryLock(head); {
		case err != nil:
			return &fs.PathError{Op: "lock", Path: head.Name(), Err: err}
		case locked:
			return nil
		case time.Since(start) > lockWait:
			return fmt.Errorf("another process has kept %s locked for %v; end that process", head.Name(), lockWait)
		}
		time.Sleep(pause)
	}
}

// idLen characters of five random bits each make a clash unlikely among a
// hundred million records. An ID is a name, not a secret.
const idLen = 12

// NewID returns a name for a record or an action.
func NewID() string {
	const alphabet = "0123456789abcdefghjkmnpqrstvwxyz"
	var id [idLen]byte
	bits := rand.Uint64()
	for i := range id {
		id[i], bits = alphabet[bits%32], bits/32
	}
	return string(id[:])
}
