package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// InstalledModule is one entry of the list, in the peers' format, of the modules that init found.
type InstalledModule struct {
	// Key is the names of the calls from the root down, such as "a.b".
	Key     string
	Source  string
	Version string `json:",omitempty"`
	Dir     string
}

type manifest struct{ Modules []InstalledModule }

func manifestPath(dataDir string) string { return filepath.Join(dataDir, "modules", "modules.json") }

// ReadModules returns the list by key. It is empty before the first init.
func ReadModules(dataDir string) (map[string]InstalledModule, error) {
	text, err := os.ReadFile(manifestPath(dataDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var list manifest
	if err == nil {
		err = json.Unmarshal(text, &list)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read, so run `loam init`: %w", manifestPath(dataDir), err)
	}
	modules := make(map[string]InstalledModule, len(list.Modules))
	for _, module := range list.Modules {
		modules[module.Key] = module
	}
	return modules, nil
}

// WriteModules replaces the list.
func WriteModules(dataDir string, modules []InstalledModule) error {
	text, err := json.Marshal(manifest{modules})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(manifestPath(dataDir)), 0o755); err != nil {
		return err
	}
	return os.WriteFile(manifestPath(dataDir), text, 0o644)
}
