package smgate

import (
	"context"

	"smgate/sdk/go/internal/envelope"
	"smgate/sdk/go/internal/folder"
	pb "smgate/sdk/go/smgatev1"
)

// Rotate replaces both of the device's keys. Waiting mail still opens, and peers accept the new
// keys unasked. A rotation that is cut short is finished by the next Rotate or send.
func (d *Device) Rotate(ctx context.Context) error {
	if err := d.needGateway(); err != nil {
		return err
	}
	request, err := d.BeginRotation()
	if err != nil {
		return err
	}
	return d.sendRotation(ctx, request)
}

// BeginRotation stores new keys, unless some are waiting already, and returns the request that
// registers them. It is for a device with no gateway, whose backend makes the call.
func (d *Device) BeginRotation() (*pb.RotateKeysRequest, error) {
	id, err := d.folder.Update(func(id *folder.Identity) error {
		if id.NextSigningKey != nil {
			return nil
		}
		return id.AddKeys()
	})
	if err != nil {
		return nil, fileError(err)
	}
	return d.rotationRequest(id)
}

// FinishRotation starts signing with the new keys, once the gateway has taken the request.
func (d *Device) FinishRotation(request *pb.RotateKeysRequest) error {
	_, err := d.folder.Update(func(id *folder.Identity) error {
		id.Confirm(request.GetVersion())
		return nil
	})
	return fileError(err)
}

func (d *Device) rotationRequest(id *folder.Identity) (request *pb.RotateKeysRequest, err error) {
	request = &pb.RotateKeysRequest{
		Device:        d.address.proto(),
		Version:       id.NewestVersion(),
		SigningKey:    id.NextSigningKey.Public(),
		EncryptionKey: id.EncryptionKeys[id.NewestVersion()-1].Public(),
	}
	request.Endorsement, err = id.SigningKey.Sign(
		envelope.RotationTranscript(d.tenant, request.Device, request.Version, request.SigningKey, request.EncryptionKey))
	return request, err
}

func (d *Device) sendRotation(ctx context.Context, request *pb.RotateKeysRequest) error {
	if _, err := call(ctx, d.conn, d.conn.directory().RotateKeys, request); err != nil {
		return err
	}
	return d.FinishRotation(request)
}

// currentSender returns the keys to sign with. While a rotation is unfinished, only finishing it
// can tell which those are.
func (d *Device) currentSender(ctx context.Context) (envelope.Sender, error) {
	id, err := d.folder.Identity()
	if err != nil {
		return envelope.Sender{}, fileError(err)
	}
	if id.NextSigningKey != nil && d.conn != nil {
		request, err := d.rotationRequest(id)
		if err == nil {
			err = d.sendRotation(ctx, request)
		}
		if err != nil {
			return envelope.Sender{}, err
		}
		id.Confirm(request.Version)
	}
	return d.sender(id), nil
}
