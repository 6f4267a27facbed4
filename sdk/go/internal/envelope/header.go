// Package envelope seals, checks and opens envelopes, as docs/envelope.md specifies.
package envelope

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

// IDSize is the size of a message's id, and of an attachment's.
const IDSize = 16

const (
	version          = 1
	maxHeaderSize    = 8192
	maxMetadataSize  = 1024
	maxAttachments   = 64
	maxNameSize      = 128
	endOfTime        = 253_402_300_800_000 // the year 10000, in milliseconds
	saltSize         = 16
	capsuleSize      = sm.EncryptOverhead + sm.KeySize + saltSize + sm.HashSize
	directPrefixSize = sm.HashSize + saltSize
)

// A Refusal says which rule of the specification an envelope breaks.
type Refusal struct {
	Reason  string // as in docs/api.md
	Message string
}

func (r *Refusal) Error() string { return r.Message }

func malformed(what string) error {
	return &Refusal{"MALFORMED_ENVELOPE", "the envelope is malformed: " + what}
}

func unsupported(what string, value any) error {
	return &Refusal{"UNSUPPORTED_VERSION", fmt.Sprintf("the envelope's %s, %v, is unknown; upgrade the SDK", what, value)}
}

// CheckNames refuses any text that cannot name a tenant, user, device or group.
func CheckNames(names ...string) error {
	for _, name := range names {
		if name == "" || len(name) > maxNameSize || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
			return &Refusal{"BAD_NAME", fmt.Sprintf("%.140q is not a name; use 1 to 128 bytes of UTF-8 with no control character", name)}
		}
	}
	return nil
}

func parseHeader(serialised []byte) (*pb.Header, error) {
	header := new(pb.Header)
	if len(serialised) > maxHeaderSize || proto.Unmarshal(serialised, header) != nil {
		return nil, malformed("its header is too long or does not parse")
	}
	return header, checkHeader(header)
}

// checkHeader applies rules 2 to 14, in their order.
func checkHeader(h *pb.Header) error {
	if h.Version != version {
		return unsupported("version", h.Version)
	}
	if err := checkSuite(h); err != nil {
		return err
	}
	switch h.DeliveryClass {
	case pb.DeliveryClass_DELIVERY_CLASS_DURABLE:
	case pb.DeliveryClass_DELIVERY_CLASS_TRANSIENT:
		if h.ReceiptWanted || len(h.AttachmentIds) > 0 {
			return malformed("a transient message can have no receipt and no attachment")
		}
	default:
		return unsupported("delivery class", h.DeliveryClass)
	}
	// At most one of the user and the group is set.
	if err := CheckNames(h.Tenant, h.Sender.GetUser(), h.Sender.GetDevice(), h.GetUser()+h.GetGroup()); err != nil {
		return err
	}
	switch {
	case h.SigningKeyVersion == 0:
		return malformed("it names no signing key")
	case len(h.MessageId) != IDSize:
		return malformed("its id does not have 16 bytes")
	case h.SentAtMs <= 0 || h.ExpiresAtMs <= h.SentAtMs || h.ExpiresAtMs >= endOfTime:
		return malformed("it must be sent after 1970, and expire after that and before the year 10000")
	case len(h.Metadata) > maxMetadataSize || len(h.AttachmentIds) > maxAttachments:
		return &Refusal{"TOO_LARGE", "a message can have at most 1,024 bytes of metadata and 64 attachments"}
	}
	for _, id := range h.AttachmentIds {
		if len(id) != IDSize {
			return malformed("an attachment's id does not have 16 bytes")
		}
	}
	return nil
}

func checkSuite(h *pb.Header) error {
	switch h.Suite {
	case pb.Suite_SUITE_SM2_SM4_GCM:
		if h.Direct != nil || len(h.KeyCommitment) != sm.HashSize {
			return malformed("SM2_SM4_GCM takes a key commitment and no direct recipient")
		}
		return nil
	case pb.Suite_SUITE_SM2_DIRECT:
		if len(h.KeyCommitment) > 0 || toGroup(h) || h.Direct.GetKeyVersion() == 0 || len(h.Direct.GetReceiptHash()) != sm.HashSize {
			return malformed("SM2_DIRECT takes one device of a user, and no key commitment")
		}
		return CheckNames(h.Direct.Device)
	default:
		return unsupported("suite", h.Suite)
	}
}

func toGroup(h *pb.Header) bool {
	_, ok := h.Addressee.(*pb.Header_Group)
	return ok
}
