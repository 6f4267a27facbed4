#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "base/clock.h"
#include "gateway/store/vault.h"
#include "smgate/v1/admin.pb.h"

namespace smgate::gateway {

/// What a backend's token allows.
struct Grant {
  uint64_t id = 0;
  std::set<v1::Scope> scopes;
  std::set<std::string, std::less<>> users;  ///< Empty means all.
  Time expires_at{};

  bool covers(std::string_view user) const { return users.empty() || users.contains(user); }
};
using GrantRef = std::shared_ptr<const Grant>;

/// One tenant's backend tokens. Thread-safe; the calls that write need the tenant's turn, and
/// block.
class Grants {
 public:
  explicit Grants(Vault& vault);

  Status load();
  Status add(Grant grant);
  Status revoke(uint64_t id);

  /// Null if there is none.
  GrantRef find(uint64_t id) const;
  std::vector<GrantRef> list_after(uint64_t id, size_t count) const;

 private:
  Status take(uint64_t id, std::optional<ByteView> bytes);
  void install(Grant grant);

  Vault& vault_;
  mutable std::mutex mutex_;  ///< Guards `grants_`.
  std::map<uint64_t, GrantRef> grants_;
};

}  // namespace smgate::gateway
