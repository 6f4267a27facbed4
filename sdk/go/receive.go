package smgate

import (
	"context"
	"crypto/subtle"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc/codes"

	"smgate/sdk/go/internal/envelope"
	"smgate/sdk/go/internal/folder"
	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

// archiveMemory is how long an archive at least remembers a message, which may have expired.
const archiveMemory = 24 * time.Hour

// Handlers take a device's mail, one delivery at a time and in order, on the caller's goroutine.
//
// A delivery is acknowledged once its handler returns nil. It stays in the mailbox if the handler
// is nil or returns [ErrKeep]; it then blocks nothing, and comes again in the next call that
// receives. Any other error also leaves it there, and ends the call with that error.
type Handlers struct {
	OnMessage    func(Message) error // Only a crash can bring a message here twice.
	OnReceipt    func(Receipt) error
	OnNotice     func(Notice) error
	OnUnreadable func(Unreadable) error
}

// Receive handles waiting mail, and then new mail as it comes, until ctx ends. Once it has
// connected, it outlasts any outage. It never returns nil. If the gateway refuses an
// acknowledgement, the call ends with that error, and the delivery stays in the mailbox.
func (d *Device) Receive(ctx context.Context, handlers Handlers) error {
	return d.receive(ctx, handlers, true)
}

// ReceiveWaiting handles the mail that is waiting, and returns.
func (d *Device) ReceiveWaiting(ctx context.Context, handlers Handlers) error {
	return d.receive(ctx, handlers, false)
}

func (d *Device) receive(ctx context.Context, handlers Handlers, endless bool) error {
	if err := d.needGateway(); err != nil {
		return err
	}
	seen, err := d.folder.OpenSeen()
	if err != nil {
		return fileError(err)
	}
	defer seen.Close()
	s := subscriber{conn: d.conn, endless: endless, handle: (&inbox{device: d, seen: seen, handlers: handlers}).handlePage}
	return s.run(ctx)
}

// Open handles deliveries that a backend has carried, just as [Device.Receive] would, and returns
// the acknowledgements to carry back. With an error, it returns those of the deliveries before it.
// From its first call until [Device.Close], this Device is the one that is receiving.
func (d *Device) Open(ctx context.Context, deliveries []*pb.Delivery, handlers Handlers) (acks []*pb.Ack, err error) {
	d.opening.Lock()
	defer d.opening.Unlock()
	if d.seen == nil {
		if d.seen, err = d.folder.OpenSeen(); err != nil {
			return nil, fileError(err)
		}
	}
	acks, err = (&inbox{device: d, seen: d.seen, handlers: handlers}).handlePage(ctx, deliveries)
	if own := (handlerError{}); errors.As(err, &own) {
		err = own.error
	}
	return slices.DeleteFunc(acks, func(ack *pb.Ack) bool { return ack.GetPosition() == nil }), err
}

func (d *Device) releaseSeen() error {
	d.opening.Lock()
	defer d.opening.Unlock()
	seen := d.seen
	if d.seen = nil; seen == nil {
		return nil
	}
	return fileError(seen.Close())
}

// An inbox decides what becomes of each delivery.
type inbox struct {
	device   *Device
	seen     *folder.Seen
	handlers Handlers
	identity *folder.Identity
}

// handlePage is a [pageHandler].
func (in *inbox) handlePage(ctx context.Context, deliveries []*pb.Delivery) (acks []*pb.Ack, err error) {
	if len(deliveries) == 0 {
		return nil, nil
	}
	// Keys are stored before the gateway has them, so those read now open all that has come.
	if in.identity, err = in.device.folder.Identity(); err != nil {
		return nil, fileError(err)
	}
	acks, err = handleEach(in.handle)(ctx, deliveries)
	if err := in.seen.Sync(); err != nil {
		return nil, fileError(err)
	}
	return acks, err
}

func (in *inbox) handle(ctx context.Context, delivery *pb.Delivery) (*pb.Ack, error) {
	ack := &pb.Ack{Position: delivery.GetPosition()}
	refuse := func(err error) (*pb.Ack, error) { return offer(in.handlers.OnUnreadable, Unreadable{Err: err}, ack) }
	switch content := delivery.GetContent().(type) {
	case *pb.Delivery_Envelope:
		return in.handleEnvelope(ctx, delivery)
	case *pb.Delivery_Receipt:
		r := content.Receipt
		expected := in.device.sender(in.identity).Receipt(r.GetMessageId(), r.GetRecipient())
		if len(r.GetMessageId()) != envelope.IDSize || subtle.ConstantTimeCompare(r.Value, expected) == 0 {
			return refuse(newError(codes.InvalidArgument, ErrBadReceipt, "a receipt in the name of %q is false", addressOf(r.GetRecipient())))
		}
		return offer(in.handlers.OnReceipt, Receipt{MessageID(r.MessageId), addressOf(r.Recipient)}, ack)
	case *pb.Delivery_Notice:
		n := content.Notice
		if len(n.GetMessageId()) != envelope.IDSize {
			return refuse(badAnswer("a notice of no message"))
		}
		return offer(in.handlers.OnNotice, Notice{MessageID(n.MessageId), addressOf(n.Recipient), n.Kind}, ack)
	case *pb.Delivery_Error:
		ack.CannotOpen = true
		return refuse(ItemError(content.Error))
	default:
		return refuse(newError(codes.Unimplemented, ErrUnsupportedVersion, "a delivery is of an unknown kind; upgrade the SDK"))
	}
}

func (in *inbox) handleEnvelope(ctx context.Context, delivery *pb.Delivery) (*pb.Ack, error) {
	d := in.device
	if delivery.Role == pb.Role_ROLE_ARCHIVE && !d.options.archive {
		return in.keep(newError(codes.InvalidArgument, ErrWrongAddressee, "this is an archive's copy; load the device with AsArchive to read it"))
	}
	checked, err := envelope.Check(delivery.GetEnvelope())
	if err != nil {
		return in.reject(delivery, envelopeError(err))
	}
	header := checked.Header
	signingKey, err := d.signingKey(ctx, header)
	switch {
	case isAny(err, ErrPeerChanged, ErrOffline):
		return in.keep(err)
	case isAny(err, ErrUnknownUser, ErrBadSignature):
		return in.reject(delivery, err)
	case err != nil:
		return nil, err
	}
	reader := envelope.Reader{Tenant: d.tenant, Address: d.address.proto(), Keys: in.identity.EncryptionKeys, Archive: d.options.archive}
	opened, err := checked.Open(signingKey, reader)
	if err != nil {
		return in.reject(delivery, envelopeError(err))
	}
	return in.release(delivery, header, opened, checked.Role(reader, delivery.Role))
}

// release hands a good message over, unless it has expired or has been handled before.
func (in *inbox) release(delivery *pb.Delivery, header *pb.Header, opened *envelope.Opened, role pb.Role) (*pb.Ack, error) {
	ack := &pb.Ack{Position: delivery.Position}
	if header.ReceiptWanted && role == pb.Role_ROLE_RECIPIENT {
		ack.Receipt = opened.Receipt
	}
	message := Message{
		ID:          MessageID(header.MessageId),
		From:        addressOf(header.Sender),
		To:          header.GetUser(),
		Group:       header.GetGroup(),
		Role:        role,
		Body:        opened.Message,
		Metadata:    header.Metadata,
		Attachments: opened.Attachments,
		SentAt:      time.UnixMilli(header.SentAtMs),
		Transient:   header.DeliveryClass == pb.DeliveryClass_DELIVERY_CLASS_TRANSIENT,
	}
	now, expiry := time.Now().UnixMilli(), header.ExpiresAtMs
	if in.device.options.archive && !message.Transient {
		expiry = max(expiry, now+archiveMemory.Milliseconds())
	}
	mark := markOf(header, opened)
	if in.seen.Has(mark) {
		// This sealing could be replayed for longer than the first.
		in.seen.Add(mark, time.UnixMilli(expiry), message.Transient)
		return ack, nil
	}
	if expiry <= now {
		return in.keep(newError(codes.OutOfRange, ErrExpired, "a message from %s has expired; if that is unexpected, check the clock", message.From))
	}
	ack, err := offer(in.handlers.OnMessage, message, ack)
	if ack != nil {
		in.seen.Add(mark, time.UnixMilli(expiry), message.Transient)
	}
	return ack, err
}

// markOf goes by the content and not by the envelope, so a message sealed twice is still one.
func markOf(header *pb.Header, opened *envelope.Opened) folder.Mark {
	items := [][]byte{
		[]byte(header.Sender.User), []byte(header.Sender.Device), header.MessageId,
		[]byte(header.GetUser()), []byte(header.GetGroup()), header.Metadata, opened.Message,
	}
	return folder.Mark(sm.Hash("seen", append(items, header.AttachmentIds...)...))
}

// reject refuses an envelope for good, and has its sender told; unless a newer SDK could read it.
func (in *inbox) reject(delivery *pb.Delivery, why error) (*pb.Ack, error) {
	if errors.Is(why, ErrUnsupportedVersion) {
		return in.keep(why)
	}
	return offer(in.handlers.OnUnreadable, Unreadable{Err: why}, &pb.Ack{Position: delivery.Position, CannotOpen: true})
}

func (in *inbox) keep(why error) (*pb.Ack, error) {
	return offer(in.handlers.OnUnreadable, Unreadable{Err: why, Kept: true}, nil)
}
