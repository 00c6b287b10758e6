package loam

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loam-iac/loam/internal/diag"
)

// manifest lists, in the peers' format, where each module call led at the last Init.
type manifest struct{ Modules []manifestEntry }

type manifestEntry struct{ Key, Source, Dir string }

func (w *Workspace) manifestPath() string { return filepath.Join(w.dataDir, "modules", "modules.json") }

// localSource is the one spelling of a local path that the peers record.
func localSource(source string) string {
	clean := path.Clean(strings.ReplaceAll(source, `\`, "/"))
	switch {
	case clean == "." || clean == "..":
		return clean + "/"
	case strings.HasPrefix(clean, "../"):
		return clean
	default:
		return "./" + clean
	}
}

func (c *call) writeManifest() bool {
	const summary = "Failed to update module manifest"
	if len(c.snapshot.Modules) == 0 {
		return true
	}
	m := manifest{[]manifestEntry{{Dir: "."}}}
	for _, key := range slices.Sorted(maps.Keys(c.snapshot.Modules)) {
		location := c.snapshot.Modules[key]
		m.Modules = append(m.Modules, manifestEntry{key, localSource(location.Source), location.Dir})
	}
	text, err := json.Marshal(m)
	return c.check(err, summary) && c.check(writeDataFile(c.manifestPath(), text), summary)
}

// checkManifest refuses a call that leads elsewhere than at the last Init, as
// one does whose source uses a variable that has another value now. A call that
// Init has never seen is accepted, since local modules need no installing.
func (c *call) checkManifest() bool {
	text, err := os.ReadFile(c.manifestPath())
	if errors.Is(err, fs.ErrNotExist) || len(c.snapshot.Modules) == 0 {
		return true
	}
	var m manifest
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	if err != nil {
		return c.fail("Failed to read module manifest", "%s cannot be read: %s. Run \"loam init\" to write it again.", c.manifestPath(), err)
	}
	recorded := map[string]string{}
	for _, entry := range m.Modules {
		recorded[entry.Key] = entry.Source
	}
	for module := range c.tree.All() {
		key := strings.Join(module.Path.Names(), ".")
		if was, now := recorded[key], c.snapshot.Modules[key].Source; module.Call != nil && was != "" && localSource(was) != localSource(now) {
			return c.report(diag.Error(module.Call.Source.Range(), "Module source has changed",
				"At the last init the source of %s was %q, and now it is %q. If that is meant, run \"loam init\" with the same variables.", module.Path, was, now))
		}
	}
	return true
}
