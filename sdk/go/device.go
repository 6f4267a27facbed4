package smgate

import (
	"context"
	"errors"
	"path/filepath"
	"sync"

	"google.golang.org/grpc/codes"

	"smgate/sdk/go/internal/envelope"
	"smgate/sdk/go/internal/folder"
	pb "smgate/sdk/go/smgatev1"
)

// A Device is an app that holds its own keys, in a folder. Several processes may use the folder at
// once, but only one may receive.
type Device struct {
	options options
	folder  folder.Folder
	tenant  string
	address Address
	conn    *conn    // nil if the device has no gateway
	groups  sync.Map // from a group's id to its members, a []string

	opening sync.Mutex
	seen    *folder.Seen // what [Device.Open] remembers; guarded by opening
}

// Enrol makes a device's keys, stores them in the folder dir, which must be new or empty, and
// enrols them at the gateway that the invitation names. If it is cut short, call it again.
func Enrol(ctx context.Context, dir, invitation string, options ...Option) (*Device, error) {
	i, err := parseInvitation(invitation)
	if err != nil {
		return nil, err
	}
	if _, err := parseContact(i.Contact.Addresses, i.Contact.TlsRoot); err != nil {
		return nil, newError(codes.InvalidArgument, ErrBadInvitation, "the invitation is damaged: %w", err)
	}
	d, err := create(dir, options, folder.Identity{
		Tenant:         i.Tenant,
		User:           i.Device.User,
		Device:         i.Device.Device,
		Gateway:        folder.Gateway{Addresses: i.Contact.Addresses, TLSRoot: i.Contact.TlsRoot, Key: i.Contact.GatewayKey},
		InvitationCode: i.Code,
	})
	if err != nil {
		return nil, err
	}
	// The first call logs in, and the first login enrols.
	if _, err := d.conn.getLimits(ctx); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Create makes a device that never reaches the gateway, because its IM server registers its keys
// and carries its mail: see [Device.Registration], [Device.Pin], [Device.Seal] and [Device.Open].
// If dir holds that device already, its keys are kept.
func Create(dir, tenant string, address Address, options ...Option) (*Device, error) {
	if err := envelope.CheckNames(tenant, address.User, address.Device); err != nil {
		return nil, envelopeError(err)
	}
	return create(dir, options, folder.Identity{Tenant: tenant, User: address.User, Device: address.Device})
}

func create(dir string, options []Option, id folder.Identity) (*Device, error) {
	if err := folder.Folder(filepath.Clean(dir)).Create(id); err != nil {
		return nil, fileError(err)
	}
	return Load(dir, options...)
}

// Load returns the device that [Enrol] or [Create] stored in dir. It connects when it first needs to.
func Load(dir string, options ...Option) (*Device, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fileError(err)
	}
	d := &Device{options: newOptions(options), folder: folder.Folder(dir)}
	id, err := d.folder.Identity()
	if err != nil {
		return nil, fileError(err)
	}
	d.tenant, d.address = id.Tenant, Address{id.User, id.Device}
	if id.Gateway.Key == nil {
		return d, nil
	}
	channel, err := newChannel(id.Gateway.Addresses, id.Gateway.TLSRoot, betweenDevicePings)
	if err != nil {
		return nil, newError(codes.FailedPrecondition, ErrBadDeviceFolder, "%s is damaged: %w", dir, err)
	}
	d.conn = &conn{
		channel:  channel,
		tokens:   &login{channel: channel, folder: d.folder, turn: make(chan struct{}, 1)},
		patience: d.options.patience,
	}
	return d, nil
}

// Close ends the device's connection, and with it any call in progress.
func (d *Device) Close() error {
	err := d.releaseSeen()
	if d.conn != nil {
		err = errors.Join(err, d.conn.channel.Close())
	}
	return err
}

// Tenant returns the name of the device's tenant.
func (d *Device) Tenant() string { return d.tenant }

// Address returns the device's own address.
func (d *Device) Address() Address { return d.address }

// Registration returns the device's public keys, for its backend to pass to PutUsers.
func (d *Device) Registration() (*pb.UserSpec, error) {
	id, err := d.folder.Identity()
	if err != nil {
		return nil, fileError(err)
	}
	return &pb.UserSpec{Id: id.User, Devices: []*pb.DeviceSpec{{
		Name:          id.Device,
		Custody:       pb.Custody_CUSTODY_DEVICE,
		SigningKey:    id.SigningKey.Public(),
		EncryptionKey: id.EncryptionKeys[id.Version()-1].Public(),
	}}}, nil
}

// needGateway fails if the device has none.
func (d *Device) needGateway() error {
	if d.conn == nil {
		return newError(codes.FailedPrecondition, ErrOffline, "%s has no gateway; go through its backend", d.address)
	}
	return nil
}

func (d *Device) sender(id *folder.Identity) envelope.Sender {
	return envelope.Sender{
		Tenant:     d.tenant,
		Address:    d.address.proto(),
		KeyVersion: id.Version(),
		SigningKey: id.SigningKey,
		ReceiptKey: id.ReceiptKey,
	}
}
