#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "sdk/cpp/errors.h"
#include "sdk/cpp/message.h"
#include "smgate/v1/directory.pb.h"
#include "smgate/v1/relay.pb.h"

namespace smgate::sdk {

namespace internal {
class Link;
}

struct ConnectionOptions {
  /// How long to go on retrying, with back-off, while the gateway is away or overloaded.
  std::chrono::milliseconds patience = std::chrono::seconds(30);
  /// Told of each failure that is about to be retried, on the thread that met it.
  std::function<void(const Error&)> on_retry{};
};

/// Who a device is, and its secrets.
struct Identity {
  std::string tenant;
  Address address;
  engine::KeyPair signing;
  engine::KeyPair encryption;
  envelope::ReceiptKey receipt_key;
  uint32_t key_version = 1;  ///< Of `signing` and `encryption`.

  /// With new keys.
  static Result<Identity> generate(std::string tenant, Address address);

  /// The public half, for a backend to register with `Directory::put_users`.
  v1::UserSpec registration() const;
};

/// One TLS connection to a deployment, made at first use and again whenever it breaks, trying each
/// of the contact's addresses in turn. Thread-safe; copies share the connection.
class Connection {
 public:
  /// For a backend or the operator.
  explicit Connection(const v1::Credential& credential, ConnectionOptions options = {});

  /// For a device, which logs in whenever it needs a token. It signs nothing until the gateway has
  /// proved that it holds the contact's SM2 key and vouched for the TLS certificate in use.
  Connection(const v1::Contact& contact, const Identity& identity, ConnectionOptions options = {});

  /// The bearer token, for calls made without the SDK. A device logs in if it has none.
  Result<std::string> token() const;

  /// What the gateway accepts from this tenant. Asked once for each connection.
  Result<v1::Limits> limits() const;

 private:
  friend class internal::Link;

  explicit Connection(std::shared_ptr<internal::Link> link) : link_(std::move(link)) {}

  std::shared_ptr<internal::Link> link_;
};

}  // namespace smgate::sdk
