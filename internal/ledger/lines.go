package ledger

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// forward calls visit with each line between two offsets, its line break
// included, until visit fails. A line longer than maxLine comes in pieces. The
// bytes are only valid during the call.
func forward(file *os.File, from, to int64, visit func(line []byte) error) error {
	in := bufio.NewReaderSize(io.NewSectionReader(file, from, to-from), int(min(to-from+1, maxLine)))
	for {
		line, err := in.ReadSlice('\n')
		if len(line) > 0 {
			if err := visit(line); err != nil {
				return err
			}
		}
		if err == io.EOF {
			return nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

// backward is [forward] from an offset to the start of the file, until visit
// returns false.
func backward(file *os.File, end int64, visit func(line []byte) bool) error {
	buffer := make([]byte, 128<<10)
	var lines [][]byte
	for end > 0 {
		start := max(0, end-int64(len(buffer)))
		data := buffer[:end-start]
		if _, err := file.ReadAt(data, start); err != nil {
			return fmt.Errorf("read %s: %w", file.Name(), err)
		}
		if start > 0 {
			// The first line may start earlier, so it is left to the next read.
			cut := bytes.IndexByte(data[:len(data)-1], '\n') + 1
			if cut == 0 && len(buffer) < maxLine {
				buffer = make([]byte, maxLine)
				continue
			}
			data = data[cut:]
		}
		// Searching forwards is many times faster than searching backwards.
		lines = lines[:0]
		for line := range bytes.Lines(data) {
			lines = append(lines, line)
		}
		for i := len(lines) - 1; i >= 0; i-- {
			if !visit(lines[i]) {
				return nil
			}
		}
		end -= int64(len(data))
	}
	return nil
}
