package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/ledger"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/watch"
)

// Options is what a door gives the gate.
type Options struct {
	// Store opens the authority store of a state folder, as sqlite.Open does. It is
	// called when a call first needs authority, and again after a failure. The
	// slim hook links no database and leaves it nil.
	Store func(ctx context.Context, state string) (authority.Store, error)
	// Schemas checks the input of tools that have a schema, as schema.Compile does.
	// The slim hook leaves it nil too, and without it such a call is refused.
	Schemas policy.Schemas
	// Permissive lets a dispatched call that no rule covers run, if it is a
	// described read of nothing sensitive. Otherwise it is held for approval.
	Permissive bool
	// Still, if set, remembers the disk from one call to the next. It is for reviews,
	// which judge many calls and run none.
	Still *tree.Still
	// Account, if set, names the person that a call acts for when neither the call
	// nor a grant says. It is asked only for a call that goes to the store.
	Account func() string
	// ApprovalPage, if set, returns the address at which people answer a request.
	ApprovalPage func(id string) string
	// Risk, if set, remembers sensitive reads in place of the state folder.
	Risk Risk
	// Sync, if set, is called on an enrolled machine after each event of a hook, to
	// fetch policy and ship evidence when that is due. It must not wait for either.
	Sync func(state string)

	// Load, Append and Now default to config.Load, ledger.Append and time.Now.
	// Load is called again whenever one of its set's Sources changes.
	Load   func(places config.Places, project string) *config.Set
	Append func(state string, r *ledger.Record) error
	Now    func() time.Time
	// AppendSoon, if set, takes an evaluation that spent nothing. It may return before
	// that is written, if the door waits for it before it answers.
	AppendSoon func(state string, r *ledger.Record) error
}

// Risk remembers who has read something sensitive, as [authority.Risk] does.
type Risk interface {
	Mark(now time.Time, s authority.Subject) error
	Marked(s authority.Subject) (bool, error)
}

// shared is what outlasts a change of policy.
type shared struct {
	options Options
	places  config.Places
	project string
	// id stands for the session of dispatched calls that name none.
	id string

	latest  atomic.Pointer[Gate]
	loading sync.Mutex
	watcher watch.Watcher

	opening sync.Mutex
	opened  authority.Store
	closed  bool

	// asking puts in order the claims that may share an approval.
	asking sync.Mutex
	// prompts maps the id of an approval to a channel that closes when the
	// callback that is asking for it returns.
	prompts sync.Map
	// vouchers is the latest look into the folder of vouchers.
	vouchers atomic.Pointer[glance]
}

// Open reads the policy for the folder that the agent was started in. The gate
// has no store, so it refuses whatever needs authority.
func Open(places config.Places, project string) *Gate { return Options{}.Open(places, project) }

// Open reads the policy for the folder that the agent was started in. The
// caller should Close the gate.
func (o Options) Open(places config.Places, project string) *Gate {
	g := o.share(places, project).load()
	g.latest.Store(g)
	return g
}

func (o Options) share(places config.Places, project string) *shared {
	if o.Load == nil {
		o.Load = config.Load
	}
	if o.Append == nil {
		o.Append = ledger.Append
	}
	if o.AppendSoon == nil {
		o.AppendSoon = o.Append
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	return &shared{options: o, places: places, project: project, id: ledger.NewID()}
}

func (s *shared) load() *Gate {
	set := s.options.Load(s.places, s.project)
	binary, _ := os.Executable() // without it, the installed copy is still protected
	view := tree.New(s.places.Home)
	if set.Remote {
		binary, view = "", tree.Blind(s.places.Home, s.project, false)
	}
	g := &Gate{shared: s, set: set, policy: policy.Compile(set, binary, view.Real)}
	g.shortener = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer(set.Project+"/", "", set.Places.Home+"/", "~/") })
	g.policy.UseSchemas(s.options.Schemas)
	return g
}

// store returns the authority store. Its errors wrap [authority.ErrUnavailable],
// unless ctx has ended or the gate is closed.
func (s *shared) store(ctx context.Context) (authority.Store, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	switch {
	case s.closed:
		return nil, ErrClosed
	case s.opened != nil:
		return s.opened, nil
	case s.options.Store == nil:
		return nil, fmt.Errorf("%w: %w", authority.ErrUnavailable, ErrNoStore)
	}
	store, err := s.options.Store(ctx, s.places.State)
	if err == nil {
		s.opened = store
	} else if ctx.Err() == nil && !errors.Is(err, authority.ErrUnavailable) {
		err = fmt.Errorf("%w: %w", authority.ErrUnavailable, err)
	}
	return store, err
}

// Close releases the store, if it was opened. Calls still in flight become unknown.
func (s *shared) Close() error {
	s.watcher.Close()
	s.opening.Lock()
	defer s.opening.Unlock()
	store := s.opened
	if s.opened, s.closed = nil, true; store == nil {
		return nil
	}
	return store.Close()
}

func (s *shared) record(r *ledger.Record) error { return s.recordBy(s.options.Append, r) }

func (s *shared) recordBy(add func(state string, r *ledger.Record) error, r *ledger.Record) error {
	if err := add(s.places.State, r); err != nil {
		return &fault{ErrUnrecorded, err}
	}
	return nil
}
