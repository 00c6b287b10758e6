package pg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/loam-iac/loam/backend"
)

// oldCreationKey is the creation lock of Terraform, and of OpenTofu before 1.10.
const oldCreationKey int64 = -1

// hold is a lock that the caller has taken, though the connection may have lost it since.
type hold struct {
	info backend.LockInfo
	// creating is set while the creation locks stand in for the lock on a row.
	creating bool
	// version is that of what is stored, as far as is known. If the answer to a
	// commit was lost, it may be attempted instead.
	version, attempted string
}

// announcement is the content of holderRow.
type announcement struct {
	Session int64
	Lock    backend.LockInfo
}

func (w *workspace) Lock(ctx context.Context, info backend.LockInfo) error {
	info.Path = w.Location(backend.Snapshot)
	return w.use(ctx, func(ctx context.Context) error {
		h := &hold{info: info}
		version, err := w.acquire(ctx, h)
		if err != nil {
			w.disconnect(ctx)
			return err
		}
		h.version, h.attempted, w.hold = version, version, h
		return nil
	})
}

// regain takes the lock on a new connection, provided that nobody wrote while it was free.
func (w *workspace) regain(ctx context.Context) error {
	version, err := w.acquire(ctx, w.hold)
	switch {
	case err != nil:
		return fmt.Errorf("the lock was lost with the connection, and cannot be taken again: %w", err)
	case version != w.hold.version && version != w.hold.attempted:
		return errors.New("the lock was lost with the connection, and another run has written the state since; compare the two states before you replace either")
	}
	w.hold.version = version
	return nil
}

// acquire takes the locks and returns the version of what they guard. After an error the caller disconnects.
func (w *workspace) acquire(ctx context.Context, h *hold) (string, error) {
	id, err := w.lockCreation(ctx)
	if err != nil {
		return "", err
	}
	if h.creating = id == nil; !h.creating {
		if err = w.take(ctx, "pg_try_advisory_lock", *id); err == nil {
			_, err = w.conn.Exec(ctx, `SELECT pg_advisory_unlock_shared($1), pg_advisory_unlock_shared($2)`, oldCreationKey, w.creationKey)
		}
	}
	if err != nil || w.unwritable != nil {
		return "", err
	}
	w.announce(ctx, h.info)
	return w.version(ctx)
}

// lockCreation takes the creation locks and returns the row's id, if there is a row.
//
// They are needed even then, because a peer that found no row has only those,
// though it has made the row since. Sharing them keeps such a peer out just as
// well, and lets runs on different states start at the same moment.
func (w *workspace) lockCreation(ctx context.Context) (*int64, error) {
	for {
		before, err := w.rowID(ctx)
		if err != nil {
			return nil, err
		}
		function := "pg_try_advisory_lock_shared"
		if before == nil {
			function = "pg_try_advisory_lock"
		}
		if err := w.take(ctx, function, w.creationKey); err != nil {
			return nil, err
		}
		if err := w.take(ctx, "pg_try_advisory_lock_shared", oldCreationKey); err != nil {
			return nil, err
		}
		if id, err := w.rowID(ctx); err != nil || (id == nil) == (before == nil) {
			return id, err
		}
		if _, err := w.conn.Exec(ctx, `SELECT pg_advisory_unlock_all()`); err != nil {
			return nil, err
		}
	}
}

func (w *workspace) rowID(ctx context.Context) (id *int64, err error) {
	err = w.conn.QueryRow(ctx, `SELECT (SELECT id FROM `+w.states+` WHERE name = $1)`, w.name).Scan(&id)
	return id, err
}

func (w *workspace) take(ctx context.Context, function string, key int64) error {
	var taken bool
	if err := w.conn.QueryRow(ctx, `SELECT `+function+`($1)`, key).Scan(&taken); err != nil || taken {
		return err
	}
	return &backend.LockedError{Holder: w.holder(ctx, key)}
}

// narrowLock trades the creation locks, which keep every workspace waiting,
// for the lock on the row that now exists. If it fails, they go on serving.
func (w *workspace) narrowLock(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if id, err := w.rowID(ctx); err != nil || id == nil || w.take(ctx, "pg_try_advisory_lock", *id) != nil {
		return
	}
	_, err := w.conn.Exec(ctx, `SELECT pg_advisory_unlock_shared($1), pg_advisory_unlock($2)`, oldCreationKey, w.creationKey)
	w.hold.creating = err != nil
}

// version changes whenever a peer writes the state, or Loam writes anything.
func (w *workspace) version(ctx context.Context) (version string, err error) {
	err = w.conn.QueryRow(ctx, `SELECT concat((SELECT xmin FROM `+w.states+` WHERE name = $1), '/',
		(SELECT xmin FROM `+w.blobs+` WHERE workspace = $1 AND name = $2))`, w.name, writerRow).Scan(&version)
	return version, err
}

// announce only informs: the lock holds without it, as it must for a role that cannot write.
func (w *workspace) announce(ctx context.Context, info backend.LockInfo) {
	a := announcement{Lock: info}
	if w.conn.QueryRow(ctx, `SELECT pg_backend_pid()`).Scan(&a.Session) != nil {
		return
	}
	if data, err := json.Marshal(a); err == nil {
		_ = w.putRow(ctx, holderRow, 0, data)
	}
}

// holder describes the session that has a lock. The peers announce nothing, so
// for them it has only what the server knows.
func (w *workspace) holder(ctx context.Context, key int64) backend.LockInfo {
	var session int64
	var since time.Time
	var who string
	err := w.conn.QueryRow(ctx, `SELECT pid, concat_ws('@', usename, host(client_addr)), coalesce(backend_start, now())
		FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE locktype = 'advisory' AND granted AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = $1
		AND datname = current_database() AND pid <> pg_backend_pid() ORDER BY mode LIMIT 1`, key).Scan(&session, &who, &since)
	if err != nil {
		return backend.LockInfo{}
	}
	var announced [][]byte
	if w.conn.QueryRow(ctx, `SELECT array_agg(data) FROM `+w.blobs+` WHERE name = $1`, holderRow).Scan(&announced) == nil {
		for _, data := range announced {
			if a := new(announcement); json.Unmarshal(data, a) == nil && a.Session == session {
				return a.Lock
			}
		}
	}
	return backend.LockInfo{
		ID: fmt.Sprintf("session-%d", session), Who: who, Created: since.UTC(), Path: w.Location(backend.Snapshot),
		Info: fmt.Sprintf("held by the PostgreSQL session with pid %d", session),
	}
}

func (w *workspace) ForceUnlock(context.Context, string) error {
	return fmt.Errorf("%w: a lock in PostgreSQL ends with the connection that holds it, so stop that process, or end its session with pg_terminate_backend", errors.ErrUnsupported)
}
