package smgate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"

	"smgate/sdk/go/internal/envelope"
	pb "smgate/sdk/go/smgatev1"
)

// An audience is what decides the devices that a message is sealed for.
type audience struct {
	user, group, directDevice string
	transient                 bool
}

// recipients returns the devices to seal for. It asks the directory for what is not pinned, or,
// with refresh, for everything.
func (d *Device) recipients(ctx context.Context, to audience, refresh bool) ([]envelope.Recipient, error) {
	if to.directDevice != "" {
		return d.directRecipient(ctx, Address{to.user, to.directDevice}, refresh)
	}
	addressed, err := d.members(ctx, to, refresh)
	if err != nil {
		return nil, err
	}
	addressed = sortedSet(addressed, []string{d.address.User})
	var change PeerChange
	var archives []string
	var users []*pb.User
	if !to.transient {
		if archives, users, err = d.archives(ctx, refresh, &change); err != nil {
			return nil, err
		}
	}
	known := userIDs(users)
	rest := slices.DeleteFunc(sortedSet(addressed, archives), func(id string) bool { return slices.Contains(known, id) })
	others, err := d.users(ctx, rest, refresh, &change)
	if err = cmp.Or(err, change.err()); err != nil {
		return nil, err
	}

	var recipients []envelope.Recipient
	for _, user := range append(users, others...) {
		_, isAddressed := slices.BinarySearch(addressed, user.Id)
		for _, device := range user.Devices {
			address := Address{user.Id, device.Name}
			reads := isAddressed && (address != d.address || to.user == d.address.User)
			keepsCopy := device.Archive && slices.Contains(archives, user.Id)
			if !device.Revoked && (reads || keepsCopy) {
				recipients = append(recipients, envelope.Recipient{Address: address.proto(), Key: currentKey(device.EncryptionKeys)})
			}
		}
	}
	return recipients, nil
}

func (d *Device) directRecipient(ctx context.Context, to Address, refresh bool) ([]envelope.Recipient, error) {
	var change PeerChange
	users, err := d.users(ctx, []string{to.User}, refresh, &change)
	if err = cmp.Or(err, change.err()); err != nil {
		return nil, err
	}
	if device := findDevice(users[0], to.Device); device != nil && !device.Revoked {
		return []envelope.Recipient{{Address: to.proto(), Key: currentKey(device.EncryptionKeys)}}, nil
	}
	if !refresh && d.conn != nil {
		return d.directRecipient(ctx, to, true)
	}
	return nil, newError(codes.NotFound, ErrUnknownDevice, "there is no device %s, or it is revoked", to)
}

// members returns the ids of the users that are addressed.
func (d *Device) members(ctx context.Context, to audience, refresh bool) ([]string, error) {
	if to.group == "" {
		return []string{to.user}, nil
	}
	if members, ok := d.groups.Load(to.group); ok && !refresh {
		return members.([]string), nil
	}
	if d.conn == nil {
		return nil, newError(codes.FailedPrecondition, ErrOffline, "the members of %q are not known; call SetGroup", to.group)
	}
	response, err := call(ctx, d.conn, d.conn.directory().LookUpGroups, &pb.LookUpGroupsRequest{Ids: []string{to.group}})
	if err != nil {
		return nil, err
	}
	if len(response.Results) != 1 {
		return nil, badAnswer("the wrong number of groups")
	}
	if err := ItemError(response.Results[0].GetError()); err != nil {
		return nil, err
	}
	members := response.Results[0].GetGroup().GetMembers()
	d.groups.Store(to.group, members)
	return members, nil
}

