package install

import (
	"context"
	"os"
	"path/filepath"
	"slices"
)

// place fetches a package, verifies it, and only then moves it to where pin
// says. It returns pin with the package's hash added.
func (p *Project) place(ctx context.Context, from offer, pin lock) (lock, error) {
	if err := os.MkdirAll(p.options.DataDir, 0o755); err != nil {
		return pin, err
	}
	scratch, err := os.MkdirTemp(p.options.DataDir, ".installing-")
	if err != nil {
		return pin, err
	}
	defer discard(scratch)
	pkg, err := from.source.Fetch(ctx, from.provider, from.version, scratch)
	if err != nil {
		return pin, err
	}
	staged, target := filepath.Join(scratch, "package"), p.packageDir(pin)
	var hash string
	if pkg.Packed {
		hash, err = stageArchive(ctx, pkg.Path, staged, pin)
	} else {
		hash, err = p.stageFolder(pkg.Path, staged, pin)
	}
	if err != nil {
		return pin, err
	}
	// The source may be the installed folder itself, which a link must not replace.
	if pin = pin.withHashes(hash); sameFile(pkg.Path, target) {
		return pin, nil
	}
	if err = replace(staged, target, filepath.Join(scratch, "old")); err != nil {
		// Another run may have put the same package there first.
		if _, _, verifyErr := verify(p.cacheDir, target, pin); verifyErr != nil {
			return pin, err
		}
	}
	return pin, nil
}

func (p *Project) stageFolder(source, staged string, pin lock) (string, error) {
	_, hash, err := verify(p.cacheDir, source, pin)
	if err == nil && os.Symlink(source, staged) != nil {
		err = os.CopyFS(staged, os.DirFS(source)) // Windows lets few users make links.
	}
	return hash, err
}

func stageArchive(ctx context.Context, source, staged string, pin lock) (string, error) {
	archiveHash, err := hashArchive(source)
	if err != nil {
		return "", err
	}
	if slices.Contains(pin.hashes, archiveHash) {
		pin.hashes = nil // The archive is vouched for, and so is what it holds.
	}
	if err := unzip(ctx, source, staged); err != nil {
		return "", err
	}
	binary, hash, err := verify("", staged, pin) // Not cached, since the folder is about to move.
	if err != nil {
		return "", err
	}
	return hash, os.Chmod(binary, 0o755)
}

// replace moves staged to target, and what was there to old.
func replace(staged, target, old string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	displaced := os.Rename(target, old) == nil
	err := os.Rename(staged, target)
	if err != nil && displaced {
		_ = os.Rename(old, target) // The first error is the one to report.
	}
	return err
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// discard removes scratch files. One that stays behind does no harm.
func discard(path string) { _ = os.RemoveAll(path) }
