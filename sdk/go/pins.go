package smgate

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"smgate/sdk/go/internal/envelope"
	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

// A PeerChange is how the directory differs from a device's pins. [errors.As] finds one in an
// [ErrPeerChanged]. Show its Details to the person, and pass it to [Device.Accept] if they agree.
type PeerChange struct {
	Details []string   // One sentence for each difference.
	Users   []*pb.User // The users that differ, as they now stand.

	archivesChanged bool
	archives        []string
}

func (c *PeerChange) Error() string { return strings.Join(c.Details, "; ") }

// err returns nil if nothing has changed.
func (c *PeerChange) err() error {
	if len(c.Details) == 0 {
		return nil
	}
	return newError(codes.FailedPrecondition, ErrPeerChanged, "%w; accept the change to go on", c)
}

// Accept pins exactly what the change showed.
func (d *Device) Accept(change *PeerChange) error {
	if err := d.Pin(change.Users...); err != nil || !change.archivesChanged {
		return err
	}
	return fileError(d.folder.SetArchives(change.archives))
}

// Pin trusts these devices and keys for these users from now on. A device with no gateway needs it
// for each peer, and for its own user.
func (d *Device) Pin(users ...*pb.User) error {
	for _, user := range users {
		if err := envelope.CheckNames(user.GetId()); err != nil {
			return envelopeError(err)
		}
		if err := d.folder.Locked(func() error { return d.folder.SetPin(user) }); err != nil {
			return fileError(err)
		}
	}
	return nil
}

// PinArchives is like [Device.Pin] for the result of LookUpArchives, and pins that list too. Until
// it is called, a device with no gateway takes it that there is no archive.
func (d *Device) PinArchives(users ...*pb.User) error {
	return d.Accept(&PeerChange{Users: users, archivesChanged: true, archives: userIDs(users)})
}

// Pinned returns a user as pinned, or nil.
func (d *Device) Pinned(user string) (*pb.User, error) {
	pin, err := d.folder.Pin(user)
	return pin, fileError(err)
}

// SetGroup tells a device with no gateway who is in a group. Membership is neither pinned nor stored.
func (d *Device) SetGroup(group *pb.Group) {
	d.groups.Store(group.GetId(), slices.Clone(group.GetMembers()))
}

// reconcile brings a pin up to date with the directory, as far as that needs nobody's consent, and
// returns it. It adds what is left to change.
func (d *Device) reconcile(now *pb.User, change *PeerChange) (pin *pb.User, err error) {
	err = d.folder.Locked(func() error {
		before, err := d.folder.Pin(now.Id)
		if err != nil {
			return err
		}
		// A user who had no device yet has not been met.
		if pin = now; len(before.GetDevices()) > 0 && !d.options.trustDirectory {
			var details []string
			if pin, details = advance(d.tenant, before, now); len(details) > 0 {
				change.Details, change.Users = append(change.Details, details...), append(change.Users, now)
			}
		}
		if proto.Equal(pin, before) {
			return nil
		}
		return d.folder.SetPin(pin)
	})
	return pin, fileError(err)
}

// advance returns the pin with every endorsed rotation applied, and how it still differs from now.
func advance(tenant string, before, now *pb.User) (pin *pb.User, details []string) {
	pin = proto.CloneOf(before)
	note := func(device *pb.Device, what string) {
		details = append(details, fmt.Sprintf("%s %s", Address{now.Id, device.Name}, what))
	}
	for _, device := range now.Devices {
		if findDevice(pin, device.Name) == nil {
			note(device, "is new ("+describe(device)+")")
		}
	}
	for _, pinned := range pin.Devices {
		device := findDevice(now, pinned.Name)
		if device == nil {
			note(pinned, "is gone")
			continue
		}
		endorsed := followsFrom(tenant, Address{now.Id, device.Name}, pinned, device)
		if endorsed {
			pinned.SigningKeys, pinned.EncryptionKeys = device.SigningKeys, device.EncryptionKeys
		}
		switch {
		case device.Revoked && !pinned.Revoked:
			note(device, "is revoked")
		case !endorsed:
			note(device, "has other keys ("+describe(device)+")")
		case device.Custody != pinned.Custody || device.Archive != pinned.Archive || device.Revoked != pinned.Revoked:
			note(device, "has changed (was "+describe(pinned)+"; is "+describe(device)+")")
		}
	}
	return pin, details
}

// followsFrom reports whether the device has its pinned keys, and after them only endorsed ones.
func followsFrom(tenant string, address Address, pinned, now *pb.Device) bool {
	known, signing, encryption := len(pinned.SigningKeys), now.SigningKeys, now.EncryptionKeys
	if known == 0 || len(signing) < known || len(encryption) != len(signing) ||
		!sameKeys(pinned.SigningKeys, signing[:known]) || !sameKeys(pinned.EncryptionKeys, encryption[:known]) {
		return false
	}
	for i := known; i < len(signing); i++ {
		version := signing[i-1].Version + 1
		transcript := envelope.RotationTranscript(tenant, address.proto(), version, signing[i].Key, encryption[i].Key)
		if signing[i].Version != version || encryption[i].Version != version ||
			!sm.Verify(signing[i-1].Key, transcript, signing[i].Endorsement) {
			return false
		}
	}
	return true
}

func sameKeys(a, b []*pb.VersionedKey) bool {
	return slices.EqualFunc(a, b, func(a, b *pb.VersionedKey) bool { return a.Version == b.Version && bytes.Equal(a.Key, b.Key) })
}

// Fingerprint returns a short form of a device's current keys, for two people to compare.
func Fingerprint(device *pb.Device) string {
	return fingerprint(currentKey(device.GetSigningKeys()).GetKey(), currentKey(device.GetEncryptionKeys()).GetKey())
}

// Fingerprint returns what peers should see as this device's [Fingerprint].
func (d *Device) Fingerprint() (string, error) {
	user, err := d.Registration()
	if err != nil {
		return "", err
	}
	return fingerprint(user.Devices[0].SigningKey, user.Devices[0].EncryptionKey), nil
}

func fingerprint(signingKey, encryptionKey []byte) string {
	h := sm.Sum(slices.Concat(signingKey, encryptionKey))
	return fmt.Sprintf("%x-%x-%x-%x-%x-%x", h[0:2], h[2:4], h[4:6], h[6:8], h[8:10], h[10:12])
}

func describe(device *pb.Device) string {
	facts := []string{"fingerprint " + Fingerprint(device)}
	if device.Custody == pb.Custody_CUSTODY_GATEWAY {
		facts = append(facts, "keys held by the gateway")
	}
	if device.Archive {
		facts = append(facts, "an archive")
	}
	if device.Revoked {
		facts = append(facts, "revoked")
	}
	return strings.Join(facts, ", ")
}

func findDevice(user *pb.User, name string) *pb.Device {
	for _, device := range user.GetDevices() {
		if device.Name == name {
			return device
		}
	}
	return nil
}

// currentKey returns the last of the keys, or nil.
func currentKey(keys []*pb.VersionedKey) *pb.VersionedKey {
	if len(keys) == 0 {
		return nil
	}
	return keys[len(keys)-1]
}

func userIDs(users []*pb.User) []string {
	ids := make([]string, len(users))
	for i, user := range users {
		ids[i] = user.GetId()
	}
	return sortedSet(ids)
}

func sortedSet(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
