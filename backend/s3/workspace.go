package s3

import (
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"time"

	"github.com/loam-iac/loam/backend"
)

type workspace struct {
	*states
	key string
	// locks are in the order of taking.
	locks []lock
	// claim is empty unless the locks may be held.
	claim  string
	chains map[backend.Blob]*chain
}

// path is the peers' name for a state in a lock and in DynamoDB.
func (w *workspace) path() string { return w.bucket.name + "/" + w.key }

func (w *workspace) Location(blob backend.Blob) string {
	if blob == backend.Snapshot {
		return w.bucket.url(w.key)
	}
	return w.bucket.url(w.chain(blob).key)
}

func (w *workspace) chain(blob backend.Blob) *chain {
	if w.chains[blob] == nil {
		w.chains[blob] = &chain{bucket: w.bucket, key: w.key + blobFolder + string(blob), tags: w.options.stateTags}
	}
	return w.chains[blob]
}

func (w *workspace) Get(ctx context.Context, blob backend.Blob) ([]byte, error) {
	if blob == backend.Snapshot {
		return w.getSnapshot(ctx)
	}
	return w.chain(blob).read(ctx)
}

func (w *workspace) Put(ctx context.Context, blob backend.Blob, data []byte) error {
	if blob == backend.Snapshot {
		return w.putSnapshot(ctx, data)
	}
	return w.chain(blob).replace(ctx, data)
}

func (w *workspace) Append(ctx context.Context, blob backend.Blob, offset int64, data []byte) error {
	if blob == backend.Snapshot {
		return errors.New("a state cannot be appended to")
	}
	return w.chain(blob).append(ctx, offset, data)
}

func (w *workspace) Delete(ctx context.Context, blob backend.Blob) error {
	if blob == backend.Snapshot {
		return errors.New("a state is deleted only with its workspace")
	}
	return w.chain(blob).delete(ctx)
}

func digestOf(data []byte) string { return fmt.Sprintf("%x", md5.Sum(data)) }

func (w *workspace) digestID() string { return w.path() + "-md5" }

// getSnapshot reads again while the digest disagrees, since a writer may be
// between the bucket and the table.
func (w *workspace) getSnapshot(ctx context.Context) ([]byte, error) {
	const firstPause, lastPause = 50 * time.Millisecond, time.Second
	for pause := firstPause; ; pause *= 2 {
		var data []byte
		if stored, err := w.bucket.get(ctx, w.key); err != nil {
			return nil, err
		} else if stored != nil {
			data = stored.data
		}
		if w.table == nil {
			return data, nil
		}
		entry, err := w.table.get(ctx, w.digestID())
		want := entry["Digest"].S
		if err != nil || want == "" || want == digestOf(data) {
			return data, err
		}
		if pause > lastPause {
			return nil, fmt.Errorf("the state's MD5 digest is %s, but the DynamoDB table %q expects %s. "+
				"If the state in the bucket is the right one, delete the item %q from the table", digestOf(data), w.table.name, want, w.digestID())
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

// putSnapshot removes the digest first: after a crash at any step, every engine
// finds either the right digest or none, and accepts the state.
func (w *workspace) putSnapshot(ctx context.Context, data []byte) error {
	if err := w.forgetDigest(ctx); err != nil {
		return err
	}
	if err := w.bucket.put(ctx, w.key, object{data: data, tags: w.options.stateTags}); err != nil || w.table == nil {
		return err
	}
	return w.table.put(ctx, item{keyAttribute: {w.digestID()}, "Digest": {digestOf(data)}}, "")
}

func (w *workspace) forgetDigest(ctx context.Context) error {
	if w.table == nil {
		return nil
	}
	return w.table.delete(ctx, w.digestID())
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