// archives returns the ids of the users that have archives. If they differ from the pinned ones, it
// adds that to change and returns both, so that one acceptance can settle all their pins. It also
// returns the users that the directory listed, which need no second look: as pinned, unless they
// are in change.
func (d *Device) archives(ctx context.Context, refresh bool, change *PeerChange) (ids []string, users []*pb.User, err error) {
	before, pinned, err := d.folder.Archives()
	if err != nil || d.conn == nil || (pinned && !refresh) {
		return before, nil, fileError(err)
	}
	if users, err = d.lookUpArchives(ctx); err != nil {
		return nil, nil, err
	}
	unasked := !pinned || d.options.trustDirectory
	for i, user := range users {
		if unasked || slices.Contains(before, user.Id) {
			users[i], err = d.reconcile(user, change)
		} else {
			err = d.proposeArchive(user, change)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	now := userIDs(users)
	switch {
	case pinned && slices.Equal(before, now):
		return now, users, nil
	case unasked:
		return now, users, fileError(d.folder.SetArchives(now))
	}
	change.archivesChanged, change.archives = true, now
	change.Details = append(change.Details, fmt.Sprintf("the users whose archives get a copy were %q, and are now %q", before, now))
	return sortedSet(before, now), users, nil
}

func (d *Device) lookUpArchives(ctx context.Context) ([]*pb.User, error) {
	response, err := call(ctx, d.conn, d.conn.directory().LookUpArchives, &pb.LookUpArchivesRequest{})
	if err != nil {
		return nil, err
	}
	if err := checkArchives(response.Users); err != nil {
		return nil, badAnswer(err.Error())
	}
	// A user listed with no device would keep its place, and fill it later as a first use.
	return slices.DeleteFunc(response.Users, func(user *pb.User) bool { return !hasArchive(user) }), nil
}

// users returns the pins of these users, in any order, and adds to change where the directory was
// asked and differs.
func (d *Device) users(ctx context.Context, ids []string, refresh bool, change *PeerChange) ([]*pb.User, error) {
	var pins []*pb.User
	var wanted []string
	for _, id := range ids {
		pin, err := d.Pinned(id)
		if err != nil {
			return nil, err
		}
		if pin == nil || refresh {
			wanted = append(wanted, id)
		} else {
			pins = append(pins, pin)
		}
	}
	if len(wanted) == 0 {
		return pins, nil
	}
	found, err := d.lookUp(ctx, wanted)
	if err != nil {
		return nil, err
	}
	for _, user := range found {
		pin, err := d.reconcile(user, change)
		if err != nil {
			return nil, err
		}
		pins = append(pins, pin)
	}
	return pins, nil
}

func (d *Device) lookUp(ctx context.Context, ids []string) ([]*pb.User, error) {
	if d.conn == nil {
		return nil, newError(codes.FailedPrecondition, ErrOffline, "the keys of %q are not known; get them from the backend and call Pin", ids)
	}
	limits, err := d.conn.getLimits(ctx)
	if err != nil {
		return nil, err
	}
	var users []*pb.User
	for len(users) < len(ids) {
		batch := ids[len(users):min(len(ids), len(users)+int(limits.MaxBatchItems))]
		response, err := call(ctx, d.conn, d.conn.directory().LookUpUsers, &pb.LookUpUsersRequest{Ids: batch})
		if err != nil {
			return nil, err
		}
		if len(response.Results) != len(batch) {
			return nil, badAnswer("the wrong number of users")
		}
		for i, result := range response.Results {
			err := ItemError(result.GetError())
			if i > 0 && errors.Is(err, ErrTooLarge) {
				break // The response was full, so the rest are asked for again.
			}
			if err != nil {
				return nil, err
			}
			if result.GetUser().GetId() != batch[i] {
				return nil, badAnswer("another user than was asked for")
			}
			if err := checkUser(result.GetUser()); err != nil {
				return nil, badAnswer(err.Error())
			}
			users = append(users, result.GetUser())
		}
	}
	return users, nil
}

// signingKey returns the pinned key that a header names.
func (d *Device) signingKey(ctx context.Context, header *pb.Header) ([]byte, error) {
	from := addressOf(header.Sender)
	var change PeerChange
	for _, refresh := range []bool{false, true} {
		users, err := d.users(ctx, []string{from.User}, refresh, &change)
		if err != nil {
			return nil, err
		}
		for _, key := range findDevice(users[0], from.Device).GetSigningKeys() {
			if key.Version == header.SigningKeyVersion {
				return key.Key, nil
			}
		}
	}
	return nil, cmp.Or[error](change.err(),
		newError(codes.InvalidArgument, ErrBadSignature, "the envelope is signed by a key that %s has never had", from))
}
