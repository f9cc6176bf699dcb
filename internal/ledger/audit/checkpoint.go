package audit

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/verge/verge/internal/ledger"
)

// ErrBroken means that the ledger has faults, which signing or pruning would cover up.
var ErrBroken = errors.New("the ledger does not verify; 'verge log verify' says where")

// Checkpoint vouches for the first Size records.
type Checkpoint struct {
	Size uint64    `json:"size"`
	Root tlog.Hash `json:"root"`
	// Key verifies Note, which is the text to keep.
	Key  string `json:"key"`
	Note string `json:"note"`
	// Place is where the note was read.
	Place ledger.Place `json:"-"`
}

// Sign verifies the ledger, and returns a checkpoint of all of it.
func Sign(stateDir string) (Checkpoint, error) {
	var t *tree
	report, err := ledger.Walk(stateDir, func(base ledger.Pruned) func(ledger.Entry) {
		t = treeAfter(base)
		return func(e ledger.Entry) { t.add(e.Hash) }
	})
	switch {
	case err != nil:
		return Checkpoint{}, err
	case len(report.Faults) > 0:
		return Checkpoint{}, ErrBroken
	case report.Records == 0:
		return Checkpoint{}, errors.New("the ledger has no records yet, so there is nothing to sign")
	}
	// Otherwise a power cut could take records that the checkpoint counts.
	if err := ledger.Sync(stateDir); err != nil {
		return Checkpoint{}, err
	}
	signer, public, err := signingKey(stateDir)
	if err != nil {
		return Checkpoint{}, fmt.Errorf("cannot sign: %w", err)
	}
	signed, err := note.Sign(&note.Note{Text: fmt.Sprintf("%s\n%d\n%s\n", signer.Name(), t.size, t.root())}, signer)
	return Checkpoint{Size: t.size, Root: t.root(), Key: public, Note: string(signed)}, err
}

// ErrSignature means that a checkpoint was changed, or that another key signed it.
var ErrSignature = errors.New("the checkpoint was changed, or another key signed it")

// Open checks the signatures of the checkpoints in a file's text, where they stand
// one after another.
func Open(file, text, key string) ([]Checkpoint, error) {
	verifier, err := note.NewVerifier(key)
	if err != nil {
		return nil, fmt.Errorf("the key is not one that 'verge log checkpoint' printed: %w", err)
	}
	var checkpoints []Checkpoint
	lines := strings.Split(text, "\n")
	for start := 0; start < len(lines); start++ {
		if strings.TrimSpace(lines[start]) == "" {
			continue
		}
		// A note has three lines of text, an empty one, and its signatures.
		end := min(start+4, len(lines))
		for end < len(lines) && strings.HasPrefix(lines[end], "— ") {
			end++
		}
		c := Checkpoint{Key: key, Note: strings.Join(lines[start:end], "\n") + "\n", Place: ledger.Place{File: file, Line: start + 1}}
		if err := c.open(verifier); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, start+1, err)
		}
		checkpoints, start = append(checkpoints, c), end-1
	}
	if len(checkpoints) == 0 {
		return nil, fmt.Errorf("%s holds no checkpoint; 'verge log checkpoint' prints one", file)
	}
	return checkpoints, nil
}

func (c *Checkpoint) open(verifier note.Verifier) error {
	malformed := errors.New("this is no checkpoint of version 1; keep the output of 'verge log checkpoint' unchanged, as UTF-8")
	if !strings.HasPrefix(c.Note, Origin) || !strings.Contains(c.Note, "\n\n— ") {
		return malformed
	}
	opened, err := note.Open([]byte(c.Note), note.VerifierList(verifier))
	if err != nil {
		return ErrSignature
	}
	fields := strings.Fields(opened.Text)
	if len(fields) != 3 {
		return malformed
	}
	var badRoot error
	c.Size, err = strconv.ParseUint(fields[1], 10, 63)
	if c.Root, badRoot = tlog.ParseHash(fields[2]); err != nil || badRoot != nil || c.Size == 0 {
		return malformed
	}
	return nil
}

// Report is what [Verify] found.
type Report struct {
	ledger.Report
	// Matched counts the checkpoints that the ledger matches, and Vouched is the
	// last record that one of them covers.
	Matched int    `json:"checkpoints,omitzero"`
	Vouched uint64 `json:"vouched,omitzero"`
	// Outlived counts those whose records were all pruned, and so cannot be checked.
	Outlived int `json:"outlived_checkpoints,omitzero"`
}

// Verify checks the chain, and that the ledger still begins with what each
// checkpoint saw.
func Verify(stateDir string, checkpoints []Checkpoint) (report Report, err error) {
	if len(checkpoints) == 0 {
		report.Report, err = ledger.Verify(stateDir)
		return report, err
	}
	var roots map[uint64]*tlog.Hash
	var t *tree
	report.Report, err = ledger.Walk(stateDir, func(base ledger.Pruned) func(ledger.Entry) {
		t, roots = treeAfter(base), map[uint64]*tlog.Hash{}
		for _, c := range checkpoints {
			roots[c.Size] = nil
		}
		keep := func() {
			if _, wanted := roots[t.size]; wanted {
				roots[t.size] = new(t.root())
			}
		}
		keep()
		return func(e ledger.Entry) { t.add(e.Hash); keep() }
	})
	if err != nil {
		return Report{}, err
	}
	for _, c := range checkpoints {
		switch root := roots[c.Size]; {
		case c.Size < report.Pruned:
			report.Outlived++
		case root == nil:
			report.Add(c.Place, fmt.Sprintf("the checkpoint saw %d records, and the ledger has %d: it was cut short", c.Size, t.size))
		case *root != c.Root:
			report.Add(c.Place, fmt.Sprintf("the first %d records are not those that the checkpoint saw: history was rewritten", c.Size))
		default:
			report.Matched, report.Vouched = report.Matched+1, max(report.Vouched, c.Size)
		}
	}
	// A forger could claim that all was pruned, so one checkpoint must really match.
	if report.Outlived == len(checkpoints) {
		report.Add(checkpoints[0].Place, fmt.Sprintf("records up to %d were pruned, so no checkpoint given can be checked; give a later one", report.Pruned))
	}
	return report, nil
}
