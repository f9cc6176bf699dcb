package config

import (
	"bytes"
	"io"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"
)

// maxStateSize bounds the search of the client's state file.
const maxStateSize = 256 << 20

// ClientTrusts reports whether the person has accepted Claude Code's trust
// dialog for the set's Folder. Trust in a folder above it does not count, as it
// does not for the client's own allow rules.
func (s *Set) ClientTrusts() bool {
	file, size, err := openRegular(s.Places.ClaudeState)
	if err != nil {
		return false
	}
	defer file.Close()
	size = min(size, maxStateSize)
	if accepted(file, size, s.Folder) {
		return true
	}
	resolved := realPath(s.Folder)
	return resolved != s.Folder && accepted(file, size, resolved)
}

// accepted looks for a folder's record in the client's state. That file grows
// to megabytes, so it is searched through a small window and not parsed. Quotes
// inside JSON strings are escaped, so no stored text can pass for the key.
func accepted(file io.ReaderAt, size int64, folder string) bool {
	key, err := jsontext.AppendQuote(nil, filepath.ToSlash(folder))
	if err != nil {
		return false
	}
	// In a new process a fresh page of memory costs more than a read does.
	window := min(max(size/32, 2<<10), 64<<10)
	buffer := make([]byte, window+int64(len(key)))
	for start := int64(0); start < size; start += window {
		// Windows overlap by a key and the byte before it.
		n, _ := file.ReadAt(buffer[:min(int64(len(buffer)), size-start)], start)
		for from := 1; from < n; {
			i := bytes.Index(buffer[from:n], key)
			if i < 0 {
				break
			}
			escaped := buffer[from+i-1] == '\\'
			from += i + len(key)
			if end := start + int64(from); !escaped && acceptedAt(io.NewSectionReader(file, end, size-end)) {
				return true
			}
		}
	}
	return false
}

// acceptedAt reads what follows a key, and reports whether it is the record of
// a trusted folder.
func acceptedAt(rest io.Reader) bool {
	// The prefix stands in for the key, so that the decoder starts in an object.
	decoder := jsontext.NewDecoder(io.MultiReader(bytes.NewReader([]byte(`{""`)), rest),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for _, want := range [...]jsontext.Kind{'{', '"', '{'} {
		if token, err := decoder.ReadToken(); err != nil || token.Kind() != want {
			return false
		}
	}
	for decoder.PeekKind() == '"' {
		name, err := decoder.ReadValue()
		if err != nil {
			return false
		}
		if string(name) == `"hasTrustDialogAccepted"` {
			return decoder.PeekKind() == 't'
		}
		if decoder.SkipValue() != nil {
			return false
		}
	}
	return false
}
