package smgate

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

// accept expects a change whose details have these words, and accepts it.
func (w *world) accept(d *Device, err error, words string) {
	w.Helper()
	w.fails(err, ErrPeerChanged)
	change := as[*PeerChange](err)
	if !strings.Contains(strings.Join(change.Details, "\n"), words) {
		w.Fatalf("the change is %q, want %q in it", change.Details, words)
	}
	check(d.Accept(change))
}

func TestAChangeOfDevicesStopsSendingUntilItIsAccepted(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	check(w.say(alice, "bob", "first"))
	tablet := w.enrol("bob/tablet")
	shown := w.say(w.reload(alice), "bob", "stopped")

	// What came after the change was shown is not accepted with it.
	w.held("bob/bot")
	w.accept(alice, shown, "bob/tablet is new (fingerprint "+must(tablet.Fingerprint()))
	w.accept(alice, w.say(alice, "bob", "stopped"), "keys held by the gateway")
	w.enrol("alice/laptop")
	w.accept(alice, w.say(alice, "bob", "stopped"), "alice/laptop is new")
	check(w.say(alice, "bob", "second"))
	w.expectMail(bob, "alice: first", "alice: second")
	w.expectMail(tablet, "alice: second")

	must(w.backend.Directory.RevokeDevice(w.ctx, &pb.RevokeDeviceRequest{Device: tablet.address.proto()}))
	w.accept(alice, w.say(alice, "bob", "stopped"), "bob/tablet is revoked")
	check(w.say(alice, "bob", "third"))
}

func TestMailFromANewDeviceWaitsUntilItIsAccepted(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	check(bob.Pin(w.lookUp("alice")))
	check(w.say(w.enrol("alice/new"), "bob", "from the new"))
	check(alice.Pin(w.lookUp("alice")))
	check(w.say(alice, "bob", "from the old"))
	w.accept(bob, w.expectMail(bob, "kept PEER_CHANGED", "alice: from the old").refusals[0], "alice/new is new")
	w.expectMail(bob, "alice: from the new")
}

func TestAChangeOfArchivesStopsSendingUntilItIsAccepted(t *testing.T) {
	w := newWorld(t)
	alice, _, vault := w.enrol("alice"), w.enrol("bob"), w.enrol("records/vault", AsArchive())
	check(w.say(alice, "bob", "private"))
	w.setArchive(vault, true)
	w.accept(alice, w.say(alice, "bob", "stopped"), `are now ["records"]`)
	check(w.say(alice, "bob", "archived"))
	w.setArchive(vault, false)
	w.accept(alice, w.say(alice, "bob", "stopped"), "are now []")
	check(w.say(alice, "bob", "private"))
	w.expectMail(vault, "alice: archived")
}

func TestOneOptionTrustsTheDirectory(t *testing.T) {
	w := newWorld(t)
	alice, _ := w.enrol("alice", TrustDirectory()), w.enrol("bob")
	check(w.say(alice, "bob", "first"))
	tablet, vault := w.enrol("bob/tablet"), w.enrol("records/vault", AsArchive())
	w.setArchive(vault, true)
	check(w.say(alice, "bob", "second"))
	w.expectMail(tablet, "alice: second")
	w.expectMail(vault, "alice: second")
}

func TestNeitherAFirstDeviceNorSuspensionIsAChange(t *testing.T) {
	w := newWorld(t)
	alice := w.enrol("alice")
	w.invite("bob")
	w.fails(w.say(alice, "bob", "too early"), ErrNoDevices)
	bob := w.enrol("bob")
	check(w.say(alice, "bob", "first"))
	check(bob.Rotate(w.ctx)) // So that the sender looks again.
	must(w.backend.Directory.SuspendUsers(w.ctx, &pb.SuspendUsersRequest{Ids: []string{"bob"}}))
	check(w.say(alice, "bob", "second"))
}

