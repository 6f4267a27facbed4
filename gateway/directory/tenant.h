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
  /// Of a shared store. Empty in one that is embedded.
  const std::string& store_group() const { return store_group_; }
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

  // These matter where other gateways write the store too. The first five block, and must be called
  // without the turn.

  /// Takes in their changes to the tenant's records.
  Status catch_up();
  /// Catches up and calls `work`, and does both again if another gateway wrote before it could.
  template <class Work>
  auto perform(const Work& work) -> decltype(work()) {
    if (!is_shared_) return work();
    SMGATE_TRY(catch_up());
    for (int losses = 1;; ++losses) {
      const uint64_t tried = vault_.version();
      const Instant began = instant_now();
      auto result = work();
      if (result && vault_.version() != tried) pause_if_asked(began);
      if (result || !result.error().is(reason::kDirectoryChanged)) return result;
      SMGATE_TRY(recover_from_race(tried, losses));
    }
  }
  /// Catches up after the store has refused something that was decided under version `tried`, for
  /// the `losses`th time. Fails if it is not to be tried again.
  Status recover_from_race(uint64_t tried, int losses);
  /// Asks a shared store how far the tenant has come, and catches up with that.
  Result<Mark> confirm();
  /// Catches up with what a shared store confirmed when it was `asked`.
  Status reach(const Mark& mark, Instant asked);

  bool is_shared() const { return is_shared_; }
  /// Mail up to here is for good, and the directory has all its mailboxes.
  Sequence head() const;
  /// STORE_FAILED once the store has vouched for nothing for `kvrocks.stale_after`.
  Status check_freshness() const;
  /// Makes a pause after the next change, for a gateway that cannot get a write in.
  void give_way() { asked_for_way_ = true; }

 private:
  friend class Tenants;

  void set_settings(v1::Tenant settings);
  void pause_if_asked(Instant began);

  const Context& context_;
  TenantId id_;
  std::string name_;
  std::string store_group_;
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

  const bool is_shared_;
  std::atomic<Sequence> confirmed_head_ = 0;
  std::atomic<Instant> vouched_at_{instant_now()};
  std::atomic<bool> asked_for_way_ = false;

  std::mutex listener_mutex_;
  std::function<void()> revocation_listener_;
};

using TenantRef = std::shared_ptr<Tenant>;

/// All the tenants. Their data keys are in the deployment's vault, under its key.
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
  /// As `find`, but where there is none it asks whether another gateway has just made it. May
  /// block.
  Result<TenantRef> fetch(std::string_view name) const;
  Result<TenantRef> fetch(TenantId id) const;
  /// Takes in the other gateways' changes to the list. Blocks.
  Status catch_up() const { return deployment_.catch_up(); }
  std::vector<TenantRef> list_after(std::string_view name) const;

 private:
  Status save(TenantId id, const v1::Tenant& settings, const DataKey& data_key);
  /// Removes the data of a tenant whose record says that it is deleted, and then that record.
  Status erase(TenantId id);
  /// Takes in another gateway's change.
  Status take(uint64_t id, std::optional<ByteView> bytes);
  /// It has no records until it is loaded or catches up.
  Result<TenantRef> make(TenantId id, v1::Tenant settings, const DataKey& data_key) const;
  void install(const TenantRef& tenant);
  void drop(Tenant& tenant);

  const Context& context_;
  Vault& deployment_;

  mutable std::shared_mutex mutex_;  ///< Guards the two below.
  std::map<std::string, TenantRef, std::less<>> by_name_;
  std::unordered_map<TenantId, TenantRef> by_id_;
};

}  // namespace smgate::gateway
