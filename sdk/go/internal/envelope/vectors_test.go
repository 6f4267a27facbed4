package envelope

import (
	"bytes"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"smgate/sdk/go/internal/sm"
	"smgate/sdk/go/internal/vectors"
	pb "smgate/sdk/go/smgatev1"
)

// An example is one envelope of the specification, and what made it.
type example struct {
	vectors.Object
	file     vectors.Object
	sender   Sender
	envelope *pb.Envelope
}

func readExample(t *testing.T, name string) example {
	file := vectors.Read(t, "envelope.json")
	from := file.Object("sender")
	x := example{file.Object(name), file, Sender{
		Tenant:     file.Text("tenant"),
		Address:    address(from),
		KeyVersion: uint32(from.Number("signing_key_version")),
		SigningKey: from.Key("signing_private_key"),
		ReceiptKey: from.Bytes("receipt_key"),
	}, new(pb.Envelope)}
	if err := proto.Unmarshal(x.Bytes("envelope"), x.envelope); err != nil {
		t.Fatal(err)
	}
	return x
}

func address(v vectors.Object) *pb.Address {
	return &pb.Address{User: v.Text("user"), Device: v.Text("device")}
}

func (x example) draft() *pb.Draft {
	id := MessageID(x.Text("name"))
	draft := &pb.Draft{
		Addressee:     &pb.Draft_User{User: x.file.Text("addressee")},
		MessageId:     id[:],
		Plaintext:     x.Bytes("message"),
		ReceiptWanted: true,
		ExpiresAtMs:   x.file.Number("expires_at_ms"),
		DeliveryClass: pb.DeliveryClass_DELIVERY_CLASS_DURABLE,
	}
	if x.Has("metadata") {
		draft.Metadata = x.Bytes("metadata")
	}
	if x.Has("group") {
		a := x.Object.Object("attachment")
		draft.Addressee = &pb.Draft_Group{Group: x.Text("group")}
		draft.Attachments = []*pb.Attachment{{
			Id: a.Bytes("id"), Key: a.Bytes("key"), Size: uint64(a.Number("size")), Digest: a.Bytes("digest"), Name: a.Text("name"),
		}}
	}
	return draft
}

func (x example) recipients() (to []Recipient) {
	for _, v := range x.List("readers") {
		to = append(to, Recipient{address(v), &pb.VersionedKey{Version: uint32(v.Number("key_version")), Key: v.Bytes("encryption_key")}})
	}
	return to
}

func (x example) reader(i int) Reader {
	v := x.List("readers")[i]
	keys := slices.Repeat([]*sm.PrivateKey{x.sender.SigningKey}, int(v.Number("key_version"))-1)
	return Reader{x.sender.Tenant, address(v), append(keys, v.Key("encryption_private_key")), v.Text("user") == "records"}
}

func (x example) open(e *pb.Envelope, reader Reader) (*Opened, error) {
	checked, err := Check(e)
	if err != nil {
		return nil, err
	}
	return checked.Open(x.file.Object("sender").Bytes("signing_key"), reader)
}

// script is randomness that ignores reads of one byte, with which libraries shake off fixed streams.
type script struct{ bytes.Buffer }

func (s *script) Read(p []byte) (int, error) {
	if len(p) == 1 {
		return 1, nil
	}
	return s.Buffer.Read(p)
}

var exampleNames = []string{"sm2_sm4_gcm", "sm2_direct", "group"}

func TestSealingGivesTheVectors(t *testing.T) {
	for _, name := range exampleNames {
		t.Run(name, func(t *testing.T) {
			x, random := readExample(t, name), new(script)
			// Fields may be serialised in any order, so the headers are compared as messages.
			s := sealer{x.sender, random, func(got proto.Message) ([]byte, error) {
				want := new(pb.Header)
				err := proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(x.Bytes("header"), want)
				if !proto.Equal(got, want) {
					t.Errorf("the header is %v, want %v", got, want)
				}
				return x.Bytes("header"), err
			}}
			var got *pb.Envelope
			var err error
			if name == "sm2_direct" {
				random.Write(x.Bytes("encryption_k"))
				got, err = s.direct(x.draft(), x.file.Number("sent_at_ms"), x.recipients()[0])
			} else {
				random.Write(x.Bytes("sk"))
				for _, reader := range x.List("readers") {
					random.Write(reader.Bytes("encryption_k"))
				}
				got, err = s.hybrid(x.draft(), x.file.Number("sent_at_ms"), x.recipients())
			}
			if err != nil {
				t.Fatal(err)
			}
			// The library hedges its signing nonce, so no input reproduces the vector's.
			if _, err := x.open(got, x.reader(0)); err != nil {
				t.Error(err)
			}
			if got.Signature = x.Bytes("signature"); !proto.Equal(got, x.envelope) {
				t.Errorf("the envelope is %v, want %v", got, x.envelope)
			}
		})
	}
}

func TestEveryReaderOpensTheVectors(t *testing.T) {
	roles := []pb.Role{pb.Role_ROLE_RECIPIENT, pb.Role_ROLE_SENDER_COPY, pb.Role_ROLE_ARCHIVE}
	for _, name := range exampleNames {
		x := readExample(t, name)
		for i, v := range x.List("readers") {
			opened, err := x.open(x.envelope, x.reader(i))
			if err != nil {
				t.Fatalf("%s, reader %d: %v", name, i, err)
			}
			x.Expect("message", opened.Message)
			v.Expect("receipt", opened.Receipt)
			v.Expect("receipt", x.sender.Receipt(x.Bytes("message_id"), address(v)))
			if !proto.Equal(&pb.Content{Attachments: opened.Attachments}, &pb.Content{Attachments: x.draft().Attachments}) {
				t.Errorf("%s has the attachments %v", name, opened.Attachments)
			}
			// Only an archive in a group believes what the delivery claims.
			checked, _ := Check(x.envelope)
			if role := checked.Role(x.reader(i), pb.Role_ROLE_ARCHIVE); role != roles[i] {
				t.Errorf("%s, reader %d: the role is %v, want %v", name, i, role, roles[i])
			}
		}
	}
}

func TestARotationIsThatOfTheVectors(t *testing.T) {
	x := readExample(t, "group")
	v := x.file.Object("rotation")
	transcript := RotationTranscript(x.sender.Tenant, x.sender.Address, uint32(v.Number("version")),
		v.Key("signing_private_key").Public(), v.Key("encryption_private_key").Public())
	v.Expect("transcript", transcript)
	if !sm.Verify(x.sender.SigningKey.Public(), transcript, v.Bytes("signature")) {
		t.Error("the endorsement does not verify")
	}
}
