package loam_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/loam-iac/loam"

// layers lists the packages from the top down; "." is this one. A package may
// import those after it, and shares its place with the packages inside it.
const layers = `
	internal/apicheck internal/bench internal/conformance internal/stacks internal/ordering internal/backendtest internal/lab internal/release
	examples cmd internal/gitea sdk/sdktest internal/cli internal/render export .
	internal/exporter internal/site internal/testrun internal/planner internal/applier internal/jsonplan internal/jsonconfig internal/jsonschema internal/format
	internal/causes internal/generate internal/stateedit internal/eval internal/graph internal/expr internal/moves internal/inputs internal/config
	internal/pool internal/builtin internal/provision internal/funcs
	internal/store internal/history backend internal/plan internal/state
	provider internal/lifecycle internal/govalue internal/contract internal/wire internal/process internal/schema
	internal/modfetch internal/install internal/registry internal/cache internal/source internal/fastcty
	internal/timing internal/event internal/diag internal/marks internal/environ internal/addr internal/language sdk`

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatalf("go list %v: %v", args, err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func layerOf(importPath string) int {
	path := strings.TrimPrefix(importPath, module+"/")
	if importPath == module {
		path = "."
	}
	return slices.IndexFunc(strings.Fields(layers), func(layer string) bool { return strings.HasPrefix(path+"/", layer+"/") })
}

func TestImportsPointDown(t *testing.T) {
	t.Parallel()
	engine := []string{"planner", "applier", "eval", "config", "inputs", "install", "pool", "store", "state", "plan"}
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		paths := strings.Fields(line)
		from := paths[0]
		if layerOf(from) < 0 {
			t.Errorf("%s has no place in the layers", from)
		}
		for _, to := range paths[1:] {
			if strings.HasPrefix(to, module) && layerOf(to) >= 0 && layerOf(to) < layerOf(from) {
				t.Errorf("%s imports %s, which lies above it", from, to)
			}
			if from == module+"/internal/cli" && slices.Contains(engine, strings.TrimPrefix(to, module+"/internal/")) {
				t.Errorf("the CLI imports %s, but must reach the engine through package loam", to)
			}
		}
	}
}

func TestLibraryLinksNoBackendClient(t *testing.T) {
	t.Parallel()
	for _, path := range goList(t, "-deps", ".") {
		if strings.HasPrefix(path, "github.com/jackc/") || strings.HasPrefix(path, "github.com/aws/") {
			t.Errorf("importing package loam links %s", path)
		}
	}
}
