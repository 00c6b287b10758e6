package provider

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// connection carries calls to a provider. Its errors have gRPC's status codes.
type connection interface {
	Invoke(ctx context.Context, path string, request, reply any, options ...grpc.CallOption) error
	// stream makes a call that has many answers. It lasts until ctx is done.
	stream(ctx context.Context, path string, request proto.Message) (receiver, error)
	Close() error
}

// receiver reads a call's next answer. It returns io.EOF after the last.
type receiver func(reply any) error

// remote is the connection to another process.
type remote struct{ *grpc.ClientConn }

func (r remote) stream(ctx context.Context, path string, request proto.Message) (receiver, error) {
	stream, err := r.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, path)
	if err != nil {
		return nil, err
	}
	// With io.EOF the call has ended already, and receiving tells why.
	if err := stream.SendMsg(request); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return stream.RecvMsg, stream.CloseSend()
}
