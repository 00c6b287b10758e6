package loam

import "github.com/zclconf/go-cty/cty"

// State is what is recorded of the objects that a workspace manages.
type State struct {
	// Lineage is "" if nothing has been stored yet.
	Lineage string
	Serial  uint64
	// Outputs has the outputs of the root module, by name.
	Outputs map[string]Output
}

// Output is an output of the root module. Value has no marks.
type Output struct {
	Value     cty.Value
	Sensitive bool
	// Deprecated is the message of an output that is no longer meant to be used.
	Deprecated string
}

// Object is one recorded object, as (*State).Objects lists them.
type Object struct {
	Instance
	// Deposed is the key of an object that was replaced but not yet deleted, or "".
	Deposed string
	// Provider is the source address, such as registry.opentofu.org/hashicorp/aws.
	Provider string
	Schema   *Schema
	// Value has its secret parts marked: see [IsSensitive].
	Value cty.Value
	// Tainted is set if the next plan replaces the object.
	Tainted bool
}
