package config

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/verge/verge/internal/action"
)

// maxFileSize is also the size past which Claude Code skips a settings file.
const maxFileSize = 2 << 20

var (
	errNotRegular = errors.New("it is not a regular file")
	errTooLarge   = errors.New("it is larger than 2 MiB")
	errTooMany    = errors.New("it holds more than 20,000 entries")
)

// readText returns a file's text without its byte-order mark.
func readText(path string) (string, error) {
	file, size, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if size > maxFileSize {
		return "", errTooLarge
	}
	data := make([]byte, size)
	n, err := file.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data[:n])
	return string(data), err
}

// absent reports whether err means that there is nothing at path to read.
// Sandboxes hide a file by putting the null device in its place.
func absent(path string, err error) bool {
	if errors.Is(err, errNotRegular) {
		file, errFile := os.Stat(path)
		null, errNull := os.Stat(os.DevNull)
		return errFile == nil && errNull == nil && os.SameFile(file, null)
	}
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// unreadable describes a file or folder that is there and cannot be read.
func unreadable(path string, err error) Problem {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return Problem{
		Source:  action.Source{File: path},
		Message: "cannot be read: " + err.Error(),
		Remedy:  "Make it readable, or remove it.",
	}
}
