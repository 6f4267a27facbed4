package smgate

import (
	"encoding/hex"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"

	"smgate/sdk/go/internal/envelope"
	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

const (
	defaultLifetime          = 30 * 24 * time.Hour
	defaultTransientLifetime = time.Minute
)

// An Address names one device, and so one mailbox, within a tenant.
type Address struct{ User, Device string }

func (a Address) String() string { return a.User + "/" + a.Device }

func (a Address) proto() *pb.Address { return &pb.Address{User: a.User, Device: a.Device} }

func addressOf(a *pb.Address) Address { return Address{a.GetUser(), a.GetDevice()} }

// A MessageID is unique among the messages of one device. Never use one for a second message: the
// first one's receipts would pass for the second's.
type MessageID [16]byte

// NamedID derives an id from the application's own name for a message.
func NamedID(name string) MessageID { return envelope.MessageID(name) }

// NumberedID derives an id from the application's own number for a message.
func NumberedID(number uint64) MessageID { return NamedID(strconv.FormatUint(number, 10)) }

// String returns the id in hex.
func (id MessageID) String() string { return hex.EncodeToString(id[:]) }

// Outgoing is a message to send. It needs either To or Group.
type Outgoing struct {
	To    string // A user. It reaches all that user's devices, and the sender's other ones.
	Group string // A group that the sender is in.
	Body  []byte

	ID          MessageID        // Random if zero.
	WantReceipt bool             // Each of the addressee's devices answers once it has handled the message.
	Metadata    []byte           // Up to 1,024 bytes, signed but readable by the gateway.
	Attachments []*pb.Attachment // Up to 64, already uploaded.
	Lifetime    time.Duration    // If zero, 30 days; or a minute if transient.
	Transient   bool             // Never stored: it reaches only the devices that are receiving now.

	// DirectToDevice encrypts with SM2 alone, to that one device of To. A [Backend] cannot use it.
	DirectToDevice string
}

// draft settles the id and the class. It leaves the expiry unset if the lifetime is.
func (m Outgoing) draft(from Address, now time.Time) (*pb.Draft, error) {
	if (m.To == "") == (m.Group == "") {
		return nil, newError(codes.InvalidArgument, ErrBadRequest, "a message needs either To or Group")
	}
	if m.Group != "" && m.DirectToDevice != "" {
		return nil, newError(codes.InvalidArgument, ErrBadRequest, "DirectToDevice needs To, not Group")
	}
	if err := envelope.CheckNames(from.User, from.Device, m.To+m.Group); err != nil {
		return nil, envelopeError(err)
	}
	draft := &pb.Draft{
		Sender:        from.proto(),
		Addressee:     &pb.Draft_User{User: m.To},
		MessageId:     m.ID[:],
		Plaintext:     m.Body,
		Metadata:      m.Metadata,
		ReceiptWanted: m.WantReceipt,
		DeliveryClass: pb.DeliveryClass_DELIVERY_CLASS_DURABLE,
		Attachments:   m.Attachments,
	}
	if m.Group != "" {
		draft.Addressee = &pb.Draft_Group{Group: m.Group}
	}
	if m.ID == (MessageID{}) {
		draft.MessageId = sm.Random(len(m.ID))
	}
	if m.Transient {
		draft.DeliveryClass = pb.DeliveryClass_DELIVERY_CLASS_TRANSIENT
	}
	if m.Lifetime != 0 {
		draft.ExpiresAtMs = now.Add(m.Lifetime).UnixMilli()
	}
	return draft, nil
}

// Sent is the gateway's promise to deliver a message.
type Sent struct {
	ID         MessageID // Set even if sending failed, once the message had one.
	AcceptedAt time.Time
	Duplicate  bool      // An earlier attempt was accepted, and nothing was stored twice.
	Skipped    []Address // Devices that will not get it, because their mailboxes are full.
}

// A Result is what became of one message of a batch.
type Result struct {
	Sent
	Err error
}

// A Message has been opened, and has passed every check.
type Message struct {
	ID          MessageID
	From        Address
	To, Group   string  // One is set.
	Role        pb.Role // Why this device gets it.
	Body        []byte
	Metadata    []byte
	Attachments []*pb.Attachment // For [Device.Download].
	SentAt      time.Time        // By the sender's clock.
	Transient   bool
}

// A Receipt proves that a device opened a message. The same one may come twice.
type Receipt struct {
	ID   MessageID
	From Address
}

// A Notice is the gateway's word that a device will never read a message.
type Notice struct {
	ID        MessageID
	Recipient Address
	Kind      pb.NoticeKind
}

// Unreadable stands for a delivery that was refused.
type Unreadable struct {
	Err error
	// Kept means that it may be readable later, as after [Device.Accept], so it stays in the mailbox.
	Kept bool
}
