package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync"
)

// lineReader splits a stream into lines, in bounded memory.
type lineReader struct {
	*bufio.Reader
	limit int
}

func newLineReader(r io.Reader, limit int) lineReader {
	return lineReader{bufio.NewReaderSize(r, 64<<10), limit}
}

// next returns a line with its line break, which the caller may keep. Of a line
// over the limit it returns the start and the end, with long set. A zero byte
// stands between them, so that they never read as one text.
func (r lineReader) next() (line []byte, long bool, err error) {
	var pieces [][]byte
	var last []byte
	for size := 0; ; {
		piece, err := r.ReadSlice('\n')
		piece = bytes.Clone(piece)
		if size += len(piece); size > r.limit {
			pieces, long = append(pieces[:min(len(pieces), 1)], []byte{0}, last, piece), true
		} else {
			pieces = append(pieces, piece)
		}
		last = piece
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && size == 0:
			return nil, false, err
		case len(pieces) == 1:
			return pieces[0], long, nil
		default:
			return bytes.Join(pieces, nil), long, nil
		}
	}
}

// asLine returns a message as one line. In valid JSON a line break can only be
// white space, as in an indented HTTP body.
func asLine(m *message) []byte {
	line := []byte(m.raw)
	for _, brk := range []byte("\n\r") {
		if bytes.IndexByte(line, brk) >= 0 {
			line = bytes.ReplaceAll(line, []byte{brk}, []byte{' '})
		}
	}
	if n := len(line); cap(line) > n && line[:n+1][n] == '\n' {
		return line[:n+1]
	}
	return append(line[:len(line):len(line)], '\n')
}

// lineWriter writes whole lines for many goroutines.
type lineWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (w *lineWriter) write(m *message) error {
	line := asLine(m)
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.w.Write(line)
	return err
}
