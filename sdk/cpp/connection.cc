#include "sdk/cpp/connection.h"

#include "envelope/header.h"
#include "sdk/cpp/internal/link.h"
#include "sdk/cpp/internal/login.h"
#include "sdk/cpp/internal/shared_engine.h"

namespace smgate::sdk {

using internal::Link;

Result<Identity> Identity::generate(std::string tenant, Address address) {
  SMGATE_TRY(envelope::check_name("tenant", tenant));
  SMGATE_TRY(envelope::check_name("user", address.user));
  SMGATE_TRY(envelope::check_name("device", address.device));
  SMGATE_ASSIGN(const engine::Engine engine, internal::shared_engine());
  return Identity{std::move(tenant), std::move(address), engine.generate_key(),
                  engine.generate_key(), envelope::ReceiptKey::random()};
}

v1::UserSpec Identity::registration() const {
  v1::UserSpec user;
  user.set_id(address.user);
  v1::DeviceSpec& device = *user.add_devices();
  device.set_name(address.device);
  device.set_custody(v1::CUSTODY_DEVICE);
  device.set_signing_key(signing.public_key.copy());
  device.set_encryption_key(encryption.public_key.copy());
  return user;
}

Connection::Connection(const v1::Credential& credential, ConnectionOptions options)
    : link_(std::make_shared<Link>(credential.contact(), credential.token(), std::move(options))) {}

Connection::Connection(const v1::Contact& contact, const Identity& identity,
                       ConnectionOptions options) {
  Link::LogIn log_in = [identity, key = contact.gateway_key()](const internal::Channel& channel) {
    return internal::log_in(channel, key, identity, {});
  };
  link_ = std::make_shared<Link>(contact, std::move(log_in), std::move(options));
}

Result<std::string> Connection::token() const {
  internal::Caller caller(*this);
  SMGATE_TRY(caller.persist([&] { return caller.connect(); }));
  return caller.route().session.token;
}

Result<v1::Limits> Connection::limits() const {
  internal::Caller caller(*this);
  SMGATE_TRY(caller.persist([&] { return caller.learn_limits(); }));
  return caller.limits();
}

}  // namespace smgate::sdk
