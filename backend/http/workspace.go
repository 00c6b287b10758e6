package http

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/loam-iac/loam/backend"
)

// workspace has the snapshot and the lock on the server, and leaves the rest to local files.
type workspace struct {
	backend.Workspace
	server server
	held   *backend.LockInfo // the lock on the server, while this has it
}

// SnapshotInterval is short, because another machine sees only the snapshot.
func (*workspace) SnapshotInterval() time.Duration { return time.Second }

func (w *workspace) Location(blob backend.Blob) string {
	if blob != backend.Snapshot {
		return w.Workspace.Location(blob)
	}
	return w.server.update.shown()
}

func (w *workspace) Get(ctx context.Context, blob backend.Blob) ([]byte, error) {
	if blob != backend.Snapshot {
		return w.Workspace.Get(ctx, blob)
	}
	from := endpoint{http.MethodGet, w.server.update.url}
	switch a, err := w.server.client.send(ctx, from, nil); {
	case err != nil || a.status == http.StatusNoContent || a.status == http.StatusNotFound:
		return nil, err
	case a.status == http.StatusOK:
		return a.body, nil
	default:
		return nil, from.refusal(a.status)
	}
}

func (w *workspace) Put(ctx context.Context, blob backend.Blob, data []byte) error {
	if blob != backend.Snapshot {
		return w.Workspace.Put(ctx, blob, data)
	}
	to := w.server.update
	if w.held != nil {
		address := *to.url
		address.RawQuery = strings.TrimPrefix(address.RawQuery+"&ID="+url.QueryEscape(w.held.ID), "&")
		to.url = &address
	}
	a, err := w.server.client.send(ctx, to, data)
	if err != nil || a.succeeded() {
		return err
	}
	return to.refusal(a.status)
}

// succeeded leaves out 202, which does not say that the work is done.
func (a answer) succeeded() bool {
	return a.status == http.StatusOK || a.status == http.StatusCreated || a.status == http.StatusNoContent
}

func (w *workspace) Lock(ctx context.Context, info backend.LockInfo) error {
	if w.server.lock.url == nil {
		return w.Workspace.Lock(ctx, info) // Two runs must still not share a journal.
	}
	info.Path = w.Location(backend.Snapshot)
	err := w.sendLock(ctx, w.server.lock, info)
	// A repeated request meets the lock that the first one took, if its answer was lost.
	if locked, ok := errors.AsType[*backend.LockedError](err); err == nil || ok && info.ID != "" && locked.Holder.ID == info.ID {
		w.held = &info
		return nil
	}
	return err
}

func (w *workspace) sendLock(ctx context.Context, to endpoint, info backend.LockInfo) error {
	body, err := json.Marshal(info)
	if err != nil {
		return err
	}
	switch a, err := w.server.client.send(ctx, to, body); {
	case err != nil || a.succeeded():
		return err
	case a.status == http.StatusConflict || a.status == http.StatusLocked:
		locked := &backend.LockedError{}
		_ = json.Unmarshal(a.body, &locked.Holder) // The lock is taken, whether or not the server says by whom.
		return locked
	default:
		return to.refusal(a.status)
	}
}

func (w *workspace) ForceUnlock(ctx context.Context, id string) error {
	if w.server.unlock.url == nil {
		return fmt.Errorf("%w: the backend has no unlock_address", errors.ErrUnsupported)
	}
	return w.sendLock(ctx, w.server.unlock, backend.LockInfo{ID: id})
}

func (w *workspace) Close(ctx context.Context) error {
	var err error
	if w.held != nil && w.server.unlock.url != nil {
		if err = w.sendLock(ctx, w.server.unlock, *w.held); err != nil {
			err = fmt.Errorf("the server may still have lock %s, which \"loam force-unlock\" removes: %w", w.held.ID, err)
		}
	}
	w.held = nil
	return errors.Join(err, w.Workspace.Close(ctx))
}
