#include "gateway/directory/user.h"

#include "envelope/header.h"
#include "gateway/directory/record_io.h"

namespace smgate::gateway {
namespace {

template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

void publish(const KeyRing& ring, Repeated<v1::VersionedKey>& out) {
  for (const DeviceKey& key : ring) {
    v1::VersionedKey& published = *out.Add();
    published.set_version(key.version);
    published.set_key(key.pair.public_key.copy());
    if (key.endorsement) published.set_endorsement(key.endorsement->copy());
  }
}

void store(const KeyRing& ring, Repeated<records::Key>& out) {
  for (const DeviceKey& key : ring) {
    records::Key& stored = *out.Add();
    stored.set_version(key.version);
    stored.set_public_key(key.pair.public_key.copy());
    if (key.held) stored.set_private_key(key.pair.private_key.expose().copy());
    if (key.endorsement) stored.set_endorsement(key.endorsement->copy());
  }
}

Result<KeyRing> restore(Repeated<records::Key>& stored) {
  KeyRing ring;
  for (records::Key& key : stored) {
    const auto public_key = engine::PublicKey::from(key.public_key());
    const auto private_key = take_secret<engine::PrivateKey>(*key.mutable_private_key());
    if (!public_key) return unreadable_record();
    ring.push_back({key.version(),
                    {private_key.value_or(engine::PrivateKey()), *public_key},
                    private_key.has_value(),
                    engine::Signature::from(key.endorsement())});
  }
  if (ring.empty()) return unreadable_record();
  return ring;
}

}  // namespace

const DeviceKey* KeyRing::find(uint32_t version) const {
  const auto found = std::ranges::find(*this, version, &DeviceKey::version);
  return found == end() ? nullptr : &*found;
}

bool Device::has_keys(ByteView signing, ByteView encryption) const {
  return had_keys(signing_keys.current().version, signing, encryption);
}

bool Device::had_keys(uint32_t version, ByteView signing, ByteView encryption) const {
  const auto is = [version](const KeyRing& ring, ByteView bytes) {
    const DeviceKey* key = ring.find(version);
    return key != nullptr && key->pair.public_key.view() == bytes;
  };
  return !gateway_custody && is(signing_keys, signing) && is(encryption_keys, encryption);
}

const Device* User::find_device(std::string_view name) const {
  for (const Device& device : devices) {
    if (device.address.device() == name) return &device;
  }
  return nullptr;
}

Result<Device*> User::active_device(std::string_view name) {
  SMGATE_TRY(envelope::check_name("device", name));
  for (Device& device : devices) {
    if (device.address.device() == name && !device.revoked) return &device;
  }
  return reason::kUnknownDevice("User \"" + id + "\" has no device \"" + std::string(name) +
                                "\", or it has been revoked.");
}

bool User::withdraw_invitation(std::string_view device) {
  return std::erase_if(invitations, [&](const auto& one) { return one.device == device; }) > 0;
}

Status User::check_room_for_keys() const {
  // Upper bounds on what `to_proto` writes.
  constexpr size_t kDeviceBytes = 16;
  constexpr size_t kVersionBytes = 216;
  size_t bytes = 0;
  for (const Device& device : devices) {
    bytes +=
        kDeviceBytes + device.address.device().size() + kVersionBytes * device.signing_keys.size();
  }
  if (bytes < (size_t{4} << 20) / 9) return {};
  return reason::kTooManyDevices("User \"" + id +
                                 "\" has had all the devices and keys that one user may, about "
                                 "2,000; go on under another id.");
}

v1::User User::to_proto() const {
  v1::User user;
  user.set_id(id);
  user.set_suspended(suspended);
  user.set_deleted(deleted);
  for (const Device& device : devices) {
    v1::Device& out = *user.add_devices();
    out.set_name(device.address.device());
    out.set_custody(device.gateway_custody ? v1::CUSTODY_GATEWAY : v1::CUSTODY_DEVICE);
    out.set_revoked(device.revoked);
    out.set_archive(device.archive);
    publish(device.signing_keys, *out.mutable_signing_keys());
    publish(device.encryption_keys, *out.mutable_encryption_keys());
  }
  return user;
}

Bytes User::to_record() const {
  records::User record;
  record.set_id(id);
  record.set_suspended(suspended);
  record.set_deleted(deleted);
  record.set_revision(revision);
  for (const Device& device : devices) {
    records::Device& out = *record.add_devices();
    out.set_mailbox(number_of(device.mailbox));
    out.set_name(device.address.device());
    out.set_gateway_custody(device.gateway_custody);
    out.set_revoked(device.revoked);
    out.set_archive(device.archive);
    out.set_deleted(device.deleted);
    store(device.signing_keys, *out.mutable_signing_keys());
    store(device.encryption_keys, *out.mutable_encryption_keys());
  }
  for (const PendingInvitation& invitation : invitations) {
    records::Invitation& out = *record.add_invitations();
    out.set_device(invitation.device);
    out.set_code_hash(invitation.code_hash.copy());
    out.set_expires_at_ms(to_unix_ms(invitation.expires_at));
  }
  Bytes bytes = record.SerializeAsString();
  for (records::Device& device : *record.mutable_devices()) {
    for (auto* ring : {device.mutable_signing_keys(), device.mutable_encryption_keys()}) {
      for (records::Key& key : *ring) wipe(*key.mutable_private_key());
    }
  }
  return bytes;
}

Result<User> User::from_record(uint64_t record_id, ByteView bytes) {
  SMGATE_ASSIGN(records::User record, parse_record<records::User>(bytes));
  User user{.record_id = record_id,
            .id = record.id(),
            .suspended = record.suspended(),
            .deleted = record.deleted(),
            .revision = record.revision()};
  for (records::Device& stored : *record.mutable_devices()) {
    Device device{.mailbox = MailboxId{stored.mailbox()},
                  .address = envelope::make_address(user.id, stored.name()),
                  .gateway_custody = stored.gateway_custody(),
                  .revoked = stored.revoked(),
                  .archive = stored.archive(),
                  .suspended = user.suspended,
                  .deleted = stored.deleted()};
    SMGATE_ASSIGN(device.signing_keys, restore(*stored.mutable_signing_keys()));
    SMGATE_ASSIGN(device.encryption_keys, restore(*stored.mutable_encryption_keys()));
    user.devices.push_back(std::move(device));
  }
  for (const records::Invitation& stored : record.invitations()) {
    const auto hash = engine::Digest::from(stored.code_hash());
    if (!hash) return unreadable_record();
    user.invitations.push_back({stored.device(), *hash, from_unix_ms(stored.expires_at_ms())});
  }
  return user;
}

}  // namespace smgate::gateway
