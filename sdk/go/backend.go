package smgate

import (
	"context"
	"errors"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "smgate/sdk/go/smgatev1"
)

// A Backend is a tenant's own server, such as its IM server. It keeps no state and pins nothing.
//
// Its methods retry and reconnect as those of a [Device] do. Its stubs carry the token and fail
// with an [*Error], but make each call only once.
type Backend struct {
	Directory pb.DirectoryServiceClient
	Crypto    pb.CryptoServiceClient

	conn *conn
}

// LoadBackend is [NewBackend] for a credential's file, such as `smgate tenant token create` writes.
func LoadBackend(path string, options ...Option) (*Backend, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fileError(err)
	}
	credential := new(pb.Credential)
	// The parser's own words are left out, since they may quote the token.
	if (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(text, credential) != nil {
		return nil, newError(codes.InvalidArgument, ErrBadCredential, "%s is not a credential; make one with `smgate tenant token create`", path)
	}
	return NewBackend(credential, options...)
}

// NewBackend returns a backend that connects when it first needs to.
func NewBackend(credential *pb.Credential, options ...Option) (*Backend, error) {
	if credential.GetToken() == "" {
		return nil, newError(codes.InvalidArgument, ErrBadCredential, "the credential has no token")
	}
	channel, err := newChannel(credential.Contact.GetAddresses(), credential.Contact.GetTlsRoot(), betweenPings)
	if err != nil {
		return nil, newError(codes.InvalidArgument, ErrBadCredential, "the credential is damaged: %w", err)
	}
	c := &conn{channel: channel, tokens: bearer(credential.Token), patience: newOptions(options).patience}
	return &Backend{Directory: c.directory(), Crypto: pb.NewCryptoServiceClient(c), conn: c}, nil
}

// Close ends the backend's connection, and with it any call in progress.
func (b *Backend) Close() error { return b.conn.channel.Close() }

// Conn returns the connection, for any other stub. With the operator's credential it serves
// [pb.NewAdminServiceClient].
func (b *Backend) Conn() grpc.ClientConnInterface { return b.conn }

// Send has the gateway seal and send a message, from a device whose keys it holds. It returns once
// the message is on disk. After [ErrOutcomeUnknown], send the same message under the same id.
func (b *Backend) Send(ctx context.Context, from Address, message Outgoing) (Sent, error) {
	if message.DirectToDevice != "" {
		return Sent{}, newError(codes.InvalidArgument, ErrBadRequest, "only a device that holds its keys can use DirectToDevice")
	}
	draft, err := message.draft(from, time.Now())
	if err != nil {
		return Sent{}, err
	}
	result := b.Submit(ctx, &pb.Submission{Content: &pb.Submission_Draft{Draft: draft}})[0]
	return result.Sent, result.Err
}

// Submit sends any users' drafts and envelopes, in batches, and returns a result for each. They keep
// their order, except that one which has to be retried may follow later ones.
func (b *Backend) Submit(ctx context.Context, submissions ...*pb.Submission) []Result {
	results := make([]Result, len(submissions))
	parcels := make([]*parcel, len(submissions))
	for i, submission := range submissions {
		parcels[i] = &parcel{submission: submission, result: &results[i]}
		// An envelope whose header does not parse is for the gateway to refuse.
		var header pb.Header
		proto.Unmarshal(submission.GetEnvelope().GetHeader(), &header)
		copy(results[i].ID[:], append(header.MessageId, submission.GetDraft().GetMessageId()...))
	}
	b.conn.submit(ctx, parcels)
	return results
}

// A Subscription says what mail a backend reads.
type Subscription struct {
	// Mailboxes is all that the token covers if it is empty, devices added later included.
	Mailboxes []Address
	// Feed, if set, shares the mailboxes out among all the workers that give this name. Each mailbox
	// is with one worker at a time, and so stays in order.
	Feed string
}

// Receive calls handle for each delivery, in order, until ctx ends or handle fails. Once it has
// connected, it outlasts any outage, after which a delivery may come twice. It never returns nil.
//
// A delivery is acknowledged once handle returns nil, with its receipt if the gateway opened it. For
// an envelope that an app is to open, return [ErrKeep], and give the app's answer to
// [Backend.Acknowledge]. In a feed, what is kept takes up the worker's window until then.
func (b *Backend) Receive(ctx context.Context, subscription Subscription, handle func(*pb.Delivery) error) error {
	return b.subscriber(subscription, handle, true).run(ctx)
}

