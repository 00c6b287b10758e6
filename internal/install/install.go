package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/diag"
)

// Request says what to install.
type Request struct {
	// Required has the version constraints of every provider that the configuration or the state needs.
	Required map[addr.Provider][]string
	// Upgrade selects the newest versions whatever is pinned. ReadOnly leaves the lock file as it is.
	Upgrade, ReadOnly bool
	// PluginDirs, if there are any, are the only places searched.
	PluginDirs []string
	// Progress receives a line for each provider. It may be nil.
	Progress func(line string)
}

// Install puts the required providers into the data folder, and pins them in
// the lock file. After an error the lock file is as it was.
func (p *Project) Install(ctx context.Context, req Request) hcl.Diagnostics {
	if req.Upgrade && req.ReadOnly {
		return diag.Error(hcl.Range{}, "Incompatible command-line options", "-upgrade changes the lock file, which -lockfile=readonly forbids. Leave one of them out.")
	}
	if req.Progress == nil {
		req.Progress = func(string) {}
	}
	needs, diags := p.needs(req.Required)
	next := lockFile{p.locks.header, map[addr.Provider]lock{}}
	for provider := range req.Required {
		for _, spelling := range spellings(provider) {
			if entry, ok := p.locks.entries[spelling]; ok {
				next.entries[spelling] = entry
			}
		}
	}
	for _, need := range needs {
		if err := ctx.Err(); err != nil {
			return append(diags, diag.Error(hcl.Range{}, "Provider installation was interrupted", "Run `loam init` again to finish it.")...)
		}
		pin, pinDiags := p.ensure(ctx, req, need)
		if diags = append(diags, pinDiags...); !pinDiags.HasErrors() {
			if old, ok := p.locks.find(need.provider); ok {
				delete(next.entries, old.provider)
			}
			pin.constraints = need.constraints.String()
			next.entries[pin.provider] = pin
		}
	}
	if diags.HasErrors() {
		return diags
	}
	return append(diags, p.save(next, req.ReadOnly)...)
}

func (p *Project) save(next lockFile, readOnly bool) hcl.Diagnostics {
	switch {
	case next.equal(p.locks):
		return nil
	case readOnly && !maps.EqualFunc(next.entries, p.locks.entries, lock.sameVersion):
		return diag.Error(hcl.Range{}, "Provider dependency changes detected", "The providers that are required are not those in %s. Run `loam init` without -lockfile=readonly to update it.", LockFileName)
	case readOnly:
		return diag.Warning(hcl.Range{}, "Provider lock file not updated", "%s lacks the checksum of an installed package. Run `loam init` without -lockfile=readonly to add it.", LockFileName)
	}
	if err := next.write(p.options.Dir); err != nil {
		return diag.Error(hcl.Range{}, "Failed to update dependency lock file", "%s could not be written: %s.", LockFileName, err)
	}
	p.locks = next
	return nil
}

// ensure installs one provider, unless the right package is there, and returns its pin.
func (p *Project) ensure(ctx context.Context, req Request, need need) (lock, hcl.Diagnostics) {
	pin, pinned := p.locks.find(need.provider)
	if pinned {
		need.provider = pin.provider
	}
	if pinned && !req.Upgrade {
		if !need.constraints.allow(pin.version) {
			return pin, diag.Error(hcl.Range{}, "Failed to resolve provider packages", "%s pins %s to %s, which %q does not allow. Run `loam init -upgrade` to select another version.",
				LockFileName, pin.provider, pin.version, need.constraints)
		}
		if _, hash, err := verify(p.cacheDir, p.packageDir(pin), pin); err == nil {
			req.Progress(fmt.Sprintf("- Using previously-installed %s v%s", shortName(pin.provider), pin.version))
			return pin.withHashes(hash), nil
		}
		need.constraints = constraints{{exactly, pin.version}}
	}
	best, diags := choose(ctx, p.methods(req.PluginDirs), need)
	if diags.HasErrors() {
		return pin, diags
	}
	if !pinned || !pin.version.Equal(best.version) {
		// The registries serve different builds, so a new hash goes under the host that it is true of.
		pin = lock{provider: best.provider, version: best.version}
	}
	pin, err := p.place(ctx, best, pin)
	if err != nil {
		return pin, diag.Error(hcl.Range{}, "Failed to install provider", "%s %s from %s was not installed: %s.", pin.provider, pin.version, best.source, err)
	}
	req.Progress(fmt.Sprintf("- Installed %s v%s from %s", shortName(pin.provider), pin.version, best.source))
	return pin, diags
}

