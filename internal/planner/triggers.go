package planner

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/eval"
	"github.com/loam-iac/loam/internal/expr"
	"github.com/loam-iac/loam/internal/plan"
)

// triggered reports whether anything in the instance's replace_triggered_by changes.
func (p *planner) triggered(i *eval.Instance) (triggered, ok bool) {
	for _, written := range i.Decl.ReplaceTriggeredBy {
		traversal, diags := traversalOf(written, i.Context())
		if !i.Report(diags) {
			return false, false
		}
		ref, diags := expr.ParseRef(traversal)
		if !i.Report(diags) {
			return false, false
		}
		watched := addr.AbsResource{Module: i.Addr.Module, Resource: ref.Resource}
		if !ref.Key.IsNone() && !p.hasInstance(watched.Instance(ref.Key)) {
			return false, i.Report(diag.Error(written.Range(), "Invalid replace_triggered_by expression",
				"There is no instance %s.", watched.Instance(ref.Key)))
		}
		var change *plan.Change
		p.mu.Lock()
		changed := p.resources[watched]
		if changed != nil {
			change = changed.changes[ref.Key]
		}
		p.mu.Unlock()
		if len(ref.Rest) == 0 {
			triggered = triggered || change != nil || changed != nil && ref.Key.IsNone()
		} else if change != nil {
			triggered = triggered || differsAt(change, ref.Rest)
		}
	}
	return triggered, true
}

// differsAt counts a path that exists on one side only as a difference.
func differsAt(change *plan.Change, path hcl.Traversal) bool {
	before, _ := change.Before.UnmarkDeep()
	after, _ := change.After.UnmarkDeep()
	before, beforeDiags := path.TraverseRel(before)
	after, afterDiags := path.TraverseRel(after)
	if beforeDiags.HasErrors() || afterDiags.HasErrors() {
		return beforeDiags.HasErrors() != afterDiags.HasErrors()
	}
	return !before.RawEquals(after)
}

// traversalOf evaluates the keys of a reference, such as each.key, and nothing else.
func traversalOf(written hcl.Expression, ctx *hcl.EvalContext) (hcl.Traversal, hcl.Diagnostics) {
	switch e := written.(type) {
	case *hclsyntax.RelativeTraversalExpr:
		source, diags := traversalOf(e.Source, ctx)
		return slices.Concat(source, e.Traversal), diags
	case *hclsyntax.IndexExpr:
		source, diags := traversalOf(e.Collection, ctx)
		key, more := e.Key.Value(ctx)
		key, _ = key.Unmark()
		return slices.Concat(source, hcl.Traversal{hcl.TraverseIndex{Key: key, SrcRange: e.Key.Range()}}), append(diags, more...)
	}
	return hcl.AbsTraversalForExpr(written)
}
