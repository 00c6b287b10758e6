// Package generate writes the configuration that a person would for an existing object.
// It knows no provider: it learns which arguments matter by having them validated and planned.
package generate

import (
	"cmp"
	"context"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/contract"
	"github.com/loam-iac/loam/internal/schema"
	"github.com/loam-iac/loam/provider"
)

// Provider is the part of a configured provider that judges arguments.
type Provider interface {
	ValidateResource(ctx context.Context, typeName string, config cty.Value) provider.Diagnostics
	PlanResource(ctx context.Context, request provider.PlanRequest) (provider.Planned, provider.Diagnostics)
}

// Object is an imported object, without marks.
type Object struct {
	provider.Object
	Type   string
	Schema *schema.Block
	// Meta is the value of the provider_meta block, or cty.NilVal.
	Meta cty.Value
}

// Arguments is the body of a resource block, and what its provider makes of it.
type Arguments struct {
	// Value has the schema's type, and is null or empty wherever nothing is to be written.
	Value cty.Value
	// Errors is why the provider refuses it, and Changes the attributes that a plan would change.
	// Both are empty unless no better arguments were found.
	Errors  provider.Diagnostics
	Changes []string
}

func (a Arguments) compare(other Arguments) int {
	return cmp.Or(cmp.Compare(len(a.Errors), len(other.Errors)), cmp.Compare(len(a.Changes), len(other.Changes)))
}

// search is the way from every argument to the few that matter.
type search struct {
	Object
	ctx      context.Context
	provider Provider
	parts    []part
	choices  map[string]choice
	best     Arguments
	// err is set once the provider has failed to answer. It is then asked no more.
	err error
}

// Minimise finds the fewest arguments for which a plan leaves the object as it is. Beyond those
// it keeps only what a new object would need to be the same and could not be given later, such
// as a name that is otherwise random. It fails only if the provider gives no answer.
func Minimise(ctx context.Context, p Provider, object Object) (Arguments, error) {
	s := &search{Object: object, ctx: ctx, provider: p, parts: partsOf(object.Schema, object.Value), choices: map[string]choice{}}
	// Zero values go first and all at once: providers report them for what was never set, and often refuse them.
	for _, part := range s.parts {
		if part.optional && part.isZero() {
			s.choices[part.key] = omitted
		}
	}
	s.best = s.judge()
	s.repair()
	s.restore()
	if len(s.best.Errors) == 0 {
		s.prune()
		s.encodeDocuments()
	}
	return s.best, s.err
}

// repair leaves out, one by one, whatever most helps towards arguments that the provider accepts.
func (s *search) repair() {
	for len(s.best.Errors) > 0 {
		winner, outcome := "", s.best
		// Backwards, so that of name and name_prefix the shorter stays.
		for _, part := range slices.Backward(s.parts) {
			if part.optional && s.choices[part.key] == written {
				s.try(omitted, part, func(a Arguments) bool {
					if len(a.Errors) < len(s.best.Errors) && a.compare(outcome) < 0 {
						winner, outcome = part.key, a
					}
					return false
				})
			}
		}
		if winner == "" {
			return
		}
		s.choices[winner], s.best = omitted, outcome
	}
}

// restore puts back the zero values that are not defaults, or that the provider insists on.
func (s *search) restore() {
	noWorse := func(a Arguments) bool { return a.compare(s.best) <= 0 }
	better := func(a Arguments) bool { return a.compare(s.best) < 0 }
	for _, part := range s.parts {
		switch {
		case s.choices[part.key] != omitted:
		case len(s.best.Errors) > 0:
			s.try(written, part, better)
		case slices.Contains(s.best.Changes, part.top):
			// One of several may be missing, so that no single one shows a gain.
			s.try(written, part, noWorse)
		}
	}
}

func (s *search) prune() {
	for _, part := range s.parts {
		// Within an attribute that changes anyway, further harm would not show.
		if part.optional && s.isWritten(part) && !slices.Contains(s.best.Changes, part.top) {
			s.try(omitted, part, func(a Arguments) bool { return s.harmless(a) && !s.defines(part, a.Value) })
		}
	}
}

// encodeDocuments respells JSON as jsonencode would, where the provider takes that to mean the same.
func (s *search) encodeDocuments() {
	for _, part := range s.parts {
		if _, text, ok := document(part.value); ok && !text.RawEquals(part.value) && s.isWritten(part) && !slices.Contains(s.best.Changes, part.top) {
			s.try(encoded, part, s.harmless)
		}
	}
}

func (s *search) isWritten(p part) bool {
	return s.choices[p.key] == written && (p.parent == nil || s.isWritten(*p.parent))
}

func (s *search) harmless(a Arguments) bool {
	return len(a.Errors) == 0 && !slices.ContainsFunc(a.Changes, func(name string) bool { return !slices.Contains(s.best.Changes, name) })
}

// defines reports whether an argument that others leave out is fixed at creation, and has no default of this value.
func (s *search) defines(p part, others cty.Value) bool {
	if p.parent != nil || !p.field.Is(schema.Computed) || p.isZero() {
		return false
	}
	open := others.AsValueMap()
	open[p.top] = cty.UnknownVal(p.value.Type())
	if changed, refusals := s.plan(s.Object.Object, cty.ObjectVal(open)); len(refusals) > 0 || len(changed.Replace) == 0 {
		return false
	}
	created, refusals := s.plan(provider.Object{Value: cty.NullVal(s.Schema.Type())}, others)
	return len(refusals) > 0 || !contract.Equal(created.Value.GetAttr(p.top), p.value)
}

// try makes one choice, and takes it back unless the outcome is accepted.
func (s *search) try(c choice, p part, accept func(Arguments) bool) {
	before := s.choices[p.key]
	s.choices[p.key] = c
	if outcome := s.judge(); s.err == nil && accept(outcome) {
		s.best = outcome
	} else {
		s.choices[p.key] = before
	}
}

func (s *search) judge() Arguments {
	a := Arguments{Value: chosen(s.Schema, s.Value, "", s.choices)}
	if s.err != nil {
		return a
	}
	if a.Errors = s.refusals(s.provider.ValidateResource(s.ctx, s.Type, a.Value)); len(a.Errors) > 0 {
		return a
	}
	var planned provider.Planned
	if planned, a.Errors = s.plan(s.Object.Object, a.Value); len(a.Errors) > 0 {
		return a
	}
	for _, field := range schema.Fields(s.Schema) {
		if !contract.Equal(s.Value.GetAttr(field.Name), planned.Value.GetAttr(field.Name)) {
			a.Changes = append(a.Changes, field.Name)
		}
	}
	return a
}

func (s *search) plan(prior provider.Object, config cty.Value) (provider.Planned, provider.Diagnostics) {
	planned, diags := s.provider.PlanResource(s.ctx, provider.PlanRequest{Type: s.Type, Prior: prior, Config: config, Meta: s.Meta})
	return planned, s.refusals(diags)
}

func (s *search) refusals(diags provider.Diagnostics) (errs provider.Diagnostics) {
	for _, d := range diags {
		if !d.Warning {
			errs, s.err = append(errs, d), cmp.Or(s.err, d.Cause)
		}
	}
	return errs
}
