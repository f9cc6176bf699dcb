package audit

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

// Origin begins the name of every key and checkpoint, and gives the format's version.
const Origin = "verge-ledger/1/"

// keyPath names a file of two lines: the signing key, and the key that verifies.
func keyPath(stateDir string) string { return filepath.Join(stateDir, "ledger.key") }

// PublicKey returns the key that verifies this machine's checkpoints.
func PublicKey(stateDir string) (string, error) {
	_, public, err := readKey(stateDir)
	return public, err
}

func readKey(stateDir string) (signer note.Signer, public string, err error) {
	text, err := ReadText(keyPath(stateDir))
	if err != nil {
		return nil, "", err
	}
	private, public, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if signer, err = note.NewSigner(private); err == nil {
		_, err = note.NewVerifier(public)
	}
	if err != nil {
		return nil, "", fmt.Errorf("%s is damaged (%w); restore it, or move it aside to make a new key", keyPath(stateDir), err)
	}
	return signer, public, nil
}

// signingKey makes the key at its first use.
func signingKey(stateDir string) (note.Signer, string, error) {
	if signer, public, err := readKey(stateDir); !errors.Is(err, fs.ErrNotExist) {
		return signer, public, err
	}
	private, public, err := note.GenerateKey(rand.Reader, Origin+strings.ToLower(rand.Text()[:10]))
	if err != nil {
		return nil, "", err
	}
	file, err := os.CreateTemp(stateDir, "ledger.key-")
	if err != nil {
		return nil, "", err
	}
	defer os.Remove(file.Name())
	_, err = fmt.Fprintf(file, "%s\n%s\n", private, public)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		// A link appears whole, and never replaces the key of a process that came first.
		err = os.Link(file.Name(), keyPath(stateDir))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, "", err
	}
	return readKey(stateDir)
}

// maxText has room for a checkpoint an hour, for decades.
const maxText = 64 << 20

// ReadText reads a key or checkpoints, as mail or an editor may have saved them.
func ReadText(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxText {
		return "", fmt.Errorf("%s is not a regular file of at most %d MiB", path, maxText>>20)
	}
	data, err := os.ReadFile(path)
	return strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n"), err
}
