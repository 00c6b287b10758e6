package loam

// Result is what Apply did, also when it failed part of the way.
type Result struct {
	Added, Changed, Destroyed, Imported, Forgotten int
	// Outputs has the outputs of the root module, by name.
	Outputs map[string]Output
}
