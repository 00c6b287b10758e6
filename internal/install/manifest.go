package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

// WriteModules sorts the list and replaces the stored one in one step.
func WriteModules(dataDir string, modules []InstalledModule) error {
	slices.SortFunc(modules, func(a, b InstalledModule) int { return strings.Compare(a.Key, b.Key) })
	text, err := json.Marshal(manifest{modules})
	if err != nil {
		return err
	}
	path := manifestPath(dataDir)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Chmod(0o644), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
