package install

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/loam-iac/loam/internal/addr"
)

// Source is a place that providers are installed from.
type Source interface {
	// Versions lists the versions that have a package for this platform.
	Versions(ctx context.Context, provider addr.Provider) ([]*version.Version, error)
	// Fetch returns one of those packages. What it downloads goes into scratch.
	Fetch(ctx context.Context, provider addr.Provider, v *version.Version, scratch string) (Package, error)
	// String names the place in messages.
	String() string
}

// Package is one version of a provider, on the local disk.
type Package struct {
	// Path is a zip archive if Packed is set, and else a folder that outlives the installation.
	Path   string
	Packed bool
}

// method is a source, and the providers that it is used for.
type method struct {
	source           Source
	include, exclude patterns
}

func (m method) serves(provider addr.Provider) bool {
	return (len(m.include) == 0 || m.include.match(provider)) && !m.exclude.match(provider)
}

// unsupported names a source that Loam cannot install from.
type unsupported string

func (u unsupported) Versions(context.Context, addr.Provider) ([]*version.Version, error) {
	return nil, errors.ErrUnsupported
}

func (u unsupported) Fetch(context.Context, addr.Provider, *version.Version, string) (Package, error) {
	return Package{}, errors.ErrUnsupported
}

func (u unsupported) String() string { return string(u) }

// mirror is a folder that holds, under HOST/NAMESPACE/TYPE, folders VERSION/PLATFORM
// or archives terraform-provider-TYPE_VERSION_PLATFORM.zip.
type mirror string

func (m mirror) String() string { return string(m) }

func (m mirror) Versions(_ context.Context, provider addr.Provider) ([]*version.Version, error) {
	entries, err := os.ReadDir(providerDir(string(m), provider))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var versions []*version.Version
	for _, entry := range entries {
		name := strings.TrimSuffix(strings.TrimPrefix(entry.Name(), binaryName(provider)+"_"), "_"+platform+".zip")
		if v, ok := parseVersion(name); ok && m.find(provider, v).Path != "" {
			versions = append(versions, v)
		}
	}
	return versions, nil
}

func (m mirror) Fetch(_ context.Context, provider addr.Provider, v *version.Version, _ string) (Package, error) {
	if found := m.find(provider, v); found.Path != "" {
		return found, nil
	}
	return Package{}, fs.ErrNotExist
}

func (m mirror) find(provider addr.Provider, v *version.Version) Package {
	dir := providerDir(string(m), provider)
	archive := filepath.Join(dir, binaryName(provider)+"_"+v.Original()+"_"+platform+".zip")
	path := firstExisting(filepath.Join(dir, v.Original(), platform), archive)
	return Package{Path: path, Packed: path == archive}
}
