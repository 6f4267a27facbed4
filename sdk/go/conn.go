package smgate

import (
	"context"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"

	pb "smgate/sdk/go/smgatev1"
)

// A tokenSource authorises calls.
type tokenSource interface {
	token(ctx context.Context) (credentials.PerRPCCredentials, error)
	// renews reports whether a call that failed with err may pass with the next token.
	renews(err error) bool
	// refused tells the source that the token is of no more use.
	refused(token credentials.PerRPCCredentials)
}

// A bearer is a token. As a [tokenSource] it is a backend's, which nothing renews.
type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return true }

func (b bearer) token(context.Context) (credentials.PerRPCCredentials, error) { return b, nil }

func (bearer) renews(error) bool { return false }

func (bearer) refused(credentials.PerRPCCredentials) {}

type channel interface {
	grpc.ClientConnInterface
	io.Closer
}

// A conn is a channel to a gateway whose calls carry a token and fail with an [*Error].
type conn struct {
	channel  channel
	tokens   tokenSource
	patience time.Duration
	limits   atomic.Pointer[pb.Limits]
}

// Invoke implements [grpc.ClientConnInterface].
func (c *conn) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	token, err := c.tokens.token(ctx)
	if err != nil {
		return err
	}
	var trailer metadata.MD
	options = slices.Concat(options, []grpc.CallOption{grpc.PerRPCCredentials(token), grpc.Trailer(&trailer)})
	return c.failure(ctx, token, c.channel.Invoke(ctx, method, request, response, options...), trailer)
}

// NewStream implements [grpc.ClientConnInterface].
func (c *conn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	token, err := c.tokens.token(ctx)
	if err != nil {
		return nil, err
	}
	options = append(slices.Clip(options), grpc.PerRPCCredentials(token))
	raw, err := c.channel.NewStream(ctx, desc, method, options...)
	if err != nil {
		return nil, c.failure(ctx, token, err, nil)
	}
	return &stream{raw, func(err error) error { return c.failure(ctx, token, err, raw.Trailer()) }}, nil
}

func (c *conn) failure(ctx context.Context, token credentials.PerRPCCredentials, err error, trailer metadata.MD) error {
	if err == nil || err == io.EOF {
		return err
	}
	failure := callError(err, trailer)
	if failure.Reason == "" {
		failure.cause = ctx.Err()
	}
	if failure.Code == codes.Unauthenticated {
		c.tokens.refused(token)
	}
	return failure
}

// A stream names the error that ends it.
type stream struct {
	grpc.ClientStream
	failure func(error) error
}

func (s *stream) RecvMsg(message any) error {
	if err := s.ClientStream.RecvMsg(message); err != nil {
		return s.failure(err)
	}
	return nil
}

// send sends on a stream. If the stream has ended it returns nil, since only Recv can say why.
func send[Request, Response any](stream grpc.BidiStreamingClient[Request, Response], request *Request) error {
	if err := stream.Send(request); err != io.EOF {
		return err
	}
	return nil
}

// receive takes the next response of a stream that must have one.
func receive[Response any](stream interface{ Recv() (*Response, error) }) (*Response, error) {
	response, err := stream.Recv()
	if err == io.EOF {
		return nil, badAnswer("too few responses")
	}
	return response, err
}

func (c *conn) relay() pb.RelayServiceClient { return pb.NewRelayServiceClient(c) }

func (c *conn) directory() pb.DirectoryServiceClient { return pb.NewDirectoryServiceClient(c) }

// getLimits asks once. The limits that the SDK uses change only with the gateway's configuration.
func (c *conn) getLimits(ctx context.Context) (*pb.Limits, error) {
	if limits := c.limits.Load(); limits != nil {
		return limits, nil
	}
	response, err := call(ctx, c, c.relay().GetLimits, &pb.GetLimitsRequest{})
	if err != nil {
		return nil, err
	}
	if response.Limits.GetMaxBatchItems() == 0 || response.Limits.MaxWindow == 0 {
		return nil, badAnswer("limits of zero")
	}
	c.limits.Store(response.Limits)
	return response.Limits, nil
}
