package smgate

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
	"google.golang.org/grpc/status"
)

// maxResponseSize fits the longest message that a gateway can be set to take, 64 MiB.
const maxResponseSize = 72 << 20

// Pings find a connection that was silently cut. Devices are many, and each ping costs the gateway.
const (
	betweenPings       = 30 * time.Second
	betweenDevicePings = 90 * time.Second
)

// gateways is a [channel] to whichever gateway of a deployment serves. gRPC passes over those that
// do not answer. This also moves on from one that answers UNAVAILABLE, as it does without its store.
type gateways struct {
	// Each tries all the addresses, starting at its own.
	channels []*grpc.ClientConn
	// turn counts the channels that have been given up, and so picks the one in use.
	turn atomic.Uint64
}

func parseContact(addresses []string, rootPEM string) (*x509.CertPool, error) {
	roots := x509.NewCertPool()
	if len(addresses) == 0 || !roots.AppendCertsFromPEM([]byte(rootPEM)) {
		return nil, errors.New("it lacks the gateway's address or TLS root")
	}
	return roots, nil
}

// newChannel connects at the first call.
func newChannel(addresses []string, rootPEM string, pings time.Duration) (channel, error) {
	roots, err := parseContact(addresses, rootPEM)
	if err != nil {
		return nil, err
	}
	g := new(gateways)
	for first := range addresses {
		one, err := dial(slices.Concat(addresses[first:], addresses[:first]), roots, pings)
		if err != nil {
			return nil, errors.Join(err, g.Close())
		}
		g.channels = append(g.channels, one)
	}
	return g, nil
}

// dial makes a channel to the first address that answers.
func dial(addresses []string, roots *x509.CertPool, pings time.Duration) (*grpc.ClientConn, error) {
	var state resolver.State
	for _, address := range addresses {
		state.Addresses = append(state.Addresses, resolver.Address{Addr: address, ServerName: address})
	}
	list := manual.NewBuilderWithScheme("smgate")
	list.InitialState(state)
	return grpc.NewClient("smgate:///"+addresses[0],
		grpc.WithResolvers(list),
		grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: roots})),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxResponseSize)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pings, Timeout: 20 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: firstDelay, Multiplier: 2, Jitter: 0.2, MaxDelay: longestDelay},
			MinConnectTimeout: 10 * time.Second,
		}))
}

// pick returns the channel in use, and a function to pass its calls' errors through.
func (g *gateways) pick() (*grpc.ClientConn, func(error) error) {
	turn := g.turn.Load()
	return g.channels[turn%uint64(len(g.channels))], func(err error) error {
		if status.Code(err) == codes.Unavailable {
			g.turn.CompareAndSwap(turn, turn+1)
		}
		return err
	}
}

// Invoke implements [grpc.ClientConnInterface].
func (g *gateways) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	current, note := g.pick()
	return note(current.Invoke(ctx, method, request, response, options...))
}

// NewStream implements [grpc.ClientConnInterface].
func (g *gateways) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	current, note := g.pick()
	raw, err := current.NewStream(ctx, desc, method, options...)
	if err != nil {
		return nil, note(err)
	}
	return &stream{raw, note}, nil
}

// Close implements [io.Closer].
func (g *gateways) Close() (err error) {
	for _, one := range g.channels {
		err = errors.Join(err, one.Close())
	}
	return err
}
