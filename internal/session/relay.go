package session

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"
)

// Under "verge run" the hook is inside the sandbox, and the ledger out of its
// reach. It hands each event to the supervisor outside, which decides and
// records. So all that anything inside can do to the ledger is to add to it.
//
// A message is this version and then its parts, each after its length.
const relayVersion = "verge-relay 1"

// MaxEvent bounds one event. The largest real ones report an edit, and hold the
// whole file.
const MaxEvent = 64 << 20

// Answer is what a hook prints, and its exit status.
type Answer struct {
	Stdout, Stderr []byte
	Status         int
}

// Ask sends an event to the supervisor. Sender tells this hook from others of
// Verge's that the client runs for the same event.
func Ask(socket, sender string, event []byte) (Answer, error) {
	conn, err := dial(socket)
	if err != nil {
		return Answer{}, err
	}
	defer conn.Close()
	if err := send(conn, []byte(sender), event); err != nil {
		return Answer{}, err
	}
	parts, err := receive(conn, 3)
	if err != nil {
		return Answer{}, err
	}
	if len(parts[2]) != 1 {
		return Answer{}, errors.New("the answer has no status")
	}
	return Answer{parts[0], parts[1], int(parts[2][0])}, nil
}

// Relay is the supervisor's end. It is safe for concurrent use.
type Relay struct {
	// Answer decides on one event, and records it.
	Answer func(event []byte) Answer

	mu     sync.Mutex
	recent map[[sha256.Size]byte]*round
}

// round is one event, which may arrive once from each installed hook.
type round struct {
	answer  func() Answer
	senders []string
	began   time.Time
}

// roundTime is how far apart the hooks of one event may arrive.
const roundTime = 10 * time.Second

// Serve answers the one event on a connection.
func (r *Relay) Serve(conn io.ReadWriter) error {
	parts, err := receive(conn, 2)
	if err != nil {
		return err
	}
	a := r.join(string(parts[0]), parts[1]).answer()
	return send(conn, a.Stdout, a.Stderr, []byte{byte(a.Status)})
}

// join returns the event's round, so that it is decided and recorded once. The
// same bytes from the same hook are a new event.
func (r *Relay) join(sender string, event []byte) *round {
	key := sha256.Sum256(event)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recent == nil {
		r.recent = map[[sha256.Size]byte]*round{}
	}
	maps.DeleteFunc(r.recent, func(_ [sha256.Size]byte, old *round) bool { return time.Since(old.began) > roundTime })
	current := r.recent[key]
	if current == nil || slices.Contains(current.senders, sender) {
		current = &round{answer: sync.OnceValue(func() Answer { return r.Answer(event) }), began: time.Now()}
		r.recent[key] = current
	}
	current.senders = append(current.senders, sender)
	return current
}

func send(w io.Writer, parts ...[]byte) error {
	message := []byte(relayVersion)
	for _, part := range parts {
		message = append(binary.BigEndian.AppendUint32(message, uint32(len(part))), part...)
	}
	_, err := w.Write(message)
	return err
}

func receive(r io.Reader, count int) ([][]byte, error) {
	version := make([]byte, len(relayVersion))
	if _, err := io.ReadFull(r, version); err != nil {
		return nil, err
	}
	if string(version) != relayVersion {
		return nil, errors.New("the other end is another version of Verge")
	}
	parts := make([][]byte, count)
	for i := range parts {
		var length [4]byte
		if _, err := io.ReadFull(r, length[:]); err != nil {
			return nil, err
		}
		size := int64(binary.BigEndian.Uint32(length[:]))
		if size > MaxEvent {
			return nil, fmt.Errorf("a message is larger than the limit of %d MiB", MaxEvent>>20)
		}
		// The buffer grows with what arrives, not with what is announced.
		var part bytes.Buffer
		if _, err := io.CopyN(&part, r, size); err != nil {
			return nil, err
		}
		parts[i] = part.Bytes()
	}
	return parts, nil
}
