package planner

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/contract"
	"github.com/loam-iac/loam/internal/eval"
	"github.com/loam-iac/loam/internal/plan"
)

// planData reads a data source now if it can, and otherwise plans to read it at apply.
func (p *planner) planData(i *eval.Instance) bool {
	if !i.Preconditions() {
		return false
	}
	arguments, ok := p.checkedArguments(i)
	if !ok {
		return false
	}
	change := newChange(&i.Handle, "")
	change.Action = plan.Read
	switch {
	case !contract.Known(arguments.Value):
		change.Reason = plan.ReadConfigUnknown
	case i.Resource.MustWait():
		change.Reason = plan.ReadDependency
	default:
		if change.After, ok = i.ReadData(arguments); !ok {
			return false
		}
	}
	if change.Reason != "" || change.After == cty.NilVal {
		change.After = eval.Conceal(i.Schema, contract.PlannedData(i.Schema.Block, arguments.Value), arguments.Sensitive)
		p.forgetData(i.Addr)
	} else if read, ok := i.Encode(change.After, nil, cty.NilVal); ok {
		p.remember(&i.Handle, "", read)
	} else {
		return false
	}
	// A check looks again once the changes are made.
	if change.Reason == "" && i.Decl.Check != nil {
		change.Reason = plan.ReadForCheck
	}
	if change.Reason != "" && p.Mode == plan.Normal {
		p.addChange(change)
	}
	i.Resource.Set(i.Addr.Key, change.After)
	return i.Postconditions(change.After)
}
