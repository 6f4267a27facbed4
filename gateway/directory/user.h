#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "engine/types.h"
#include "gateway/store/ids.h"
#include "smgate/v1/directory.pb.h"

namespace smgate::gateway {

struct DeviceKey {
  uint32_t version = 1;
  engine::KeyPair pair;  ///< The private half is zero unless `held`.
  bool held = false;
  std::optional<engine::Signature> endorsement;

  void drop_private_key() {
    pair.private_key = {};
    held = false;
  }
};

/// Oldest first, and never empty.
class KeyRing : public std::vector<DeviceKey> {
 public:
  using vector::vector;

  const DeviceKey& current() const { return back(); }
  const DeviceKey* find(uint32_t version) const;
};

struct Device {
  MailboxId mailbox{};
  v1::Address address;
  bool gateway_custody = false;
  bool revoked = false;
  bool archive = false;    ///< Never together with `revoked`.
  bool suspended = false;  ///< Its user is.
  bool deleted = false;    ///< Its user was. It is revoked, and has only public keys.
  KeyRing signing_keys;
  KeyRing encryption_keys;

  /// Whether it holds its own keys, and these are the current ones.
  bool has_keys(ByteView signing, ByteView encryption) const;
  bool had_keys(uint32_t version, ByteView signing, ByteView encryption) const;
};

struct PendingInvitation {
  std::string device;
  engine::Digest code_hash{};
  Time expires_at{};
};

/// Once in the directory a user is never changed, only replaced, so readers need no lock.
struct User {
  uint64_t record_id = 0;
  std::string id;
  std::vector<Device> devices;
  std::vector<PendingInvitation> invitations;
  bool suspended = false;
  bool deleted = false;
  uint64_t revision = 0;

  const Device* find_device(std::string_view name) const;
  /// UNKNOWN_DEVICE if it has been revoked.
  Result<Device*> active_device(std::string_view name);
  /// True if there was one.
  bool withdraw_invitation(std::string_view device);
  /// Fails once its devices and their past keys fill a ninth of a response.
  Status check_room_for_keys() const;

  v1::User to_proto() const;
  Bytes to_record() const;
  static Result<User> from_record(uint64_t record_id, ByteView bytes);
};

using UserRef = std::shared_ptr<const User>;
using DeviceRef = std::shared_ptr<const Device>;

}  // namespace smgate::gateway
