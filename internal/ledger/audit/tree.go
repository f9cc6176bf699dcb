// Package audit makes the ledger's history provable to someone who does not trust
// this machine, and removes old records without breaking that proof.
//
// The records' hashes are the leaves of a Merkle tree (RFC 6962, as x/mod's tlog
// builds it). A checkpoint is a signed note that gives the tree's size and root.
// Once a copy is kept elsewhere, a ledger that was cut short or rewritten before
// that size cannot match it, even if all of its files were forged.
//
// The tree is rebuilt by reading the ledger. So writing a record costs nothing
// more, and the hook does not link this package.
package audit

import (
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/verge/verge/internal/ledger"
)

// tree keeps only the roots of its complete subtrees, largest first: one for each
// bit of its size. They are enough to go on from, so pruning saves them.
type tree struct {
	size  uint64
	peaks []tlog.Hash
}

// treeAfter returns the tree of the records that were pruned. If their record is
// malformed, the tree is one that matches no checkpoint.
func treeAfter(p ledger.Pruned) *tree {
	t := &tree{size: p.Last, peaks: make([]tlog.Hash, bits.OnesCount64(p.Last))}
	for i := range min(len(t.peaks), len(p.Tree)) {
		t.peaks[i], _ = tlog.ParseHash(p.Tree[i])
	}
	return t
}

func (t *tree) add(recordHash string) {
	hash := tlog.RecordHash([]byte(recordHash))
	for carry := t.size; carry&1 == 1; carry >>= 1 {
		last := len(t.peaks) - 1
		hash, t.peaks = tlog.NodeHash(t.peaks[last], hash), t.peaks[:last]
	}
	t.size, t.peaks = t.size+1, append(t.peaks, hash)
}

// root needs at least one record.
func (t *tree) root() tlog.Hash {
	hash := t.peaks[len(t.peaks)-1]
	for i := len(t.peaks) - 2; i >= 0; i-- {
		hash = tlog.NodeHash(t.peaks[i], hash)
	}
	return hash
}

func (t *tree) saved() []string {
	var texts []string
	for _, peak := range t.peaks {
		texts = append(texts, peak.String())
	}
	return texts
}
