package envelope

import (
	"bytes"
	"crypto/subtle"
	"slices"

	"google.golang.org/protobuf/proto"

	"smgate/sdk/go/internal/chunk"
	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

var (
	errWrongAddressee = &Refusal{"WRONG_ADDRESSEE", "the envelope is not for this device"}
	// Every failure once a private key is in use is this one, so that none is an oracle.
	errCannotOpen = &Refusal{"CANNOT_OPEN", "the envelope cannot be opened; ask its sender for another"}
)

// A Reader is a device, with the secrets that it opens with.
type Reader struct {
	Tenant  string
	Address *pb.Address
	Keys    []*sm.PrivateKey // its encryption keys, from version 1
	Archive bool             // on its own application's word
}

// Checked is an envelope that has passed the checks that need no key, 1 to 5.
type Checked struct {
	Header   *pb.Header
	envelope *pb.Envelope
}

// Opened is what an envelope held.
type Opened struct {
	Message     []byte
	Attachments []*pb.Attachment
	Receipt     []byte
}

// Check makes checks 1 to 5. The header then says whose signing key [Checked.Open] needs.
func Check(e *pb.Envelope) (*Checked, error) {
	header, err := parseHeader(e.GetHeader())
	if err != nil {
		return nil, err
	}
	if err := checkSizes(e, header); err != nil {
		return nil, err
	}
	if !bytes.Equal(e.Digest, digest(e)) {
		return nil, &Refusal{"BAD_DIGEST", "the envelope's header or body changed after it was sealed"}
	}
	for _, c := range e.Capsules {
		if !bytes.Equal(c.Check, capsuleCheck(e.Digest, c)) {
			return nil, &Refusal{"BAD_CHECK", "a capsule changed after it was sealed"}
		}
	}
	return &Checked{header, e}, nil
}

func checkSizes(e *pb.Envelope, h *pb.Header) error {
	if len(e.Digest) != sm.HashSize || len(e.Signature) != sm.SignatureSize || len(e.Body) < sm.TagSize {
		return malformed("its digest, signature or body has the wrong size")
	}
	if h.Direct != nil && (len(e.Body) < sm.EncryptOverhead+directPrefixSize || len(e.Capsules) > 0) {
		return malformed("SM2_DIRECT takes a body of at least 145 bytes, and no capsule")
	}
	for _, c := range e.Capsules {
		if err := CheckNames(c.GetRecipient().GetUser(), c.GetRecipient().GetDevice()); err != nil {
			return err
		}
		if len(c.Ciphertext) != capsuleSize || len(c.ReceiptHash) != sm.HashSize || len(c.Check) != sm.HashSize {
			return malformed("a part of a capsule has the wrong size")
		}
	}
	return nil
}

// Open makes checks 6 to 14, and releases nothing unless all pass.
func (c *Checked) Open(signingKey []byte, reader Reader) (*Opened, error) {
	if !sm.Verify(signingKey, c.envelope.Digest, c.envelope.Signature) {
		return nil, &Refusal{"BAD_SIGNATURE", "the envelope was not signed by the device that it names"}
	}
	if c.Header.Tenant != reader.Tenant {
		return nil, errWrongAddressee
	}
	decrypt := c.decryptHybrid
	if c.Header.Direct != nil {
		decrypt = c.decryptDirect
	}
	message, salt, err := decrypt(reader)
	if err != nil {
		return nil, err
	}
	if len(c.Header.AttachmentIds) == 0 {
		return &Opened{Message: message, Receipt: sm.Sum(salt)}, nil
	}
	var content pb.Content
	named := func(a *pb.Attachment, id []byte) bool { return chunk.WellFormed(a) && bytes.Equal(a.Id, id) }
	if proto.Unmarshal(message, &content) != nil || !slices.EqualFunc(content.Attachments, c.Header.AttachmentIds, named) {
		return nil, errCannotOpen
	}
	return &Opened{content.Message, content.Attachments, sm.Sum(salt)}, nil
}

// Role says why reader gets the envelope. The header does not list a group's members, so there an
// archive takes the word of the delivery, which is claimed.
func (c *Checked) Role(reader Reader, claimed pb.Role) pb.Role {
	h := c.Header
	switch {
	case h.GetUser() == reader.Address.User:
		return pb.Role_ROLE_RECIPIENT
	case h.Sender.User == reader.Address.User:
		if reader.Archive && h.Sender.Device == reader.Address.Device {
			return pb.Role_ROLE_ARCHIVE
		}
		return pb.Role_ROLE_SENDER_COPY
	case toGroup(h) && (!reader.Archive || claimed != pb.Role_ROLE_ARCHIVE):
		return pb.Role_ROLE_RECIPIENT
	default:
		return pb.Role_ROLE_ARCHIVE
	}
}

func (c *Checked) decryptHybrid(reader Reader) (message, salt []byte, err error) {
	h, e, me := c.Header, c.envelope, reader.Address
	i := slices.IndexFunc(e.Capsules, func(c *pb.Capsule) bool {
		return c.Recipient.User == me.User && c.Recipient.Device == me.Device
	})
	if i < 0 || !(me.User == h.GetUser() || me.User == h.Sender.User || toGroup(h) || reader.Archive) {
		return nil, nil, errWrongAddressee
	}
	capsule := e.Capsules[i]

	plaintext, good := reader.decrypt(capsule.KeyVersion, capsule.Ciphertext)
	key := [sm.KeySize]byte(plaintext)
	salt = plaintext[sm.KeySize:][:saltSize]
	good &= subtle.ConstantTimeCompare(plaintext[sm.KeySize+saltSize:], binding(e.Digest, capsule))
	good &= subtle.ConstantTimeCompare(h.KeyCommitment, keyCommitment(h.MessageId, key))
	message, err = sm.GCM(key).Open(nil, make([]byte, sm.NonceSize), e.Body, e.Header)
	good &= subtle.ConstantTimeCompare(capsule.ReceiptHash, receiptHash(salt))
	if good == 0 || err != nil {
		return nil, nil, errCannotOpen
	}
	return message, salt, nil
}

func (c *Checked) decryptDirect(reader Reader) (message, salt []byte, err error) {
	direct := c.Header.Direct
	if reader.Address.User != c.Header.GetUser() || reader.Address.Device != direct.Device {
		return nil, nil, errWrongAddressee
	}
	plaintext, good := reader.decrypt(direct.KeyVersion, c.envelope.Body)
	salt = plaintext[sm.HashSize:directPrefixSize]
	good &= subtle.ConstantTimeCompare(plaintext[:sm.HashSize], headerHash(c.envelope.Header))
	good &= subtle.ConstantTimeCompare(direct.ReceiptHash, receiptHash(salt))
	if good == 0 {
		return nil, nil, errCannotOpen
	}
	return plaintext[directPrefixSize:], salt, nil
}

// decrypt returns the plaintext and 1; or else as many zeros and 0, so that the later checks still run.
func (r Reader) decrypt(version uint32, ciphertext []byte) (plaintext []byte, good int) {
	if version >= 1 && uint64(version) <= uint64(len(r.Keys)) {
		if plaintext, ok := r.Keys[version-1].Decrypt(ciphertext); ok {
			return plaintext, 1
		}
	}
	return make([]byte, len(ciphertext)-sm.EncryptOverhead), 0
}
