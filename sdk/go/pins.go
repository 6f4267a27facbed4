package smgate

import (
	"cmp"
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

// add puts a user in the change, unless there is nothing to say of it.
func (c *PeerChange) add(now *pb.User, details []string) {
	if len(details) > 0 {
		c.Details, c.Users = append(c.Details, details...), append(c.Users, now)
	}
}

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
// for each peer, and for its own user. If any is not as a gateway would list it, none is pinned.
func (d *Device) Pin(users ...*pb.User) error {
	for _, user := range users {
		if err := envelope.CheckNames(user.GetId()); err != nil {
			return envelopeError(err)
		}
		if err := checkUser(user); err != nil {
			return badListing(err)
		}
	}
	for _, user := range users {
		if err := d.folder.Locked(func() error { return d.folder.SetPin(user) }); err != nil {
			return fileError(err)
		}
	}
	return nil
}

// PinArchives is like [Device.Pin] for the result of LookUpArchives, and pins that list too. Until
// it is called, a device with no gateway takes it that there is no archive.
func (d *Device) PinArchives(users ...*pb.User) error {
	if err := checkArchives(users); err != nil {
		return badListing(err)
	}
	return d.Accept(&PeerChange{Users: users, archivesChanged: true, archives: userIDs(users)})
}

func badListing(fault error) error {
	return newError(codes.InvalidArgument, ErrBadRequest, "cannot pin %v; pass on what the directory gave, unchanged", fault)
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
		pin = now
		if before == nil && len(now.Devices) == 0 {
			return nil // A user is not met until it has a device.
		}
		if before != nil && !d.options.trustDirectory {
			var details []string
			pin, details = advance(d.tenant, before, now)
			change.add(now, details)
		}
		if proto.Equal(pin, before) {
			return nil
		}
		return d.folder.SetPin(pin)
	})
	return pin, fileError(err)
}

// proposeArchive adds a user that has joined the archives to change, and pins nothing.
func (d *Device) proposeArchive(now *pb.User, change *PeerChange) error {
	before, err := d.Pinned(now.Id)
	if err != nil {
		return err
	}
	_, details := advance(d.tenant, cmp.Or(before, &pb.User{}), now)
	for _, device := range now.Devices {
		if device.Archive {
			details = append(details, fmt.Sprintf("%s would get a copy of every message (%s)", Address{now.Id, device.Name}, describe(device)))
		}
	}
	change.add(now, details)
	return nil
}

// Fingerprint returns a short form of all the keys that a device has had, for two people to compare.
func Fingerprint(device *pb.Device) string {
	var history []byte
	for i := range min(len(device.GetSigningKeys()), len(device.GetEncryptionKeys())) {
		history = append(history, slices.Concat(device.SigningKeys[i].GetKey(), device.EncryptionKeys[i].GetKey())...)
	}
	return fingerprint(history)
}

// Fingerprint returns what peers should see as this device's [Fingerprint].
func (d *Device) Fingerprint() (string, error) {
	id, err := d.folder.Identity()
	if err != nil {
		return "", fileError(err)
	}
	return fingerprint(id.History()), nil
}

func fingerprint(history []byte) string {
	h := sm.Sum(history)
	return fmt.Sprintf("%x-%x-%x-%x-%x-%x", h[0:2], h[2:4], h[4:6], h[6:8], h[8:10], h[10:12])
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
