package sdk

import (
	"context"
	"errors"
	"net/http"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

type (
	server    struct{}
	resource  struct{}
	reader    struct{}
	ephemeral struct{}
	function  struct{}
	planEdits struct{ unknown, replace []string }
)

func (*planEdits) known(string) bool                           { return false }
func (Provider[Config, C]) build(Options) (*server, error)     { return nil, errors.ErrUnsupported }
func (Resource[C, T]) resource(func() C) (*resource, error)    { return nil, errors.ErrUnsupported }
func (DataSource[C, T]) dataSource(func() C) (*reader, error)  { return nil, errors.ErrUnsupported }
func (Ephemeral[C, T]) ephemeral(func() C) (*ephemeral, error) { return nil, errors.ErrUnsupported }
func (Function[A, R]) function() (*function, error)            { return nil, errors.ErrUnsupported }

// Server implements [AnyProvider].
func (Provider[Config, C]) Server(Options) (tfprotov6.ProviderServer, error) {
	return nil, errors.ErrUnsupported
}

// Info implements [AnyProvider].
func (Provider[Config, C]) Info() (Info, error) { return Info{}, errors.ErrUnsupported }

// Serve is the whole of a provider's main function, and exits on failure. With
// no arguments it serves the engine that started it. With -debug it runs alone
// and prints the TF_REATTACH_PROVIDERS setting that attaches an engine. With
// "docs [DIR]" it writes Markdown in the registries' layout to DIR, or "docs".
func Serve(p AnyProvider) {}

// Upgrade is one step of [Resource.Upgrades].
type Upgrade struct{}

// UpgradeFrom makes a step from the struct of one schema version to that of the
// next. Old needs only the attributes that upgrade reads.
func UpgradeFrom[Old, New any](upgrade func(Old) (New, error)) Upgrade { return Upgrade{} }

// Call describes the operation that a context belongs to.
type Call struct {
	// Type is the name of the resource, data source or function, if any.
	Type string
	// Operation is configure, plan, create, read, update, delete, import, list,
	// open, renew, close or call.
	Operation string
	// EngineVersion is the version that the engine announced.
	Provider, ProviderVersion, EngineVersion string
}

// CallFrom returns the operation that ctx belongs to, or the zero Call.
func CallFrom(ctx context.Context) Call { return Call{} }

// Prior returns, during an Update of a T, the value before it; otherwise nil.
func Prior[T any](ctx context.Context) *T { return nil }

// Changed reports, during an Update, whether any of these top-level attributes
// changes. It panics on a name that does not exist.
func Changed(ctx context.Context, names ...string) bool { return false }

// HTTPClient returns a client for Configure to keep; ctx is Configure's, and
// base is http.DefaultTransport if nil. The client puts each request's [Call]
// in the User-Agent, and logs no headers, bodies or query values. It retries
// 429 for every method, and 5xx and broken connections for GET, HEAD, OPTIONS,
// PUT, DELETE and requests with an Idempotency-Key header.
func HTTPClient(ctx context.Context, base http.RoundTripper) *http.Client { return nil }
