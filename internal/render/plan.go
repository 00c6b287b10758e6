package render

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam"
	"github.com/loam-iac/loam/internal/render/diff"
	"github.com/loam-iac/loam/internal/render/term"
)

// page is a long text that is written out as it grows.
type page struct {
	diff.Printer
	to    *stream
	width int
}

func newPage(to *stream, options Options) *page {
	return &page{Printer: diff.Printer{Color: term.Color(options.Color)}, to: to, width: options.Width}
}

func (p *page) write(parts ...string) {
	for _, part := range parts {
		p.Text = append(p.Text, part...)
	}
}

// paragraph writes prose after a blank line, with its lead in bold.
func (p *page) paragraph(lead, rest string) {
	text := wrap(lead+rest, p.width)
	p.write("\n", p.Color.Paint(term.Bold, text[:len(lead)]), text[len(lead):], "\n")
}

// block writes a resource block from the current column on.
func (p *page) block(instance *loam.Instance, body *diff.Node, depth int) {
	keyword := string(instance.Mode)
	if instance.Mode == loam.Managed {
		keyword = "resource"
	}
	p.write(keyword, " ", strconv.Quote(instance.Type), " ", strconv.Quote(instance.Name), " ")
	p.Body(body, depth)
	p.write("\n")
	p.Text = p.to.spill(p.Text)
}

func (p *page) flush() { p.to.write(p.Text) }

func writePlan(to *stream, plan *loam.Plan, options Options) {
	if options.ShowSensitive {
		plan = revealer{}.plan(plan)
	}
	p := newPage(to, options)
	defer p.flush()
	drifted := p.drift(plan)
	acts := p.changes(plan)
	outputs := p.outputChanges(plan.Outputs)
	switch {
	case plan.Errored && (acts || outputs || drifted):
		p.paragraph("Planning failed.", " This plan is incomplete and cannot be applied.")
	case plan.Errored:
		p.paragraph("Planning failed.", " Loam met an error before it had planned any change.")
	case acts:
	case drifted && plan.Mode == loam.RefreshOnly:
		p.paragraph("", "Applying this refresh-only plan records the above in the state, and changes no remote object.")
	case outputs:
		p.paragraph("", "Applying this plan records these outputs in the state, and changes no remote object.")
	case plan.Mode == loam.Destroy:
		p.paragraph("No changes.", " No objects need to be destroyed.")
	case plan.Mode == loam.RefreshOnly:
		p.paragraph("No changes.", " Your infrastructure still matches the configuration.")
	default:
		p.paragraph("No changes.", " Your infrastructure matches the configuration.")
	}
}

// isShown reports whether a change is worth a place in a plan.
func isShown(c *loam.Change) bool {
	if c.Mode != loam.Managed {
		return c.Action == loam.Read
	}
	return c.Action != loam.NoOp || c.Previous != nil || c.Import != nil
}

// changes writes the planned actions, and reports whether there are any.
func (p *page) changes(plan *loam.Plan) bool {
	used := map[loam.Action]bool{}
	for i := range plan.Changes {
		if c := &plan.Changes[i]; isShown(c) {
			used[c.Action] = true
		}
	}
	if len(used) == 0 {
		return false
	}
	p.legend(used)
	p.paragraph("", "Loam will perform the following actions:")
	for i := range plan.Changes {
		if c := &plan.Changes[i]; isShown(c) {
			after := c.After
			if c.Action == loam.Forget {
				after = c.Before
			}
			body := diff.Objects(c.Before, after, c.Schema, c.ReplacePaths)
			p.Whole = c.Import != nil || c.Action == loam.Forget
			p.change(c, changeHeading(c), &body)
		}
	}
	p.Whole = false
	p.write("\n", p.Color.Paint(term.Bold, "Plan:"), strings.TrimPrefix(plannedTotals(plan).String(), "Plan:"), "\n")
	return true
}

