package ledger

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/memjson"
)

// Every line, of any version and kind, has the same envelope:
//
//	{"version":1,"seq":7,"prev":"HASH"[,"torn":"HASH"],"time":"…", … ,"hash":"HASH"}
//
// The last hash is the SHA-256 of all that stands before its comma. So a chain
// is checked, and continued, without decoding any JSON.
const (
	hashLen    = 2 * sha256.Size
	sealStart  = `,"hash":"`
	sealLen    = len(sealStart) + hashLen + len(`"}`)
	timeLayout = "2006-01-02T15:04:05.000000Z"
	// noHash is the prev of the first record.
	noHash = "0000000000000000000000000000000000000000000000000000000000000000"
	// maxLine is the longest line that is written or read.
	maxLine = 2 << 20
)

// link is a place in the chain: a record's number and hash.
type link struct {
	seq  uint64
	hash string
}

// envelope is the chain's part of a line.
type envelope struct {
	link
	prev, torn string
}

func digest(data []byte) string {
	var text [hashLen]byte
	sum := sha256.Sum256(data)
	hex.Encode(text[:], sum[:])
	return string(text[:])
}

// splitSeal parts a line from the hash at its end, without checking it.
func splitSeal(line []byte) (body, hash []byte, ok bool) {
	line = bytes.TrimSuffix(line, []byte("\n"))
	if len(line) < sealLen || !bytes.HasSuffix(line, []byte(`"}`)) {
		return nil, nil, false
	}
	body = line[:len(line)-sealLen]
	hash, ok = bytes.CutPrefix(line[len(body):len(line)-2], []byte(sealStart))
	return body, hash, ok
}

// Sealed reports whether a line ends in the hash of all that stands before it. That
// shows damage, but not a forgery, for which the chain must be checked.
func Sealed(line []byte) bool {
	body, hash, ok := splitSeal(line)
	var want [hashLen]byte
	sum := sha256.Sum256(body)
	hex.Encode(want[:], sum[:])
	return ok && bytes.Equal(hash, want[:])
}

// unseal returns a line's envelope, if the line is a record that matches its hash.
func unseal(line []byte) (envelope, bool) {
	body, hash, ok := splitSeal(line)
	if !ok || !bytes.HasPrefix(body, []byte(`{"version":`)) {
		return envelope{}, false
	}
	var e envelope
	if e.hash = digest(body); e.hash != string(hash) {
		return envelope{}, false
	}
	_, rest, _ := bytes.Cut(body, []byte(`,"seq":`))
	number, rest, _ := bytes.Cut(rest, []byte(`,"prev":"`))
	seq, err := strconv.ParseUint(string(number), 10, 63)
	if err != nil || len(rest) < hashLen {
		return envelope{}, false
	}
	e.seq, e.prev = seq, string(rest[:hashLen])
	if torn, ok := bytes.CutPrefix(rest[hashLen:], []byte(`","torn":"`)); ok && len(torn) >= hashLen {
		e.torn = string(torn[:hashLen])
	}
	return e, true
}

// object appends the members of a JSON object, leaving out empty ones. Records
// are written this way because a hook process writes only one, and preparing to
// marshal a type by reflection would cost more than all the rest of Append.
type object []byte

func (o *object) key(name string) {
	if n := len(*o); n == 0 || (*o)[n-1] != '{' {
		*o = append(*o, ',')
	}
	*o = append(append(append(*o, '"'), name...), '"', ':')
}

func (o *object) text(name, value string) {
	if value != "" {
		o.key(name)
		*o = memjson.AppendQuote(*o, value)
	}
}

// plain is text for a value that this package has made, and that needs no escapes.
func (o *object) plain(name, value string) {
	if value != "" {
		o.key(name)
		*o = append(append(append(*o, '"'), value...), '"')
	}
}

func (o *object) number(name string, value int64) {
	if value != 0 {
		o.key(name)
		*o = strconv.AppendInt(*o, value, 10)
	}
}

