package chunk

import (
	"bytes"
	"testing"

	"smgate/sdk/go/internal/sm"
	"smgate/sdk/go/internal/vectors"
	pb "smgate/sdk/go/smgatev1"
)

func piece(c *Cipher, index uint32) []byte {
	offset, size := c.Piece(index)
	piece := make([]byte, size)
	for i := range piece {
		piece[i] = byte((offset + int64(i)) % 251)
	}
	return piece
}

func TestChunksAreThoseOfTheVectors(t *testing.T) {
	for _, v := range vectors.Read(t, "attachments.json").List("attachments") {
		c := NewCipher(&pb.Attachment{Id: v.Bytes("id"), Key: v.Bytes("key"), Size: uint64(v.Number("size"))})
		v.Expect("associated", c.associated)
		var digests []byte
		for index := range c.Count() {
			want, sealed := v.List("chunks")[index], c.Seal(index, piece(c, index))
			want.Expect("digest", sealed.Digest)
			if want.Has("ciphertext") {
				want.Expect("ciphertext", sealed.Ciphertext)
			}
			if opened, ok := c.Open(index, sealed); !ok || !bytes.Equal(opened, piece(c, index)) {
				t.Errorf("chunk %d does not open", index)
			}
			digests = append(digests, sealed.Digest...)
		}
		v.Expect("digest", c.Digest(digests))
	}
}

func TestAChangedChunkIsRefusedEvenWithAFreshDigest(t *testing.T) {
	a := &pb.Attachment{Id: sm.Random(16), Key: sm.Random(16), Size: 2 * PieceSize}
	c, longer := NewCipher(a), NewCipher(&pb.Attachment{Id: a.Id, Key: a.Key, Size: a.Size + 1})
	good := c.Seal(0, piece(c, 0)).Ciphertext
	flipped := bytes.Clone(good)
	flipped[7] ^= 1
	for name, ciphertext := range map[string][]byte{
		"flipped":         flipped,
		"reordered":       c.Seal(1, piece(c, 1)).Ciphertext,
		"cut short":       c.Seal(0, piece(c, 0)[1:]).Ciphertext,
		"of another file": longer.Seal(0, piece(c, 0)).Ciphertext,
		"empty":           nil,
	} {
		if _, ok := c.Open(0, &pb.Chunk{Ciphertext: ciphertext, Digest: c.chunkDigest(0, ciphertext)}); ok {
			t.Errorf("a chunk that is %s opens", name)
		}
	}
	if _, ok := c.Open(0, &pb.Chunk{Ciphertext: good, Digest: sm.Random(32)}); ok {
		t.Error("a chunk with the wrong digest opens")
	}
	if _, ok := c.Open(2, c.Seal(2, nil)); ok {
		t.Error("a chunk past the end opens")
	}
}
