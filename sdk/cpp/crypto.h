#pragma once

#include <span>
#include <vector>

#include "sdk/cpp/connection.h"
#include "smgate/v1/crypto.pb.h"

namespace smgate::sdk {

/// The gateway's engine, and the keys that it holds, for a backend with SCOPE_CRYPTO. A call takes
/// any number of items, and gives one result for each, in order. crypto.proto describes them.
/// Thread-safe.
class Crypto {
 public:
  explicit Crypto(Connection connection) : connection_(std::move(connection)) {}

  // With the keys of devices in gateway custody.
  std::vector<Result<v1::Envelope>> seal(std::span<const v1::Draft> drafts) const;
  /// Refusing an envelope that has expired, or has been seen before, is left to the caller.
  std::vector<Result<v1::OpenedMessage>> open(std::span<const v1::OpenItem> items) const;
  std::vector<Result<v1::Decapsulation>> decapsulate(std::span<const v1::OpenItem> items) const;

  // With named keys.
  std::vector<Result<Bytes>> sign(std::span<const v1::SignItem> items) const;
  std::vector<Result<v1::Decryption>> decrypt(std::span<const v1::DecryptItem> items) const;

  // With no secret.
  std::vector<Status> verify(std::span<const v1::VerifyItem> items) const;
  std::vector<Result<Bytes>> encrypt(std::span<const v1::EncryptItem> items) const;
  std::vector<Result<Bytes>> digest(std::span<const Bytes> messages) const;

  /// If the answer is lost, the retry finds the key there and gives KEY_EXISTS.
  Result<v1::NamedKey> create_key(const v1::CreateKeyRequest& request) const;
  Result<std::vector<v1::NamedKey>> list_keys() const;
  Status delete_key(const std::string& name) const;

 private:
  Connection connection_;
};

}  // namespace smgate::sdk
