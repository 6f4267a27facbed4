// Package chunk encrypts and checks the chunks of an attachment, as docs/attachments.md specifies.
package chunk

import (
	"bytes"
	"crypto/cipher"
	"unicode/utf8"

	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

// Sizes, in bytes.
const (
	PieceSize   = 65536
	MaxFileSize = 2 << 30
	MaxNameSize = 1024

	idSize = 16
)

// WellFormed reports whether every part of the attachment has a size that the format allows.
func WellFormed(a *pb.Attachment) bool {
	return len(a.GetId()) == idSize && len(a.Key) == sm.KeySize && len(a.Digest) == sm.HashSize &&
		len(a.Name) <= MaxNameSize && utf8.ValidString(a.Name) && a.Size <= MaxFileSize
}

// A Cipher works on the chunks of one attachment.
type Cipher struct {
	id         []byte
	size       uint64
	aead       cipher.AEAD
	associated []byte
}

// NewCipher takes an attachment that is well formed, its digest aside.
func NewCipher(a *pb.Attachment) *Cipher {
	return &Cipher{a.Id, a.Size, sm.GCM([sm.KeySize]byte(a.Key)), sm.Fields("attachment", a.Id, sm.U64(a.Size))}
}

// Count returns the number of chunks. An empty file has one.
func (c *Cipher) Count() uint32 { return max(1, uint32((c.size+PieceSize-1)/PieceSize)) }

// Piece returns where in the file the piece of an index below Count lies.
func (c *Cipher) Piece(index uint32) (offset int64, size int) {
	offset = int64(index) * PieceSize
	return offset, int(min(PieceSize, int64(c.size)-offset))
}

// Seal encrypts a piece. No two chunks of one index that differ may ever be shown to anyone.
func (c *Cipher) Seal(index uint32, piece []byte) *pb.Chunk {
	ciphertext := c.aead.Seal(nil, nonce(index), piece, c.associated)
	return &pb.Chunk{Ciphertext: ciphertext, Digest: c.chunkDigest(index, ciphertext)}
}

// Open checks a chunk's place, size, digest and tag, and returns its piece.
func (c *Cipher) Open(index uint32, chunk *pb.Chunk) (piece []byte, ok bool) {
	if index >= c.Count() {
		return nil, false
	}
	_, size := c.Piece(index)
	if len(chunk.GetCiphertext()) != size+sm.TagSize || !bytes.Equal(chunk.Digest, c.chunkDigest(index, chunk.Ciphertext)) {
		return nil, false
	}
	piece, err := c.aead.Open(nil, nonce(index), chunk.Ciphertext, c.associated)
	return piece, err == nil
}

// Digest returns the attachment's digest, given those of all its chunks, joined.
func (c *Cipher) Digest(chunkDigests []byte) []byte {
	return sm.Hash("chunks", c.id, sm.U64(c.size), chunkDigests)
}

func (c *Cipher) chunkDigest(index uint32, ciphertext []byte) []byte {
	return sm.Hash("chunk", c.id, sm.U32(index), ciphertext)
}

func nonce(index uint32) []byte { return append(make([]byte, 8, sm.NonceSize), sm.U32(index)...) }
