// Package loam runs Terraform and OpenTofu configurations inside a Go program.
//
// [Open] a directory, then call Init, Plan and Apply on the [Workspace]. Errors
// are [Diagnostics]; warnings and progress arrive as [Event] values.
package loam

import "github.com/loam-iac/loam/internal/language"

// Version is the level of the Terraform language that Loam implements, which
// is what required_version is tested against.
const Version = language.Version
