package smgate

// What each released format stored opens whole. To freeze a new format as version N, run this in
// sdk/go, and add "vN" to the formats below:
//
//	SMGATE_FREEZE=testdata/frozen-vN.zip go test -run Frozen/fresh .

import (
	"archive/zip"
	"context"
	"os"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"smgate/sdk/go/internal/envelope"
	"smgate/sdk/go/internal/folder"
	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

// A device judges expiry, of mail and of its memory of mail, by a clock that no test sets.
const century = 36_500 * 24 * time.Hour

func TestFrozenFoldersOpenWhole(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"v1"} {
		t.Run(format, func(t *testing.T) {
			archive := must(zip.OpenReader("testdata/frozen-" + format + ".zip"))
			defer archive.Close()
			k := newKeepsake(t)
			check(os.CopyFS(k.dir, archive))
			k.expectEverything()
		})
	}
	// This build's own, which shows that the writer and the reader agree.
	t.Run("fresh", func(t *testing.T) {
		k := newKeepsake(t)
		k.write(startWorld(t))
		if path := os.Getenv("SMGATE_FREEZE"); path != "" {
			k.freeze(path)
		}
		k.expectEverything()
	})
}

// A keepsake is three devices' folders, beside what their gateway said at the time. It is read with
// no gateway. Bob is enrolled, Carol's enrolment was cut short, and Dave never had a gateway.
type keepsake struct{ *world }

func newKeepsake(t *testing.T) keepsake {
	return keepsake{&world{T: t, ctx: t.Context(), dir: t.TempDir()}}
}

func (k keepsake) write(w *world) {
	bob := w.closing(Enrol(w.ctx, k.path("bob"), must(InvitationText(w.invite("bob")))))
	alice, lost := w.enrol("alice", TrustDirectory()), w.enrol("alice/lost")
	must(w.backend.Directory.RevokeDevice(w.ctx, &pb.RevokeDeviceRequest{Device: lost.address.proto()}))
	w.setArchive(w.enrol("档案/vault"), true)
	w.held("bot")
	say := func(text string) {
		must(alice.Send(w.ctx, Outgoing{To: "bob", Body: []byte(text), Metadata: []byte("thread 7"), Lifetime: century}))
	}

	say("read")
	say("read too")
	read := w.peek(bob.address)
	w.expectMail(bob, "alice: read", "alice: read too")
	must(bob.Send(w.ctx, Outgoing{To: "alice", ID: NamedID("asked"), WantReceipt: true}))
	w.expectMail(alice, "bob: ")
	say("to the retired key")
	check(bob.Rotate(w.ctx))
	check(alice.Rotate(w.ctx))
	say("to the current key")

	pins := []*pb.User{w.lookUp("bob"), w.lookUp("alice"), w.lookUp("bot"), w.lookUp("档案")}
	check(bob.Pin(pins...))
	// The gateway takes this rotation, and Bob does not hear of it.
	rotation := must(bob.BeginRotation())
	must(w.backend.Directory.RotateKeys(w.ctx, rotation))
	say("to the next key")
	k.keep("pins", &pb.ListUsersResponse{Users: pins})
	k.keep("rotation", rotation)
	k.keep("mail", &pb.SubscribeResponse{Deliveries: append(read, w.peek(bob.address)...)})

	invitation := w.invite("carol")
	cutShort, cancel := context.WithCancel(w.ctx)
	cancel()
	w.fails(errorOf(Enrol(cutShort, k.path("carol"), must(InvitationText(invitation)))), context.Canceled)
	k.keep("invitation", invitation)

	dave := w.closing(Create(k.path("dave"), "acme", parseAddress("dave")))
	k.keep("registration", must(dave.Registration()))
}

func (k keepsake) expectEverything() {
	bob := k.closing(Load(k.path("bob")))
	k.equal(bob.Tenant(), "acme")
	k.equal(bob.Address(), Address{"bob", "main"})
	k.expectPins(bob)
	k.expectMailOnce(bob)
	k.expectRotation(bob)

	invitation := kept(k, "invitation", new(pb.Invitation))
	contact := invitation.Contact
	for name, code := range map[string][]byte{"bob": nil, "carol": invitation.Code} {
		id := must(k.closing(Load(k.path(name))).folder.Identity())
		k.equal(id.Gateway, folder.Gateway{Addresses: contact.Addresses, TLSRoot: contact.TlsRoot, Key: contact.GatewayKey})
		k.equal(id.InvitationCode, code)
	}

	dave := k.closing(Load(k.path("dave")))
	k.same(must(dave.Registration()), kept(k, "registration", new(pb.UserSpec)))
	k.fails(dave.needGateway(), ErrOffline)
}

func (k keepsake) expectPins(bob *Device) {
	pins := kept(k, "pins", new(pb.ListUsersResponse)).Users
	for _, pin := range pins {
		k.same(must(bob.Pinned(pin.Id)), pin)
	}
	k.equal(must(bob.Fingerprint()), Fingerprint(pins[0].Devices[0]))
	archives, _, err := bob.folder.Archives()
	check(err)
	k.equal(archives, []string{"档案"})
}

// expectMailOnce gives Bob the two messages that he has read, and all that was waiting.
func (k keepsake) expectMailOnce(bob *Device) {
	deliveries := kept(k, "mail", new(pb.SubscribeResponse)).Deliveries
	receipt := "receipt alice/main " + NamedID("asked").String()
	for _, lines := range [][]string{
		{receipt, "alice: to the retired key", "alice: to the current key", "alice: to the next key"},
		{receipt},
	} {
		got, restarted := new(mail), k.reload(bob)
		acks := must(restarted.Open(k.ctx, deliveries, got.handlers()))
		check(restarted.Close())
		k.equal(got.lines, lines)
		k.equal(len(acks), 6)
	}
}

// expectRotation has Bob sign with his current key, and then with his next.
func (k keepsake) expectRotation(bob *Device) {
	then, now := kept(k, "rotation", new(pb.RotateKeysRequest)), must(bob.BeginRotation())
	current := currentKey(must(bob.Pinned("bob")).Devices[0].SigningKeys).Key
	transcript := envelope.RotationTranscript("acme", then.Device, then.Version, then.SigningKey, then.EncryptionKey)
	k.equal(sm.Verify(current, transcript, now.Endorsement), true)

	check(bob.FinishRotation(now))
	sealed := must(bob.Seal(k.ctx, Outgoing{To: "alice"}))
	k.equal(sm.Verify(then.SigningKey, sealed.Digest, sealed.Signature), true)
	var readers []string
	for _, capsule := range sealed.Capsules {
		readers = append(readers, addressOf(capsule.Recipient).String())
	}
	k.equal(sortedSet(readers), []string{"alice/main", "档案/vault"})
}

// freeze fails if the file exists.
func (k keepsake) freeze(path string) {
	file := must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644))
	archive := zip.NewWriter(file)
	check(archive.AddFS(os.DirFS(k.dir)))
	check(archive.Close())
	check(file.Close())
}

func (k keepsake) keep(name string, message proto.Message) {
	check(os.WriteFile(k.path(name), must(proto.Marshal(message)), 0o600))
}

func kept[M proto.Message](k keepsake, name string, message M) M {
	check(proto.Unmarshal(must(os.ReadFile(k.path(name))), message))
	return message
}

func (k keepsake) same(got, want proto.Message) {
	k.Helper()
	if !proto.Equal(got, want) {
		k.Fatalf("got %v, want %v", got, want)
	}
}
