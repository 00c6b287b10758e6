package provider

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// Diagnostic is an error or a warning from a provider, or about its answer.
type Diagnostic struct {
	Warning bool
	Summary string
	Detail  string
	// Path is the attribute at fault, if there is one.
	Path cty.Path
	// Cause is set when the provider gave no answer: it crashed, or the call
	// was cancelled. What the call did is then unknown.
	Cause error
}

// Error is the summary and the detail.
func (d *Diagnostic) Error() string {
	if d.Detail == "" {
		return d.Summary
	}
	return d.Summary + ": " + d.Detail
}

// Unwrap returns Cause.
func (d *Diagnostic) Unwrap() error { return d.Cause }

// Diagnostics is everything that one call reported.
type Diagnostics []*Diagnostic

// HasErrors reports whether the call failed.
func (ds Diagnostics) HasErrors() bool {
	return slices.ContainsFunc(ds, func(d *Diagnostic) bool { return !d.Warning })
}

// Err returns ds as an error if the call failed, and nil if it only warned.
func (ds Diagnostics) Err() error {
	if !ds.HasErrors() {
		return nil
	}
	return ds
}

// Error has a line for each error, and leaves the warnings out.
func (ds Diagnostics) Error() string {
	var lines []string
	for _, err := range ds.Unwrap() {
		lines = append(lines, err.Error())
	}
	return strings.Join(lines, "\n")
}

// Unwrap lists the errors, for errors.As and errors.Is.
func (ds Diagnostics) Unwrap() []error {
	var errs []error
	for _, d := range ds {
		if !d.Warning {
			errs = append(errs, d)
		}
	}
	return errs
}
