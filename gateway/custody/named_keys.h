#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "gateway/store/vault.h"

namespace smgate::gateway {

/// A key pair that the gateway holds for signing and decrypting on request. It is no device's.
struct NamedKey {
  uint64_t record_id = 0;
  std::string name;
  std::string owner;  ///< A user, or empty.
  engine::KeyPair pair;
};
using NamedKeyRef = std::shared_ptr<const NamedKey>;

/// One tenant's named keys. Thread-safe; the calls that write need the tenant's turn, and block.
class NamedKeys {
 public:
  explicit NamedKeys(Vault& vault);

  Status load();
  Status add(NamedKey key);
  Status destroy_if(const std::function<bool(const NamedKey&)>& doomed);

  /// Null if there is none.
  NamedKeyRef find(std::string_view name) const;
  /// Goes in order while `visit` returns true. It must not call this class.
  void visit_after(std::string_view name, const std::function<bool(const NamedKey&)>& visit) const;

 private:
  Status take(uint64_t id, std::optional<ByteView> bytes);
  void install(NamedKey key);

  Vault& vault_;
  mutable std::mutex mutex_;  ///< Guards `keys_`.
  std::map<std::string, NamedKeyRef, std::less<>> keys_;
};

}  // namespace smgate::gateway
