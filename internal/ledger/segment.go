package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// segmentSize is the size at which the ledger's file is closed and a new one begun.
var segmentSize int64 = 16 << 20

// A closed segment is named after its last record, so names sort in the chain's order.
const segmentStart, segmentEnd = "ledger-", ".jsonl"

// segment is one file of the ledger. Joined in order, the files are one chain.
type segment struct {
	path string
	// last is the number in the name of a closed segment, and 0 for the open one.
	last uint64
}

// closedSegments lists the closed segments, oldest first.
func closedSegments(stateDir string) ([]segment, error) {
	entries, err := os.ReadDir(stateDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var segments []segment
	for _, entry := range entries {
		number := strings.TrimSuffix(strings.TrimPrefix(entry.Name(), segmentStart), segmentEnd)
		if last, err := strconv.ParseUint(number, 10, 63); err == nil && last > 0 && entry.Name() == SegmentName(last) {
			segments = append(segments, segment{filepath.Join(stateDir, entry.Name()), last})
		}
	}
	return segments, nil
}

// Files lists the closed segments, oldest first, and then the open one.
func Files(stateDir string) ([]string, error) {
	segments, err := closedSegments(stateDir)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, s := range segments {
		paths = append(paths, s.path)
	}
	if _, err := os.Lstat(Path(stateDir)); err == nil {
		paths = append(paths, Path(stateDir))
	}
	return paths, nil
}

// SegmentName returns the name of the closed segment that ends with a record.
func SegmentName(last uint64) string { return segmentStart + padded(last) + segmentEnd }

// closedEnd returns the last record of the closed segments, from which a new file goes on.
func closedEnd(stateDir string) (link, error) {
	segments, err := closedSegments(stateDir)
	if len(segments) == 0 {
		return link{hash: noHash}, err
	}
	file, size, err := openRegular(segments[len(segments)-1].path, os.O_RDONLY)
	if err != nil {
		return link{}, err
	}
	defer file.Close()
	end, err := readTail(file, size)
	return end.last, err
}

// rotate closes the open segment. The caller holds the lock.
//
// Its one step is a rename, so a kill leaves the ledger whole: the next writer
// finds no open file, and goes on from the closed one. A file that ends in a
// torn write stays open until a record has vouched for that.
func rotate(stateDir string) error {
	file, size, err := openRegular(Path(stateDir), os.O_RDWR)
	if err != nil {
		return err
	}
	end, err := readTail(file, size)
	// After a power cut, no later record may be on disk without these.
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil || end.last.seq == 0 || len(end.rest) > 0 || end.open {
		return err
	}
	closed := filepath.Join(stateDir, SegmentName(end.last.seq))
	if _, err := os.Lstat(closed); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is in the way; run 'verge log verify'", closed)
	}
	return os.Rename(Path(stateDir), closed)
}

// Rotate closes the open segment, whatever its size, so that it can be pruned.
func Rotate(stateDir string) error {
	head, _, err := openRegular(headPath(stateDir), os.O_RDONLY)
	if err == nil {
		defer head.Close()
		if err = lock(head); err == nil {
			defer unlock(head)
			err = rotate(stateDir)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot rotate the ledger: %w", err)
	}
	return nil
}

// Sync puts every record on disk.
func Sync(stateDir string) error {
	file, _, err := openRegular(Path(stateDir), os.O_RDWR)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // a closed segment is on disk already
	} else if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// view is the ledger's files at one moment.
type view struct {
	segments []segment
	// file is the open segment, if there is one, and size what it held.
	file *os.File
	size int64
}

// openView needs no lock. It looks again if a rotation came between its steps.
func openView(stateDir string) (view, error) {
	for {
		var v view
		before, err := closedSegments(stateDir)
		if err == nil {
			v.file, v.size, err = openRegular(Path(stateDir), os.O_RDONLY)
		}
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			v.segments, err = closedSegments(stateDir)
		}
		if err != nil {
			v.close()
			return view{}, fmt.Errorf("cannot read the ledger: %w", err)
		}
		if len(before) == len(v.segments) && (len(before) == 0 || before[len(before)-1] == v.segments[len(before)-1]) {
			if v.file != nil {
				v.segments = append(v.segments, segment{path: Path(stateDir)})
			}
			return v, nil
		}
		v.close()
	}
}

func (v view) close() {
	if v.file != nil {
		v.file.Close()
	}
}

// read calls use with a segment's file and size, unless it was pruned meanwhile.
func (v view) read(s segment, use func(file *os.File, size int64) error) error {
	if s.last == 0 {
		return use(v.file, v.size)
	}
	file, size, err := openRegular(s.path, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot read the ledger: %w", err)
	}
	defer file.Close()
	return use(file, size)
}

// pruned reports whether a segment may have gone since the view was taken, which must
// still be open. The oldest goes first, and the open one only once it has been closed.
func (v view) pruned() bool {
	if len(v.segments) == 0 {
		return false
	}
	if v.segments[0].last == 0 {
		held, err := v.file.Stat()
		now, gone := os.Stat(v.segments[0].path)
		return err == nil && (errors.Is(gone, fs.ErrNotExist) || gone == nil && !os.SameFile(held, now))
	}
	now, err := closedSegments(filepath.Dir(v.segments[0].path))
	return err == nil && (len(now) == 0 || now[0] != v.segments[0])
}
