#include "sdk/cpp/internal/keyring.h"

#include "envelope/transcript.h"
#include "sdk/cpp/internal/convert.h"

namespace smgate::sdk::internal {
namespace {

Result<NextKeys> make_next_keys(const engine::Engine& engine, const Identity& identity) {
  NextKeys next{engine.generate_key(), engine.generate_key()};
  const engine::Digest transcript = envelope::rotation_transcript(
      engine, identity.tenant, to_proto(identity.address), identity.key_version + 1,
      next.signing.public_key, next.encryption.public_key);
  engine::SignJob job{&identity.signing, transcript};
  engine.sign({&job, 1});
  if (job.outcome != engine::Outcome::kOk) {
    return reason::kBadKey("The device's signing key is not an SM2 key.");
  }
  next.endorsement = job.signature.copy();
  return next;
}

bool is_refusal(const Result<Session>& session) {
  return !session && session.error().is(reason::kLoginFailed);
}

}  // namespace

Keyring::Keys Keyring::keys() const {
  const std::scoped_lock lock(mutex_);
  return keys_;
}

Result<Keyring::Keys> Keyring::reload() {
  SMGATE_ASSIGN(const OpenFile lock, DeviceFile::lock(folder_));
  SMGATE_ASSIGN(DeviceFile file, DeviceFile::read(folder_));
  return remember(std::move(file));
}

Result<Session> Keyring::log_in(const Channel& channel) {
  const auto attempt = [&](const DeviceFile& file) {
    return internal::log_in(channel, file.contact.gateway_key(), file.identity,
                            file.invitation_code);
  };
  const Keys known = keys();
  Result<Session> session = attempt(*known);
  if (session && !known->invitation_code.empty()) {
    SMGATE_TRY(update([](DeviceFile& file) {
      file.invitation_code.clear();
      return Status();
    }));
  }
  if (!is_refusal(session)) return session;

  SMGATE_ASSIGN(const Keys stored, reload());
  if (stored->identity.key_version != known->identity.key_version) session = attempt(*stored);
  if (!is_refusal(session) || !stored->next) return session;

  DeviceFile rotated = *stored;
  rotated.advance();
  rotated.invitation_code.clear();
  session = attempt(rotated);
  if (session) SMGATE_TRY(finish_rotation(rotated.identity.signing.public_key));
  return session;
}

Result<v1::RotateKeysRequest> Keyring::prepare_rotation() {
  const auto add_next_keys = [this](DeviceFile& file) -> Status {
    if (file.next) return {};
    SMGATE_ASSIGN(file.next, make_next_keys(engine_, file.identity));
    return {};
  };
  SMGATE_ASSIGN(const Keys stored, update(add_next_keys));
  v1::RotateKeysRequest request;
  *request.mutable_device() = to_proto(stored->identity.address);
  request.set_version(stored->identity.key_version + 1);
  request.set_signing_key(stored->next->signing.public_key.copy());
  request.set_encryption_key(stored->next->encryption.public_key.copy());
  request.set_endorsement(stored->next->endorsement);
  return request;
}

Status Keyring::finish_rotation(ByteView signing_key) {
  SMGATE_TRY(update([&](DeviceFile& file) {
    if (file.next && file.next->signing.public_key.view() == signing_key) file.advance();
    return Status();
  }));
  return {};
}

Result<Keyring::Keys> Keyring::update(const std::function<Status(DeviceFile&)>& change) {
  SMGATE_ASSIGN(const OpenFile lock, DeviceFile::lock(folder_));
  SMGATE_ASSIGN(DeviceFile file, DeviceFile::read(folder_));
  SMGATE_TRY(change(file));
  SMGATE_TRY(file.write(folder_, IfExists::kReplace));
  return remember(std::move(file));
}

Keyring::Keys Keyring::remember(DeviceFile file) {
  const std::scoped_lock lock(mutex_);
  return keys_ = std::make_shared<const DeviceFile>(std::move(file));
}

}  // namespace smgate::sdk::internal
