package sdk

// RunCommand is Serve without the process's own arguments, environment and exit.
var RunCommand = serve
