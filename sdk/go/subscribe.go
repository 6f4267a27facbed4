package smgate

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	pb "smgate/sdk/go/smgatev1"
)

// ErrKeep is for a handler to return. The delivery stays in its mailbox, and receiving goes on.
var ErrKeep = errors.New("smgate: leave this delivery in its mailbox")

const (
	deliveryWindow = 1024
	// farewell is how long acknowledgements may hold up a receiver whose context has ended.
	farewell = 2 * time.Second
)

// A pageHandler deals with deliveries in order, up to the first that fails. For each that it dealt
// with it returns the acknowledgement, or nil if there is to be none.
type pageHandler func(ctx context.Context, deliveries []*pb.Delivery) ([]*pb.Ack, error)

// A subscriber reads mailboxes over as many streams, one after another, as it takes.
type subscriber struct {
	conn      *conn
	mailboxes []*pb.Address
	feed      string
	endless   bool // or else it stops once it has caught up
	handle    pageHandler

	after     *pb.Position // of the last delivery dealt with
	unsettled []*pb.Ack    // not yet known to be on the gateway's disk, in order
}

func (s *subscriber) run(ctx context.Context) error {
	limits, err := s.conn.getLimits(ctx)
	if err != nil {
		return err
	}
	// The stream outlives ctx until the last acknowledgements are in, since a feed would
	// otherwise give what they cover to another worker.
	streams, closeStreams := context.WithCancel(context.WithoutCancel(ctx))
	defer closeStreams()
	err = s.conn.persist(ctx, s.endless, func(ctx context.Context, answered func()) error {
		for {
			if err := s.read(ctx, streams, limits, answered); err != errClogged {
				return err
			}
		}
	})
	if err == nil {
		refused, err := s.conn.acknowledge(ctx, s.mailboxes, s.unsettled)
		return cmp.Or(err, firstRefusal(refused))
	}
	// Whatever is not acknowledged in time comes again.
	parting, cancel := context.WithTimeout(streams, farewell)
	defer cancel()
	s.conn.acknowledge(parting, s.mailboxes, s.unsettled)
	return err
}

// firstRefusal passes over positions from before a restore, whose mail comes again under new ones.
func firstRefusal(refused []*pb.AckFailure) error {
	for _, failure := range refused {
		if err := ItemError(failure.Error); err != nil && !isAny(err, "WRONG_EPOCH") {
			return err
		}
	}
	return nil
}

// errClogged ends a stream whose window is filling with mail that is kept. The next starts after it.
var errClogged = errors.New("the window is clogged")

// read reads one stream, which stays open until streams ends if it is to be the last.
func (s *subscriber) read(ctx, streams context.Context, limits *pb.Limits, answered func()) (err error) {
	open, closeStream := context.WithCancel(streams)
	defer func() {
		if err == errClogged || s.conn.retryable(err) {
			closeStream()
		}
	}()
	stopWatching := context.AfterFunc(ctx, closeStream)
	defer func() { stopWatching() }()

	stream, err := s.conn.relay().Subscribe(open)
	if err != nil {
		return err
	}
	start := &pb.Subscription{Mailboxes: s.mailboxes, Feed: s.feed, Window: min(deliveryWindow, limits.MaxWindow)}
	if s.feed == "" {
		start.After = s.after
	}
	if err := send(stream, &pb.SubscribeRequest{Start: start}); err != nil {
		return err
	}
	var settled uint64
	var kept uint32
	for unsent := s.unsettled; ; {
		for acks := range slices.Chunk(unsent, int(limits.MaxBatchItems)) {
			if err := send(stream, &pb.SubscribeRequest{Acks: acks}); err != nil {
				return err
			}
		}
		page, err := receive(stream)
		if err != nil {
			return err
		}
		answered()
		if page.AcksSettled > settled {
			s.unsettled = s.unsettled[min(page.AcksSettled-settled, uint64(len(s.unsettled))):]
			settled = page.AcksSettled
		}
		if err := firstRefusal(page.AckFailures); err != nil {
			return handlerError{err} // A new stream would start after the mail that is left.
		}

		stopWatching()
		acks, err := s.handle(ctx, page.Deliveries)
		unsent = nil
		for i, ack := range acks {
			position := page.Deliveries[i].Position
			if position == nil {
				continue // It is transient.
			}
			if s.after = position; ack == nil {
				kept++
			} else {
				unsent = append(unsent, ack)
			}
		}
		s.unsettled = append(s.unsettled, unsent...)
		switch {
		case err != nil || (page.CaughtUp && !s.endless):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case s.feed == "" && kept > start.Window/2:
			return errClogged
		}
		stopWatching = context.AfterFunc(ctx, closeStream)
	}
}

// acknowledge returns once the acknowledgements are on disk, with those that were refused.
func (c *conn) acknowledge(ctx context.Context, mailboxes []*pb.Address, acks []*pb.Ack) (refused []*pb.AckFailure, err error) {
	if len(acks) == 0 {
		return nil, nil
	}
	limits, err := c.getLimits(ctx)
	if err != nil {
		return nil, err
	}
	err = c.retry(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stream, err := c.relay().Subscribe(ctx)
		if err != nil {
			return err
		}
		// What this stream delivers is ignored, and so stays in its mailbox.
		start := &pb.Subscription{Mailboxes: mailboxes, Window: 1}
		for batch := range slices.Chunk(acks, int(limits.MaxBatchItems)) {
			if err := send(stream, &pb.SubscribeRequest{Start: start, Acks: batch}); err != nil {
				return err
			}
			start = nil
		}
		stream.CloseSend()
		for refused = nil; ; {
			page, err := stream.Recv()
			if err == io.EOF {
				return nil
			}
			if err != nil {
				return err
			}
			refused = append(refused, page.AckFailures...)
		}
	})
	return refused, err
}

// handleEach makes a [pageHandler] of a function that acknowledges one delivery.
func handleEach(handle func(context.Context, *pb.Delivery) (*pb.Ack, error)) pageHandler {
	return func(ctx context.Context, deliveries []*pb.Delivery) (acks []*pb.Ack, err error) {
		for _, delivery := range deliveries {
			if ctx.Err() != nil {
				return acks, ctx.Err()
			}
			ack, err := handle(ctx, delivery)
			if err != nil {
				return acks, err
			}
			acks = append(acks, ack)
		}
		return acks, nil
	}
}

// offer calls an application's handler, and returns ack unless the delivery is to stay.
func offer[Item any](handler func(Item) error, item Item, ack *pb.Ack) (*pb.Ack, error) {
	if handler == nil {
		return nil, nil
	}
	switch err := handler(item); {
	case err == nil:
		return ack, nil
	case errors.Is(err, ErrKeep):
		return nil, nil
	default:
		return nil, handlerError{err}
	}
}
