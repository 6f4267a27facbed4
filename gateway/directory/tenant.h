#pragma once

#include "envelope/types.h"
#include "gateway/batcher/fair_queue.h"
#include "gateway/batcher/throttle.h"
#include "gateway/batcher/turns.h"
#include "gateway/context.h"
#include "gateway/custody/named_keys.h"
#include "gateway/directory/directory.h"
#include "gateway/directory/grants.h"

namespace smgate::gateway {

/// The limits in force for one tenant: its own, or else those of the configuration.
struct Allowance {
  Throttle::Rates rates;
  Quota quota;
  std::chrono::seconds retention{};
};

/// One tenant: its keys and its directory. Thread-safe.
class Tenant {
 public:
  /// Derived from the tenant's data key.
  struct Keys {
    engine::Mac tokens;             ///< Authenticates its tokens.
    engine::Mac letters;            ///< Hides message ids and fingerprints from the store.
    envelope::ReceiptKey receipts;  ///< For senders in gateway custody.
  };

  Tenant(const Context& context, TenantId id, v1::Tenant settings, const DataKey& data_key);
  Status load();

  TenantId id() const { return id_; }
  const std::string& name() const { return name_; }
  v1::Tenant settings() const;
  /// WRONG_CUSTODY unless the gateway may hold new keys for it.
  Status require_gateway_custody() const;
  bool is_deleted() const { return vault_.is_closed(); }
  Allowance allowance() const;
  Share share() const;
  const Keys& keys() const { return keys_; }
  const Vault& vault() const { return vault_; }

  Directory& directory() { return directory_; }
  const Directory& directory() const { return directory_; }
  Grants& grants() { return grants_; }
  const Grants& grants() const { return grants_; }
  NamedKeys& named_keys() { return named_keys_; }
  const NamedKeys& named_keys() const { return named_keys_; }

  /// Whoever writes the tenant's records or commits its mail holds the turn. So mail is never
  /// addressed under a directory that is changing, and a long import cannot starve it.
  Turns& turns() { return turns_; }

  /// Counts work against the tenant's rates, or refuses it with RATE_LIMITED.
  Status charge(uint64_t messages, uint64_t bytes) const;
  /// As `charge`, for work that can wait. Gives how long it must, which is at most `patience`.
  Result<std::chrono::milliseconds> book(uint64_t messages, uint64_t bytes,
                                         std::chrono::milliseconds patience) const;
  /// All that has been counted against the rates.
  uint64_t messages_charged() const { return messages_charged_; }
  uint64_t bytes_charged() const { return bytes_charged_; }

  /// `listener` is called after a device or a token has been revoked.
  void set_revocation_listener(std::function<void()> listener);
  void announce_revocation();

 private:
  friend class Tenants;

  const Context& context_;
  TenantId id_;
  std::string name_;
  DataKey data_key_;
  mutable std::mutex settings_mutex_;  ///< Guards `settings_`.
  v1::Tenant settings_;
  mutable Throttle throttle_;
  mutable std::atomic<uint64_t> messages_charged_ = 0;
  mutable std::atomic<uint64_t> bytes_charged_ = 0;
  Keys keys_;
  Vault vault_;
  Directory directory_;
  Grants grants_;
  NamedKeys named_keys_;
  Turns turns_;

  std::mutex listener_mutex_;
  std::function<void()> revocation_listener_;
};

using TenantRef = std::shared_ptr<Tenant>;

/// All the tenants. Their data keys are in the deployment's vault, under the master key.
/// Thread-safe.
class Tenants {
 public:
  Tenants(const Context& context, Vault& deployment) : context_(context), deployment_(deployment) {}

  Status load();
  /// Blocks until the tenant is on disk.
  Result<TenantRef> create(v1::Tenant settings);
  /// Blocks until the change is on disk.
  Result<TenantRef> update(const v1::UpdateTenantRequest& request);
  /// Blocks until all its data has gone. Its memory goes with the last reference to it.
  Status remove(std::string_view name);

  Result<TenantRef> find(std::string_view name) const;
  /// Null if there is none.
  TenantRef find(TenantId id) const;
  std::vector<TenantRef> list_after(std::string_view name, size_t count = SIZE_MAX) const;

 private:
  Status save(TenantId id, const v1::Tenant& settings, const DataKey& data_key);
  /// Removes the data of a tenant whose record says that it is deleted, and then that record.
  Status erase(TenantId id);
  Result<TenantRef> install(TenantId id, v1::Tenant settings, const DataKey& data_key);

  const Context& context_;
  std::mutex create_mutex_;  ///< Guards writes to `deployment_`.
  Vault& deployment_;

  mutable std::shared_mutex mutex_;  ///< Guards the two below.
  std::map<std::string, TenantRef, std::less<>> by_name_;
  std::unordered_map<TenantId, TenantRef> by_id_;
};

}  // namespace smgate::gateway