func (o *object) raw(text string) { *o = append(*o, text...) }

// list appends an array of n elements, each written by element.
func (o *object) list(name string, n int, element func(i int)) {
	if n == 0 {
		return
	}
	o.key(name)
	o.raw("[")
	for i := range n {
		if i > 0 {
			o.raw(",")
		}
		element(i)
	}
	o.raw("]")
}

func (o *object) effect(e *action.Effect) {
	o.raw("{")
	o.text("verb", string(e.Verb))
	o.text("target", e.Target)
	o.text("certainty", string(e.Certainty))
	o.text("real", e.Real)
	o.list("via", len(e.Via), func(i int) { *o = memjson.AppendQuote(*o, e.Via[i]) })
	o.raw("}")
}

func (o *object) reason(r *action.Reason) {
	o.raw("{")
	o.text("verdict", string(r.Verdict))
	if r.Effect != nil {
		o.key("effect")
		o.effect(r.Effect)
	}
	o.text("rule", r.Rule)
	o.text("file", r.File)
	o.number("line", int64(r.Line))
	o.text("message", r.Message)
	o.text("remedy", r.Remedy)
	o.raw("}")
}

// content returns the members that do not depend on the record's place in the
// chain, so that they can be written before the lock is taken.
func (r *Record) content() []byte { return r.appendContent(make(object, 0, roomSize)) }

// roomSize holds the content of most records.
const roomSize = 1024

func (r *Record) appendContent(o object) []byte {
	o.plain("id", r.ID)
	o.text("kind", string(r.Kind))
	o.text("verdict", string(r.Verdict))
	o.text("tool", r.Tool)
	o.text("target", r.Target)
	o.text("event", r.Event)
	o.text("status", string(r.Status))
	o.number("duration_ms", int64(r.DurationMS))
	o.text("error", r.Error)
	o.text("client", r.Client)
	o.text("session", r.Session)
	o.text("call", r.Call)
	o.text("agent", r.Agent)
	o.text("mode", string(r.Mode))
	o.text("server", r.Server)
	if r.Unattended {
		o.key("unattended")
		o.raw("true")
	}
	o.text("project", r.Project)
	o.text("dir", r.Dir)
	o.trail(&r.Trail)
	if len(r.Input) > 0 {
		o.key("input")
		o = append(o, r.Input...)
	}
	o.text("input_sha256", r.InputSHA256)
	o.number("input_bytes", int64(r.InputBytes))
	o.list("effects", len(r.Effects), func(i int) { o.effect(&r.Effects[i]) })
	o.number("more_effects", int64(r.MoreEffects))
	o.list("reasons", len(r.Reasons), func(i int) { o.reason(&r.Reasons[i]) })
	o.number("more_reasons", int64(r.MoreReasons))
	if len(r.Pruned) > 0 {
		o.key("pruned")
		o = append(o, r.Pruned...)
	}
	return o
}

// stamp returns the present time, as exactly as a record holds it.
func stamp() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

// time appends a time in UTC, always with six decimals. The library is several times
// faster with its own layout, which drops final zeros, so a nanosecond keeps them.
func (o *object) time(name string, at time.Time) {
	o.key(name)
	*o = at.Add(time.Nanosecond).AppendFormat(append(*o, '"'), time.RFC3339Nano)
	*o = append((*o)[:len(*o)-len("001Z")], 'Z', '"')
}

// seal appends the record's whole line to dst, and sets its hash.
func (r *Record) seal(dst, content []byte) []byte {
	o := append(object(dst), '{')
	o.number("version", int64(r.Version))
	o.number("seq", int64(r.Seq))
	o.plain("prev", r.Prev)
	o.plain("torn", r.Torn)
	o.time("time", r.Time)
	o = append(o, content...)
	r.Hash = digest(o[len(dst):])
	o.plain("hash", r.Hash)
	return append(o, '}', '\n')
}
