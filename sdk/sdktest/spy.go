package sdktest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

type server interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
}

// verb is what an operation does.
type verb string

const (
	configuring verb = "configure"
	creating    verb = "create"
	reading     verb = "read"
	updating    verb = "update"
	deleting    verb = "delete"
	listing     verb = "list"
	lookingUp   verb = "data source"
)

// operation is a call of the protocol that can be made again, on another server.
type operation struct {
	verb     verb
	typeName string
	// setup is the call that configured the server.
	setup  *operation
	repeat func(context.Context, server) outcome
	first  outcome
}

type outcome struct {
	err error
	// exists is set if the answer has an object.
	exists bool
}

type operationKey struct{}

func operationOf(ctx context.Context) *operation {
	o, _ := ctx.Value(operationKey{}).(*operation)
	return o
}

// spy is a server that tells of the calls that may reach the API.
type spy struct {
	server
	setup *operation
	tell  func(*operation)
}

// watch makes a call, in a context that ties requests to it.
func watch[Request, Reply any](
	ctx context.Context, s *spy, o *operation, request *Request,
	method func(server, context.Context, *Request) (*Reply, error), judge func(*Reply) outcome,
) (*Reply, error) {
	conclude := func(reply *Reply, err error) outcome {
		if err != nil {
			return outcome{err: err}
		}
		return judge(reply)
	}
	o.setup, o.repeat = s.setup, func(ctx context.Context, other server) outcome { return conclude(method(other, ctx, request)) }
	reply, err := method(s.server, context.WithValue(ctx, operationKey{}, o), request)
	o.first = conclude(reply, err)
	s.tell(o)
	return reply, err
}

func (s *spy) ConfigureProvider(ctx context.Context, request *tfprotov6.ConfigureProviderRequest) (*tfprotov6.ConfigureProviderResponse, error) {
	o := &operation{verb: configuring}
	defer func() { s.setup = o }()
	return watch(ctx, s, o, request, server.ConfigureProvider, func(r *tfprotov6.ConfigureProviderResponse) outcome {
		return outcome{err: errorOf(r.Diagnostics)}
	})
}

func (s *spy) ApplyResourceChange(ctx context.Context, request *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	o := &operation{verb: updating, typeName: request.TypeName}
	if !exists(request.PriorState) {
		o.verb = creating
	} else if !exists(request.PlannedState) {
		o.verb = deleting
	}
	return watch(ctx, s, o, request, server.ApplyResourceChange, func(r *tfprotov6.ApplyResourceChangeResponse) outcome {
		return outcome{errorOf(r.Diagnostics), exists(r.NewState)}
	})
}

func (s *spy) ReadResource(ctx context.Context, request *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	return watch(ctx, s, &operation{verb: reading, typeName: request.TypeName}, request, server.ReadResource, func(r *tfprotov6.ReadResourceResponse) outcome {
		return outcome{errorOf(r.Diagnostics), exists(r.NewState)}
	})
}

func (s *spy) ReadDataSource(ctx context.Context, request *tfprotov6.ReadDataSourceRequest) (*tfprotov6.ReadDataSourceResponse, error) {
	return watch(ctx, s, &operation{verb: lookingUp, typeName: request.TypeName}, request, server.ReadDataSource, func(r *tfprotov6.ReadDataSourceResponse) outcome {
		return outcome{errorOf(r.Diagnostics), exists(r.State)}
	})
}

func (s *spy) ListResource(ctx context.Context, request *tfprotov6.ListResourceRequest) (*tfprotov6.ListResourceServerStream, error) {
	return watch(ctx, s, &operation{verb: listing, typeName: request.TypeName}, request, listAll, func(r *tfprotov6.ListResourceServerStream) (o outcome) {
		for result := range r.Results {
			o.err = errors.Join(o.err, errorOf(result.Diagnostics))
		}
		return o
	})
}

// listAll does the whole of a list's work before it returns.
func listAll(s server, ctx context.Context, request *tfprotov6.ListResourceRequest) (*tfprotov6.ListResourceServerStream, error) { //nolint:revive // It has the shape of a method expression.
	stream, err := s.ListResource(ctx, request)
	if err != nil {
		return nil, err
	}
	return &tfprotov6.ListResourceServerStream{Results: slices.Values(slices.Collect(stream.Results))}, nil
}

func exists(value *tfprotov6.DynamicValue) bool {
	const msgpackNil = 0xc0
	return value != nil && !bytes.Equal(value.MsgPack, []byte{msgpackNil})
}

func errorOf(diagnostics []*tfprotov6.Diagnostic) (err error) {
	for _, d := range diagnostics {
		if d.Severity == tfprotov6.DiagnosticSeverityError {
			err = errors.Join(err, fmt.Errorf("%s: %s", d.Summary, d.Detail))
		}
	}
	return err
}
