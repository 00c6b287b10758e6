package install

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/cache"
	"github.com/loam-iac/loam/internal/registry"
)

// Fetch returns the path of a provider's binary, in the newest version that a
// constraint allows, with no project and no lock file. The package is kept in
// the user's cache folder. Relative paths in the CLI configuration start from dir.
func Fetch(ctx context.Context, dir string, env []string, provider addr.Provider, constraint string) (string, error) {
	cacheDir := cache.Dir(env)
	if cacheDir == "" {
		return "", errors.New("there is no cache folder to keep the provider in; set XDG_CACHE_HOME or HOME")
	}
	settings, diags := loadSettings(dir, env)
	if diags.HasErrors() {
		return "", onlyErrors(diags)
	}
	p := &Project{
		options:  Options{Dir: dir, DataDir: filepath.Join(cacheDir, "fetched"), Env: env},
		cacheDir: cacheDir, settings: settings, client: registry.New(env, settings.hosts),
		locks: lockFile{entries: map[addr.Provider]lock{}},
	}
	needs, diags := p.needs(map[addr.Provider][]string{provider: {constraint}})
	diags = append(diags, p.pinAll(ctx, needs, p.locks, func(n need) (lock, hcl.Diagnostics) { return p.ensure(ctx, Request{}, n) })...)
	if diags.HasErrors() {
		return "", onlyErrors(diags)
	}
	return p.Locate(provider)
}

func onlyErrors(diags hcl.Diagnostics) error { return errors.Join(diags.Errs()...) }