func (p *page) legend(used map[loam.Action]bool) {
	if len(used) == 1 && used[loam.NoOp] {
		return
	}
	p.paragraph("", "The symbols in this plan mean:")
	for _, entry := range []struct {
		action  loam.Action
		meaning string
	}{
		{loam.Create, "create"},
		{loam.Update, "update in-place"},
		{loam.Delete, "destroy"},
		{loam.DeleteThenCreate, "destroy and then create replacement"},
		{loam.CreateThenDelete, "create replacement and then destroy"},
		{loam.Read, "read (data resources)"},
		{loam.Forget, "forget"},
	} {
		if used[entry.action] {
			p.write(symbol(entry.action, p.Color), " ", entry.meaning, "\n")
		}
	}
}

// symbol is the sign of an action, three columns wide.
func symbol(action loam.Action, color term.Color) string {
	switch action {
	case loam.Create:
		return "  " + diff.Add.Symbol(color)
	case loam.Update:
		return "  " + diff.Change.Symbol(color)
	case loam.Delete:
		return "  " + diff.Remove.Symbol(color)
	case loam.DeleteThenCreate:
		return diff.Remove.Symbol(color) + "/" + diff.Add.Symbol(color)
	case loam.CreateThenDelete:
		return diff.Add.Symbol(color) + "/" + diff.Remove.Symbol(color)
	case loam.Read:
		return " " + color.Paint(term.Cyan, "<=")
	case loam.Forget:
		return "  " + color.Paint(term.Red, ".")
	}
	return "   "
}

func (p *page) change(c *loam.Change, h heading, body *diff.Node) {
	p.write("\n  ", p.Color.Paint(term.Bold, "# "+term.Line(h.subject)), " ", term.Line(h.predicate), "\n")
	for _, note := range h.notes {
		p.write("  # (", term.Line(note), ")\n")
	}
	p.write(symbol(c.Action, p.Color), " ")
	p.block(&c.Instance, body, 1)
}

// drift writes the changes made elsewhere, and reports whether there are any.
// Unless they are all that the plan is about, only those that feed a planned change are shown.
func (p *page) drift(plan *loam.Plan) (shown bool) {
	relevant := map[string][]cty.Path{}
	for _, attribute := range plan.Relevant {
		relevant[attribute.Address] = append(relevant[attribute.Address], attribute.Path)
	}
	for i := range plan.Drift {
		c := &plan.Drift[i]
		paths := []cty.Path{nil}
		if plan.Mode != loam.RefreshOnly {
			paths = slices.Concat(relevant[c.Address], relevant[resourceAddress(&c.Instance)])
		}
		if len(paths) == 0 {
			continue
		}
		body := diff.Objects(c.Before, c.After, c.Schema, nil)
		if body.Only(paths); body.Edit == diff.Same && plan.Mode != loam.RefreshOnly {
			continue
		}
		if !shown {
			p.paragraph("Note:", " Objects have changed outside of Loam")
			shown = true
		}
		p.change(c, driftHeading(c), &body)
	}
	if shown && plan.Mode != loam.RefreshOnly {
		p.paragraph("", "These changes feed into the plan below, which may undo them or pass them on. "+
			"To keep one, put it in the configuration or list the attribute in ignore_changes.")
	}
	return shown
}

// outputChanges writes the outputs that change, and reports whether there are any.
func (p *page) outputChanges(outputs []loam.OutputChange) bool {
	outputs = slices.DeleteFunc(slices.Clone(outputs), func(o loam.OutputChange) bool { return o.Action == loam.NoOp })
	if len(outputs) == 0 {
		return false
	}
	width := 0
	for _, o := range outputs {
		width = max(width, utf8.RuneCountInString(diff.Name(o.Name)))
	}
	p.paragraph("Changes to Outputs:", "")
	for _, o := range outputs {
		change := diff.Values(o.Before, o.After)
		if change.Edit == diff.Same {
			change.Edit = diff.Change // Its type has changed, which the notation does not show.
		}
		p.Entry(o.Name, width, &change, 1)
	}
	return true
}
