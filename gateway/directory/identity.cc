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
  // Another gateway may replace the operator's token.
  deployment.watch(RecordKind::kIdentity,
                   [this](uint64_t id, std::optional<ByteView> bytes) -> Status {
                     if (id != kIdentityRecord || !bytes) return {};
                     SMGATE_ASSIGN(auto changed, parse_record<records::Identity>(*bytes));
                     wipe(*changed.mutable_private_key());
                     const std::scoped_lock lock(mutex_);
                     operator_token_ = changed.operator_token();
                     return {};
                   });
  return {};
}

std::string Identity::operator_token() const {
  const std::scoped_lock lock(mutex_);
  return operator_token_;
}

Status Identity::replace_operator_token(Vault& deployment) {
  return deployment.change([&]() -> Status {
    SMGATE_ASSIGN(auto record, stored_identity(deployment));
    record.set_operator_token(new_operator_token());
    Bytes bytes = record.SerializeAsString();
    wipe(*record.mutable_private_key());
    SMGATE_TRY(deployment.write({RecordKind::kIdentity, kIdentityRecord, std::move(bytes)}));
    const std::scoped_lock lock(mutex_);
    operator_token_ = record.operator_token();
    return {};
  });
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

v1::Contact Identity::contact(bool spread) const {
  const std::scoped_lock lock(mutex_);
  v1::Contact contact = front_->contact;
  auto& addresses = *contact.mutable_addresses();
  const auto add = [&](const std::vector<std::string>& others) {
    for (const std::string& address : others) {
      if (std::count(addresses.begin(), addresses.end(), address) == 0) *addresses.Add() = address;
    }
  };
  const int own = addresses.size();
  add(neighbours_.up);
  if (spread && addresses.size() > own) {
    const auto first = static_cast<int>(random_u64() % static_cast<uint64_t>(addresses.size()));
    std::ranges::rotate(addresses, addresses.begin() + first);
  }
  add(neighbours_.down);
  return contact;
}

void Identity::set_neighbours(Neighbours neighbours) {
  const std::scoped_lock lock(mutex_);
  neighbours_ = std::move(neighbours);
}

std::string Identity::gateway_name() const {
  const std::scoped_lock lock(mutex_);
  return gateway_name_;
}

void Identity::set_gateway_name(std::string name) {
  const std::scoped_lock lock(mutex_);
  gateway_name_ = std::move(name);
}

}  // namespace smgate::gateway
