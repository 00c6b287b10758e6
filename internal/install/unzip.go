package install

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"
)

// The largest providers unpack to about 1.3 GB, in a handful of files.
const (
	maxUnpackedBytes = 8 << 30
	maxEntries       = 10_000
)

// withEntries opens an archive, and hands its entries over if they are all safe.
func withEntries(path string, use func([]*zip.File) error) (err error) {
	reader, err := zip.OpenReader(path)
	if reader == nil {
		return fmt.Errorf("%s is not a readable zip archive: %w", filepath.Base(path), err)
	}
	defer func() { err = errors.Join(err, reader.Close()) }()
	if err = checkEntries(reader.File); err == nil {
		err = use(reader.File)
	}
	if err != nil {
		return fmt.Errorf("%s is refused: %w", filepath.Base(path), err)
	}
	return nil
}

// unzip unpacks an archive into dir, which does not exist yet.
func unzip(ctx context.Context, path, dir string) error {
	return withEntries(path, func(entries []*zip.File) error {
		for _, entry := range entries {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := extract(entry, filepath.Join(dir, entry.Name)); err != nil {
				return fmt.Errorf("unpacking %q: %w", entry.Name, err)
			}
		}
		return nil
	})
}

// hashEntries returns the "h1:" hash that an archive has once it is unpacked.
func hashEntries(path string) (hash string, err error) {
	err = withEntries(path, func(entries []*zip.File) (err error) {
		files := map[string]*zip.File{}
		for _, entry := range entries {
			name := filepath.ToSlash(filepath.Clean(entry.Name))
			if files[name] != nil {
				return fmt.Errorf("it has two entries named %q", name)
			}
			if !entry.Mode().IsDir() {
				files[name] = entry
			}
		}
		hash, err = dirhash.Hash1(slices.Collect(maps.Keys(files)), func(name string) (io.ReadCloser, error) { return files[name].Open() })
		return err
	})
	return hash, err
}

// checkEntries may trust the declared sizes, since package zip reads no further than they say.
func checkEntries(entries []*zip.File) error {
	if len(entries) > maxEntries {
		return fmt.Errorf("it has more entries than the limit of %d", maxEntries)
	}
	room := uint64(maxUnpackedBytes)
	for _, entry := range entries {
		switch mode := entry.Mode(); {
		case !filepath.IsLocal(entry.Name) || strings.Contains(entry.Name, `\`):
			return fmt.Errorf("its entry %q leaves the package's folder", entry.Name)
		case !mode.IsDir() && !mode.IsRegular():
			return fmt.Errorf("its entry %q is a link or a special file", entry.Name)
		case entry.UncompressedSize64 > room:
			return fmt.Errorf("it unpacks to more than the limit of %d GiB", maxUnpackedBytes>>30)
		}
		room -= entry.UncompressedSize64
	}
	return nil
}

func extract(entry *zip.File, path string) error {
	if entry.Mode().IsDir() {
		return os.MkdirAll(path, 0o755)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644|entry.Mode()&0o111)
	if err != nil {
		return errors.Join(err, content.Close())
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close(), content.Close())
}
