package s3

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/loam-iac/loam/backend"
)

// claimName labels a claim in an object's metadata and in an item.
const claimName = "loam-claim"

// holding is what a taken lock stores.
type holding struct {
	info []byte
	// claim is random. It shows whose a lock is when the reply to taking it was lost.
	claim string
}

// holder is zero if the information cannot be read.
func (h *holding) holder() backend.LockInfo {
	var info backend.LockInfo
	if json.Unmarshal(h.info, &info) != nil {
		return backend.LockInfo{}
	}
	return info
}

// lock is one of the two places where a state can be locked.
type lock interface {
	// create reports false if the lock is taken.
	create(ctx context.Context, h holding) (bool, error)
	// read returns nil if the lock is free.
	read(ctx context.Context) (*holding, error)
	remove(ctx context.Context) error
}

func (w *workspace) Lock(ctx context.Context, info backend.LockInfo) error {
	info.Path = w.path()
	text, err := json.Marshal(info)
	if err != nil {
		return err
	}
	if w.claim == "" {
		w.claim = rand.Text()
	}
	for index, l := range w.locks {
		if err := take(ctx, l, holding{text, w.claim}); err != nil {
			// A request that failed or was cancelled may still have taken its lock.
			cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
			defer cancel()
			if releaseErr := w.release(cleanup, w.locks[:index+1]); releaseErr == nil {
				w.claim = ""
			}
			return err
		}
	}
	return nil
}

// take tries again if the holder leaves between the refusal and the look at who it is.
func take(ctx context.Context, l lock, want holding) error {
	const attempts = 3
	for range attempts {
		if created, err := l.create(ctx, want); created || err != nil {
			return err
		}
		switch held, err := l.read(ctx); {
		case err != nil:
			return fmt.Errorf("the state is locked, and the holder is unknown: %w", err)
		case held == nil:
		case held.claim == want.claim:
			return nil
		default:
			return &backend.LockedError{Holder: held.holder()}
		}
	}
	return &backend.LockedError{}
}

// release leaves alone a lock that was broken and taken by another.
func (w *workspace) release(ctx context.Context, locks []lock) error {
	var failures error
	for _, l := range slices.Backward(locks) {
		held, err := l.read(ctx)
		if err == nil && held != nil && held.claim == w.claim {
			if err = l.remove(ctx); err != nil {
				err = fmt.Errorf("%w; release the lock with force-unlock %s", err, held.holder().ID)
			}
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

func (w *workspace) Close(ctx context.Context) error {
	if w.claim == "" {
		return nil
	}
	err := w.release(ctx, w.locks)
	if err == nil {
		w.claim = ""
	}
	return err
}

// ForceUnlock also copes with a holder that died with only one of two locks.
func (w *workspace) ForceUnlock(ctx context.Context, id string) error {
	if len(w.locks) == 0 {
		return errors.New("the state has no lock, because neither use_lockfile nor dynamodb_table is set")
	}
	outcome := errors.New("the state is not locked")
	for _, l := range slices.Backward(w.locks) {
		switch held, err := l.read(ctx); {
		case err != nil:
			return err
		case held == nil:
		case held.holder().ID == id:
			if outcome = l.remove(ctx); outcome != nil {
				return outcome
			}
		case outcome != nil:
			outcome = fmt.Errorf("the lock's ID is not %q: %w", id, &backend.LockedError{Holder: held.holder()})
		}
	}
	return outcome
}

// lockFile is the lock of use_lockfile.
type lockFile struct {
	bucket *bucket
	key    string
	tags   map[string]string
}

func (l lockFile) create(ctx context.Context, h holding) (bool, error) {
	err := l.bucket.put(ctx, l.key, object{data: h.info, metadata: map[string]string{claimName: h.claim}, tags: l.tags, mustBeNew: true})
	if hasCode(err, "PreconditionFailed", "ConditionalRequestConflict") {
		return false, nil
	}
	return err == nil, err
}

func (l lockFile) read(ctx context.Context) (*holding, error) {
	stored, err := l.bucket.get(ctx, l.key)
	if err != nil || stored == nil {
		return nil, err
	}
	return &holding{stored.data, stored.metadata[claimName]}, nil
}

func (l lockFile) remove(ctx context.Context) error { return l.bucket.delete(ctx, l.key) }

// lockItem is the lock of dynamodb_table.
type lockItem struct {
	table *table
	id    string
}

func (l lockItem) create(ctx context.Context, h holding) (bool, error) {
	err := l.table.put(ctx, item{keyAttribute: {l.id}, "Info": {string(h.info)}, claimName: {h.claim}}, "attribute_not_exists("+keyAttribute+")")
	if hasCode(err, "ConditionalCheckFailedException") {
		return false, nil
	}
	return err == nil, err
}

func (l lockItem) read(ctx context.Context) (*holding, error) {
	stored, err := l.table.get(ctx, l.id)
	if err != nil || len(stored) == 0 {
		return nil, err
	}
	return &holding{[]byte(stored["Info"].S), stored[claimName].S}, nil
}

func (l lockItem) remove(ctx context.Context) error { return l.table.delete(ctx, l.id) }
