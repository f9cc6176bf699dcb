package authority

import (
	"context"
	"time"
)

// AwaitChange returns the store's revision once it differs from since. Expiry and
// the death of a process write nothing, so a live view also needs a timeout.
func AwaitChange(ctx context.Context, store Store, since int64) (int64, error) {
	return await(ctx, func() (int64, bool, error) {
		revision, err := store.Revision(ctx)
		return revision, revision != since, err
	})
}

// AwaitApproval returns the approval once it is no longer pending.
func AwaitApproval(ctx context.Context, store Store, now func() time.Time, id string) (Approval, error) {
	return await(ctx, func() (Approval, bool, error) {
		approval, err := store.Approval(ctx, now(), id)
		return approval, approval.State != ApprovalPending, err
	})
}

// AwaitDispatch returns the dispatch once it is no longer in flight.
func AwaitDispatch(ctx context.Context, store Store, now func() time.Time, id string) (Dispatch, error) {
	return await(ctx, func() (Dispatch, bool, error) {
		dispatch, err := store.Dispatch(ctx, now(), id)
		return dispatch, dispatch.State != InFlight, err
	})
}

// await looks often at first, for a call that is about to return, and then ten
// times a second, for a person. A look reads one row and takes no write lock.
func await[T any](ctx context.Context, look func() (T, bool, error)) (T, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		value, done, err := look()
		if done || err != nil {
			return value, err
		}
		select {
		case <-ctx.Done():
			return value, ctx.Err()
		case <-time.After(pause):
		}
	}
}
