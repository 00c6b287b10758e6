package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
)

const (
	// blobFolder follows a state's key. The peers take an object for a workspace only if its name ends with that key.
	blobFolder = ".loam/"
	// headPrefix starts the first line of a head, and holds the version of this layout.
	headPrefix = "loam-blob 1 "
)

// chain is a blob that can grow, which an object cannot. Its head, at key, has a
// line that names a random generation, then the data of the last Put. Each Append
// is a part at "key.GENERATION.OFFSET". One write of the head thus disowns all parts.
type chain struct {
	bucket *bucket
	key    string
	tags   map[string]string

	generation string
	// ends holds the size of the blob after its head and after each part. It is nil when not known.
	ends []int64
}

func (c *chain) partPrefix() string { return c.key + "." + c.generation + "." }

func (c *chain) partKey(offset int64) string { return fmt.Sprintf("%s%016d", c.partPrefix(), offset) }

// readHead returns no generation if the blob does not exist.
func (c *chain) readHead(ctx context.Context) (generation string, data []byte, err error) {
	head, err := c.bucket.get(ctx, c.key)
	if err != nil || head == nil {
		return "", nil, err
	}
	line, data, complete := bytes.Cut(head.data, []byte("\n"))
	generation, known := strings.CutPrefix(string(line), headPrefix)
	if !complete || !known || generation == "" {
		return "", nil, fmt.Errorf("%s is damaged, or was written by a later version of Loam", c.bucket.url(c.key))
	}
	return generation, data, nil
}

// read needs no lock: it starts again if the blob was replaced while its parts were fetched.
func (c *chain) read(ctx context.Context) ([]byte, error) {
	const attempts = 10
	c.ends = nil
	generation, data, err := c.readHead(ctx)
	for range attempts {
		if err != nil || generation == "" {
			return nil, err
		}
		c.generation = generation
		whole, ends, partsErr := c.readParts(ctx, data)
		if generation, data, err = c.readHead(ctx); generation == c.generation {
			c.ends = ends
			return whole, partsErr
		}
	}
	return nil, fmt.Errorf("%s keeps changing; try again when the other run has ended", c.bucket.url(c.key))
}

func (c *chain) readParts(ctx context.Context, data []byte) (whole []byte, ends []int64, err error) {
	keys, err := c.bucket.list(ctx, c.partPrefix())
	if err != nil {
		return nil, nil, err
	}
	parts := make([]*object, len(keys))
	if err := inParallel(keys, func(index int, key string) (err error) {
		parts[index], err = c.bucket.get(ctx, key)
		return err
	}); err != nil {
		return nil, nil, err
	}
	ends = []int64{int64(len(data))}
	for index, part := range parts {
		if want := c.partKey(ends[index]); part == nil || keys[index] != want {
			return nil, nil, fmt.Errorf("the part %s is missing; restore it, or move %s away to give up the whole", c.bucket.url(want), c.bucket.url(c.key))
		}
		data = append(data, part.data...)
		ends = append(ends, int64(len(data)))
	}
	return data, ends, nil
}

func (c *chain) replace(ctx context.Context, data []byte) error {
	c.generation, c.ends = rand.Text(), nil
	head := slices.Concat([]byte(headPrefix+c.generation+"\n"), data)
	if err := c.bucket.put(ctx, c.key, object{data: head, tags: c.tags}); err != nil {
		return err
	}
	c.ends = []int64{int64(len(data))}
	_ = c.deleteParts(ctx) // Disowned parts are never read, and the next sweep finds them.
	return nil
}

// append overwrites what a failed call left, since that has the same key.
func (c *chain) append(ctx context.Context, offset int64, data []byte) error {
	if c.ends == nil || c.ends[len(c.ends)-1] != offset {
		if _, err := c.read(ctx); err != nil {
			return err
		}
	}
	if c.ends == nil && offset == 0 {
		return c.replace(ctx, data)
	}
	kept, found := slices.BinarySearch(c.ends, offset)
	if !found {
		return fmt.Errorf("cannot continue %s at byte %d, where no write ended", c.bucket.url(c.key), offset)
	}
	// Later parts go last first, so that there is never a gap.
	for last := len(c.ends) - 1; last > kept; last-- {
		if err := c.bucket.delete(ctx, c.partKey(c.ends[last-1])); err != nil {
			c.ends = nil
			return err
		}
		c.ends = c.ends[:last]
	}
	if len(data) == 0 {
		return c.bucket.delete(ctx, c.partKey(offset))
	}
	if err := c.bucket.put(ctx, c.partKey(offset), object{data: data, tags: c.tags}); err != nil {
		return err
	}
	c.ends = append(c.ends, offset+int64(len(data)))
	return nil
}

func (c *chain) delete(ctx context.Context) error {
	c.ends = nil
	if err := c.bucket.delete(ctx, c.key); err != nil {
		return err
	}
	return c.deleteParts(ctx)
}

func (c *chain) deleteParts(ctx context.Context) error { return c.bucket.deleteUnder(ctx, c.key+".") }
