// Package history streams past tool calls, with what became of each, from Verge's
// ledger and from clients' own transcripts.
//
// The two know different things. The ledger holds Verge's verdict and the call's
// effects, but sees a prompt's answer only in whether the call then ran. A
// transcript holds the answer and what other hooks did, but no effects.
//
// Nothing here trusts its input: a line that cannot be read is counted and passed
// over. Text from a transcript is not redacted, so redact whatever is shown.
package history

import (
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
)

// Fate says how a call got past, or did not get past, the permission layer.
type Fate uint8

// The fates of a call.
const (
	// Allowed means that it went ahead and nobody was asked.
	Allowed Fate = iota
	Approved
	Declined
	// Unanswered means that a person was asked, and no answer is on record.
	Unanswered
	// Refused means that a rule, a mode or a hook stopped it.
	Refused
	// Ran means that it went ahead, and the source does not say if anyone was asked.
	Ran
	// Abandoned means that it never reached a decision, as when its input was invalid.
	Abandoned
)

// Prompted reports whether a person was asked.
func (f Fate) Prompted() bool { return f == Approved || f == Declined || f == Unanswered }

// Went reports whether the call went ahead.
func (f Fate) Went() bool { return f == Allowed || f == Approved || f == Ran }

func (f Fate) String() string {
	return [...]string{"allowed", "approved", "declined", "unanswered", "refused", "ran", "abandoned"}[f]
}

// Call is one past use of a tool. Its strings may share memory with the whole
// page of lines that it was read from, so clone those that are kept.
type Call struct {
	Time time.Time
	// Project is the folder that the agent was started in, and Dir that of the call.
	Project, Dir           string
	Client, Session, Agent string
	Mode                   action.Mode
	Tool                   string
	// Input is a JSON object, without what the call writes to a file. Target is
	// the call in a line: its command, path or URL.
	Input, Target string
	// Clipped is set when Input lacks so much that it cannot be judged again.
	Clipped bool

	Fate Fate
	// Failed is set when the call went ahead and ended in an error.
	Failed bool
	// Presumed is set when Fate names a prompt only because Verge left the call to the client.
	Presumed bool

	// Verdict and Reasons are Verge's, and Policy the digest of the rules that
	// gave them, if recorded. They are empty for a call from a transcript.
	Verdict action.Verdict
	Reasons []Reason
	Policy  string

	// Task is what the person has written in the session so far, and Hooks what
	// hooks did before the call. Only a transcript has them.
	Task  string
	Hooks []Hook
	// Repeat is set for a call from a transcript that the ledger has given already.
	Repeat bool
}

// Action returns the call as a gate takes it.
func (c *Call) Action() action.Call {
	return action.Call{Client: c.Client, Session: c.Session, Agent: c.Agent, Mode: c.Mode, Tool: c.Tool, Input: []byte(c.Input), Dir: c.Dir}
}

// Reason is the verdict on one effect, or without a Verb on the whole call.
type Reason struct {
	Verdict   action.Verdict
	Rule      string
	Verb      action.Verb
	Target    string
	Certainty action.Certainty
}

// Hook is a trace that a hook left. One that says nothing and succeeds leaves none.
type Hook struct {
	// Command is empty when the client does not say which hook it was.
	Command string
	// Stopped is set if it refused or asked, and Broke if it failed without blocking.
	Stopped, Broke bool
}

// Origin is a place that calls are read from.
type Origin string

// The origins. Both is the ledger, and transcripts for what the ledger lacks.
const (
	Both        Origin = ""
	Ledger      Origin = "ledger"
	Transcripts Origin = "transcripts"
)

// Source selects past calls.
type Source struct {
	Places config.Places
	From   Origin
	Since  time.Time
	// Project selects by the folder that the agent was started in. Nil selects all.
	// It is not called by two goroutines at once.
	Project func(folder string) bool
	// Progress, if set, is told now and then how many bytes of how many are read.
	Progress func(origin Origin, done, total int64)
	// Lines, if set, stands in for the ledger's files. It visits each line, oldest
	// first and without its line break, as a team server's evidence does.
	Lines func(visit func(line []byte) error) error
}

// Reading says what was read of one origin.
type Reading struct {
	Origin Origin `json:"origin"`
	Files  int    `json:"files"`
	Lines  int    `json:"lines"`
	Calls  int    `json:"calls"`
	// Damaged counts the lines and files that could not be read, and Damage names
	// the first few.
	Damaged int             `json:"damaged"`
	Damage  []action.Source `json:"damage,omitempty"`
	// Changes are the changes of configuration that a hook saw.
	Changes []Change `json:"-"`
}

// Change is a moment at which a project's settings changed.
type Change struct {
	Time          time.Time
	Project, What string
}

func (r *Reading) damage(file string, line int) {
	const named = 5
	if r.Damaged++; len(r.Damage) < named {
		r.Damage = append(r.Damage, action.Source{File: file, Line: line})
	}
}

// Read calls visit with each call. The calls of one session and origin come in order.
func (s Source) Read(visit func(*Call)) ([]Reading, error) {
	if s.Project == nil {
		s.Project = func(string) bool { return true }
	}
	if s.Progress == nil {
		s.Progress = func(Origin, int64, int64) {}
	}
	var readings []Reading
	var recorded map[string]time.Time
	if s.From != Transcripts {
		reading, sessions, err := s.readLedger(visit)
		if err != nil {
			return nil, err
		}
		readings, recorded = append(readings, reading), sessions
	}
	if s.From != Ledger {
		readings = append(readings, s.readTranscripts(recorded, visit))
	}
	return readings, nil
}
