package verge

import "context"

// Identity says who makes a call. It comes from your own code, such as your
// authentication, and never from anything that a model wrote.
type Identity struct {
	// User is the person on whose behalf Agent acts.
	User, Agent string
	// Session names one conversation. A sensitive read marks the session, so
	// that what it later sends out needs approval.
	Session string
	// Task links the records of one piece of work.
	Task string
	// Grant is the ID of the grant that the agent acts under, if any.
	Grant string
}

type (
	identityKey    struct{}
	idempotencyKey struct{}
	runKey         struct{}
)

// WithIdentity returns a context whose calls are made by who.
func WithIdentity(ctx context.Context, who Identity) context.Context {
	return context.WithValue(ctx, identityKey{}, who)
}

// IdentityFrom returns the identity that ctx carries, or the zero Identity.
func IdentityFrom(ctx context.Context) Identity {
	who, _ := ctx.Value(identityKey{}).(Identity)
	return who
}

// WithIdempotencyKey returns a context for one action that is safe to repeat:
// once it has succeeded, the same call with the same key returns the saved
// result and runs nothing.
func WithIdempotencyKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, idempotencyKey{}, key)
}

// Access is how much a credential may do.
type Access int

// Only an operation that changes something gets WriteAccess, and only while its
// authority can be validated.
const (
	ReadAccess Access = iota
	WriteAccess
)

// Run is what a handler or observer can learn about its call.
type Run struct {
	// Call is the call's ID. Keep it with the change, and an observer can find that by it.
	Call           string
	IdempotencyKey string
	// Access is that of the [Credential].
	Access Access
	// Degraded is set when authority could not be validated, and the call runs only
	// because the policy lists it under degraded.
	Degraded bool
}

type equipment struct {
	run    Run
	secret string
}

func equipmentFrom(ctx context.Context) *equipment {
	if e, ok := ctx.Value(runKey{}).(*equipment); ok {
		return e
	}
	return &equipment{}
}

// RunFrom describes the call that a handler's or observer's context belongs to.
func RunFrom(ctx context.Context) Run { return equipmentFrom(ctx).run }

// Credential returns the secret that [Options.Credentials] gave for this call.
func Credential(ctx context.Context) string { return equipmentFrom(ctx).secret }