// ReceiveWaiting is like [Backend.Receive], but returns once it has handled the mail that was waiting.
func (b *Backend) ReceiveWaiting(ctx context.Context, subscription Subscription, handle func(*pb.Delivery) error) error {
	return b.subscriber(subscription, handle, false).run(ctx)
}

func (b *Backend) subscriber(s Subscription, handle func(*pb.Delivery) error, endless bool) *subscriber {
	acknowledge := func(_ context.Context, delivery *pb.Delivery) (*pb.Ack, error) {
		return offer(handle, delivery, &pb.Ack{
			Position:   delivery.Position,
			Receipt:    delivery.GetOpened().GetReceipt(),
			CannotOpen: delivery.GetError() != nil,
		})
	}
	return &subscriber{conn: b.conn, mailboxes: addressProtos(s.Mailboxes), feed: s.Feed, endless: endless, handle: handleEach(acknowledge)}
}

// Acknowledge carries back what [Device.Open] gave the app of that mailbox, and returns once it is
// on disk. It can remove nothing from any other mailbox.
func (b *Backend) Acknowledge(ctx context.Context, mailbox Address, acks ...*pb.Ack) error {
	refused, err := b.conn.acknowledge(ctx, []*pb.Address{mailbox.proto()}, acks)
	for _, failure := range refused {
		err = errors.Join(err, ItemError(failure.Error))
	}
	return err
}

// WatchMail calls handle for each of the mailboxes that has messages waiting, and again when it gets
// another, until ctx ends or handle fails. No mailboxes means all that the token covers. After an
// outage it starts again with all that have messages.
func (b *Backend) WatchMail(ctx context.Context, mailboxes []Address, handle func(mailbox Address, messages int) error) error {
	request := &pb.WatchMailRequest{Mailboxes: addressProtos(mailboxes)}
	return watch(ctx, b.conn, b.conn.relay().WatchMail, request, func(news *pb.WatchMailResponse) error {
		for _, waiting := range news.Waiting {
			if err := handle(addressOf(waiting.Mailbox), int(waiting.Messages)); err != nil {
				return err
			}
		}
		return nil
	})
}

// WatchDirectory calls handle with each page of the changes after cursor, or of the whole directory
// if that is empty, until ctx ends or handle fails. After an outage it resumes by itself. Store each
// page's cursor with its changes, to resume after a restart.
func (b *Backend) WatchDirectory(ctx context.Context, cursor string, handle func(*pb.WatchDirectoryResponse) error) error {
	request := &pb.WatchDirectoryRequest{Cursor: cursor}
	return watch(ctx, b.conn, b.Directory.WatchDirectory, request, func(page *pb.WatchDirectoryResponse) error {
		request.Cursor = page.Cursor
		return handle(page)
	})
}

// Upload is [Device.Upload], for any device that the token covers.
func (b *Backend) Upload(ctx context.Context, uploader Address, upload *Upload) error {
	return b.conn.upload(ctx, uploader, upload)
}

// UploadFile is [Device.UploadFile], for any device that the token covers.
func (b *Backend) UploadFile(ctx context.Context, uploader Address, path string) (*pb.Attachment, error) {
	return b.conn.uploadFile(ctx, uploader, path)
}

// Download is [Device.Download], for any device that the token covers.
func (b *Backend) Download(ctx context.Context, reader Address, attachment *pb.Attachment, path string) error {
	return b.conn.download(ctx, reader, attachment, path)
}

// watch keeps a stream of responses open. Each new stream starts with request as it then stands.
func watch[Request, Response any](ctx context.Context, c *conn,
	method func(context.Context, *Request, ...grpc.CallOption) (grpc.ServerStreamingClient[Response], error),
	request *Request, handle func(*Response) error,
) error {
	return c.persist(ctx, true, func(ctx context.Context, answered func()) error {
		stream, err := method(ctx, request)
		if err != nil {
			return err
		}
		for {
			response, err := receive(stream)
			if err != nil {
				return err
			}
			answered()
			if err := handle(response); err != nil {
				return handlerError{err}
			}
		}
	})
}

func addressProtos(addresses []Address) (protos []*pb.Address) {
	for _, address := range addresses {
		protos = append(protos, address.proto())
	}
	return protos
}
