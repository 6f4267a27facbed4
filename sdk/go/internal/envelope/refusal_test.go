package envelope

import (
	"bytes"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

func expectReason(t *testing.T, what string, err error, want string) {
	t.Helper()
	if refusal := (*Refusal)(nil); !errors.As(err, &refusal) || refusal.Reason != want {
		t.Errorf("%s: got %v, want %s", what, err, want)
	}
}

func TestEachRuleOfTheHeaderGivesItsReason(t *testing.T) {
	const malformed, unsupported, badName = "MALFORMED_ENVELOPE", "UNSUPPORTED_VERSION", "BAD_NAME"
	const hybrid, direct = "sm2_sm4_gcm", "sm2_direct"
	for what, c := range map[string]struct {
		example, reason string
		change          func(*pb.Header)
	}{
		"too long":            {hybrid, malformed, func(h *pb.Header) { h.Metadata = make([]byte, 8192) }},
		"version first":       {hybrid, unsupported, func(h *pb.Header) { h.Version, h.Tenant = 2, "" }},
		"suite":               {hybrid, unsupported, func(h *pb.Header) { h.Suite = 3 }},
		"hybrid with direct":  {hybrid, malformed, func(h *pb.Header) { h.Direct = &pb.DirectRecipient{} }},
		"no commitment":       {hybrid, malformed, func(h *pb.Header) { h.KeyCommitment = nil }},
		"direct, commitment":  {direct, malformed, func(h *pb.Header) { h.KeyCommitment = []byte{1} }},
		"direct to a group":   {direct, malformed, func(h *pb.Header) { h.Addressee = &pb.Header_Group{} }},
		"direct to nobody":    {direct, malformed, func(h *pb.Header) { h.Direct = nil }},
		"direct's hash":       {direct, malformed, func(h *pb.Header) { h.Direct.ReceiptHash = nil }},
		"direct's device":     {direct, badName, func(h *pb.Header) { h.Direct.Device = "" }},
		"class":               {hybrid, unsupported, func(h *pb.Header) { h.DeliveryClass = 0 }},
		"transient, receipt":  {hybrid, malformed, func(h *pb.Header) { h.DeliveryClass = 2 }},
		"control character":   {hybrid, badName, func(h *pb.Header) { h.Tenant = "a\u0085" }},
		"long name":           {hybrid, badName, func(h *pb.Header) { h.Sender.User = strings.Repeat("a", 129) }},
		"no sender":           {hybrid, badName, func(h *pb.Header) { h.Sender = nil }},
		"no addressee":        {hybrid, badName, func(h *pb.Header) { h.Addressee = nil }},
		"signing key":         {hybrid, malformed, func(h *pb.Header) { h.SigningKeyVersion = 0 }},
		"id":                  {hybrid, malformed, func(h *pb.Header) { h.MessageId = h.MessageId[1:] }},
		"send time":           {hybrid, malformed, func(h *pb.Header) { h.SentAtMs = 0 }},
		"expiry at sending":   {hybrid, malformed, func(h *pb.Header) { h.ExpiresAtMs = h.SentAtMs }},
		"expiry in 10000":     {hybrid, malformed, func(h *pb.Header) { h.ExpiresAtMs = endOfTime }},
		"metadata":            {hybrid, "TOO_LARGE", func(h *pb.Header) { h.Metadata = make([]byte, 1025) }},
		"65 attachments":      {hybrid, "TOO_LARGE", func(h *pb.Header) { h.AttachmentIds = make([][]byte, 65) }},
		"short attachment id": {hybrid, malformed, func(h *pb.Header) { h.AttachmentIds = [][]byte{{1}} }},
	} {
		header, _ := parseHeader(readExample(t, c.example).envelope.Header)
		c.change(header)
		serialised, _ := proto.Marshal(header)
		_, err := parseHeader(serialised)
		expectReason(t, what, err, c.reason)
	}
	_, err := parseHeader(append(readExample(t, hybrid).envelope.Header, 0x1a, 1, 0xff))
	expectReason(t, "invalid UTF-8", err, malformed)
}

func TestNoByteOfAnEnvelopeCanChange(t *testing.T) {
	for _, name := range exampleNames {
		x := readExample(t, name)
		x.envelope.Capsules = x.envelope.Capsules[:min(1, len(x.envelope.Capsules))]
		good, _ := proto.Marshal(x.envelope)
		reader := x.reader(0)
		for i := range good {
			bad, e := bytes.Clone(good), new(pb.Envelope)
			bad[i] ^= 1
			if proto.Unmarshal(bad, e) != nil {
				continue
			}
			if _, err := x.open(e, reader); err == nil {
				t.Errorf("%s opens with byte %d changed", name, i)
			}
		}
	}
}

func TestEachCheckGivesItsReason(t *testing.T) {
	x := readExample(t, "sm2_sm4_gcm")
	// These make the earlier checks pass again, as a carrier or a dishonest sender could.
	recheck := func(e *pb.Envelope) { e.Capsules[0].Check = capsuleCheck(e.Digest, e.Capsules[0]) }
	recapsule := func(e *pb.Envelope, key, binding []byte) {
		v := x.List("readers")[0]
		e.Capsules[0].Ciphertext, _ = sm.Encrypt(rand.Reader, v.Bytes("encryption_key"), slices.Concat(key, v.Bytes("salt"), binding))
		recheck(e)
	}
	resign := func(e *pb.Envelope, key []byte) {
		e.Digest = digest(e)
		e.Signature, _ = x.sender.SigningKey.Sign(e.Digest)
		recapsule(e, key, binding(e.Digest, e.Capsules[0]))
	}
	reseal := func(e *pb.Envelope, key, message, moreHeader []byte) {
		e.Header = append(e.Header, moreHeader...)
		e.Body = sm.GCM([16]byte(key)).Seal(nil, make([]byte, sm.NonceSize), message, e.Header)
		resign(e, key)
	}
	sk := x.Bytes("sk")
	oneAttachment, _ := proto.Marshal(&pb.Header{AttachmentIds: [][]byte{sm.Random(16)}})
	otherContent := readExample(t, "group").Bytes("content")

	for what, c := range map[string]struct {
		reason string
		change func(*pb.Envelope, *Reader)
	}{
		"an unknown field": {"", func(e *pb.Envelope, _ *Reader) { reseal(e, sk, nil, []byte{0xf8, 0x07, 1}) }},
		"short signature":  {"MALFORMED_ENVELOPE", func(e *pb.Envelope, _ *Reader) { e.Signature = e.Signature[1:] }},
		"short capsule":    {"MALFORMED_ENVELOPE", func(e *pb.Envelope, _ *Reader) { e.Capsules[0].Ciphertext = nil }},
		"nameless capsule": {"BAD_NAME", func(e *pb.Envelope, _ *Reader) { e.Capsules[0].Recipient = nil }},
		"body":             {"BAD_DIGEST", func(e *pb.Envelope, _ *Reader) { e.Body[0] ^= 1 }},
		"capsule":          {"BAD_CHECK", func(e *pb.Envelope, _ *Reader) { e.Capsules[0].Ciphertext[99] ^= 1 }},
		"forgery":          {"BAD_SIGNATURE", func(e *pb.Envelope, _ *Reader) { e.Body[0] ^= 1; e.Digest = digest(e); recheck(e) }},
		"other tenant":     {"WRONG_ADDRESSEE", func(_ *pb.Envelope, r *Reader) { r.Tenant = "other" }},
		"other device":     {"WRONG_ADDRESSEE", func(_ *pb.Envelope, r *Reader) { r.Address.Device = "other" }},
		"passed on by a reader": {"WRONG_ADDRESSEE", func(e *pb.Envelope, r *Reader) {
			r.Address.User, e.Capsules[0].Recipient.User = "carol", "carol"
			resign(e, sk)
		}},
		"unknown key":  {"CANNOT_OPEN", func(_ *pb.Envelope, r *Reader) { r.Keys = r.Keys[:1] }},
		"ciphertext":   {"CANNOT_OPEN", func(e *pb.Envelope, _ *Reader) { e.Capsules[0].Ciphertext[99] ^= 1; recheck(e) }},
		"binding":      {"CANNOT_OPEN", func(e *pb.Envelope, _ *Reader) { recapsule(e, sk, sm.Random(32)) }},
		"commitment":   {"CANNOT_OPEN", func(e *pb.Envelope, _ *Reader) { reseal(e, sm.Random(16), nil, nil) }},
		"tag":          {"CANNOT_OPEN", func(e *pb.Envelope, _ *Reader) { e.Body[0] ^= 1; resign(e, sk) }},
		"receipt hash": {"CANNOT_OPEN", func(e *pb.Envelope, _ *Reader) { e.Capsules[0].ReceiptHash[0] ^= 1; recheck(e) }},
		"attachment":   {"CANNOT_OPEN", func(e *pb.Envelope, _ *Reader) { reseal(e, sk, otherContent, oneAttachment) }},
	} {
		e, reader := proto.CloneOf(x.envelope), x.reader(0)
		e.Capsules = e.Capsules[:1]
		c.change(e, &reader)
		if _, err := x.open(e, reader); c.reason != "" {
			expectReason(t, what, err, c.reason)
		} else if err != nil {
			t.Errorf("%s: %v", what, err)
		}
	}
}

func TestADirectBodyOpensOnlyUnderItsOwnHeaderAndSalt(t *testing.T) {
	x := readExample(t, "sm2_direct")
	v := x.List("readers")[0]
	for what, prefix := range map[string][]byte{
		"another header": slices.Concat(sm.Random(32), v.Bytes("salt")),
		"another salt":   slices.Concat(x.Bytes("header_hash"), sm.Random(16)),
	} {
		e := proto.CloneOf(x.envelope)
		e.Body, _ = sm.Encrypt(rand.Reader, v.Bytes("encryption_key"), prefix)
		e.Digest = digest(e)
		e.Signature, _ = x.sender.SigningKey.Sign(e.Digest)
		_, err := x.open(e, x.reader(0))
		expectReason(t, what, err, "CANNOT_OPEN")
	}
	other := x.reader(0)
	other.Address.Device = "other"
	_, err := x.open(x.envelope, other)
	expectReason(t, "another device", err, "WRONG_ADDRESSEE")
}

func TestAKeyThatIsNotOnTheCurveIsRefused(t *testing.T) {
	x := readExample(t, "sm2_sm4_gcm")
	to := x.recipients()
	to[0].Key.Key[64] ^= 1
	_, err := Seal(x.sender, x.draft(), 1, to)
	expectReason(t, "sealing", err, "BAD_KEY")
}
