// Package examples has no code of its own. Its tests build each example as a
// module outside the checkout, and run it against real providers.
package examples
