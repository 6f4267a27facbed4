package envelope

import (
	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

// MessageID derives an id from an application's own name for a message.
func MessageID(name string) [IDSize]byte {
	return [IDSize]byte(sm.Hash("message-id", []byte(name)))
}

// Receipt returns the value with which reader acknowledges the sender's message.
func (s Sender) Receipt(id []byte, reader *pb.Address) []byte {
	return sm.Sum(s.salt(id, reader))
}

// RotationTranscript returns what a device's previous signing key signs to endorse its new keys.
func RotationTranscript(tenant string, device *pb.Address, version uint32, signingKey, encryptionKey []byte) []byte {
	return sm.Hash("rotation", []byte(tenant), []byte(device.User), []byte(device.Device),
		sm.U32(version), signingKey, encryptionKey)
}

func (s Sender) salt(id []byte, reader *pb.Address) []byte {
	return sm.MAC(s.ReceiptKey, "salt", []byte(s.Address.User), []byte(s.Address.Device),
		id, []byte(reader.GetUser()), []byte(reader.GetDevice()))[:saltSize]
}

func receiptHash(salt []byte) []byte { return sm.Sum(sm.Sum(salt)) }

func keyCommitment(id []byte, key [sm.KeySize]byte) []byte { return sm.Hash("key", id, key[:]) }

func headerHash(header []byte) []byte { return sm.Hash("header", header) }

func digest(e *pb.Envelope) []byte { return sm.Hash("digest", e.Header, e.Body) }

func place(digest []byte, c *pb.Capsule) [][]byte {
	return [][]byte{digest, []byte(c.Recipient.User), []byte(c.Recipient.Device), sm.U32(c.KeyVersion)}
}

func binding(digest []byte, c *pb.Capsule) []byte { return sm.Hash("binding", place(digest, c)...) }

func capsuleCheck(digest []byte, c *pb.Capsule) []byte {
	return sm.Hash("check", append(place(digest, c), c.Ciphertext, c.ReceiptHash)...)
}
