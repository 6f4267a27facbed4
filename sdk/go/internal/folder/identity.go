package folder

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"

	"smgate/sdk/go/internal/sm"
)

const (
	// format is the version of everything in the folder.
	format         = 1
	receiptKeySize = 32
)

// An Identity is who a device is, its secrets, and where its gateway is.
type Identity struct {
	Format  int     `json:"format"`
	Tenant  string  `json:"tenant"`
	User    string  `json:"user"`
	Device  string  `json:"device"`
	Gateway Gateway `json:"gateway,omitzero"`
	// InvitationCode is kept until the gateway has confirmed the enrolment.
	InvitationCode []byte `json:"invitation_code,omitempty"`
	ReceiptKey     []byte `json:"receipt_key"`
	// EncryptionKeys has every version from 1, that of an unfinished rotation included.
	EncryptionKeys []*sm.PrivateKey `json:"encryption_keys"`
	SigningKey     *sm.PrivateKey   `json:"signing_key"`
	// OldSigningKeys has the public key of every version before SigningKey's.
	OldSigningKeys [][]byte `json:"old_signing_keys,omitempty"`
	// NextSigningKey is set while the gateway may or may not have taken a rotation.
	NextSigningKey *sm.PrivateKey `json:"next_signing_key,omitempty"`
}

// A Gateway is an invitation's contact.
type Gateway struct {
	Addresses []string `json:"addresses"`
	TLSRoot   string   `json:"tls_root"`
	Key       []byte   `json:"key"`
}

// NewestVersion returns the version of the newest keys, which the gateway may not have yet.
func (id *Identity) NewestVersion() uint32 { return uint32(len(id.EncryptionKeys)) }

// Version returns the version of SigningKey.
func (id *Identity) Version() uint32 {
	if id.NextSigningKey != nil {
		return id.NewestVersion() - 1
	}
	return id.NewestVersion()
}

// History returns the public signing key and then the encryption key of each version up to
// SigningKey's, oldest first.
func (id *Identity) History() (keys []byte) {
	for i, signing := range append(slices.Clip(id.OldSigningKeys), id.SigningKey.Public()) {
		keys = append(append(keys, signing...), id.EncryptionKeys[i].Public()...)
	}
	return keys
}

// AddKeys draws the next version's keys.
func (id *Identity) AddKeys() error {
	signing, err := sm.GenerateKey()
	if err != nil {
		return err
	}
	encryption, err := sm.GenerateKey()
	if err != nil {
		return err
	}
	id.NextSigningKey, id.EncryptionKeys = signing, append(id.EncryptionKeys, encryption)
	return nil
}

// Confirm starts signing with the keys of that version, if they were waiting.
func (id *Identity) Confirm(version uint32) {
	if id.NextSigningKey != nil && version == id.NewestVersion() {
		if id.SigningKey != nil {
			id.OldSigningKeys = append(id.OldSigningKeys, id.SigningKey.Public())
		}
		id.SigningKey, id.NextSigningKey = id.NextSigningKey, nil
	}
}

// Create stores the device, with new keys. If the folder is that very device's already, it keeps
// its keys, and an unfinished enrolment takes the new invitation.
func (f Folder) Create(device Identity) error {
	if err := f.prepare(); err != nil {
		return err
	}
	return f.Locked(func() error {
		if _, err := os.Stat(f.path(identityFile)); errors.Is(err, fs.ErrNotExist) {
			device.Format, device.ReceiptKey = format, sm.Random(receiptKeySize)
			if err := device.AddKeys(); err != nil {
				return err
			}
			device.Confirm(1)
			return f.save(&device)
		}
		id, err := f.Identity()
		if err != nil {
			return err
		}
		if id.Tenant != device.Tenant || id.User != device.User || id.Device != device.Device || !bytes.Equal(id.Gateway.Key, device.Gateway.Key) {
			return f.bad("belongs to another device or gateway, as %s/%s of %s; name a new folder", id.User, id.Device, id.Tenant)
		}
		if id.InvitationCode == nil {
			return nil
		}
		id.Gateway, id.InvitationCode = device.Gateway, device.InvitationCode
		return f.save(id)
	})
}

// Identity reads the device as it now stands, which another process may have changed.
func (f Folder) Identity() (*Identity, error) {
	text, err := os.ReadFile(f.path(identityFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, f.bad("has no %s; enrol the device first", identityFile)
	}
	if err != nil {
		return nil, err
	}
	var version struct{ Format int }
	if json.Unmarshal(text, &version) == nil && version.Format > format {
		return nil, f.bad("has format %d, and this SDK reads up to %d; upgrade it", version.Format, format)
	}
	id := new(Identity)
	if json.Unmarshal(text, id) != nil || id.Format != format || len(id.ReceiptKey) != receiptKeySize || id.SigningKey == nil ||
		len(id.EncryptionKeys) == 0 || slices.Contains(id.EncryptionKeys, nil) || int(id.Version()) != len(id.OldSigningKeys)+1 {
		return nil, f.bad("has a damaged %s; restore it, or enrol a new device", identityFile)
	}
	return id, nil
}

// Update changes the identity, and returns it once it is on disk.
func (f Folder) Update(change func(*Identity) error) (id *Identity, err error) {
	err = f.Locked(func() error {
		if id, err = f.Identity(); err != nil {
			return err
		}
		if err := change(id); err != nil {
			return err
		}
		return f.save(id)
	})
	return id, err
}

func (f Folder) save(id *Identity) error {
	text, err := json.MarshalIndent(id, "", "  ")
	if err != nil {
		return err
	}
	return replace(f.path(identityFile), text)
}
