package loam

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/loam-iac/loam/internal/diag"
)

// backendRecord is the note, in the peers' format, of the backend that a
// directory was initialised for. Without it, an edited backend block would
// lead to an empty state and a plan to create everything again.
type backendRecord struct {
	Version int `json:"version"`
	Backend struct {
		Type   string                     `json:"type"`
		Config map[string]json.RawMessage `json:"config"`
	} `json:"backend"`
}

const recordVersion = 3

func (w *Workspace) recordPath() string { return filepath.Join(w.dataDir, "terraform.tfstate") }

// recordOf leaves out the arguments of other backends than local, which may be secret.
func recordOf(p place) backendRecord {
	record := backendRecord{Version: recordVersion}
	record.Backend.Type, record.Backend.Config = p.Type, map[string]json.RawMessage{}
	for name, value := range p.Arguments.AsValueMap() {
		if text, err := convert.Convert(value, cty.String); p.Type == localType && err == nil && text.IsKnown() && !text.IsNull() {
			record.Backend.Config[name], _ = json.Marshal(text.AsString()) // a string always encodes
		}
	}
	return record
}

// paths is the arguments that are set in the record of a local backend.
func (r backendRecord) paths() map[string]string {
	paths := map[string]string{}
	for name, encoded := range r.Backend.Config {
		var path string
		if r.Backend.Type == localType && json.Unmarshal(encoded, &path) == nil && path != "" {
			paths[name] = path
		}
	}
	return paths
}

// checkRecord refuses a place other than the one that the directory was initialised for.
func (c *call) checkRecord(p place) bool {
	text, err := os.ReadFile(c.recordPath())
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return true
	}
	var recorded backendRecord
	if err == nil {
		err = json.Unmarshal(text, &recorded)
	}
	if err != nil {
		return c.fail("Backend initialization required", "%s cannot be read: %s. Run \"loam init -reconfigure\" to write it again.", c.recordPath(), err)
	}
	if was := recorded.Backend.Type; was == "" || was == p.Type && maps.Equal(recorded.paths(), recordOf(p).paths()) {
		return true
	}
	return c.report(diag.Error(p.block, "Backend configuration changed",
		"This directory was initialised for a %q backend, as %s records, and the configuration now says something else. "+
			"Loam does not move states. Put the recorded settings in the backend block, or move the state yourself and run \"loam init -reconfigure\".",
		recorded.Backend.Type, c.recordPath()))
}

// writeRecord notes the backend of the configuration, if it has a block for one.
func (c *call) writeRecord(p place, replace bool) bool {
	const summary = "Failed to record the backend"
	if replace {
		if err := os.Remove(c.recordPath()); !errors.Is(err, fs.ErrNotExist) && !c.check(err, summary) {
			return false
		}
	}
	if _, err := os.Stat(c.recordPath()); err == nil || c.tree.Module.Backend == nil {
		return true
	}
	text, err := json.MarshalIndent(recordOf(p), "", "  ")
	return c.check(err, summary) && c.check(os.MkdirAll(c.dataDir, 0o755), summary) && c.check(os.WriteFile(c.recordPath(), text, 0o600), summary)
}
