// Package sm gives the primitives of docs/envelope.md, in the forms that travel on the wire.
package sm

import (
	"bytes"
	"crypto/cipher"
	"crypto/ecdsa"
	"crypto/hmac"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"math/big"
	"slices"

	"github.com/emmansun/gmsm/sm2"
	"github.com/emmansun/gmsm/sm3"
	"github.com/emmansun/gmsm/sm4"
)

// Sizes, in bytes.
const (
	HashSize        = 32
	KeySize         = 16 // of an SM4 key
	TagSize         = 16
	NonceSize       = 12
	PublicKeySize   = 1 + 2*scalarSize
	SignatureSize   = 2 * scalarSize
	EncryptOverhead = PublicKeySize + HashSize

	scalarSize   = 32
	uncompressed = 4
)

var userID = []byte("1234567812345678")

// ErrBadKey is the error for a public key that is not 04 || x || y on the curve.
var ErrBadKey = errors.New("the public key is not a point on the SM2 curve")

// Random returns n bytes from the system's generator.
func Random(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

// U32 returns n in four bytes, big-endian.
func U32(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }

// U64 returns n in eight bytes, big-endian.
func U64(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// Sum returns SM3(message).
func Sum(message []byte) []byte {
	sum := sm3.Sum(message)
	return sum[:]
}

// Hash returns SM3(F(label, items...)).
func Hash(label string, items ...[]byte) []byte {
	h := sm3.New()
	writeFields(h, label, items)
	return h.Sum(nil)
}

// MAC returns HMAC(key, F(label, items...)).
func MAC(key []byte, label string, items ...[]byte) []byte {
	h := hmac.New(sm3.New, key)
	writeFields(h, label, items)
	return h.Sum(nil)
}

// Fields returns F(label, items...).
func Fields(label string, items ...[]byte) []byte {
	var b bytes.Buffer
	writeFields(&b, label, items)
	return b.Bytes()
}

// writeFields is for hashes and buffers, whose writes cannot fail.
func writeFields(w io.Writer, label string, items [][]byte) {
	for _, item := range slices.Concat([][]byte{[]byte("smgate/v1/" + label)}, items) {
		w.Write(U32(uint32(len(item))))
		w.Write(item)
	}
}

// GCM returns SM4-GCM under the key.
func GCM(key [KeySize]byte) cipher.AEAD {
	block, err := sm4.NewCipher(key[:])
	if err != nil {
		panic(err) // Only a key of another size fails.
	}
	aead, err := cipher.NewGCM(block)
	if err != nil {
		panic(err) // Only a block of another size fails.
	}
	return aead
}

// A PrivateKey signs or decrypts. As text it is the scalar in hex.
type PrivateKey struct{ key *sm2.PrivateKey }

// GenerateKey draws a new key.
func GenerateKey() (*PrivateKey, error) {
	key, err := sm2.GenerateKey(rand.Reader)
	return &PrivateKey{key}, err
}

// MarshalText implements [encoding.TextMarshaler].
func (k *PrivateKey) MarshalText() ([]byte, error) {
	return hex.AppendEncode(nil, joinScalars(k.key.D)), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *PrivateKey) UnmarshalText(text []byte) error {
	scalar, err := hex.AppendDecode(nil, text)
	if err != nil {
		return errors.New("a private key is not in hex")
	}
	k.key, err = sm2.NewPrivateKey(scalar)
	return err
}

// Public returns 04 || x || y.
func (k *PrivateKey) Public() []byte {
	return append([]byte{uncompressed}, joinScalars(k.key.X, k.key.Y)...)
}

// Sign returns r || s.
func (k *PrivateKey) Sign(message []byte) ([]byte, error) {
	e, err := sm2.CalculateSM2Hash(&k.key.PublicKey, message, userID)
	if err != nil {
		return nil, err
	}
	r, s, err := sm2.Sign(rand.Reader, &k.key.PrivateKey, e)
	if err != nil {
		return nil, err
	}
	return joinScalars(r, s), nil
}

// Decrypt opens C1 || C3 || C2.
func (k *PrivateKey) Decrypt(ciphertext []byte) (message []byte, ok bool) {
	// The library would also take DER, and a compressed C1.
	if len(ciphertext) <= EncryptOverhead || ciphertext[0] != uncompressed {
		return nil, false
	}
	message, err := sm2.Decrypt(k.key, ciphertext)
	return message, err == nil
}

// Verify reports whether signature, r || s, is that of the message under publicKey.
func Verify(publicKey, message, signature []byte) bool {
	key, err := parsePublicKey(publicKey)
	if err != nil || len(signature) != SignatureSize {
		return false
	}
	e, err := sm2.CalculateSM2Hash(key, message, userID)
	r := new(big.Int).SetBytes(signature[:scalarSize])
	s := new(big.Int).SetBytes(signature[scalarSize:])
	return err == nil && sm2.Verify(key, e, r, s)
}

// Encrypt returns C1 || C3 || C2 for a message that is not empty.
func Encrypt(random io.Reader, publicKey, message []byte) ([]byte, error) {
	key, err := parsePublicKey(publicKey)
	if err != nil {
		return nil, err
	}
	return sm2.Encrypt(random, key, message, sm2.NewPlainEncrypterOpts(sm2.MarshalUncompressed, sm2.C1C3C2))
}

func parsePublicKey(point []byte) (*ecdsa.PublicKey, error) {
	if len(point) != PublicKeySize || point[0] != uncompressed {
		return nil, ErrBadKey
	}
	key, err := sm2.NewPublicKey(point)
	if err != nil {
		return nil, ErrBadKey
	}
	return key, nil
}

func joinScalars(scalars ...*big.Int) []byte {
	joined := make([]byte, len(scalars)*scalarSize)
	for i, scalar := range scalars {
		scalar.FillBytes(joined[i*scalarSize:][:scalarSize])
	}
	return joined
}
