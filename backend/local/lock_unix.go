//go:build linux || darwin

package local

import (
	"errors"
	"io/fs"
	"runtime"

	"golang.org/x/sys/unix"
)

// TryLock takes a lock that belongs to the open file (F_OFD_SETLK). It conflicts
// with the peers' POSIX locks, but unlike those it keeps out other goroutines
// too, and outlives the closing of other descriptors of the file.
func (f osFile) TryLock() (bool, error) {
	command := 37
	if runtime.GOOS == "darwin" {
		command = 90
	}
	switch err := unix.FcntlFlock(f.Fd(), command, &unix.Flock_t{Type: unix.F_WRLCK}); {
	case errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES):
		return false, nil
	case err != nil:
		return false, &fs.PathError{Op: "lock", Path: f.Name(), Err: err}
	}
	return true, nil
}
