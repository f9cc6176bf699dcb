package ledger

import (
	"time"

	"github.com/go-json-experiment/json"
)

// KindPrune is the kind of record that stands in for a segment which was removed.
const KindPrune Kind = "prune"

// Pruned says what a removed segment held, and where the chain goes on from.
type Pruned struct {
	File string `json:"file"`
	// First and Last are the numbers of its records, and Hash is the last one's.
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	Hash  string `json:"last_hash"`
	// Oldest and Newest bound their times.
	Oldest time.Time `json:"oldest"`
	Newest time.Time `json:"newest"`
	// Tree is what a checkpoint needs of all records up to Last. See package audit.
	Tree []string `json:"tree"`
}

// Pruning returns the record to append before a segment is removed.
func Pruning(p Pruned, user string) (*Record, error) {
	data, err := json.Marshal(p)
	return &Record{Kind: KindPrune, Event: "pruned " + numbers(p.First, p.Last), Trail: Trail{By: []string{user}}, Pruned: data}, err
}

// prunedUpTo returns what the ledger says of the records up to last, or the zero
// Pruned if it does not say that they were pruned.
func prunedUpTo(stateDir string, last uint64) (found Pruned, err error) {
	err = NewReader(stateDir, Filter{Kind: KindPrune}).Rest(func(r *Record) error {
		var p Pruned
		if json.Unmarshal(r.Pruned, &p) == nil && p.Last == last {
			found = p
		}
		return nil
	})
	return found, err
}