func (p *Project) methods(pluginDirs []string) []method {
	if len(pluginDirs) == 0 {
		if p.settings.explicit {
			return p.settings.methods
		}
		pluginDirs = usualMirrors(p.options.Dir, p.options.Env)
	}
	var methods []method
	for _, dir := range pluginDirs {
		if dir != "" {
			methods = append(methods, method{source: mirror(resolve(p.options.Dir, dir))})
		}
	}
	return methods
}

// offer is a version that a source has.
type offer struct {
	source   Source
	provider addr.Provider
	version  *version.Version
}

// choose finds the newest acceptable version, in the first source that has it.
// It turns to the other public registry's folders only when there is none.
func choose(ctx context.Context, methods []method, need need) (offer, hcl.Diagnostics) {
	var best offer
	var searched, skipped, rejected []string
	for _, provider := range spellings(need.provider) {
		searched, skipped = nil, nil
		for _, m := range methods {
			if !m.serves(provider) {
				continue
			}
			versions, err := m.source.Versions(ctx, provider)
			if errors.Is(err, errors.ErrUnsupported) {
				skipped = append(skipped, m.source.String())
				continue
			}
			if err != nil {
				return best, diag.Error(hcl.Range{}, "Failed to query available provider packages", "Looking for %s in %s failed: %s.", provider, m.source, err)
			}
			searched = append(searched, m.source.String())
			for _, v := range versions {
				if !need.constraints.allow(v) {
					rejected = append(rejected, v.String())
				} else if best.source == nil || v.GreaterThan(best.version) {
					best = offer{m.source, provider, v}
				}
			}
		}
		if best.source != nil {
			return best, skippedWarning(need, skipped)
		}
	}
	return best, notFound(need, searched, skipped, rejected)
}

func skippedWarning(need need, skipped []string) hcl.Diagnostics {
	if len(skipped) == 0 || slices.ContainsFunc(need.constraints, func(c constraint) bool { return c.operator == exactly }) {
		return nil
	}
	return diag.Warning(hcl.Range{}, "Provider installation method not supported",
		"Loam does not install from %s, which may have a newer version of %s than the local one selected.", strings.Join(skipped, " or "), need.provider)
}

func notFound(need need, searched, skipped, rejected []string) hcl.Diagnostics {
	detail := fmt.Sprintf("Provider %s was not found locally for %s", need.provider, platform)
	if len(need.constraints) > 0 {
		detail += fmt.Sprintf(" in a version that matches %q", need.constraints)
	}
	if slices.Sort(rejected); len(rejected) > 0 {
		detail += "; the versions found are " + strings.Join(slices.Compact(rejected), ", ")
	}
	detail += "."
	if len(searched) > 0 {
		detail += " Searched:\n  - " + strings.Join(searched, "\n  - ")
	}
	if len(skipped) == 0 {
		skipped = []string{"a registry"}
	}
	return diag.Error(hcl.Range{}, "Failed to query available provider packages",
		"%s\n\nInstalling from %s is not supported. Put the package in a filesystem mirror, or name its mirror with -plugin-dir.", detail, strings.Join(skipped, " or "))
}

// shortName leaves out the host of a public registry.
func shortName(provider addr.Provider) string {
	return strings.TrimPrefix(provider.Canonical().String(), addr.DefaultHost+"/")
}
