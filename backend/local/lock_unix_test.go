//go:build linux || darwin

package local

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestCloseReleasesALockThatAChildShares(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	lock := func() osFile {
		opened, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		if locked, err := (osFile{opened}).TryLock(); !locked {
			t.Fatalf("the lock is not free: %v", err)
		}
		return osFile{opened}
	}
	first := lock()
	shared, err := unix.Dup(int(first.Fd()))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Close(shared) }()
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	if err := lock().Close(); err != nil {
		t.Fatal(err)
	}
}
