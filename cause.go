package loam

// CauseKind tells where a change comes from.
type CauseKind string

// The kinds of cause. Later releases may add more.
const (
	// FromConfiguration: the configuration, a variable or a data source gives the argument another value.
	FromConfiguration CauseKind = "configuration"
	// FromDependency: the argument takes its value from the Source, which changes too.
	FromDependency CauseKind = "dependency"
	// FromDrift: the argument was changed outside Loam and is put back, or the object was deleted there.
	FromDrift CauseKind = "drift"
	// FromTrigger: replace_triggered_by names the Source, which changes.
	FromTrigger CauseKind = "trigger"
	// FromProvider: the provider changes an attribute that the configuration leaves to it.
	FromProvider CauseKind = "provider"
)

// Cause is one link in the chain that explains a [Change]. It holds no values.
type Cause struct {
	Kind CauseKind
	// Argument is the top-level attribute or block that changes; "" for the whole object.
	Argument string
	// Forces is set if this is a reason to replace the object.
	Forces bool
	// Source is the instance whose change, in the same plan, continues the chain. Its Path is empty or
	// names a top-level attribute. It is set for FromDependency and FromTrigger.
	Source Attribute
	// File and Line are where the argument is set or, if it is not, where the object's block begins.
	File string
	Line int
}
