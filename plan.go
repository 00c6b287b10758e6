package loam

import "slices"

// Mode is what a plan sets out to do.
type Mode uint8

// The modes. RefreshOnly brings the state in line with the objects, and changes none of them.
const (
	Normal Mode = iota
	Destroy
	RefreshOnly
)

// Plan is what Apply would do. Its fields are there to be read: changing them
// has no effect on what is saved or applied.
type Plan struct {
	Mode Mode
	// Errored is set on the partial plan of a failed run, which cannot be applied.
	Errored bool
	// Changes is sorted by address, and has a NoOp for each managed object that needs nothing.
	Changes []Change
	// Drift is what was changed outside Loam: updates and deletes, and moves as NoOp.
	Drift []Change
	// Outputs is sorted by name, and has a NoOp for each that stays as it is.
	Outputs []OutputChange
	// Relevant lists the attributes that contribute to Changes, and so tells which drift matters.
	Relevant []Attribute
}

// HasChanges reports whether applying p would change an object, an address or
// an output or, in RefreshOnly mode, would record drift.
func (p *Plan) HasChanges() bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Action != NoOp || c.Previous != nil || c.Import != nil }) ||
		slices.ContainsFunc(p.Outputs, func(c OutputChange) bool { return c.Action != NoOp }) ||
		p.Mode == RefreshOnly && len(p.Drift) > 0
}
