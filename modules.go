package loam

import (
	"path/filepath"
	"strings"

	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/install"
)

func installedModule(module *config.Tree) install.InstalledModule {
	return install.InstalledModule{Key: strings.Join(module.Path.Names(), "."), Source: module.Source, Dir: filepath.ToSlash(module.Module.Dir)}
}

// recordModules notes where each module call leads.
func (c *call) recordModules() bool {
	var modules []install.InstalledModule
	for module := range c.tree.All() {
		if modules = append(modules, installedModule(module)); module.Parent != nil {
			c.emit(ModuleInstalled{string(module.Path), module.Module.Dir})
		}
	}
	return len(modules) == 1 || c.check(install.WriteModules(c.dataDir, modules), "Failed to record the modules")
}

// checkModules refuses a call that no longer leads where it did at init, as
// when a variable in its source was forgotten. A call that init has not seen is fine.
func (c *call) checkModules() bool {
	if len(c.tree.Children) == 0 {
		return true
	}
	recorded, err := install.ReadModules(c.dataDir)
	ok := c.check(err, "Module not installed")
	for module := range c.tree.All() {
		now := installedModule(module)
		if was, known := recorded[now.Key]; known && module.Parent != nil && filepath.Clean(was.Dir) != filepath.Clean(now.Dir) {
			ok = c.report(diag.Error(module.Call.Source.Range(), "Module source has changed",
				"The source of %s was %q at the last init. Run \"loam init\" to use the new one.", module.Path, was.Source))
		}
	}
	return ok
}
