// The registrar's call that replaces a device's keys.

#include "envelope/header.h"
#include "envelope/transcript.h"
#include "gateway/directory/registrar.h"

namespace smgate::gateway {
namespace {

/// No version is ever dropped: mail may wait for ever in an archive, and a peer follows the
/// endorsements from whichever one it has pinned. So the history is bounded by ending it.
constexpr uint32_t kMaxKeyVersions = 256;

struct Successors {
  DeviceKey signing;
  DeviceKey encryption;
};

engine::Digest transcript_of(const engine::Engine& engine, const Tenant& tenant,
                             const Device& device, const Successors& next) {
  return envelope::rotation_transcript(engine, tenant.name(), device.address, next.signing.version,
                                       next.signing.pair.public_key,
                                       next.encryption.pair.public_key);
}

Result<Successors> make_successors(const engine::Engine& engine, const Tenant& tenant,
                                   const Device& device, uint32_t version) {
  SMGATE_TRY(tenant.require_gateway_custody());
  Successors next{{version, engine.generate_key(), true}, {version, engine.generate_key(), true}};
  const engine::Digest transcript = transcript_of(engine, tenant, device, next);
  engine::SignJob job{&device.signing_keys.current().pair, transcript};
  engine.sign({&job, 1});
  if (job.outcome != engine::Outcome::kOk) {
    return reason::kDamaged("The device's held key cannot sign; restore the store from a backup.");
  }
  next.signing.endorsement = job.signature;
  return next;
}

Result<DeviceKey> successor_in(const engine::Engine& engine, const KeyRing& ring, ByteView bytes,
                               const std::string& use) {
  const auto key = engine::PublicKey::from(bytes);
  if (!key || !engine.is_on_curve(*key)) {
    return reason::kBadKey("The " + use + " key is not 04 || x || y of a point on the SM2 curve.");
  }
  if (std::ranges::any_of(ring, [&](const auto& old) { return old.pair.public_key == *key; })) {
    return reason::kBadKey("The device has had that " + use + " key before; make a new one.");
  }
  return DeviceKey{ring.current().version + 1, {.public_key = *key}};
}

Result<Successors> check_successors(const engine::Engine& engine, const Tenant& tenant,
                                    const Device& device, const v1::RotateKeysRequest& request) {
  Successors next;
  SMGATE_ASSIGN(next.signing,
                successor_in(engine, device.signing_keys, request.signing_key(), "signing"));
  SMGATE_ASSIGN(next.encryption, successor_in(engine, device.encryption_keys,
                                              request.encryption_key(), "encryption"));
  const auto endorsement =
      engine::Signature::from(request.endorsement()).value_or(engine::Signature{});
  const engine::Digest transcript = transcript_of(engine, tenant, device, next);
  engine::VerifyJob job{&device.signing_keys.current().pair.public_key, transcript, &endorsement};
  engine.verify({&job, 1});
  if (job.outcome != engine::Outcome::kOk) {
    return reason::kBadSignature(
        "The endorsement is not the current signing key's signature, as r || s, of the new keys. "
        "If that key is lost, revoke the device and enrol another.");
  }
  next.signing.endorsement = endorsement;
  return next;
}

bool is_repeat(const Device& device, const v1::RotateKeysRequest& request) {
  if (request.version() < 2) return false;
  return device.gateway_custody
             ? device.signing_keys.find(request.version()) != nullptr
             : device.had_keys(request.version(), request.signing_key(), request.encryption_key());
}

/// False if it had been done before.
Result<bool> rotate(const engine::Engine& engine, const Tenant& tenant, const User& user,
                    Device& device, const v1::RotateKeysRequest& request) {
  const bool brings_keys = !request.signing_key().empty() || !request.encryption_key().empty() ||
                           !request.endorsement().empty();
  if (device.gateway_custody && brings_keys) {
    return reason::kBadRequest("In gateway custody the gateway makes the keys; leave them out.");
  }
  if (is_repeat(device, request)) return false;
  const uint32_t version = device.signing_keys.current().version + 1;
  const bool left_to_gateway = device.gateway_custody && request.version() == 0;
  if (request.version() != version && !left_to_gateway) {
    return reason::kWrongKeyVersion("The next keys of " + envelope::to_string(device.address) +
                                    " are version " + std::to_string(version) + ".");
  }
  if (version > kMaxKeyVersions) {
    return reason::kWrongKeyVersion("A device may have 256 versions of its keys; enrol another.");
  }
  SMGATE_TRY(user.check_room_for_keys());
  SMGATE_ASSIGN(const Successors next, device.gateway_custody
                                           ? make_successors(engine, tenant, device, version)
                                           : check_successors(engine, tenant, device, request));
  device.signing_keys.back().drop_private_key();  // Its last use was the endorsement.
  device.signing_keys.push_back(next.signing);
  device.encryption_keys.push_back(next.encryption);
  return true;
}

}  // namespace

Result<v1::RotateKeysResponse> Registrar::rotate_keys(const Caller& caller,
                                                      const v1::RotateKeysRequest& request) const {
  const v1::Address& address = request.device();
  if (!caller.device) SMGATE_TRY(caller.require(v1::SCOPE_DIRECTORY));
  if (!(caller.device ? caller.may_act_as(address) : caller.may_manage(address.user()))) {
    return not_covered();
  }
  Tenant& tenant = *caller.tenant;
  const Turns::Turn turn = tenant.turns().wait();
  SMGATE_ASSIGN(User user, copy_of_user(tenant, address.user()));
  SMGATE_ASSIGN(Device* const device, user.active_device(address.device()));
  SMGATE_ASSIGN(const bool rotated, rotate(context_.engine, tenant, user, *device, request));

  v1::RotateKeysResponse response;
  *response.mutable_user() = user.to_proto();
  if (rotated) SMGATE_TRY(tenant.directory().save({std::move(user)}));
  return response;
}

}  // namespace smgate::gateway
