#include "gateway/directory/identity.h"

#include "base/encoding.h"
#include "gateway/directory/record_io.h"

namespace smgate::gateway {
namespace {

std::string new_operator_token() { return "smgo_" + to_hex(random_bytes(32)); }

Result<records::Identity> stored_identity(Vault& deployment) {
  return load_or_create<records::Identity>(deployment, kIdentityRecord, unreadable_record);
}

}  // namespace

Status Identity::load(const engine::Engine& engine, Vault& deployment) {
  const auto make = [&] {
    const engine::KeyPair key = engine.generate_key();
    records::Identity made;
    made.set_private_key(key.private_key.expose().copy());
    made.set_public_key(key.public_key.copy());
    made.set_operator_token(new_operator_token());
    return made;
  };
  SMGATE_ASSIGN(auto record, load_or_create<records::Identity>(deployment, kIdentityRecord, make));
  const auto private_key = take_secret<engine::PrivateKey>(*record.mutable_private_key());
  const auto public_key = engine::PublicKey::from(record.public_key());
  if (!private_key || !public_key || record.operator_token().empty()) return unreadable_record();
  key_ = {*private_key, *public_key};
  operator_token_ = record.operator_token();
  return {};
}

std::string Identity::operator_token() const {
  const std::scoped_lock lock(mutex_);
  return operator_token_;
}

Status Identity::replace_operator_token(Vault& deployment) {
  SMGATE_ASSIGN(auto record, stored_identity(deployment));
  record.set_operator_token(new_operator_token());
  Bytes bytes = record.SerializeAsString();
  wipe(*record.mutable_private_key());
  SMGATE_TRY(deployment.write({RecordKind::kIdentity, kIdentityRecord, std::move(bytes)}));
  return refresh(deployment);
}

Status Identity::refresh(Vault& deployment) {
  SMGATE_ASSIGN(auto record, stored_identity(deployment));
  wipe(*record.mutable_private_key());
  const std::scoped_lock lock(mutex_);
  operator_token_ = record.operator_token();
  return {};
}

std::shared_ptr<const Identity::Front> Identity::front() const {
  const std::scoped_lock lock(mutex_);
  return front_;
}

void Identity::set_front(Front front) {
  front.contact.set_gateway_key(key_.public_key.copy());
  const std::scoped_lock lock(mutex_);
  front_ = std::make_shared<const Front>(std::move(front));
}

}  // namespace smgate::gateway
