package loam

import (
	"context"
	"maps"
	"slices"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/install"
	"github.com/loam-iac/loam/internal/planner"
)

// InitOptions adjusts Init.
type InitOptions struct {
	// Upgrade selects the newest versions that the constraints allow, whatever the lock file pins.
	Upgrade bool
	// ReadOnlyLockFile fails rather than change the versions in the lock file.
	ReadOnlyLockFile bool
	// PluginDirs, if there are any, are the only places where providers are looked for.
	PluginDirs []string
	// SkipBackend leaves the backend alone, and with it the providers that only the state needs.
	SkipBackend bool
	// Reconfigure accepts a backend other than the one of the last Init. It moves no state.
	Reconfigure bool
}

// Init installs the providers that the configuration and the state need, and
// pins them in .terraform.lock.hcl. A configuration that has only built-in
// resources and local modules works without it.
func (w *Workspace) Init(ctx context.Context, options InitOptions) error {
	return performVoid(ctx, w, func(c *call) {
		if !c.load(config.LoadOptions{}) || !c.openProject() || !c.recordModules() {
			return
		}
		required := c.tree.RequiredProviders()
		if options.SkipBackend || c.initBackend(options.Reconfigure, required) {
			c.install(options, required)
		}
	})
}

// initBackend checks that the state can be read, and adds its providers to required.
func (c *call) initBackend(reconfigure bool, required map[addr.Provider][]string) bool {
	place, ok := c.configuredPlace()
	if !ok || !reconfigure && !c.checkRecord(place) {
		return false
	}
	session, ok := c.openState(place, toLook)
	if !ok {
		return false
	}
	recorded := providersIn(session.State())
	for provider := range required {
		delete(recorded, provider.Canonical())
	}
	for provider := range recorded {
		required[provider] = nil
	}
	return c.writeRecord(place, reconfigure)
}

func (c *call) install(options InitOptions, required map[addr.Provider][]string) {
	present := c.project.Selections()
	maps.DeleteFunc(present, func(provider addr.Provider, _ string) bool {
		_, err := c.project.Locate(provider)
		return err != nil
	})
	request := install.Request{Required: required, Upgrade: options.Upgrade, ReadOnly: options.ReadOnlyLockFile, PluginDirs: options.PluginDirs}
	if !c.report(c.project.Install(c.ctx, request)) {
		return
	}
	selected := c.project.Selections()
	for _, provider := range slices.SortedFunc(maps.Keys(selected), byName) {
		c.emit(ProviderInstalled{provider.String(), selected[provider], present[provider] == selected[provider]})
	}
}

// Validate checks the configuration against the providers' schemas. It needs
// no state and no values of variables, and touches no remote object.
func (w *Workspace) Validate(ctx context.Context) error {
	return performVoid(ctx, w, func(c *call) {
		if c.loadWithProviders(config.LoadOptions{}) {
			c.report(planner.Validate(c.ctx, c.settings(0)))
		}
	})
}

// loadWithProviders reads the configuration while its providers start.
func (c *call) loadWithProviders(options config.LoadOptions) bool {
	if !c.openPool() {
		return false
	}
	c.warmPinned()
	return c.load(options) && c.checkModules() && c.report(c.project.Check(c.tree.RequiredProviders()))
}
