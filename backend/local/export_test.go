package local

import (
	"errors"

	"github.com/loam-iac/loam/backend"
)

// Faults says how a test's disk differs from the real one.
type Faults struct {
	// Fail is asked before each change. A write that fails is left half done.
	Fail             func() error
	NoLinks, Windows bool
}

// NewFaulty is New on a disk with faults.
func NewFaulty(dir string, faults Faults) backend.Backend {
	if faults.Fail == nil {
		faults.Fail = func() error { return nil }
	}
	d, _ := New(Options{Dir: dir}).(*directory)
	d.disk = faultyDisk{Faults: faults}
	return d
}

func (f Faults) unless(change func() error) error {
	if err := f.Fail(); err != nil {
		return err
	}
	return change()
}

type faultyDisk struct {
	osDisk
	Faults
}

func (d faultyDisk) ReplacesOpenFiles() bool { return !d.Windows && d.osDisk.ReplacesOpenFiles() }
func (d faultyDisk) SyncDir(string) error    { return d.Fail() }

func (d faultyDisk) Open(path string, flag int) (file, error) {
	f, err := d.osDisk.Open(path, flag)
	return faultyFile{f, d.Faults}, err
}

func (d faultyDisk) Link(from, to string) error {
	if d.NoLinks {
		return errors.ErrUnsupported
	}
	return d.unless(func() error { return d.osDisk.Link(from, to) })
}

func (d faultyDisk) Rename(from, to string) error {
	return d.unless(func() error { return d.osDisk.Rename(from, to) })
}

func (d faultyDisk) Remove(path string) error {
	return d.unless(func() error { return d.osDisk.Remove(path) })
}

type faultyFile struct {
	file
	Faults
}

// ErrDown is the fault of a machine that has stopped, and writes nothing at all.
var ErrDown = errors.New("the machine is down")

func (f faultyFile) Sync() error { return f.Fail() }

func (f faultyFile) Truncate(size int64) error {
	return f.unless(func() error { return f.file.Truncate(size) })
}

func (f faultyFile) WriteAt(data []byte, offset int64) (int, error) {
	fault := f.Fail()
	if errors.Is(fault, ErrDown) {
		return 0, fault
	} else if fault != nil {
		data = data[:len(data)/2]
	}
	n, err := f.file.WriteAt(data, offset)
	return n, errors.Join(fault, err)
}
