// Package provision runs provisioners.
package provision

import (
	"context"
	"fmt"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/schema"
)

// Request is one run of a provisioner.
type Request struct {
	Type string
	// Config conforms to Schema(Type). If any part is marked, the output is withheld.
	Config     cty.Value
	Connection cty.Value
	// Dir is the root module's folder, where relative paths start.
	Dir string
	// Env is the whole environment that a command inherits.
	Env []string
	// Output receives what the provisioner prints, one line at a time. It may be nil.
	Output func(line string)
}

// Schema describes a provisioner's arguments. It is nil if the type is not supported.
func Schema(typeName string) *schema.Block {
	if typeName != "local-exec" {
		return nil
	}
	return &schema.Block{Attributes: map[string]*schema.Attribute{
		"command":     {Type: cty.String, Required: true},
		"interpreter": {Type: cty.List(cty.String), Optional: true},
		"working_dir": {Type: cty.String, Optional: true},
		"environment": {Type: cty.Map(cty.String), Optional: true},
		"quiet":       {Type: cty.Bool, Optional: true},
	}}
}

// Run runs a provisioner to its end, or until ctx is cancelled. An error
// repeats neither the arguments nor the output, which may be secret.
func Run(ctx context.Context, req Request) error {
	if Schema(req.Type) == nil {
		return fmt.Errorf("the %q provisioner is not supported", req.Type)
	}
	config, marks := req.Config.UnmarkDeep()
	if config.IsNull() || !config.IsWhollyKnown() {
		return fmt.Errorf("the arguments of the %s provisioner are not all known", req.Type)
	}
	if req.Output != nil && len(marks) > 0 {
		req.Output("(output suppressed due to sensitive value in config)")
	}
	if req.Config = config; req.Output == nil || len(marks) > 0 {
		req.Output = func(string) {}
	}
	return localExec(ctx, req)
}
