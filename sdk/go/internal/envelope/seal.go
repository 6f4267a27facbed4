package envelope

import (
	"crypto/rand"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"smgate/sdk/go/internal/chunk"
	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

// A Sender is a device, with the secrets that it seals with.
type Sender struct {
	Tenant     string
	Address    *pb.Address
	KeyVersion uint32
	SigningKey *sm.PrivateKey
	ReceiptKey []byte
}

// A Recipient is a device to seal for, with its current encryption key.
type Recipient struct {
	Address *pb.Address
	Key     *pb.VersionedKey
}

// Seal seals the draft in SM2_SM4_GCM. The draft's class and expiry must be set.
func Seal(from Sender, draft *pb.Draft, sentAtMs int64, to []Recipient) (*pb.Envelope, error) {
	return sealer{from, rand.Reader, proto.Marshal}.hybrid(draft, sentAtMs, to)
}

// SealDirect is like [Seal], in SM2_DIRECT.
func SealDirect(from Sender, draft *pb.Draft, sentAtMs int64, to Recipient) (*pb.Envelope, error) {
	return sealer{from, rand.Reader, proto.Marshal}.direct(draft, sentAtMs, to)
}

// A sealer holds the choices that the specification leaves free, so that its vectors can fix them.
type sealer struct {
	Sender
	random    io.Reader
	serialise func(proto.Message) ([]byte, error)
}

func (s sealer) hybrid(draft *pb.Draft, sentAtMs int64, to []Recipient) (*pb.Envelope, error) {
	var key [sm.KeySize]byte
	if _, err := io.ReadFull(s.random, key[:]); err != nil {
		return nil, err
	}
	header := s.header(draft, sentAtMs)
	header.Suite = pb.Suite_SUITE_SM2_SM4_GCM
	header.KeyCommitment = keyCommitment(draft.MessageId, key)
	e, err := s.sign(header, draft, func(header, message []byte) ([]byte, error) {
		return sm.GCM(key).Seal(nil, make([]byte, sm.NonceSize), message, header), nil
	})
	if err != nil {
		return nil, err
	}
	for _, reader := range to {
		salt := s.salt(draft.MessageId, reader.Address)
		c := &pb.Capsule{Recipient: reader.Address, KeyVersion: reader.Key.GetVersion(), ReceiptHash: receiptHash(salt)}
		if c.Ciphertext, err = s.encrypt(reader, key[:], salt, binding(e.Digest, c)); err != nil {
			return nil, err
		}
		c.Check = capsuleCheck(e.Digest, c)
		e.Capsules = append(e.Capsules, c)
	}
	return e, nil
}

func (s sealer) direct(draft *pb.Draft, sentAtMs int64, to Recipient) (*pb.Envelope, error) {
	salt := s.salt(draft.MessageId, to.Address)
	header := s.header(draft, sentAtMs)
	header.Suite = pb.Suite_SUITE_SM2_DIRECT
	header.Direct = &pb.DirectRecipient{Device: to.Address.Device, KeyVersion: to.Key.GetVersion(), ReceiptHash: receiptHash(salt)}
	return s.sign(header, draft, func(header, message []byte) ([]byte, error) {
		return s.encrypt(to, headerHash(header), salt, message)
	})
}

// header returns the fields that both suites share.
func (s sealer) header(draft *pb.Draft, sentAtMs int64) *pb.Header {
	h := &pb.Header{
		Version:           version,
		Tenant:            s.Tenant,
		Sender:            s.Address,
		SigningKeyVersion: s.KeyVersion,
		Addressee:         &pb.Header_User{User: draft.GetUser()},
		MessageId:         draft.MessageId,
		SentAtMs:          sentAtMs,
		ExpiresAtMs:       draft.ExpiresAtMs,
		DeliveryClass:     draft.DeliveryClass,
		ReceiptWanted:     draft.ReceiptWanted,
		Metadata:          draft.Metadata,
	}
	if group := draft.GetGroup(); group != "" {
		h.Addressee = &pb.Header_Group{Group: group}
	}
	for _, attachment := range draft.Attachments {
		h.AttachmentIds = append(h.AttachmentIds, attachment.GetId())
	}
	return h
}

// sign returns an envelope with everything but capsules.
func (s sealer) sign(h *pb.Header, draft *pb.Draft, encrypt func(header, message []byte) ([]byte, error)) (*pb.Envelope, error) {
	if err := checkHeader(h); err != nil {
		return nil, err
	}
	message, err := content(draft)
	if err != nil {
		return nil, err
	}
	e := new(pb.Envelope)
	if e.Header, err = s.serialise(h); err != nil {
		return nil, err
	}
	if e.Body, err = encrypt(e.Header, message); err != nil {
		return nil, err
	}
	e.Digest = digest(e)
	e.Signature, err = s.SigningKey.Sign(e.Digest)
	return e, err
}

func (s sealer) encrypt(to Recipient, parts ...[]byte) ([]byte, error) {
	ciphertext, err := sm.Encrypt(s.random, to.Key.GetKey(), slices.Concat(parts...))
	if err != nil {
		return nil, &Refusal{"BAD_KEY", fmt.Sprintf("cannot seal for %s/%s: %v", to.Address.User, to.Address.Device, err)}
	}
	return ciphertext, nil
}

func content(draft *pb.Draft) ([]byte, error) {
	if len(draft.Attachments) == 0 {
		return draft.Plaintext, nil
	}
	for _, attachment := range draft.Attachments {
		if !chunk.WellFormed(attachment) {
			return nil, malformed("a part of an attachment has the wrong size")
		}
	}
	return proto.Marshal(&pb.Content{Message: draft.Plaintext, Attachments: draft.Attachments})
}