func TestADamagedPinIsNotTakenForAFirstUse(t *testing.T) {
	w := newWorld(t)
	alice := w.enrol("alice")
	check(w.say(alice, "alice", "first"))
	pin := must(filepath.Glob(filepath.Join(string(alice.folder), "pins", "*")))[0]
	check(os.Truncate(pin, int64(sm.HashSize+len("..alice"))))
	w.fails(w.say(alice, "alice", "stopped"), ErrBadDeviceFolder)
	check(alice.Pin(w.lookUp("alice")))
	check(w.say(alice, "alice", "second"))
}

func TestRotationsAreAcceptedUnaskedAndWaitingMailStillOpens(t *testing.T) {
	w := newWorld(t)
	alice, bob, carol := w.enrol("alice"), w.enrol("bob"), w.enrol("carol")
	check(carol.Pin(w.lookUp("bob")))
	check(w.say(alice, "bob", "to version 1"))
	other := w.reload(bob)
	check(other.Rotate(w.ctx))
	check(other.Rotate(w.ctx))
	check(w.say(alice, "bob", "to version 3"))
	check(w.say(bob, "carol", "from version 3"))
	w.expectMail(bob, "alice: to version 1", "alice: to version 3")
	w.enrol("bob/unaccepted")
	w.expectMail(carol, "bob: from version 3")
	w.equal(len(must(carol.Pinned("bob")).Devices), 1)
}

func TestARotationSurvivesACrashOnEitherSideOfTheCall(t *testing.T) {
	w := newWorld(t)
	alice := w.enrol("alice")
	must(alice.BeginRotation())
	check(w.reload(alice).Rotate(w.ctx))
	w.equal(len(w.lookUp("alice").Devices[0].SigningKeys), 2)

	ctx, crash := context.WithCancel(w.ctx)
	install(alice.conn, func(any) error { crash(); return errLost })
	w.fails(alice.Rotate(ctx), context.Canceled)
	alice = w.reload(alice)
	w.expectMail(alice)
	check(w.say(alice, "alice", "from version 3"))
	w.expectMail(alice, "alice: from version 3")
	w.equal(len(w.lookUp("alice").Devices[0].SigningKeys), 3)
}

func TestADirectoryCannotSwapKeysOrFlags(t *testing.T) {
	w := newWorld(t)
	bob := w.enrol("bob")
	before := w.lookUp("bob")
	check(bob.Rotate(w.ctx))
	check(bob.Rotate(w.ctx))
	rotated, key := w.lookUp("bob"), must(sm.GenerateKey()).Public()
	for what, lie := range map[string]func(*pb.Device){
		"":                   func(*pb.Device) {},
		"the pinned key":     func(d *pb.Device) { d.EncryptionKeys[0].Key = key },
		"the encryption key": func(d *pb.Device) { d.EncryptionKeys[2].Key = key },
		"the signing key":    func(d *pb.Device) { d.SigningKeys[2].Key = key },
		"an endorsement":     func(d *pb.Device) { d.SigningKeys[1].Endorsement = nil },
		"a version":          func(d *pb.Device) { d.EncryptionKeys[2].Version = 9 },
		"one key too many":   func(d *pb.Device) { d.SigningKeys = d.SigningKeys[:2] },
		"no keys":            func(d *pb.Device) { d.SigningKeys, d.EncryptionKeys = nil, nil },
		"the custody":        func(d *pb.Device) { d.Custody = pb.Custody_CUSTODY_GATEWAY },
		"the archive flag":   func(d *pb.Device) { d.Archive = true },
		"the name":           func(d *pb.Device) { d.Name = "other" },
	} {
		now := proto.CloneOf(rotated)
		lie(now.Devices[0])
		pin, details := advance("acme", before, now)
		if (len(details) > 0) != (what != "") || !(proto.Equal(pin, before) || proto.Equal(pin, rotated)) {
			t.Errorf("a lie about %q gives the details %q and the pin %v", what, details, pin)
		}
	}
	if _, details := advance("acme", rotated, before); len(details) == 0 {
		t.Error("going back to an old key is no change")
	}
}
