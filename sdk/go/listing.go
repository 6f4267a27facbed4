package smgate

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"smgate/sdk/go/internal/envelope"
	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

// publicKeySize is that of 04 || x || y.
const publicKeySize = 65

// checkUser refuses a listing in which a person could be shown one key while another is used. The
// rest of this file relies on it.
func checkUser(user *pb.User) error {
	names := map[string]bool{}
	for _, device := range user.GetDevices() {
		name, signing, encryption := device.GetName(), device.GetSigningKeys(), device.GetEncryptionKeys()
		var fault string
		switch {
		case envelope.CheckNames(user.Id, name) != nil:
			fault = "has a bad name"
		case names[name]:
			fault = "is listed twice"
		case len(signing) != len(encryption) || !isRing(signing) || !isRing(encryption):
			fault = "lacks a pair of keys for each version from 1"
		case device.Archive && device.Revoked:
			fault = "is both revoked and an archive"
		default:
			names[name] = true
			continue
		}
		return fmt.Errorf("a user whose device %q %s", Address{user.Id, name}, fault)
	}
	return nil
}

func isRing(keys []*pb.VersionedKey) bool {
	for i, key := range keys {
		if key.GetVersion() != uint32(i+1) || len(key.GetKey()) != publicKeySize {
			return false
		}
	}
	return len(keys) > 0
}

// checkArchives is [checkUser] for the list of users that have archives.
func checkArchives(users []*pb.User) error {
	ids := map[string]bool{}
	for _, user := range users {
		if ids[user.GetId()] {
			return fmt.Errorf("a list of archives that has %q twice", user.GetId())
		}
		ids[user.GetId()] = true
		if err := checkUser(user); err != nil {
			return err
		}
	}
	return nil
}

func hasArchive(user *pb.User) bool {
	return slices.ContainsFunc(user.GetDevices(), (*pb.Device).GetArchive)
}

// advance returns the pin with every endorsed rotation applied, and how it still differs from now.
func advance(tenant string, before, now *pb.User) (pin *pb.User, details []string) {
	pin = proto.CloneOf(before)
	for _, device := range now.Devices {
		address, pinned := Address{now.Id, device.Name}, findDevice(pin, device.Name)
		// A revoked device's key may be in other hands, so it endorses nothing.
		if pinned != nil && !pinned.Revoked && followsFrom(tenant, address, pinned, device) {
			pinned.SigningKeys, pinned.EncryptionKeys = device.SigningKeys, device.EncryptionKeys
		}
		for _, what := range differences(pinned, device) {
			details = append(details, fmt.Sprintf("%s %s (%s)", address, what, describe(device)))
		}
	}
	for _, pinned := range pin.Devices {
		if findDevice(now, pinned.Name) == nil {
			details = append(details, fmt.Sprintf("%s is gone", Address{now.Id, pinned.Name}))
		}
	}
	return pin, details
}

// differences names all that accepting the device would pin, so that no change hides behind another.
func differences(pinned, now *pb.Device) (all []string) {
	if pinned == nil {
		return []string{"is new"}
	}
	flag := func(was, is bool, set, cleared string) {
		if is && !was {
			all = append(all, set)
		} else if was && !is {
			all = append(all, cleared)
		}
	}
	flag(pinned.Revoked, now.Revoked, "is revoked", "is back in use")
	flag(pinned.Archive, now.Archive, "is now an archive", "is no longer an archive")
	if pinned.Custody != now.Custody {
		all = append(all, "has another custody")
	}
	if !sameKeys(pinned.SigningKeys, now.SigningKeys) || !sameKeys(pinned.EncryptionKeys, now.EncryptionKeys) {
		all = append(all, "has other keys")
	}
	return all
}

func describe(device *pb.Device) string {
	facts := []string{"fingerprint " + Fingerprint(device), "keys held by the device"}
	if device.Custody != pb.Custody_CUSTODY_DEVICE {
		facts[1] = "keys held by the gateway"
	}
	if device.Archive {
		facts = append(facts, "an archive")
	}
	if device.Revoked {
		facts = append(facts, "revoked")
	}
	return strings.Join(facts, ", ")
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
