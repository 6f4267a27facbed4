package smgate

import (
	"context"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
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

// lie changes each user that the directory lists to the device.
func lie(d *Device, change func(*pb.User)) *Device {
	install(d.conn, func(response any) error {
		switch r := response.(type) {
		case *pb.LookUpUsersResponse:
			for _, result := range r.Results {
				change(result.GetUser())
			}
		case *pb.LookUpArchivesResponse:
			for _, user := range r.Users {
				change(user)
			}
		}
		return nil
	})
	return d
}

func TestAMalformedListingIsNeverPinned(t *testing.T) {
	w := newWorld(t)
	alice, _ := w.enrol("alice"), w.enrol("bob")
	for _, change := range []func(*pb.User){
		func(u *pb.User) { u.Devices = append(u.Devices, u.Devices[0]) },
		func(u *pb.User) { u.Devices[0].Name = "main\n" },
		func(u *pb.User) { u.Devices[0].SigningKeys, u.Devices[0].EncryptionKeys = nil, nil },
		func(u *pb.User) { u.Devices[0].SigningKeys[0].Version = 2 },
		func(u *pb.User) { u.Devices[0].EncryptionKeys[0].Key = make([]byte, 64) },
		func(u *pb.User) { u.Devices[0].Archive, u.Devices[0].Revoked = true, true },
		func(u *pb.User) {
			d := u.Devices[0]
			d.EncryptionKeys = append(d.EncryptionKeys, &pb.VersionedKey{Version: 2, Key: d.SigningKeys[0].Key})
		},
	} {
		w.fails(w.say(lie(w.reload(alice), change), "bob", "stopped"), ErrBadAnswer)
		bad := w.lookUp("bob")
		change(bad)
		w.fails(alice.Pin(w.lookUp("alice"), bad), ErrBadRequest)
		w.equal(must(alice.Pinned("alice")) == nil && must(alice.Pinned("bob")) == nil, true)
	}
}

func TestAnArchiveListedTwiceIsRefused(t *testing.T) {
	w := newWorld(t)
	alice := w.enrol("alice")
	w.setArchive(w.enrol("records/vault"), true)
	w.fails(alice.PinArchives(w.lookUp("records"), w.lookUp("records")), ErrBadRequest)
	install(alice.conn, func(response any) error {
		if r, ok := response.(*pb.LookUpArchivesResponse); ok {
			r.Users = append(r.Users, r.Users[0])
		}
		return nil
	})
	w.fails(w.say(alice, "alice", "stopped"), ErrBadAnswer)
}

func TestNoDifferenceHidesAnother(t *testing.T) {
	w := newWorld(t)
	w.enrol("bob")
	before, now := w.lookUp("bob"), w.lookUp("bob")
	before.Devices[0].Archive = true
	device := now.Devices[0]
	device.Revoked, device.Custody, device.SigningKeys[0].Key = true, pb.Custody_CUSTODY_GATEWAY, device.EncryptionKeys[0].Key
	w.equal(differences(before.Devices[0], device), []string{"is revoked", "is no longer an archive", "has another custody", "has other keys"})
	w.equal(differences(device, before.Devices[0]), []string{"is back in use", "is now an archive", "has another custody", "has other keys"})
	_, details := advance("acme", before, now)
	w.equal(details[3], "bob/main has other keys (fingerprint "+Fingerprint(device)+", keys held by the gateway, revoked)")
}

func TestAcceptingThatEveryDeviceIsGoneIsNoNewFirstUse(t *testing.T) {
	w := newWorld(t)
	alice, _ := w.enrol("alice"), w.enrol("bob")
	check(w.say(alice, "bob", "first"))
	w.enrol("bob/tablet")
	deceived := lie(w.reload(alice), func(user *pb.User) {
		if user.Id == "bob" {
			user.Devices = nil
		}
	})
	w.accept(alice, w.say(deceived, "bob", "stopped"), "bob/main is gone")
	w.accept(alice, w.say(alice, "bob", "stopped"), "bob/tablet is new")
}

func TestAFingerprintCoversEveryKeyThatADeviceHasHad(t *testing.T) {
	w := newWorld(t)
	bob := w.enrol("bob")
	check(bob.Rotate(w.ctx))
	check(bob.Rotate(w.ctx))
	must(bob.BeginRotation()) // Peers cannot see these keys yet.
	device := w.lookUp("bob").Devices[0]
	s, e := device.SigningKeys, device.EncryptionKeys
	want := hex.EncodeToString(sm.Sum(slices.Concat(s[0].Key, e[0].Key, s[1].Key, e[1].Key, s[2].Key, e[2].Key))[:12])
	w.equal(strings.ReplaceAll(Fingerprint(device), "-", ""), want)
	w.equal(must(w.reload(bob).Fingerprint()), Fingerprint(device))
}

func TestARevokedDeviceEndorsesNothing(t *testing.T) {
	w := newWorld(t)
	bob := w.enrol("bob")
	before := w.lookUp("bob")
	check(bob.Rotate(w.ctx))
	now := w.lookUp("bob")
	before.Devices[0].Revoked, now.Devices[0].Revoked = true, true
	pin, details := advance("acme", before, now)
	w.equal(proto.Equal(pin, before), true)
	w.equal(len(details) == 1 && strings.Contains(details[0], "has other keys"), true)
}

func TestANewArchiveIsShownInFullAndPinnedOnlyOnceAccepted(t *testing.T) {
	w := newWorld(t)
	alice, bob, vault := w.enrol("alice"), w.enrol("bob"), w.enrol("records/vault")
	check(w.say(alice, "alice", "first"))
	check(w.say(bob, "bob", "first"))
	w.setArchive(vault, true)
	want := "records/vault would get a copy of every message (fingerprint " + must(vault.Fingerprint()) + ", keys held by the device"

	shown := w.say(alice, "alice", "stopped")
	w.equal(must(alice.Pinned("records")) == nil, true)
	w.accept(alice, shown, want)
	check(w.say(alice, "alice", "archived"))

	check(bob.Pin(w.lookUp("records")))
	w.accept(bob, w.say(bob, "bob", "stopped"), want)
}

func TestAUserWithNoDeviceCannotHoldAPlaceAmongTheArchives(t *testing.T) {
	w := newWorld(t)
	alice := w.enrol("alice")
	w.setArchive(w.enrol("records/vault"), true)
	deceived := lie(w.reload(alice), func(user *pb.User) {
		if user.Id == "records" {
			user.Devices = nil
		}
	})
	must(deceived.Seal(w.ctx, Outgoing{To: "alice"}))
	w.accept(alice, w.say(alice, "alice", "stopped"), "records/vault would get a copy")
}
